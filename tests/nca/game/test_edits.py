"""Edits return what really happened, and the ledger accounts for it."""

import json

import numpy as np
import pytest

import nca
from tests.support.layouts import assert_balanced, canvas, running, world_of

pytestmark = pytest.mark.scenario

ROOMS = ["############", "#...#~~~#__#", "#...#~~~#__#", "############"]


def test_digging_leaves_vacuum_and_putting_back_restores_every_total(worlds):
    world = worlds.running(ROOMS, seam_x=1, temperature=330)
    start = world.totals()
    rock = world.dig(0, 0)
    assert rock.masses == pytest.approx({"granite": 2600})
    assert rock.temperature == pytest.approx(330)
    assert world.cell(0, 0).material == "vacuum"
    assert world.ledger("dig") == {
        **dict.fromkeys(start, 0),
        "granite": -world.materials["granite"].full,
        "energy": -rock.energy,
    }
    assert not world.put(0, 0, rock)
    assert world.totals() == start and world.cell(0, 0).material == "granite"


def test_a_parcel_carries_matter_and_its_heat_through_a_games_own_pipe(worlds):
    world = worlds.running(ROOMS, seam_x=10)
    world.add_heat(6, 2, 4184 * 998.2 * 30)
    start, kelvin = world.totals(), world.cell(6, 2).temperature
    parcel = world.take(6, 2, 100, "water")
    assert parcel.mass("water") == pytest.approx(100, abs=1e-3)
    assert parcel.temperature == pytest.approx(kelvin, abs=1e-3)
    first, second = parcel.split(40)
    assert first + second == parcel and first.mass() == pytest.approx(40, abs=1e-3)
    assert not world.put(9, 2, first)
    assert not world.put(10, 2, json.loads(json.dumps(second.totals())))
    assert world.totals() == start
    assert world.room(9, 2).temperature == pytest.approx(kelvin, abs=1e-3)


def test_taking_no_material_in_particular_takes_the_mix():
    world = nca.World.from_arrays([[""]], {"water": 300, "oil": 100}, "reference")
    assert world.take(0, 0, 40).masses == pytest.approx({"water": 30, "oil": 10}, abs=1e-2)
    assert world.take(0, 0, 1e9).mass() == pytest.approx(360, abs=1e-2)
    assert set(world.totals().values()) == {0}


def test_what_does_not_fit_comes_back(worlds):
    world = worlds.running(ROOMS, seam_x=6)
    start, parcel = world.totals(), world.take(6, 2, 500, "water")
    assert world.put(0, 0, parcel) == parcel
    assert world.add(0, 0, "water", 5) == world.remove(0, 0, "water", 5) == 0
    assert world.pump((6, 1), (0, 0), "water", 5) == world.add_heat(9, 1, 5) == 0
    assert world.remove(2, 1, "air", 99) == pytest.approx(1.204, rel=0.01)
    assert_balanced(world, start)


def test_a_pump_moves_heat_with_the_matter_and_leaves_the_ledger_alone(worlds):
    world = worlds.running(ROOMS, seam_x=7, temperature=340)
    start = world.totals()
    assert world.pump((6, 2), (9, 2), "water", 250) == pytest.approx(250, abs=1e-3)
    assert world.room(9, 2).masses == pytest.approx({"water": 250}, abs=1e-3)
    assert world.room(9, 2).temperature == pytest.approx(340, abs=1e-3)
    assert world.totals() == start and not any(world.ledger().values())


def test_a_material_can_join_a_world_that_started_without_it(worlds):
    world = worlds.running(ROOMS, seam_x=2)
    start = world.totals()
    added = world.add(2, 1, "oil", 400, temperature=350)
    world.step(200)
    assert added == pytest.approx(400, abs=1e-3)
    assert world.mass("oil")[2, 1:4].sum() == pytest.approx(added, rel=1e-3)
    assert world.ledger("add")["oil"] * world.quantum("oil") == added
    assert_balanced(world, start)


