"""Gas and heat cross a seam, or any boundary between blocks, without upsetting what is beyond."""

import numpy as np
import pytest

from tests.support.layouts import canvas, world_of


@pytest.mark.parametrize("name", ["far", "hybrid"])
def test_gas_settles_in_a_room_whose_last_column_is_in_another_block(name):
    grid = canvas(4, 9)
    grid[:, 8] = "_"
    world = world_of(grid, name)
    world.focus([(8, 0, 0)])
    world.step(1200)
    assert world.pressure() == pytest.approx(101_325 * 8 / 9, rel=0.02)


def test_water_in_a_zone_freezes_from_a_cold_lid_beyond_the_seam_and_not_all_at_once():
    grid, kelvin = canvas(16, 1, "~"), np.full((16, 1), 274.0)
    grid[:8], kelvin[:8] = "=", 100
    world = world_of(grid, "hybrid", temperature=kelvin)
    world.focus([(0, 8, 0)])
    world.step(1000)
    assert world.mass("ice").sum() < 2 * 998.2  # too little to reach past the second cell
    assert world.solid()[8, 0] and not world.solid()[11:].any()


@pytest.mark.parametrize("name", ["far", "hybrid"])
@pytest.mark.parametrize("height", [1, 4, 8])
def test_a_niche_of_vacuum_draws_in_less_than_twice_what_would_fill_it(name, height):
    grid = canvas(height, 9)
    grid[:, 8] = "_"
    world = world_of(grid, name)
    world.focus([(8, 0, 0)])
    for _ in range(10):
        world.step(12)
        assert world.mass("air")[:, 8].mean() < 2 * 1.204 * 8 / 9
