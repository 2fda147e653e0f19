"""The Fourier neural operator: its accuracy, its file, its training, and the Burgers check."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nca
from nca.engines import Setup
from nca.skip import methods
from nca.skip.fourier import FourierOperator, LowestModes
from nca.skip.model import SkipModel
from nca.skip.operator import HeatOperator
from solvers.materials import shipped_materials
from tests.support.layouts import FIXTURES
from training.cli import main
from training.scenes import generator
from training.skip import burgers, scenes, trainer
from training.skip.config import SkipConfig

TINY = {"size": 16, "batch": 2, "evaluate_size": 16, "layout": {"width": 4, "carries": 3}}


def unseen(kind, seed, size=64):
    return scenes.KINDS[kind](generator("test", seed), size, shipped_materials(), 10_000)


def share_of_frozen(scene, ticks, model=None):
    world = nca.World(scene.state, Setup.checked(engine="reference"))
    for y, x in np.argwhere(scene.watts).tolist():
        world.add_heater(x, y, scene.watts[y, x])
    world.skip(ticks, "operator", model=model)
    problem = scene.problem()
    right = scenes.answer(problem, ticks)
    return scene.error(world.temperature(), right) / scene.error(problem.temperature, right)


@pytest.mark.parametrize("kind", scenes.KINDS)
def test_the_shipped_operator_is_within_15_percent_and_stays_so_four_times_finer(kind):
    shares = [share_of_frozen(unseen(kind, seed), 10_000) for seed in range(12)]
    assert np.mean(shares) < 0.15
    assert share_of_frozen(unseen(kind, 0).finer(4), 160_000) < 2 * shares[0]


def test_the_operator_runs_its_weights_and_no_solver(monkeypatch):
    for solver in ("explicit", "implicit"):
        monkeypatch.setattr(methods, solver, None)
    model, scene = SkipModel.shipped(), unseen("flooded", 0, 32)
    idle = replace(model, arrays={**model.arrays, "gains": model.arrays["gains"] * 0})
    assert share_of_frozen(scene, 10_000, idle) == pytest.approx(1, abs=1e-4)
    assert share_of_frozen(scene, 10_000) < 0.2


def test_the_operator_has_no_direction():
    problem, operator = (
        unseen("ground", 0, 24).problem(),
        HeatOperator.from_model(SkipModel.shipped()),
    )
    turned = type(problem)(*(np.rot90(field) for field in problem))
    right = np.rot90(operator.solve(problem, 5000))
    assert operator.solve(turned, 5000) == pytest.approx(right, abs=0.01)


def test_a_model_file_of_version_1_still_gives_its_answer():
    world = nca.World.from_text("#=#%", "reference", temperature=[[300, 400, 350, 280]])
    world.skip(2000, "operator", model=FIXTURES / "skip_model_v1.npz")
    assert world.temperature()[0] == pytest.approx([302.587, 396.982, 351.248, 282.856], abs=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.pop("gains"), "'gains' is missing"),
        (lambda x: x.update(extra=x["doses"]), "'extra' is unknown"),
        (lambda x: x.update(doses=x["doses"][1:]), "'doses' must be float32, of shape"),
        (lambda x: x.update(spread=x["spread"] * np.nan), "'spread' is not finite"),
    ],
)
def test_weights_that_do_not_fit_are_refused(change, message):
    arrays = dict(SkipModel.shipped().arrays)
    change(arrays)
    with pytest.raises(nca.Error, match=message):
        SkipModel(SkipModel.shipped().layout, arrays)


def test_a_map_too_large_for_the_operator_is_refused(monkeypatch):
    monkeypatch.setattr(methods, "MAX_OPERATOR_CELLS", 3)
    with pytest.raises(nca.Error, match="the operator takes up to 3 cells"):
        nca.World.from_text("####", "reference").skip(10, "operator")


@pytest.mark.slow
def test_training_learns_logs_and_resumes_exactly(tmp_path):
    config, heard = SkipConfig.of(TINY, steps=8, checkpoint_every=4), []

    def interrupt(step, figures):
        heard.append(figures)
        if step == 5:
            raise KeyboardInterrupt

    last = trainer.train(config, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        trainer.train(config, tmp_path / "parts", report=interrupt)
    assert main(["train", "--out", str(tmp_path / "parts"), "--resume"]) == 0
    whole, parts = (SkipModel.load(tmp_path / name / "model.npz") for name in ("whole", "parts"))
    assert all(np.array_equal(x, parts.arrays[name]) for name, x in whole.arrays.items())
    assert last["temperature/ground"] < heard[0]["temperature/ground"]
    tags = EventAccumulator(str(tmp_path / "whole")).Reload().Tags()
    assert {"loss/total", "held_out_temperature/ground"} <= set(tags["scalars"]) and tags["images"]


def test_a_resumed_runs_progress_goes_on_from_its_checkpoint(tmp_path, capsys):
    trainer.train(SkipConfig.of(TINY, steps=2), tmp_path)
    assert main(["train", "--out", str(tmp_path), "--resume", "--steps", "3"]) == 0
    lines = [x.split()[1] for x in capsys.readouterr().err.splitlines() if x.startswith("steps:")]
    assert lines == ["2/3", "3/3"]


@pytest.mark.parametrize("setting", ["layout.heads=0", "layout.modes=3", "shortest=90000"])
def test_a_bad_setting_is_one_line(setting, tmp_path, capsys):
    assert main(["train", "--out", str(tmp_path), "--set", "engine=skip", "--set", setting]) == 2
    assert setting.split("=")[0].split(".")[-1] in capsys.readouterr().err


def test_nca_eval_judges_each_method_on_a_map(tmp_path, capsys):
    (tmp_path / "hearth.txt").write_text("#**###\n#~~~.#\n######\n")
    arguments = ["eval", str(tmp_path / "hearth.txt"), "--skip", "--ticks", "600"]
    assert main([*arguments, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    (accuracy,), (speed,) = result["accuracy"].values(), result["speed"].values()
    for row in (accuracy["conduction"], accuracy["finer"]):
        assert row["explicit"] < 0.02 and row["operator"] < 0.5 and row["drift"] == 0
    assert speed["implicit"]["error"] <= speed["operator"]["error"]


def test_the_burgers_solver_matches_the_cole_hopf_solution():
    start = burgers.draw(np.random.default_rng(0), 3, 512, mean=False) * 2
    waves = 2 * np.pi * np.arange(257)
    potential = np.fft.irfft(np.fft.rfft(start) / (1j * np.maximum(waves, 1)))
    spread = np.fft.rfft(np.exp(-potential / 0.2)) * np.exp(-0.1 * waves**2)
    right = -0.2 * np.fft.irfft(1j * waves * spread) / np.fft.irfft(spread)
    assert abs(burgers.solve(start) - right).max() < 1e-4 * abs(right).max()


def test_the_burgers_inputs_have_the_published_covariance():
    spectrum = np.fft.rfft(burgers.draw(np.random.default_rng(0), 4000, 32, True), norm="forward")
    variance = 625 / ((2 * np.pi * np.arange(8)) ** 2 + 25) ** 2
    assert (abs(spectrum[:, :8]) ** 2).mean(0) == pytest.approx(variance, rel=0.08)


def test_a_fourier_operator_gives_one_function_at_any_resolution():
    torch.manual_seed(0)
    network = FourierOperator((1, 4, 8, 1), 2, lambda: LowestModes(4, 5))
    x = torch.arange(256)[None, None] * 2 * torch.pi / 256
    wave = x.sin() + (3 * x).cos()
    fine = network(wave)
    assert torch.allclose(network(wave[..., ::4]), fine[..., ::4], atol=1e-5)
    wave[..., 0] += 50
    assert abs(network(wave) - fine)[..., 100:150].max() > 1e-4  # one point reaches all the rest


@pytest.mark.slow
def test_a_short_burgers_run_beats_viscosity_alone_at_every_resolution():
    errors = burgers.experiment(6)
    assert max(errors["operator"].values()) < 0.5 * errors["viscosity alone"][256]
