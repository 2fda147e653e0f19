import numpy as np
import pytest

from tests.support.layouts import canvas, random_map, world_of

pytestmark = pytest.mark.scenario


@pytest.mark.parametrize("wall", ["upright", "level", "diagonal"])
def test_a_wall_one_cell_thick_is_tight(engine, wall):
    y, x = np.indices((14, 14))
    side = {"upright": x - 7, "level": 7 - y, "diagonal": x - y}[wall]
    grid = np.where(side > 0, random_map(np.random.default_rng(1), 14, 14, "~o:.c"), "_")
    grid[side == 0] = "#"
    world = world_of(grid, engine)
    world.step(300)
    assert (world.material()[side < 0] == "vacuum").all()


@pytest.mark.parametrize("seed", range(3))
def test_a_mirrored_map_gives_the_exactly_mirrored_result(engine, seed):
    random = np.random.default_rng(seed)
    grid, kelvin = random_map(random, 14, 19), random.uniform(250, 900, (14, 19))
    world = world_of(grid, engine, temperature=kelvin)
    mirror = world_of(grid[:, ::-1], engine, temperature=kelvin[:, ::-1])
    world.step(150)
    mirror.step(150)
    assert np.array_equal(world.state().amounts, mirror.state().amounts[..., ::-1])
    assert np.array_equal(world.state().energy, mirror.state().energy[..., ::-1])


@pytest.mark.quick_on_wgpu
def test_a_symmetric_map_stays_symmetric(engine):
    grid = canvas(16, 16)
    grid[:3, 6:10], grid[5:9, 4:12], grid[12:, 7:9] = ":", "~", "o"
    world = world_of(grid, engine)
    world.step(300)
    assert np.array_equal(world.state().amounts, world.state().amounts[..., ::-1])