def test_a_batch_is_its_edits_one_after_another(engine):
    together = running(canvas(6, 8, "~"), engine)
    apart = together.copy()
    xs, ys, kg = [1, 5, 1, 1], [2, 4, 2, 2], [400, 20, 400, 400]
    removed = together.remove(xs, ys, "water", kg)
    assert removed.tolist() == [
        apart.remove(x, y, "water", k) for x, y, k in zip(xs, ys, kg, strict=True)
    ]
    assert removed[3] == pytest.approx(200, abs=5)
    moved = together.pump((xs, ys), (0, 0), "water", 10)
    assert moved == pytest.approx([0, 10, 0, 0], abs=1e-3)
    apart.pump((5, 4), (0, 0), "water", 10)
    assert together.checksum() == apart.checksum()


def test_a_mask_names_cells_and_cuts_arrays_down_to_them():
    world = world_of(canvas(3, 4, "_"), "reference")
    mask, kg = np.eye(3, 4, dtype=bool), np.arange(12.0).reshape(3, 4)
    assert world.add(mask, "water", kg) == pytest.approx([0, 5, 10], abs=1e-3)
    assert world.mass("water") == pytest.approx(kg * mask, abs=1e-3)
    assert [parcel.mass() for parcel in world.dig(mask)] == pytest.approx([0, 5, 10], abs=1e-3)
    world.add(mask.tolist(), "oil", 7)
    assert world.pump(mask, (3, 0), "oil", 2) == pytest.approx([2, 2, 2], abs=1e-3)
    assert world.dig(mask & False) == [] and world.add([], [], "oil", 1).shape == (0,)


