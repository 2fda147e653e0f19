"""`World.force`, against hydrostatics."""

import numpy as np
import pytest

import nca
from solvers.units import ATMOSPHERE, GRAVITY
from tests.support.inertial import CHANNELS, INERT
from tests.support.layouts import canvas, world_of

WATER, AIR = (INERT[name].density * GRAVITY for name in ("water", "air"))  # N/m3


def settled(grid, ticks=30, physics="inertial", **options):
    world = world_of(grid, "nca", physics=physics, materials=INERT, **options)
    world.reserve(CHANNELS)
    world.step(ticks)
    return world


@pytest.mark.parametrize("size", [1, pytest.param(2, marks=pytest.mark.ci)])
@pytest.mark.parametrize(("fluid", "weight"), [("~", WATER), (".", AIR)])
def test_a_block_is_lifted_by_the_weight_of_what_it_displaces(fluid, weight, size):
    grid = canvas(12, 10)
    grid[3:], grid[6:9, 3:7] = fluid, "#"
    fx, fy = settled(grid, cell_size=size).force(grid == "#")
    assert -fy == pytest.approx(weight * 12 * size**2, rel=0.01) and abs(fx) < 0.01 * -fy


@pytest.mark.parametrize("depth", [6, 6.5])
def test_a_dam_bears_half_of_rho_g_h_squared(depth):
    grid = canvas(12, 9)
    grid[2:, 4], grid[6:, :4] = "#", "~"
    world = settled(grid, ticks=0)
    world.add(range(4), 5, "water", (depth - 6) * INERT["water"].density)
    world.step(750)  # until the sound of that has died down
    assert world.force(grid == "#")[0] == pytest.approx(WATER * depth**2 / 2, rel=0.01)


@pytest.mark.parametrize(("physics", "area"), [("inertial", 1), ("top_down", 3)])
def test_a_door_to_a_vacuum_bears_an_atmosphere(physics, area):
    grid = canvas(5, 7)
    grid[:, 3], grid[:, :3] = "#", "_"
    door = np.zeros(grid.shape, bool)
    door[2, 2:5] = True  # open cells count for nothing
    force = settled(grid, physics=physics).force(door)
    assert force == pytest.approx((-ATMOSPHERE * area, 0), rel=1e-3)


def test_seen_from_above_a_dyke_bears_the_water_behind_it():
    grid = canvas(7, 5)
    grid[3], grid[:3] = "#", "~"  # 1 m deep
    force = settled(grid, physics="top_down", cell_size=2).force(grid == "#")
    assert force == pytest.approx((0, WATER / 2 * 10), rel=0.01)


def test_classic_has_no_forces_and_an_empty_mask_bears_none():
    nothing = np.zeros((1, 2), bool)
    assert world_of([".#"], "reference", physics="inertial").force(nothing) == (0, 0)
    with pytest.raises(nca.Error, match='force needs physics="inertial"'):
        world_of([".#"], "reference").force(nothing)
