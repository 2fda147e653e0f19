"""Doors, tiles that let some matter through, standing flows and open edges."""

import numpy as np
import pytest

import nca
from tests.support.layouts import assert_balanced, canvas, running, world_of

pytestmark = pytest.mark.scenario


def halves(left, wall, right):
    grid = canvas(6, 21, right)
    grid[:, :10], grid[:, 10], grid[4:, 10] = left, "#", wall
    return grid


def test_a_door_starts_closed_and_lets_water_through_only_while_open(worlds):
    world = worlds.running(halves("~", "#", "_"), seam_x=10)
    start, door = world.totals(), world.add_door(10, 5)
    world.step(60)
    assert not door.is_open and world.room(15, 5).masses == {}
    door.open()
    world.step(60)
    assert door.is_open and world.room(15, 5).volume == 121
    door.close()
    through = world.room(15, 5).masses["water"]
    world.step(60)
    assert world.room(15, 5).masses["water"] == through > 500
    assert world.totals() == start and world.doors() == [door]


def test_digging_a_door_gives_its_leaf_open_or_closed():
    world = world_of(["....."], "reference")
    start = world.totals()
    doors = [world.add_door(1, 0), world.add_door(3, 0, "steel")]
    doors[1].open()
    with pytest.raises(nca.Error, match="there is a door"):
        world.build(3, 0, "brick")
    assert [parcel.masses for parcel in world.dig([1, 3], 0)] == [{"wood": 500}, {"steel": 7800}]
    with pytest.raises(nca.Error, match="no door"):
        doors[0].open()
    assert_balanced(world, start)


@pytest.mark.parametrize(("tile", "passed"), [("'", {"air"}), ("+", {"air", "water"})])
def test_a_tile_passes_only_what_it_is_meant_to(worlds, tile, passed):
    grid = halves("~", tile, "_")
    grid[:4, :10], grid[:4, 10], grid[2:4, 7:10] = ".", tile, ":"
    world = worlds.running(grid, seam_x=10)
    start = world.totals()
    world.step(600)
    assert set(world.room(15, 5).masses) == passed
    assert world.room(15, 5).pressure == pytest.approx(world.room(0, 0).pressure, rel=0.1)
    assert world.solid()[:, 10].all()
    assert_balanced(world, start)


def test_gas_rises_through_an_airflow_floor_that_holds_a_lake(worlds):
    world = worlds.running(["___", "~~~", "'''", "...", "..."], seam_y=3)
    world.step(600)
    assert world.mass("water")[2:].sum() == 0 and world.mass("air")[0].sum() > 1


def test_standing_flows_keep_their_rates_and_the_ledger_names_them(worlds):
    world = worlds.running(halves("~", "#", "."), seam_x=12)
    start = world.totals()
    flows = [
        world.add_source(15, 1, "oil", 30, temperature=350),
        world.add_drain(2, 5, "water", 12),
        world.add_pump((8, 5), (12, 1), "water", 6),
        world.add_heater(10, 2, -5000),
    ]
    world.step(150)
    assert [flow.total for flow in flows] == pytest.approx([300, 120, 60, -50_000], abs=2e-3)
    assert world.room(15, 1).masses["water"] == flows[2].total
    assert world.ledger("source")["oil"] * world.quantum("oil") == flows[0].total
    assert world.ledger("drain")["water"] * world.quantum("water") == -flows[1].total
    assert world.ledger("heater")["energy"] * world.quantum("energy") == flows[3].total
    flows[0].set_rate(0)
    flows[1].remove()
    ledger = world.ledger()
    world.step(15)
    assert (world.ledger()["oil"], world.ledger()["water"]) == (ledger["oil"], ledger["water"])
    assert [flow.kind for flow in world.sources()] == ["source", "pump", "heater"]
    assert_balanced(world, start)


def test_less_than_a_quantum_a_tick_is_carried_over(worlds):
    world = worlds.running(["~."], seam_x=1)
    drip = world.add_source(1, 0, "water", 15 * world.quantum("water") / 8)
    world.step(7)
    assert drip.total == 0
    world.step(73)
    assert world.ledger()["water"] == 10


def test_a_blocked_source_saves_nothing_up():
    world = world_of(["#"], "reference")
    spring = world.add_source(0, 0, "water", 15)
    world.step(50)
    world.dig(0, 0)
    world.step()
    assert spring.total == pytest.approx(1, abs=1e-3)


def test_all_that_is_loose_leaves_by_an_edge_that_is_open_to_space(worlds):
    world = worlds.running(halves("~", ".", "."), seam_x=8)
    start = world.totals()
    world.set_edge("all", "space")
    world.step(500)
    assert (
        world.totals()["air"] < start["air"] / 100
        and world.totals()["water"] < start["water"] / 100
    )
    assert world.ledger("edge") == world.ledger() and world.totals()["granite"] == start["granite"]
    assert_balanced(world, start)


def test_a_fixed_atmosphere_fills_the_map_until_its_edge_is_a_wall_again(worlds):
    world = worlds.running(canvas(10, 12, "_"), seam_x=8)
    start = world.totals()
    world.set_edge("left", {"oxygen": 20_000, "nitrogen": 60_000}, temperature=250)
    world.step(1500)
    room = world.room(5, 5)
    assert room.pressure == pytest.approx(80_000, rel=0.02)
    assert room.temperature == pytest.approx(250, abs=0.01)
    assert room.gases == pytest.approx({"oxygen": 0.25, "nitrogen": 0.75}, abs=0.03)
    world.set_edge("left", "wall")
    world.remove(np.ones((10, 12), bool), "oxygen", 9)
    world.step(20)
    assert world.totals()["oxygen"] == 0
    assert_balanced(world, start)


def test_worlds_with_fixtures_step_in_a_batch_as_they_do_alone():
    worlds = [running(halves("~", "#", "."), "nca") for _ in range(2)]
    worlds[0].add_door(10, 5).open()
    for _ in range(2):
        batch = nca.Batch(worlds)
        batch.step(9)
        for alone, together in zip(worlds, batch, strict=True):
            alone.step(9)
            assert (together.checksum(), together.totals()) == (alone.checksum(), alone.totals())
        worlds[1].add_heater(3, 3, 1e6)