def test_a_thick_wall_built_in_a_lake_pushes_all_its_water_out(worlds):
    grid = canvas(14, 20)
    grid[6:] = "~"
    world, mask = worlds.running(grid, seam_x=10), np.zeros((14, 20), bool)
    start, mask[4:, 8:13] = world.totals(), True
    world.build(mask, "brick", temperature=400)
    assert np.array_equal(world.solid(), mask)
    assert world.temperature()[mask] == pytest.approx(400, abs=1e-3)
    assert world.totals()["water"] == start["water"] and world.totals()["air"] == start["air"]
    assert_balanced(world, start)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda w: w.dig(12, 0), "x=12, y=0 is outside"),
        (lambda w: w.dig([0, 1, -1], [0, 0, 0]), "x=-1, y=0 is outside"),
        (lambda w: w.dig(0.5, 0), "x must be a whole number"),
        (lambda w: w.dig(0, float("nan")), "y must be a whole number"),
        (lambda w: w.dig(10**30, 0), "x must be a whole number"),
        (lambda w: w.dig([0, 1], [0, 1, 2]), "shape"),
        (lambda w: w.dig(np.ones((2, 2), bool)), "mask has shape"),
        (lambda w: w.add([1, 2], 1, "oil", [1, float("nan")]), "kg .* not nan"),
        (lambda w: w.add(1, 1, "water", float("inf")), "kg .* not inf"),
        (lambda w: w.add(1, 1, "water", -1), "kg"),
        (lambda w: w.add(1, 1, "water", "1"), "kg"),
        (lambda w: w.add(1, 1, "water", 1, temperature=0), "temperature"),
        (lambda w: w.add(1, 1, "watr", 1), "did you mean 'water'"),
        (lambda w: w.add(1, 1, "granite", 1), "use build"),
        (lambda w: w.remove([5, 6], 1, "water", [1, -1]), "kg"),
        (lambda w: w.take(5, 1, 1, "mud"), "unknown material"),
        (lambda w: w.build(1, 1, "water"), "use add"),
        (lambda w: w.build([1, 0], [1, 0], "brick"), "x=0, y=0: there is granite"),
        (lambda w: w.build([5, 6, 7] * 2, [1] * 3 + [2] * 3, "brick"), "water there has nowhere"),
        (lambda w: w.put(1, 1, "water"), "expected a Parcel"),
        (
            lambda w: w.put([1, 2], 1, [{"air": 5, "energy": 80_000}, {"water": -5, "energy": 0}]),
            "water",
        ),
        (lambda w: w.put([1, 2], 1, nca.Parcel()), "list of 2"),
        (lambda w: w.put(1, 1, {"air": 1, "energy": 10**15}), "outside 1 to 6000 K"),
        (lambda w: w.put(1, 1, {"water": 10**6, "energy": 0}), "outside 1 to 6000 K"),
        (lambda w: w.put(1, 1, nca.Parcel({"water": 5}, 3)), "a parcel comes from"),
        (lambda w: w.dig(np.ones((4, 12), int)), "dig: missing .*'y'"),
        (lambda w: w.build(5, 1, "brick"), "water there has nowhere"),
        (lambda w: w.set_door(0, 0, "closed"), "True or False"),
        (lambda w: w.save(None), "path"),
        (lambda w: w.save("a\0b"), "cannot write"),
        (lambda w: nca.first_difference(w, None), "two worlds"),
        (lambda w: w.pump((5, 1), (-1, 1), "water", 1), "outside"),
        (lambda w: w.pump(5, (1, 1), "water", 1), r"source must be \(x, y\)"),
        (lambda w: w.add_heat([1, 2], 1, [1, float("inf")]), "joules"),
        (lambda w: w.add_door(-1, 0), "outside"),
        (lambda w: w.add_door(0, 0, "wood"), "there is granite"),
        (lambda w: w.set_door(0, 0, True), "no door"),
        (lambda w: w.add_source(1, 1, "oil", -1), "rate"),
        (lambda w: w.add_source(1, 1, "oil", 1, float("nan")), "temperature"),
        (lambda w: w.add_heater([1, 2], 1, 1), "one cell"),
        (lambda w: w.set_rate(7, 1), "no standing flow"),
        (lambda w: w.set_edge("up", "space"), "unknown edge"),
        (lambda w: w.set_edge("top", "water"), "made of gases"),
        (lambda w: w.set_edge("top", {"air": 1e11}), "over the limit"),
        (lambda w: w.cell(0, 4), "outside"),
        (lambda w: w.rectangle(10, 0, 3, 1), "width"),
        (lambda w: w.watch(1, 1, "temperature"), "above= and below="),
        (lambda w: w.watch(1, 1, "heat", above=1), "unknown quantity"),
        (lambda w: w.ledger("magic"), "unknown cause"),
        (lambda w: w.restore("earlier"), "snapshot"),
    ],
)
@pytest.mark.parametrize("name", ["nca", "hybrid"])
def test_a_bad_edit_raises_and_changes_nothing_even_halfway_through_a_batch(name, edit, cause):
    world = running(ROOMS, name)
    log, before = world.record(), (world.checksum(), world.totals(), world.ledger())
    with pytest.raises(nca.Error, match=cause):
        edit(world)
    assert (world.checksum(), world.totals(), world.ledger()) == before and not log.entries


def test_a_parcel_from_another_table_is_refused():
    world = world_of(["~"], "reference")
    other = world_of(
        ["~"], "reference", materials=world.materials.changed({"water": {"density": 900}})
    )
    with pytest.raises(nca.Error, match="another material table"):
        world.put(0, 0, other.dig(0, 0))


def test_edits_give_the_same_bits_on_every_path():
    sums = {}
    for name, backend in [
        ("reference", None),
        ("compiled", None),
        ("nca", "fused"),
        ("nca", "torch"),
    ]:
        world = running(ROOMS, name, backend=backend)
        for edit in (
            lambda w: w.dig([4, 8], [2, 2]),
            lambda w: w.build(2, 2, "mesh_tile"),
            lambda w: w.add(9, 1, "sand", 500),
            lambda w: w.add_source(1, 1, "oil", 90),
        ):
            edit(world)
            world.step(5)
        sums[name, backend] = world.checksum()
    assert sums["reference", None] == sums["compiled", None] != sums["nca", "fused"]
    assert sums["nca", "fused"] == sums["nca", "torch"]
