"""Without a heater or a reaction, no temperature leaves the range that the world was given."""

from contextlib import suppress

import numpy as np
import pytest

import nca
from solvers import readings, units
from solvers.build import assemble
from solvers.materials import shipped_materials
from tests.support.far_layouts import random_circles, with_all_channels, world_from
from tests.support.layouts import FIXTURES, MOBILE, assert_balanced, canvas

CRUMBS = 0.25  # J: what rounding may leave in a cell, which shows if it holds next to nothing
SOLIDS = ("granite", "copper", "perfect_insulator", "mesh_tile")


def patchwork(random, low, high, heat_speed):
    """Patches of rock, mesh, vacuum, traces and full cells, each at one of two temperatures."""
    table, shape = shipped_materials().inert(), (27, 35)

    def patches(values, side):
        return random.choice(values, shape).repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]

    solid = patches([0] * 12 + [table.number(name) for name in SOLIDS], 2).astype(np.uint8)
    occupied, amounts = (solid == 0) & patches([True, True, False], 9), {}
    for name in MOBILE:
        full = units.GAS_FULL if table[name].phase == "gas" else units.FULL
        amounts[table[name]] = (patches([0, 0, 0, 1, 40, full], 3) * occupied).astype(np.int32)
    kelvin = patches(random.permutation([low, high])[[0, 0, 0, 0, 1]], 3)
    return with_all_channels(assemble(solid, amounts, kelvin, table, heat_speed))


def edit(world, random, kelvin):
    x, y = random.integers(world.shape[::-1])
    with suppress(nca.Error):  # the cell may be a solid, or full
        match random.integers(4):
            case 0:
                world.dig(x, y)
            case 1:
                world.build(x, y, random.choice(SOLIDS), temperature=kelvin)
            case 2:
                world.add(x, y, "water", random.choice([0.001, 900]), kelvin)
            case 3:
                world.remove(x, y, random.choice(MOBILE), 500)


def assert_within(world, low, high):
    state = world.state()
    capacity, joules = readings.heat_capacity(state), state.energy * 2.0**-units.ENERGY_BITS
    under, over = np.clip([low / 256, high / 256], 0.05, 1.1)  # K, as the manual says
    assert (joules - capacity * (high + over)).max() < CRUMBS
    assert (capacity * (low - under) - joules).max() < CRUMBS


@pytest.mark.parametrize("engine", ["far", "hybrid"])
@pytest.mark.parametrize("heat_speed", [0, 30, units.DEFAULT_HEAT_SPEED, units.MAX_HEAT_SPEED])
@pytest.mark.parametrize(("low", "high"), [(1, 6000), (1, 4), (290, 296), (280, 900), (5900, 6000)])
def test_random_play_stays_in_range_and_its_save_opens(engine, heat_speed, low, high, tmp_path):
    random = np.random.default_rng([heat_speed, low, high])
    world = nca.World.from_state(patchwork(random, low, high, heat_speed), engine)
    start = world.totals()
    for _ in range(30):
        world.focus(random_circles(random, world.shape))
        world.step(int(random.integers(1, 14)))
        assert_within(world, low, high)
        edit(world, random, random.choice([low, high]))
        assert_within(world, low, high)
    assert_balanced(world, start)
    world.save(tmp_path / "game.save")
    loaded = nca.World.load(tmp_path / "game.save")
    for own in (world, loaded):
        own.step(13)
    assert loaded.checksum() == world.checksum()


def test_hot_matter_that_leaves_through_the_seam_does_not_overheat_what_stays(tmp_path):
    world = nca.World.load(FIXTURES / "overheat.save", backend="torch")  # compiles less
    assert world.checksum() == "a00330e8763278a6"
    kelvin, booked = world.temperature(), world.ledger()
    start = {name: count - booked[name] for name, count in world.totals().items()}
    world.step()
    assert_within(world, kelvin.min(), kelvin.max())
    assert_balanced(world, start)
    world.save(tmp_path / "game.save")
    assert nca.World.load(tmp_path / "game.save", backend="torch").checksum() == world.checksum()


def test_heat_elsewhere_on_the_map_does_not_let_the_seam_overheat_a_region():
    world = nca.World.load(FIXTURES / "overheat.save", backend="torch")
    world.dig(0, 0)
    world.build(0, 0, "perfect_insulator", temperature=6000)
    before = world.temperature()[32:40, 16:24].max()
    world.step()
    assert world.temperature()[32:40, 16:24].max() < 1.051 * before


@pytest.mark.parametrize("kelvin", [200, 400])
def test_an_edit_widens_the_range(kelvin):
    """A region remembers which of its cells was given the heat or the cold."""
    world = world_from(canvas(8, 8), "far")
    world.step()
    world.add(1, 1, "air", 0.02, kelvin)
    found = world.temperature() - units.ROOM_TEMPERATURE
    assert found[1, 1] / (kelvin - units.ROOM_TEMPERATURE) == pytest.approx(0.02 / 1.22, rel=0.05)
