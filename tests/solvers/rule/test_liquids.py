import numpy as np
import pytest

import nca
from tests.support.layouts import canvas, centre_row, fill, surface, world_of

pytestmark = pytest.mark.scenario


@pytest.mark.quick_on_wgpu
def test_a_drop_falls_to_the_floor_and_leaves_no_mist(engine):
    grid = canvas(20, 5)
    grid[0, 2] = "~"
    world = world_of(grid, engine)
    world.step(400)
    assert fill(world, "water")[:-1].sum() == 0
    assert fill(world, "water")[-1] == pytest.approx(0.2, abs=0.01)


def test_water_levels_in_a_u_tube(engine):
    grid = canvas(50, 48)
    grid[:46, 4:44] = "#"
    grid[46:] = "~"
    grid[2:, :4] = "~"
    world = world_of(grid, engine)
    world.step(10_000 if engine == "nca" else 6000)
    heights = surface(world)
    assert abs(heights[:4].mean() - heights[44:].mean()) <= 1
    assert heights[44:].mean() > 20


def test_a_deep_lake_settles_at_most_two_cells(engine):
    grid = canvas(44, 12)
    grid[4:] = "~"
    world = world_of(grid, engine)
    world.step(2000)
    assert 38 <= surface(world).min() <= surface(world).max() <= 40


def test_a_still_lake_on_an_uneven_bed_stays_still():
    grid = canvas(30, 40)
    grid[4:] = "~"
    for x in range(40):
        grid[18 + abs(x - 14) * 3 % 11 :, x] = "#"
    world = world_of(grid, "nca")
    world.step(3000)
    settled = fill(world, "water")
    world.step(10_000)
    assert np.abs(fill(world, "water") - settled).max() < 1e-3


def test_oil_ends_up_on_water(engine):
    grid = canvas(20, 8)
    grid[4:12], grid[12:] = "~", "o"
    world = world_of(grid, engine)
    world.step(1500)
    assert fill(world, "oil")[:13].sum() > 0.99 * 64
    assert fill(world, "water")[11:].sum() > 0.99 * 64


def test_a_liquid_that_was_never_trained_on_layers_by_its_density(engine):
    brine = {"phase": "liquid", "density": 1730, "specific_heat": 3100, "conductivity": 0.5}
    table = nca.World.from_text(".", "reference").materials.changed(
        {"brine": {**brine, "viscosity": 0.004, "symbol": "b"}}
    )
    table = table.inert()  # or the lava would freeze
    grid = canvas(20, 6)
    grid[2:8], grid[8:14], grid[14:] = "L", "b", "o"
    world = world_of(grid, engine, materials=table)
    world.step(2000)
    oil, middle, lava = (centre_row(world.mass(name)) for name in ("oil", "brine", "lava"))
    assert middle - oil == pytest.approx(6, abs=0.7)
    assert lava - middle == pytest.approx(6, abs=0.7)


def test_lava_creeps(engine):
    def front(symbol, name):
        grid = canvas(10, 80)
        grid[4:, :6] = symbol
        world = world_of(grid, engine)
        world.step(200)
        return np.flatnonzero(surface(world, name) > 0.05).max()

    assert 6 < front("L", "lava") < 6 + (front("~", "water") - 6) / 4


def test_a_thin_film_is_never_deleted(engine):
    water = np.zeros((3, 30))
    water[0, 15] = 0.02
    world = nca.World.from_arrays(np.full((3, 30), ""), {"water": water}, engine=engine)
    start = world.mass("water").sum()
    world.step(500)
    assert world.mass("water")[-1].sum() == pytest.approx(start, rel=1e-12)
    assert start == pytest.approx(0.02, rel=0.01)


def test_a_dam_break_comes_to_rest_level_with_no_checkerboard(engine):
    grid = canvas(36, 100)
    grid[4:, :25] = "~"
    world = world_of(grid, engine)
    world.step(3000)
    before = fill(world, "water")
    assert np.ptp(surface(world)) <= 1
    assert surface(world).mean() == pytest.approx(8, abs=0.2)
    assert np.abs(np.diff(before, 2, axis=1)).max() < 0.01
    assert np.abs(np.diff(before[-6:], 2, axis=0)).max() < 0.001
    world.step()
    assert np.abs(fill(world, "water") - before).max() < 1e-4
