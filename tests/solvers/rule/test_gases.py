import numpy as np
import pytest

from tests.support.layouts import canvas, centre_row, fill, world_of

pytestmark = pytest.mark.scenario


def test_two_gases_mix(engine):
    grid = canvas(1, 12)
    grid[:, :6] = "c"
    world = world_of(grid, engine)
    world.step(2500)
    assert fill(world, "carbon_dioxide") == pytest.approx(0.5, abs=0.02)


def test_gas_fills_a_vacuum_and_evens_out_along_a_corridor(engine):
    grid = canvas(2, 40, "_")
    grid[:, :10] = "."
    world = world_of(grid, engine)
    world.step(1500)
    assert world.pressure() == pytest.approx(101_325 / 4, rel=0.02)


@pytest.mark.parametrize(
    ("symbol", "name", "sinks"), [("c", "carbon_dioxide", True), ("h", "hydrogen", False)]
)
def test_heavy_gas_pools_and_light_gas_rises(engine, symbol, name, sinks):
    grid = canvas(20, 6)
    grid[slice(0, 6) if sinks else slice(14, 20)] = symbol
    world = world_of(grid, engine)
    world.step(3000)
    below_air = centre_row(world.mass(name)) - centre_row(world.mass("air"))
    assert below_air >= 4 if sinks else below_air <= -4


@pytest.mark.quick_on_wgpu
def test_warm_gas_rises(engine):
    kelvin = np.full((31, 15), 293.15)
    kelvin[14:17, 6:9] = 400
    world = world_of(canvas(31, 15), engine, temperature=kelvin)
    world.step(200)
    assert centre_row(world.temperature() - 293.15) < 15 - 3


def test_gas_under_water_bubbles_up_and_none_vanishes(engine):
    grid = canvas(24, 7)
    grid[4:] = "~"
    grid[21:23, 2:5] = "h"
    world = world_of(grid, engine)
    start = world.mass("hydrogen").sum()
    world.step(800)
    assert world.mass("hydrogen")[:6].sum() == pytest.approx(start, rel=1e-12)
    assert world.mass("air")[6:].sum() == 0


def test_water_squeezes_trapped_gas_and_is_not_held_back(engine):
    bell = ["~~~~~~~"] * 8 + ["~#####~", "~#...#~", "~#...#~", "~~~~~~~"]
    world = world_of(["......."] * 2 + bell, engine)
    world.step(1500)
    assert fill(world, "water")[11:13, 2:5].min() > 0.99
    assert world.mass("air")[11, 2:5].sum() == pytest.approx(6 * 1.204, rel=0.02)
