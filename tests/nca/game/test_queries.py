"""Cells, rectangles, rooms, changed tiles and watches."""

import numpy as np
import pytest

import nca
from tests.support.layouts import canvas, random_state, world_of

pytestmark = pytest.mark.scenario


def test_parts_read_just_as_the_whole_does_and_reading_changes_nothing(any_engine):
    world = nca.World.from_state(random_state(np.random.default_rng(0), 20, 30), any_engine)
    world.focus([(3, 3, 4)])
    unread = world.copy()
    for _ in range(5):
        world.step(7)
        xs, ys = np.array([29, 0, 7, 7]), np.array([19, 0, 3, 3])
        mask = np.random.default_rng(1).random((20, 30)) < 0.1
        parts = [
            (world.cell(12, 5), (5, 12)),
            (world.cell(xs, ys), (ys, xs)),
            (world.cell(mask), mask),
            (world.rectangle(4, 2, 21, 9), np.s_[2:11, 4:25]),
        ]
        for reading, index in parts:
            assert np.array_equal(reading.mass("water"), world.mass("water")[index])
            for name in ("temperature", "pressure", "solid", "material"):
                assert np.array_equal(getattr(reading, name), getattr(world, name)()[index])
        world.changed_tiles(0.1)
    assert type(world.cell(0, 0).temperature) is float
    unread.step(35)
    assert world.checksum() == unread.checksum()


def test_a_room_worked_by_hand():
    kelvin = np.full((4, 5), 300.0)
    kelvin[2, 1:3] = 320
    world = world_of(["###.#", "#.c#.", "#~~#.", "#####"], "reference", temperature=kelvin)
    room = world.room(2, 1)
    assert room.cells.tolist() == [[1, 1], [2, 1], [1, 2], [2, 2]]
    assert room.volume == 4 and room.gas_volume == pytest.approx(2, abs=0.01)
    assert room.pressure == pytest.approx(101_325 * 300 / 293.15, rel=0.002)
    assert room.gases == {"air": 0.5, "carbon_dioxide": 0.5}
    assert room.masses["water"] == pytest.approx(2 * 998.2)
    assert room.temperature == pytest.approx(320, abs=0.01)
    assert world.room(0, 0) is None


def test_a_long_winding_room_is_found_whole(worlds):
    grid = canvas(90, 120, "#")
    grid[5, 2:118] = grid[5:88, 117] = grid[87, 1:118] = grid[40, 10:20] = "."
    assert worlds.running(grid, seam_x=64).room(3, 5).volume == 116 + 82 + 116


def test_a_renderer_that_draws_only_changed_tiles_never_shows_stale_matter(worlds):
    grid = canvas(40, 100, "#")
    grid[2:38, 70:80], grid[2:6, 72:76] = "_", "~"
    world, drawn = worlds.running(grid, seam_y=16), np.full((40, 100), -1.0)
    for turn in range(8):
        tiles = world.changed_tiles()
        for tile in tiles:
            x, y, width, height = tile
            drawn[y : y + height, x : x + width] = world.rectangle(*tile).mass("water")
        assert np.array_equal(drawn, world.mass("water"))
        assert {tile.x for tile in tiles} == ({64} if turn else {0, 32, 64, 96})
        world.step(17)
    world.changed_tiles()
    assert world.changed_tiles() == []
    world.dig(99, 39)
    world.add_heat(0, 0, 2600 * 1000 * 5)
    assert world.changed_tiles(kelvin=6) == [(96, 32, 4, 8)]
    assert world.changed_tiles(kelvin=4) == [(0, 0, 32, 16)]


def test_a_watch_raises_one_event_for_each_crossing(worlds):
    world = worlds.running(["=|_"], seam_x=1, temperature=300)
    hot = world.watch(0, 0, "temperature", above=310.5)
    wet = world.watch(2, 0, "Water", below=1)
    heater = world.add_heater(0, 0, 15 * 8900 * 380)  # one kelvin a tick
    world.step(30)
    assert world.events() == [(12, hot, 0, 0, "temperature", pytest.approx(311, abs=0.01))]
    assert world.events() == []
    heater.set_rate(-heater.rate)
    world.add(2, 0, "water", 5)
    world.step(30)
    heater.set_rate(-heater.rate)
    world.remove(2, 0, "water", 5)
    world.step(30)
    assert [(event.watch, event.tick) for event in world.events()] == [(wet, 62), (hot, 72)]
    world.unwatch(hot)
    with pytest.raises(nca.Error, match="no watch"):
        world.unwatch(hot)


def test_rooms_are_what_room_gives_for_each():
    world = nca.World.from_text(".#~#_\n.##c#", "reference")
    rooms = world.rooms()
    assert [room.cells.tolist() for room in rooms] == [
        [[0, 0], [0, 1]],
        [[2, 0]],
        [[4, 0]],
        [[3, 1]],
    ]
    for room in rooms:
        alone = world.room(*room.cells[0].tolist())
        assert (room.masses, room.pressure, room.gases) == (
            alone.masses,
            alone.pressure,
            alone.gases,
        )
    assert nca.World.from_text("#", "reference").rooms() == []


@pytest.mark.parametrize("options", [{}, {"physics": "top_down", "cell_size": 0.5}])
def test_a_parcel_is_heated_by_the_joule_within_the_limits(options):
    world = nca.World.from_text("~", "reference", **options)
    water = world.take(0, 0, 100, "water")
    each = water.mass() * world.materials["water"].specific_heat
    assert water.heated(10 * each).temperature == pytest.approx(water.temperature + 10)
    assert water.heated(-1e20).temperature == pytest.approx(1)
    assert water.heated(1e20).temperature == pytest.approx(6000)
    assert water.heated(0) == water and nca.Parcel().heated(5) == nca.Parcel()
