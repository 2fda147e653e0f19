"""What the check asks for, and sparse models and users' modules trained on the manual's rules."""

import json
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pytest

import nca
from nca.network import Network
from nca.rules.description import Description
from tests.support.exports import use_numpy
from tests.support.layouts import ROOT
from training.cli import main
from training.rules.check import check
from training.rules.config import RuleConfig
from training.rules.function import Function
from training.rules.recording import Recording
from training.rules.trainer import train
from training.scenes import generator
from training.settings import read_settings

EXAMPLES = ROOT / "docs" / "rules"
SMALL = {"size": 20, "pool": 4, "oldest": 60, "evaluate_size": 24, "evaluate_ticks": 30}
FLAGS = [f"--set={key}={value}" for key, value in SMALL.items()]
MODULE = """from torch import nn
def Net(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, 8, 3, padding=1), nn.Tanh(), nn.Conv2d(8, outputs, 1))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def rule_named(name):
    config = RuleConfig.of(read_settings(f"{name}.toml"), SMALL)
    return Function(f"{name}.py:step", config.scenes), config


def both_after(rule, model, side, *marks):
    """An unseen start, and then the rule's frame and the model's at each mark."""
    frame = rule.start(model.description, generator("test", 0), side, varied=False)
    world = nca.world_from(frame, model)
    yield frame
    for mark in marks:
        for _ in range(mark - world.tick):
            frame = rule.step(model.description, frame)
        world.step(mark - world.tick)
        yield frame, nca.frame_of(world)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("name", "left_out", "message"),
    [
        ("pipes", 'given = ["bed"]', 'add given = ["bed"]'),
        ("pipes", 'other = ["fx", "fy"]', 'other = ["fx"]'),
        ("fire", '"powder", conserved = false', "add conserved = false to [mass.fuel]"),
        ("fire", '"T", conserved = false', "add conserved = false to [temperature]"),
    ],
)
def test_the_check_stops_and_names_the_missing_key(folder, capsys, name, left_out, message):
    text = (folder / f"{name}.toml").read_text()
    assert left_out in text
    kept = left_out.removesuffix(", conserved = false") if name == "fire" else ""
    (folder / f"{name}.toml").write_text(text.replace(left_out, kept))
    assert main(["train", "--rule", f"{name}.py:step", "--check", "--set=size=16"]) == 2
    assert message in capsys.readouterr().err


def test_whole_cells_are_advised_and_a_given_array_may_not_change(folder):
    step = runpy.run_path("sand.py")["step"]

    def falling(cells):
        grid = step({"grid": cells["wall"] + 2 * cells["sand"]})["grid"]
        return {"sand": (grid == 2).astype(int)}

    table = {
        "terrain": {"array": "wall"},
        "mass": {"sand": {"array": "sand", "full": 1, "type": "int"}},
    }
    findings = check(Function(falling), RuleConfig.of(table, size=16))
    findings.insist()
    with pytest.raises(nca.Error, match=r"add whole = true to \[mass.sand\]"):
        findings.insist(advised=True)
    _, config = rule_named("pipes")
    eroding = Function(
        lambda cells: {"depth": cells["depth"] / 2, "bed": cells["bed"] / 2}, config.scenes
    )
    with pytest.raises(nca.Error, match="move it from given to other"):
        train(eroding, replace(config, size=16), "run")
    assert not (folder / "run").exists()


@pytest.mark.ci
def test_a_recording_with_memory_is_learned_and_a_killed_run_resumes(folder, monkeypatch):
    use_numpy(monkeypatch)
    rule, config = rule_named("pipes")
    description, config = (
        Description(config.description),
        replace(config, steps=6, checkpoint_every=1),
    )
    runs = [[rule.start(description, np.random.default_rng(seed), 20)] for seed in range(4)]
    for run in runs * 20:
        run.append(rule.step(description, run[-1]))
    np.savez("frames.npz", **{k: [[x[k] for x in run] for run in runs] for k in runs[0][0]})

    def as_if_killed(step, figures):
        if step == 3:
            shutil.copytree("whole", "broken")

    recording = Recording("frames.npz", description)
    train(recording, config, "whole", report=as_if_killed)
    model = nca.Model.load("whole/model.npz")
    assert nca.Model.load("broken/model.npz") != model
    train(recording, config, "broken", resume=True)
    assert nca.Model.load("broken/model.npz") == model
    _, (right, found) = both_after(rule, model, 40, 50)
    for name in ("depth", "fx", "bed"):
        assert np.abs(found[name] - right[name]).sum() < 0.02 * np.abs(right[name]).sum()


@pytest.mark.ci
def test_an_array_of_ids_is_learned_grain_for_grain(folder, monkeypatch):
    use_numpy(monkeypatch)
    assert main(["train", "--rule", "sand.py:step", "--out", "run", "--steps=6", *FLAGS]) == 0
    start, (right, found) = both_after(
        rule_named("sand")[0], nca.Model.load("run/model.npz"), 40, 30
    )
    assert np.array_equal(found["grid"], right["grid"]) and (start["grid"] != right["grid"]).any()


@pytest.mark.ci
def test_a_users_own_module_learns_their_rule(folder, capsys):
    (folder / "mine.py").write_text(MODULE)
    words = ["--rule", "fire.py:step", "--json"]
    own = ["--out", "run", "--steps=2", "--set=network=mine.py:Net", "--set=fits=100"]
    assert main(["train", *words, *own, *FLAGS, "--set=evaluate_ticks=5"]) == 0
    assert json.loads(capsys.readouterr().out)["held_out"]["temperature/tick_5"] < 0.6
    flags = ["--model", "run/model.npz", "--ticks=5", "--size=24", "--seeds=1"]
    assert main(["eval", *words, *flags]) == 2 and "--network" in capsys.readouterr().err
    assert main(["eval", *words, *flags, "--network", "mine.py:Net"]) == 0
    assert json.loads(capsys.readouterr().out)["errors"]["5"]["temperature"]["share"] < 0.6
    network = Network.load("run/model.npz", runpy.run_path("mine.py")["Net"])
    start, (_, found) = both_after(rule_named("fire")[0], network, 24, 3)
    assert found["fuel"].sum() < start["fuel"].sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pipes", "sand", "fire", "gases"])
def test_default_training_reaches_its_accuracy_on_four_times_the_side(folder, name):
    assert main(["train", "--rule", f"{name}.py:step", "--out", "run"]) == 0
    start, *ends = both_after(rule_named(name)[0], nca.Model.load("run/model.npz"), 192, 100, 1000)
    array, most = {"pipes": ("depth", 0.05), "sand": ("grid", 0), "fire": ("fuel", 0.1)}.get(
        name, ("T", 0.03)
    )
    for right, found in ends:
        where = right["o2"] + right["plasma"] > 1 if name == "gases" else True
        error, frozen = (
            np.abs((x[array] - 1.0 * right[array]) * where).sum() for x in (found, start)
        )
        assert error <= most * frozen and frozen
    if name == "fire":
        right, found = (x["fuel"] < start["fuel"] / 2 for x in ends[0])
        assert (right & found).sum() > 0.9 * (right | found).sum()
