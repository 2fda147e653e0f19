"""The fixtures that run a test on each engine."""

from contextlib import nullcontext

import pytest

from nca.engines import Setup, wgpu_engine
from nca.printers.simulation import Simulation
from tests.support.exports import require_adapter
from tests.support.seams import Worlds, seam_required

# numpy is slow on small maps, and test_same_bits.py holds `compiled` to its bits.
REFERENCE = pytest.param("reference", marks=pytest.mark.slow)
# Only tests that are marked `scenario` keep this case.
WGPU = pytest.param("wgpu", marks=pytest.mark.wgpu)
PER_CELL = [REFERENCE, "compiled", "nca", WGPU]
# `hybrid` runs the same far field beyond its seam.
FAR, SWAPPED = (pytest.param(x, marks=pytest.mark.ci) for x in ("far", "hybrid_swapped"))

# Every world on wgpu carries these, so that one set of shaders serves nearly all.
CARRIED = ("sand", "oil", "air", "carbon_dioxide")


@pytest.fixture(params=PER_CELL)
def engine(request):
    """Every physical scenario runs on each of these."""
    return _engine_name(request)


@pytest.fixture(params=[*PER_CELL, FAR, "hybrid"])
def any_engine(request, monkeypatch):
    """All that a game does to a world runs on each of these. The test sets its own focus."""
    name = _engine_name(request)
    checked = name == "hybrid" and request.node.get_closest_marker("scenario")
    with seam_required(monkeypatch, Worlds(name)) if checked else nullcontext():
        yield name


@pytest.fixture(params=[*PER_CELL, FAR, "hybrid", SWAPPED])
def worlds(request, monkeypatch):
    """Makes worlds on each engine, and on `hybrid` with the zone on each side of a seam."""
    name, _, swapped = _engine_name(request).partition("_")
    maker = Worlds(name, bool(swapped))
    with seam_required(monkeypatch, maker) if name == "hybrid" else nullcontext():
        yield maker


@pytest.fixture
def nca_on_wgpu(monkeypatch):
    """Every `nca` world that the test makes runs on `device="wgpu"`."""
    require_adapter()
    checked, simulation_of, steps = Setup.checked, Simulation.of, []
    step = wgpu_engine.WgpuEngine.step

    def on_device(**options):
        learned = options.get("engine") in (None, "nca")
        return checked(**options | ({"device": "wgpu"} if learned else {}))

    def carrying(physics, model, state):
        return simulation_of(physics, model, state, [state.materials[name] for name in CARRIED])

    monkeypatch.setattr(Setup, "checked", on_device)
    monkeypatch.setattr(Simulation, "of", carrying)
    monkeypatch.setattr(wgpu_engine.WgpuEngine, "step", lambda *x: steps.append(step(*x)))
    yield "nca"
    assert steps, "the scenario never ran on the device"


def _engine_name(request):
    return request.getfixturevalue("nca_on_wgpu") if request.param == "wgpu" else request.param
