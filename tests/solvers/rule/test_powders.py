import numpy as np
import pytest

import nca
from tests.support.layouts import canvas, fill, surface, world_of

pytestmark = pytest.mark.scenario


@pytest.mark.quick_on_wgpu
def test_sand_falls(engine):
    grid = canvas(15, 1)
    grid[:3] = ":"
    world = world_of(grid, engine)
    world.step(200)
    assert fill(world, "sand")[:, 0] == pytest.approx([0] * 12 + [1] * 3, abs=1e-4)


def test_sand_sinks_through_water(engine):
    grid = canvas(16, 4)
    grid[2:5], grid[5:] = ":", "~"
    world = world_of(grid, engine)
    world.step(1000)
    assert fill(world, "sand")[-3:] == pytest.approx(1, abs=0.01)
    assert fill(world, "water")[3:13] == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(("name", "degrees"), [("sand", 34), ("gravel", 40)])
def test_a_heap_stands_at_its_angle_of_repose(engine, name, degrees):
    mass = np.zeros((26, 51))
    mass[:, 22:29] = 1600
    world = nca.World.from_arrays(np.full(mass.shape, ""), {name: mass}, engine=engine)
    for _ in range(2):  # it also stays standing
        world.step(1500 if engine == "reference" else 10_000)
        heights = surface(world, name)[:25]
        flank = np.flatnonzero((heights > 1.5) & (heights < heights.max() - 1.5))
        slope = np.polyfit(flank, heights[flank], 1)[0]
        assert np.degrees(np.arctan(slope)) == pytest.approx(degrees, abs=5)
