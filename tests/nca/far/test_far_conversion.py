"""Phase changes in the zones, outside them and across the seam."""

import numpy as np
import pytest

import nca
from solvers.graph import thresholds
from tests.support.far_layouts import with_all_channels
from tests.support.layouts import assert_balanced, canvas, world_of
from training.scenes import busy_world


def eruption(engine):
    """Lava falls into a pond with ice in it, beside a glacier on hot rock."""
    grid = canvas(22, 30)
    grid[16:, :17], grid[4:10, 5:12], grid[13:19, 13:15] = "~", "L", "*"
    grid[12:, 17:], grid[7:12, 20:28] = "#", "*"
    kelvin = np.select([grid == "L", grid == "*", grid == "#"], [1500, 270, 900], 280)
    return world_of(grid, engine, temperature=kelvin)


@pytest.mark.ci
def test_a_focus_over_the_whole_map_converts_as_the_compiled_engine_does():
    hybrid, compiled = eruption("hybrid"), eruption("compiled")
    hybrid.focus([(0, 0, 99)])
    for world in (hybrid, compiled):
        world.step(120)
    assert compiled.totals()["basalt"] and compiled.totals()["steam"]
    assert hybrid.checksum() == compiled.checksum()
    assert hybrid.ledger("phase_change") == compiled.ledger("phase_change")


@pytest.mark.ci
def test_the_far_field_converts_about_as_much_as_the_rule():
    far, compiled = eruption("far"), eruption("compiled")
    for world in (far, compiled):
        world.step(400)
    for name in ("basalt", "ice", "water"):
        assert far.mass(name).sum() == pytest.approx(compiled.mass(name).sum(), rel=0.3), name


def test_half_melted_solids_pass_in_and_out_of_zones_and_copies_with_exact_accounts():
    random, world = np.random.default_rng(0), eruption("hybrid")
    start, relay, held = world.totals(), world.copy(), 0
    for _ in range(24):
        circles, ticks = (
            [(*random.integers(22, size=2), random.integers(7))],
            random.integers(1, 14),
        )
        for own in (world, relay):
            own.focus(circles)
            own.step(int(ticks))
        relay = relay.copy()
        assert nca.first_difference(world, relay) is None
        assert world.totals()["energy"] == start["energy"]
        assert_balanced(world, start)
        held += world.mass("water")[world.solid() & ~world.exact()].any()
    assert held > 10


@pytest.mark.slow
def test_solids_are_only_watched_once_something_is_hot_enough_to_melt_them(monkeypatch):
    scans, real = [], thresholds.hot_solids
    monkeypatch.setattr(thresholds, "hot_solids", lambda *given: scans.append(1) or real(*given))
    state = with_all_channels(busy_world(32, 0, "validation"))
    world = nca.World.from_state(state, "far")
    (y, *_), (x, *_) = np.nonzero(world.solid())
    world.step(30)
    world.add_heat(x, y, 1e6)
    world.step(30)
    assert len(scans) == 1
    world.add_heat(x, y, 3.4e9)
    world.step(world.setup.model.layout.stride)
    assert world.ledger("phase_change")["granite"] < 0
