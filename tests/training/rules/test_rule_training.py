"""The walk-through's commands, resuming, and the examples that go with them."""

import json
import re
import runpy
import shlex
import shutil
import sys

import pytest

import nca
from nca.rules.description import Description
from tests.support.layouts import ROOT
from training.cli import main
from training.rules.config import RuleConfig
from training.rules.function import Function
from training.rules.trainer import train
from training.settings import read_settings

EXAMPLES = ROOT / "docs" / "rules"
PAGE = (EXAMPLES / "README.md").read_text(encoding="utf-8")
SMALL = {"widths": [6], "size": 20, "evaluate_size": 20, "evaluate_ticks": 10, "cells": 128}
# What is added to each command so that it takes seconds. The last of a repeated flag counts.
QUICKLY = {
    "train": ["--steps", "14", *(f"--set={k}={v}" for k, v in (SMALL | {"unrolls": 1}).items())],
    "eval": ["--size", "24", "--ticks", "19", "--seeds", "1"],
    "run": ["--ticks", "2"],
}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def walk_through(capsys, monkeypatch, quickly):
    """Run every command of the page. Returns the last errors of each `nca eval`."""
    errors = []
    for line in "".join(blocks("sh")).splitlines():
        program, *words = shlex.split(line)
        if program == "python":
            monkeypatch.setattr(
                sys, "argv", [*words[:2], "32", "19", "3", *words[5:]] if quickly else words
            )
            runpy.run_path(words[0], run_name="__main__")
        elif "--check" in words:
            assert main(words + QUICKLY["train"] * quickly) == 0
            assert capsys.readouterr().out in PAGE
        else:
            assert main([*words, *QUICKLY[words[0]] * quickly, "--json"]) == 0, line
            result = json.loads(capsys.readouterr().out)
            assert result.get("conserved", True) and not result.get("drift")
            if words[0] == "eval":
                errors.append(result["errors"][str(result["ticks"][-1])])
    for block in blocks("python"):
        exec(block, {})
    return errors


@pytest.mark.slow
def test_the_walk_through_runs_and_each_model_learns(folder, capsys, monkeypatch):
    errors = walk_through(capsys, monkeypatch, quickly=True)
    assert [list(x) for x in errors] == [["water"], ["temperature"], ["oxygen", "carbon_dioxide"]]
    for score in (score for scores in errors for score in scores.values()):
        assert score["error"] < 0.6 * score["frozen"]
    assert blocks("toml") == [(folder / "water.toml").read_text()]
    assert all((EXAMPLES / link).exists() for link in re.findall(r"\]\(([^)#]+)", PAGE))

    assert main(["eval", "--model", "runs/water/model.npz"]) == 2
    assert main(["eval", "--rule", "water.py:step"]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "give one --rule" in first and "give the --model" in second


@pytest.mark.slow
def test_the_walk_through_reaches_its_accuracy(folder, capsys, monkeypatch):
    for scores in walk_through(capsys, monkeypatch, quickly=False):
        for name, score in scores.items():
            assert score["share"] < (0.1 if name == "temperature" else 0.05)


@pytest.mark.ci
def test_a_run_that_is_killed_resumes_to_the_very_same_model(folder, capsys):
    settings = SMALL | {"steps": 4, "fits": 3, "pool": 2, "checkpoint_every": 2}
    rule, config = Function("water.py:step"), RuleConfig.of(read_settings("water.toml"), settings)

    def kill(step, figures):
        if step == 3:
            raise KeyboardInterrupt

    train(rule, config, "whole")
    with pytest.raises(KeyboardInterrupt):
        train(rule, config, "broken", report=kill)
    assert nca.Model.load("broken/model.npz") != nca.Model.load("whole/model.npz")
    assert main(["train", "--rule", "water.py:step", "--out", "broken", "--resume"]) == 0
    assert "steps: 2/4 resumed" in capsys.readouterr().err
    assert nca.Model.load("broken/model.npz") == nca.Model.load("whole/model.npz")


@pytest.mark.slow
def test_the_numba_baselines_are_the_same_rules(folder):
    speed = runpy.run_path("speed.py")
    for name, (written, jitted) in speed["rules"]().items():
        cells = speed["start"](
            name, Description(RuleConfig.of(read_settings(f"{name}.toml")).description), 32
        )
        for _ in range(5):
            cells |= jitted({k: x.copy() for k, x in cells.items()})
        wanted, found = (
            step({k: x.copy() for k, x in cells.items()}) for step in (written, jitted)
        )
        for key, x in wanted.items():
            assert found[key] == pytest.approx(x, rel=1e-5, abs=1e-6)


def test_insulation_placed_by_gradients_keeps_the_room_warmer_on_the_reference():
    example = runpy.run_path(str(ROOT / "docs" / "insulation.py"))
    plan, kelvin = example["compare"](ticks=15, rounds=2, guesses=2)
    assert plan.sum() == example["BUDGET"]
    assert kelvin["optimised"] > kelvin["at random round the lining"] > kelvin["no insulation"]
