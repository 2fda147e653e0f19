"""`nca eval` scores a rule on the scenes that its description names."""

import json
from dataclasses import replace

import pytest

import nca
from nca.rules.description import Description
from tests.support.layouts import FIXTURES
from training.cli import main

RULE = """
import numpy as np

def step(cells):
    return {"water": 0 * cells["water"] + cells["water"].mean()}

def half_full(side, random):
    water = np.zeros((side, side))
    water[: side // 2] = 500
    return {"water": water}
"""


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    """Frozen's error after one tick, or the refusal, for a model trained on these scenes."""
    (tmp_path / "game").mkdir()
    for name in ("mine.py", "maker.py"):
        (tmp_path / "game" / name).write_text(RULE)
    monkeypatch.chdir(tmp_path)

    def run(trained, described=None, flags=()):
        stored = nca.Model.load(FIXTURES / "rule_model_v1.npz")
        description = Description({"mass": {"water": {"array": "water"}}})
        replace(stored, description=description, about={"config": {"scenes": trained}}).save(
            "m.npz"
        )
        if described:
            (tmp_path / "game" / "mine.toml").write_text(f'scenes = "{described}"')
        words = "eval --model m.npz --rule game/mine.py:step --size 16 --ticks 1 --seeds 1 --json"
        status = main([*words.split(), "--backend=torch", *flags])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)["errors"]["1"]["water"]["frozen"]

    return run


@pytest.mark.parametrize(
    ("trained", "described", "flags"),
    [
        ("maker.py:half_full", "maker.py:half_full", []),
        ("mine.py:half_full", None, []),
        ("", "maker.py:half_full", []),
        ("gone.py:scene", None, ["--scenes", "game/maker.py:half_full"]),
    ],
)
def test_half_of_a_half_full_map_is_misplaced_once_it_is_even(evaluate, trained, described, flags):
    assert evaluate(trained, described, flags) == pytest.approx(0.5)


def test_a_file_that_only_the_model_names_is_not_run(evaluate):
    assert "give those as --scenes" in evaluate("game/maker.py:half_full")
    # A generated scene has water in a third of its cells.
    assert evaluate("game/maker.py:half_full", flags=["--scenes="]) == pytest.approx(
        2 / 3, abs=0.01
    )
