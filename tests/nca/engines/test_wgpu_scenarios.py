"""The scenarios that every engine shares, with the NCA on `device="wgpu"`.

A software driver is slow, so only those of few ticks on small maps are among the quick tests.
"""

import inspect
from importlib import import_module
from types import FunctionType

import pytest

from nca.engines import Setup, wgpu_engine
from nca.printers.graph import Physics
from tests.support.exports import require_adapter

MODULES = [
    f"solvers.rule.test_{x}" for x in ("gases", "heat", "liquids", "powders", "walls_and_symmetry")
]
MODULES += [f"solvers.conversion.test_{x}" for x in ("phases", "reactions")]
MODULES += [f"nca.game.test_{x}" for x in ("edits", "fixtures", "queries")]
QUICK = {
    "test_a_drop_falls_to_the_floor_and_leaves_no_mist",
    "test_sand_falls",
    "test_warm_gas_rises",
    "test_heat_travels_with_moving_matter",
    "test_a_symmetric_map_stays_symmetric",
    "test_a_door_that_melts_is_gone",
}
# Every world carries these, so that one set of shaders serves nearly all.
CARRIED = ("sand", "oil", "air", "carbon_dioxide")


@pytest.fixture
def engine(monkeypatch):
    require_adapter()
    checked, physics_of, steps = Setup.checked, Physics.of, []
    step = wgpu_engine.WgpuEngine.step

    def on_device(**options):
        learned = options.get("engine") in (None, "nca")
        return checked(**options | ({"device": "wgpu"} if learned else {}))

    def carrying(setup, state):
        return physics_of(setup, state, [state.materials[name] for name in CARRIED])

    monkeypatch.setattr(Setup, "checked", on_device)
    monkeypatch.setattr(Physics, "of", carrying)
    monkeypatch.setattr(wgpu_engine.WgpuEngine, "step", lambda *x: steps.append(step(*x)))
    yield "nca"
    assert steps, "the scenario never ran on the device"


@pytest.fixture
def any_engine(engine):
    return engine


def _scenarios():
    """Copies, so that the marks do not reach the originals."""
    for module in MODULES:
        for name, test in vars(import_module(f"tests.{module}")).items():
            if name.startswith("test_") and {"engine", "any_engine"} & {
                *inspect.signature(test).parameters
            }:
                copy = FunctionType(test.__code__, test.__globals__, name, None, test.__closure__)
                copy.pytestmark = list(getattr(test, "pytestmark", []))
                yield name, copy if name in QUICK else pytest.mark.slow(copy)


globals().update(_scenarios())
assert globals().keys() >= QUICK
