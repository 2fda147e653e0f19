"""The conversions give the same bits however they are run, and stay within every limit."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import nca
from nca.engines import Setup
from solvers import readings
from solvers.checksum import checksum
from solvers.conversion.candidates import candidates
from solvers.conversion.interpreted import convert_in_place
from solvers.conversion.plan import whole_plan
from solvers.conversion.scattered import Scattered, converted
from solvers.conversion.step import step
from solvers.ops import NumpyOps
from solvers.state import Fields, stack
from solvers.stored import checked_state
from tests.support.conversions import TABLE, rich_state, thawing, wild_state
from tests.support.layouts import assert_balanced, world_of
from training import evaluate


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [wild_state, rich_state, partial(rich_state, headroom=3)])
def test_the_step_is_the_same_on_whole_maps_scattered_and_interpreted(make, seed):
    random = np.random.default_rng(seed)
    state = stack([make(random, (17, 23) if make is wild_state else (40, 45)) for _ in range(2)])
    plan = whole_plan(state.materials, state.channels)
    ran = 0
    for _ in range(4):
        ops, terrain, fields = NumpyOps(), state.terrain(), state.fields()
        after, planes, lots, _ = step(ops, state.solid.astype(np.int32), terrain, fields, plan)
        whole = replace(state, solid=after.solid.astype(np.uint8), solid_mass=after.mass)
        whole = whole.with_fields(Fields(after.amounts, fields.hidden | planes, after.energy))
        found = np.flatnonzero(candidates(ops, terrain, fields, plan.properties))

        near, sparse = Scattered(found, state.shape), stack([state])
        cells = converted(near, state.at(near.ys, near.xs, near.worlds)).cells
        sparse.overwrite(near.ys, near.xs, cells, near.worlds)
        quick = stack([state])
        (_, counted, reshaped), changed = convert_in_place(quick, found)
        assert set(map(tuple, reshaped)) == set(map(tuple, np.argwhere(whole.solid != state.solid)))
        differs = (whole.amounts != state.amounts).any(axis=1) | (whole.energy != state.energy)
        differs |= (whole.hidden != state.hidden).any(axis=1)
        assert set(map(tuple, changed)) >= set(map(tuple, np.argwhere(differs)))
        for i in range(2):
            assert len({checksum(x.world(i)) for x in (whole, sparse, quick)}) == 1
        assert counted.T.tolist() == [x.sum(axis=(1, 2)).tolist() for x in lots]

        due = readings.totals(state)
        for move, count in zip(plan.moves, counted.sum(0).tolist(), strict=True):
            for name, each in (*move.conversion.lot, ("energy", move.conversion.booked)):
                due[name] = due.get(name, 0) + each * count
        assert readings.totals(checked_state(whole)) == {k: n for k, n in due.items() if n}
        state, ran = whole, ran + counted.sum(0)
    assert ran.all() if make is wild_state else np.mean(ran > 0) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (300, 1), (1, 300), (3, 200)])
def test_the_interpreter_finds_the_neighbours_on_maps_of_any_shape(shape):
    state = stack([wild_state(np.random.default_rng(seed), shape) for seed in range(3)])
    ops, terrain, fields = NumpyOps(), state.terrain(), state.fields()
    plan = whole_plan(TABLE, state.channels)
    after, *_ = step(ops, state.solid.astype(np.int32), terrain, fields, plan)
    state = stack([state])
    assert convert_in_place(
        state, np.flatnonzero(candidates(ops, terrain, fields, plan.properties))
    )
    assert np.array_equal(state.energy, after.energy)
    assert np.array_equal(state.amounts, np.stack(after.amounts, axis=1))


def test_the_interpreter_changes_nothing_while_a_product_has_no_channel():
    kelvin = np.full((1, 300), 280)
    kelvin[0, -1] = 500  # it boils, long after the first ice has melted
    state = stack(
        [world_of(np.array([["*"] * 299 + ["~"]]), "reference", temperature=kelvin).state()]
    )
    before = checksum(state)
    assert convert_in_place(state, np.arange(300)) is None and checksum(state) == before
    assert convert_in_place(state, np.arange(299)) and checksum(state) != before


@pytest.mark.parametrize("make", [wild_state, rich_state])
def test_a_mirrored_map_converts_alike(make):
    state = make(np.random.default_rng(9), (12, 15))
    plan, found = whole_plan(state.materials, state.channels), []
    for way in (1, -1):
        own = state.cropped(slice(None), slice(None, None, way))
        cells = own.solid.astype(np.int32), own.terrain(), own.fields()
        after, planes, *_ = step(NumpyOps(), *cells, plan)
        found.append(np.array([after.mass, after.energy, *after.amounts, *planes.values()]))
        found[-1] = found[-1][..., ::way]
    assert np.array_equal(*found)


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
