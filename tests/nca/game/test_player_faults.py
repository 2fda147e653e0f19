"""What players have done to shipped games, on every engine."""

import numpy as np
import pytest

import nca
from tests.support.layouts import assert_balanced, canvas, fill, running, surface


def test_a_stream_split_over_a_block_makes_no_liquid(worlds):
    grid = canvas(20, 21)
    grid[10:, 10] = "#"
    world = worlds.running(grid, seam_x=10)
    spring = world.add_source(10, 0, "water", 600)
    world.step(200)
    spring.set_rate(0)
    world.step(400)
    left, right = world.mass("water")[:, :10].sum(), world.mass("water")[:, 11:].sum()
    assert world.mass("water").sum() == pytest.approx(8000, abs=1e-3)
    assert min(left, right) > 1000


def test_a_huge_tank_that_drains_slowly_goes_down(worlds):
    world = worlds.running(canvas(30, 40, "~"), seam_x=20)
    start = world.mass("water").sum()
    world.add_drain(20, 29, "water", 0.003)
    world.step(150)
    assert start - world.mass("water").sum() == pytest.approx(0.03, abs=1e-3)


def test_one_gas_vented_into_another_leaves_both(worlds):
    world = worlds.running(["#.#"])
    air = world.mass("air").sum()
    world.add_source(1, 0, "hydrogen", 0.1)
    world.step(150)
    assert world.cell(1, 0).mass("air") == air
    assert world.cell(1, 0).mass("hydrogen") == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("symbol", "name"), [("~", "water"), (".", "air"), (":", "sand")])
def test_building_or_shutting_a_door_moves_matter_aside_or_is_refused(worlds, symbol, name):
    world = worlds.running([f"#__{symbol}#"], seam_x=3)
    start = world.totals()
    world.build(1, 0, "granite")
    door = world.add_door(3, 0)
    assert world.cell(2, 0).mass(name) == start[name] * world.quantum(name)
    door.open()
    world.step(40)
    world.add(3, 0, name, 0.1)
    world.build(2, 0, "granite")
    before = world.checksum()
    with pytest.raises(nca.Error, match=f"{name} there has nowhere to go"):
        door.close()
    assert door.is_open and world.checksum() == before
    assert world.cell(3, 0).mass(name) == pytest.approx(
        start[name] * world.quantum(name) + 0.1, abs=1e-3
    )
    assert_balanced(world, start)


@pytest.mark.slow
def test_a_door_worked_a_thousand_times_loses_no_heat_or_gas(worlds):
    grid, kelvin = canvas(4, 13), np.full((4, 13), 250.0)
    grid[:, 6], kelvin[:, :6] = "|", 400
    world = worlds.running(grid, seam_x=6, temperature=kelvin)
    start, door = world.totals(), world.add_door(6, 3)
    for _ in range(1000):
        door.open()
        world.step()
        door.close()
    assert world.totals() == start and not any(world.ledger().values())
    assert world.temperature() == pytest.approx(325, abs=75.5)


def test_a_trace_of_gas_in_a_pumped_out_room_is_sane(worlds):
    world = worlds.running(["######", "#....#", "#....#", "######"], seam_x=3)
    start = world.totals()
    for _ in range(3):
        world.remove(~world.solid(), "air", 1)
        world.step(20)
    assert world.totals()["air"] == 0
    world.add(2, 1, "air", 3 * world.quantum("air"), temperature=310)
    for _ in range(60):
        world.step()
        assert world.temperature() == pytest.approx(301.5, abs=9) and world.pressure().min() >= 0
    assert_balanced(world, start)


@pytest.mark.parametrize(("x", "capacity"), [(0, 2600 * 1000), (2, 1.2039 * 718)])
def test_taking_more_heat_than_there_is_stops_above_zero_and_says_how_much(worlds, x, capacity):
    world = worlds.running(["#|."], seam_x=1)
    start = world.totals()
    assert world.add_heat(x, 0, -1e15) == pytest.approx(-capacity * 292.15, rel=1e-3)
    world.step(20)
    assert world.cell(x, 0).temperature == pytest.approx(1, abs=0.01)
    assert world.add_heat(x, 0, 1e25) == pytest.approx(capacity * 5999, rel=1e-3)
    world.step(20)
    assert_balanced(world, start)


@pytest.mark.parametrize(("name", "limit"), [("water", 4), ("sand", 4), ("air", 1024)])
def test_filling_one_cell_again_and_again_stops_at_the_limit(worlds, name, limit):
    world = worlds.running(canvas(3, 3, "_"), seam_x=1)
    start, added = world.totals(), 0
    for _ in range(150):
        added += world.add(1, 1, name, 1e12, temperature=6000)
        world.step(2)
        assert fill(world, name).max() <= limit
    assert world.mass(name).sum() == pytest.approx(added) and fill(world, name).sum() > 2 * limit
    assert_balanced(world, start)


def test_a_wall_beside_high_pressure_stores_nothing(worlds):
    world = worlds.running(["..#..", "~~#~~"], seam_y=1)
    world.add([0, 4], 0, "air", 500)
    world.add([1, 3], 1, "water", 1000)
    world.step(200)
    assert [parcel.masses for parcel in world.dig(2, [0, 1])] == [
        pytest.approx({"granite": 2600})
    ] * 2


def test_a_lake_long_at_rest_drains_at_once_when_dug_under(worlds):
    grid = canvas(44, 70, "#")
    grid[2:15, 36:48], grid[16:42, 36:48] = "~", "_"
    world = worlds.running(grid, seam_y=16)
    world.step(1500 if worlds.engine == "reference" else 5000)
    wakeful = world.copy()  # a new engine has nothing asleep
    for one in (world, wakeful):
        one.dig(40, 15)
        one.step(48)
    assert fill(world, "water")[16:].sum() > 1
    assert world.checksum() == wakeful.checksum()


@pytest.mark.slow
def test_saving_and_loading_a_hundred_times_in_a_flood_changes_nothing(worlds, tmp_path):
    grid = canvas(16, 24)
    grid[2:, :6], grid[:3, 9:12], grid[12:, 15] = "~", ":", "#"
    saved = worlds.running(grid, seam_x=8)
    saved.add_source(20, 1, "water", 0.005)
    never = saved.copy()
    for _ in range(100):
        saved.step()
        saved.save(tmp_path / "flood.save")
        saved = nca.World.load(tmp_path / "flood.save")
    never.step(100)
    assert (saved.tick, saved.engine, saved.checksum()) == (101, worlds.engine, never.checksum())


def test_water_poured_across_a_tile_or_block_boundary_does_not_pool(any_engine):
    grid = canvas(20, 48)
    grid[18:] = "#"
    world = running(grid, any_engine)
    world.focus([(12, 16, 4)])
    spring = world.add_source(1, 14, "water", 4000)
    world.step(450)
    assert np.diff(surface(world)[4:]).max() < 0.25
    spring.remove()
    world.step(1500)
    assert np.ptp(surface(world)) < 0.1 and surface(world).mean() == pytest.approx(2.5, abs=0.05)
