import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nca
from nca.engines import Setup
from nca.model import shipped_model
from nca.network import Network
from nca.torch_ops import tensors_of
from solvers import units
from tests.support.layouts import FIXTURES, random_state
from training import evaluate
from training.checkpoint import Checkpoint, write_parts
from training.config import Config
from training.measures import misplaced, temperature_error
from training.scenes import busy_world
from training.settings import parse_assignments, read_settings
from training.trainer import train

TINY = {"size": 16, "pool": 2, "fits": 2, "unroll": 2, "evaluate_size": 16, "evaluate_ticks": 10}
SHORT = {"size": 32, "steps": 20, "faces": 768, "unroll": 2, "evaluate_size": 32}


def water_error(model, constants=None, ticks=100):
    reference = Setup.checked(engine="compiled", constants=constants)
    run = evaluate.compare(Setup.checked(model=model), reference, busy_world(96, 101), [ticks])
    return run.scores[ticks]["water"].error


@pytest.mark.ci
def test_a_short_run_learns_another_reference_and_shows_it_in_tensorboard(tmp_path):
    rule = {"retention": 0.9, "fall": 0.25, "spread_gain": 0.03}
    train(Config.of(SHORT, rule=rule), tmp_path)
    other, model = nca.Constants(**rule), tmp_path / "model.npz"
    assert water_error(model, other) < min(water_error(model), water_error(None, other)) / 4

    events = EventAccumulator(str(tmp_path)).Reload()
    errors = [event.value for event in events.Scalars("held_out_water/tick_100")]
    assert errors[-1] < errors[0] / 4
    assert errors[-1] < events.Scalars("held_out_water/tick_100_frozen")[-1].value / 4
    for tag in ("loss/total", "loss/unrolled_matter", "residual/correction"):
        assert [event.step for event in events.Scalars(tag)] == list(range(1, 21))
    for tag in (
        "gradient_norm/mean",
        "throughput/steps_per_second",
        "gradient_norm_by_layer/nets.liquid_side.0",
    ):
        assert len({event.value for event in events.Scalars(tag) if event.value > 0}) == 20
    curve, frozen = (
        events.Scalars(f"error_against_tick/water/{x}") for x in ("step_000020", "frozen")
    )
    assert [event.step for event in curve] == [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
    assert curve[6].value == errors[-1] and frozen[0].value < frozen[-1].value
    assert events.Images("reference_nca_difference/tick_100")[-1].width > 3 * 32
    assert b"learning_rate" in events.PluginTagToContent("hparams")["_hparams_/experiment"]


@pytest.mark.slow
def test_constants_in_place_of_the_network_at_least_double_the_water_error(tmp_path):
    train(Config.of(SHORT, blind=True), tmp_path)
    for ticks in (100, 1000):
        assert water_error(tmp_path / "model.npz", ticks=ticks) > 2 * water_error(None, ticks=ticks)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_very_same_model(tmp_path):
    settings = {**TINY, "steps": 14, "checkpoint_every": 2}
    train(Config.of(settings), tmp_path / "whole")
    start = [
        sys.executable,
        "-c",
        "import sys, training.cli; sys.exit(training.cli.main())",
        "train",
    ]
    start += ["--out", str(tmp_path / "killed")]
    with subprocess.Popen([*start, *(f"--set={k}={v}" for k, v in settings.items())]) as process:
        while process.poll() is None and not (tmp_path / "killed" / "model.npz").exists():
            time.sleep(0.02)
        process.kill()
    assert 0 < Checkpoint.load(tmp_path / "killed").step < 14
    subprocess.run([*start, "--resume"], check=True)
    whole, killed = (nca.Model.load(tmp_path / name / "model.npz") for name in ("whole", "killed"))
    assert whole == killed


def test_a_run_is_never_overwritten_or_resumed_with_other_settings(tmp_path):
    config = Config.of(TINY, steps=1)
    train(config, tmp_path)
    with pytest.raises(nca.Error, match="already holds a run"):
        train(config, tmp_path)
    with pytest.raises(nca.Error, match="seed was 0"):
        train(replace(config, seed=1), tmp_path, resume=True)


def test_a_version_1_checkpoint_resumes(tmp_path):
    (tmp_path / "checkpoint.npz").write_bytes((FIXTURES / "checkpoint_v1.npz").read_bytes())
    saved, steps = Checkpoint.load(tmp_path), []
    config = Config.of(saved.settings, steps=saved.step + 1)
    train(config, tmp_path, resume=True, report=lambda step, _: steps.append(step))
    assert steps == [2]


def test_a_run_resumes_with_the_same_heads_under_their_former_names():
    saved = {"heads": shipped_model().about["config"]["heads"]}
    assert "thickness" in saved["heads"]["liquid_side"]["views"]
    Config.of().check_resumes(saved)
    with pytest.raises(nca.Error, match="cannot resume: heads was"):
        Config.of(heads={"gas_side": {"widths": [3]}}).check_resumes(saved)


@pytest.mark.parametrize("header", [{"step": -1, "settings": {}}, {"step": 1, "settings": 3}, {}])
def test_a_checkpoint_with_a_damaged_header_is_refused(tmp_path, header):
    write_parts(tmp_path / "checkpoint.npz", header, {})
    with pytest.raises(nca.Error, match=r"checkpoint\.npz is damaged: s\w+ must be"):
        Checkpoint.load(tmp_path)


def wide_view(inputs, outputs):
    return torch.nn.Conv2d(inputs, outputs, 3, padding=1)


def test_a_researchers_own_module_trains_saves_and_runs(tmp_path):
    losses = []
    config = Config.of(TINY, steps=4, fits=15, pool=1, learning_rate=0.03)
    train(config, tmp_path, factory=wide_view, report=lambda _, x: losses.append(x["loss/total"]))
    assert losses[-1] < losses[0]
    world = nca.World.load("valley", model=Network.load(tmp_path / "model.npz", wide_view))
    totals, start = world.totals(), world.checksum()
    world.step(3)
    assert world.totals() == totals and world.checksum() != start
    assert 0 <= world.correction() <= 1
    with pytest.raises(nca.Error, match="your own module"):
        nca.World.load("valley", model=tmp_path / "model.npz")
    with pytest.raises(nca.Error, match="do not fit"):
        Network.load(tmp_path / "model.npz", lambda i, o: torch.nn.Conv2d(i, o, 1))


@pytest.mark.parametrize(
    ("update", "correction"), [("flows", "global"), ("cells", "global"), ("cells", "none")]
)
def test_the_ablations_lose_what_the_residual_pass_keeps(tmp_path, update, correction):
    sizes = {"evaluate_size": 48, "evaluate_ticks": 30}
    figures = train(Config.of(TINY, sizes, steps=1, update=update, correction=correction), tmp_path)
    assert figures["conservation/leaked"] > 0
    assert (figures["conservation/drift"] < 1e-4) == (correction == "global")
    assert not (tmp_path / "model.npz").exists()


def test_the_smooth_tick_follows_the_exact_one_and_has_gradients():
    state, network = (
        random_state(np.random.default_rng(0), 12, 12),
        Network.from_model(shipped_model()),
    )
    terrain, fields = tensors_of(state, dtype=torch.float32)
    start = fields.amounts[1].requires_grad_()
    for _ in range(3):
        fields = network(terrain, fields, state.properties()).fields
    world = nca.World.from_state(state)
    world.step(3)
    found = torch.stack(fields.amounts, 1).detach().numpy()
    assert np.abs(found - world.state().amounts)[:, :3].max() < 0.005 * units.FULL
    (fields.amounts[1][:, 6:].sum() + fields.energy[:, 6:].sum() * 1e-8).backward()
    for gradient in (start.grad, network.nets["liquid_down"][0].weight.grad):
        assert gradient.isfinite().all() and gradient.abs().sum() > 0


def test_a_version_1_config_changes_only_what_it_names():
    config = Config.of(read_settings(FIXTURES / "config_v1.toml"), parse_assignments(["Steps=3"]))
    assert (config.seed, config.steps, config.noise, config.size) == (7, 3, 0.01, Config.of().size)
    assert config.constants() == nca.Constants(retention=0.97)
    assert config.heads["liquid_side"] == Config.of().heads["liquid_side"] | {"widths": [12, 6]}


def test_a_setting_may_be_any_kind_of_number_and_a_choice_in_any_case():
    config = Config.of(parse_assignments(["steps=1e3", "correction=Global"]), seed=np.int64(4))
    assert (config.steps, config.correction, config.seed) == (1000, "global", 4)
    assert type(config.steps) is type(config.seed) is int
    assert type(Config.of(noise=0).noise) is float


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("stepz=3", "did you mean 'steps'"),
        ("steps=0", "steps must be"),
        ("steps=many", "steps must be a whole number"),
        ("noise=nan", "noise must be"),
        ("blind=1", "blind must be true or false"),
        ("update=cels", "update must be 'cells' or 'flows'"),
        ("noise", "KEY=VALUE"),
        ("update=cells", "set correction"),
        ("rule=3", "rule must be a table"),
        ("rule.retension=0.9", "did you mean 'retention'"),
        ("heads.liquid_side.drives=['weight']", "head liquid_side: unknown entry in drives"),
        (
            "heads.gas_side.widths=[999]",
            r"head gas_side: widths\[0\] must be a whole number from 1 to 64",
        ),
        ("size=1024 ", "over the limit"),
    ],
)
def test_a_wrong_setting_is_named(assignment, cause):
    with pytest.raises(nca.Error, match=cause):
        Config.of({"pool": 64}, parse_assignments([assignment]))


def test_the_measures_on_cases_worked_by_hand():
    right, found = np.zeros((2, 9, 20))
    right[0, 0], right[8, 19] = 3, 1
    found[1, 1], found[0, 8] = 3, 1
    assert misplaced(found, right) == 1
    assert misplaced(found, right, 8) == 0.25
    solid = np.zeros((9, 20), bool)
    solid[0, 0] = solid[1, 1] = True
    assert temperature_error(found, right, solid) == 3
    assert temperature_error(found, right, solid, 8) == 0


def test_a_busy_world_is_a_third_water_and_each_stream_has_its_own():
    world = nca.World.from_state(busy_world(96, 0))
    assert (world.mass("water") > 0).sum() / (~world.solid()).sum() == pytest.approx(
        1 / 3, abs=0.01
    )
    assert 10 < world.temperature()[world.solid()].std() < 40
    assert world.checksum() != nca.World.from_state(busy_world(96, 0, "validation")).checksum()
