"""The conversions give the same bits however they are run, and stay within every limit."""

from dataclasses import replace

import numpy as np
import pytest

import nca
from nca.engines import Setup
from solvers import readings, units
from solvers.build import assemble
from solvers.checksum import checksum
from solvers.conversion.candidates import candidates
from solvers.conversion.compiled import convert_in_place
from solvers.conversion.packed import packed
from solvers.conversion.scattered import Scattered, converted
from solvers.conversion.step import step
from solvers.materials import shipped_materials
from solvers.ops import NumpyOps
from solvers.state import stack
from solvers.stored import checked_state
from tests.support.layouts import assert_balanced, random_map, world_of
from training import evaluate

BURNS = {"ignition_temperature": 400, "heat": 16e6, "rate": 300}
TABLE = shipped_materials().changed(
    {
        "reactions": {
            "wood_fire": {
                "inputs": {"wood": 1, "oxygen": 1.185},
                "outputs": {"carbon_dioxide": 1.6, "steam": 0.555, "sand": 0.03},
                **BURNS,
            },
            "setting": {
                "inputs": {"sand": 5, "water": 1},
                "outputs": {"concrete": 6},
                **BURNS | {"heat": -2e5, "ignition_temperature": 280},
            },
        }
    }
)
MOBILE = (
    "sand",
    "wood_rubble",
    "snow",
    "lava",
    "water",
    "oil",
    "oxygen",
    "carbon_dioxide",
    "steam",
)
SOLIDS = ("ice", "basalt", "granite", "wood", "concrete", "airflow_tile")


def wild_state(random, shape):
    """Part-melted solids, and cells from one quantum to the limits, at and between thresholds."""
    solid = random.choice([0] * 6 + [TABLE.number(name) for name in SOLIDS], shape).astype(np.uint8)
    mass = random.choice([1, 30, units.FULL // 2, units.FULL], shape) * (solid > 0)
    amounts = {}
    for material in map(TABLE.named, MOBILE):
        most = units.MAX_GAS // 3 if material.phase == "gas" else units.FULL // 2
        some = random.choice([0, 0, 0, 0, 1, 3, 700, most // 30, most, most], shape)
        amounts[material] = some.astype(np.int32)
    kelvin = random.choice([1, 200, 273, 273.15, 273.3, 373.12, 380, 600, 1400, 1500, 6000], shape)
    return stack([assemble(solid, amounts, kelvin, TABLE, 0, mass.astype(np.int32))], list(amounts))


@pytest.mark.parametrize("seed", range(6))
def test_the_step_is_the_same_on_whole_maps_scattered_and_compiled(seed):
    random = np.random.default_rng(seed)
    state = stack([wild_state(random, (17, 23)) for _ in range(2)])
    plan, *tables = packed(TABLE, state.channels)
    ran = 0
    for _ in range(4):
        ops, terrain, fields = NumpyOps(), state.terrain(), state.fields()
        after, lots = step(ops, state.solid.astype(np.int32), terrain, fields, plan)
        whole = replace(state, solid=after.solid.astype(np.uint8), solid_mass=after.mass)
        whole = whole.with_fields(fields._replace(amounts=after.amounts, energy=after.energy))
        found = np.flatnonzero(candidates(ops, terrain, fields, plan.properties))

        near, sparse = Scattered(found, state.shape), stack([state])
        cells = converted(near, state.at(near.ys, near.xs, near.worlds)).cells
        sparse.overwrite(near.ys, near.xs, cells, near.worlds)
        quick, counted = stack([state]), np.zeros((2, len(lots)), np.int64)
        planes = quick.solid, quick.solid_mass, quick.amounts, quick.energy
        assert convert_in_place(planes, *tables, found, counted)[0]
        for i in range(2):
            assert len({checksum(x.world(i)) for x in (whole, sparse, quick)}) == 1
        assert counted.T.tolist() == [x.sum(axis=(1, 2)).tolist() for x in lots]

        due = readings.totals(state)
        for move, count in zip(plan.moves, counted.sum(0).tolist(), strict=True):
            for name, each in (*move.conversion.lot, ("energy", move.conversion.booked)):
                due[name] = due.get(name, 0) + each * count
        assert readings.totals(checked_state(whole)) == {k: n for k, n in due.items() if n}
        state, ran = whole, ran + counted.sum(0)
    assert ran.all()


def test_a_mirrored_map_converts_alike():
    state = wild_state(np.random.default_rng(9), (12, 15))
    plan, found = packed(TABLE, state.channels).plan, []
    for way in (1, -1):
        own = state.cropped(slice(None), slice(None, None, way))
        after, _ = step(NumpyOps(), own.solid.astype(np.int32), own.terrain(), own.fields(), plan)
        found.append(np.array([after.mass, after.energy, *after.amounts])[..., ::way])
    assert np.array_equal(*found)


def thawing(seed, engine, **options):
    random = np.random.default_rng(seed)
    grid = random_map(random, 20, 45, "##..~~*L")
    kelvin = random.choice([230, 300, 500, 1600], grid.shape)
    return world_of(grid, engine, temperature=kelvin, **options)


@pytest.mark.parametrize(
    "pair",
    [
        ({"engine": "reference"}, {"engine": "compiled"}),
        ({"engine": "nca", "backend": "torch"}, {"engine": "nca"}),
    ],
)
def test_engines_convert_alike_alone_in_a_batch_and_across_a_save(pair, tmp_path):
    slow, quick = ([thawing(seed, **options) for seed in (0, 1)] for options in pair)
    batches, start = [nca.Batch(slow), nca.Batch(quick)], quick[1].totals()
    quick[1].step(5)
    quick[1].save(tmp_path / "half.save")
    world = nca.World.load(tmp_path / "half.save")
    world.step(7)
    assert world.totals()["steam"] and world.totals()["basalt"]
    for batch in batches:
        batch.step(12)
        assert (batch[1].checksum(), batch[1].ledger()) == (world.checksum(), world.ledger())
        assert_balanced(batch[1], start)
    assert batches[0][0].checksum() == batches[1][0].checksum()


def test_the_nca_follows_the_rule_through_an_eruption_and_evaluation_books_it():
    setups = (Setup.checked(engine=name) for name in ("nca", "compiled"))
    run = evaluate.compare(*setups, nca.World.load("volcano").state(), [300])
    assert run.drift == run.leaked == 0
    for name in ("water", "lava", "steam", "basalt"):
        assert run.scores[300][name].error < run.scores[300][name].frozen / 5


def test_a_conversion_wakes_the_tiles_round_it():
    worlds = []
    for engine in ("reference", "compiled"):
        solid = np.full((40, 70), "perfect_insulator")
        solid[30, 60] = solid[15, 31] = "ice"
        solid[16, 31] = solid[15, 32] = ""
        worlds.append(nca.World.from_arrays(solid, engine=engine))
        worlds[-1].step(5)
        worlds[-1].add_heat([60, 31], [30, 15], [1e8, 5e8])
        worlds[-1].step(8)
    assert worlds[0].checksum() == worlds[1].checksum() and worlds[1].mass("water")[16, 31] > 0
