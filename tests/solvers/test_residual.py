"""Whatever is proposed, nothing is created or lost."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import nca
from solvers import readings, residual, units
from solvers.cells import describe
from solvers.ops import NumpyOps
from solvers.proposal import Proposal
from tests.support.layouts import extreme_state, random_model, random_state

seeds = st.integers(0, 2**32 - 1)


def assert_lawful(before, after):
    assert readings.totals(after) == readings.totals(before)
    assert after.amounts.min() >= 0 and after.energy.min() >= 0
    assert readings.phase_total(after, "powder", "liquid").max() <= units.MAX_FILL
    assert readings.phase_total(after, "gas").max() <= units.MAX_GAS
    rooms, count = ndimage.label(before.solid[0] == 0)
    for old, new in zip(before.amounts[0], after.amounts[0], strict=True):
        change = np.bincount(rooms.ravel(), (new - old).ravel(), count + 1)
        assert not change.any() and not new[rooms == 0].any()
    start, end = readings.temperature(before), readings.temperature(after)
    assert start.min() - 0.5 <= end.min() and end.max() <= start.max() + 0.5


@settings(max_examples=30)
@given(seed=seeds, extreme=st.booleans())
def test_random_weights_lose_nothing_and_leak_from_no_room(seed, extreme):
    random = np.random.default_rng(seed)
    start = (extreme_state if extreme else random_state)(random, *random.integers(3, 24, 2))
    world = nca.World.from_state(start, model=random_model(random))
    world.step(60)
    assert_lawful(start, world.state())
    assert not np.array_equal(world.state().energy, start.energy)


@settings(max_examples=40)
@given(seed=seeds, bits=st.integers(1, 30))
def test_any_proposal_at_all_is_made_legal(seed, bits):
    random, ops = np.random.default_rng(seed), NumpyOps()
    state = start = extreme_state(random, 9, 11)
    properties = state.properties()
    for _ in range(5):
        flows = random.integers(-(2**bits), 2**bits, (2, 5, *state.shape), np.int32)
        conductances = random.integers(-(2**40), 2**50, (2, *state.shape))
        proposal = Proposal(flows, conductances, state.fields().hidden)
        cells = describe(ops, state.terrain(), state.fields(), properties)
        legal = residual.limit(ops, cells, flows, properties)
        state = state.with_fields(
            residual.apply(ops, cells, state.energy, proposal, legal, properties)
        )
    assert_lawful(start, state)


def test_an_overdrawn_cell_gives_to_its_faces_in_proportion():
    state = nca.World.from_text("_~_\n___", "reference").state()
    state = replace(state, amounts=state.amounts // units.FULL * 1000)
    down, side = np.zeros((2, 1, *state.shape), np.int32)
    down[0, 0, 0, 1], side[0, 0, 0, 0], side[0, 0, 0, 1] = 1000, -600, 400
    cells = describe(NumpyOps(), state.terrain(), state.fields(), state.properties())
    (down,), (side,) = residual.limit(NumpyOps(), cells, [down, side], state.properties())
    assert (down[0, 0, 1], side[0, 0, 0], side[0, 0, 1]) == (500, -300, 200)


def test_a_wild_model_shows_in_the_correction():
    start = random_state(np.random.default_rng(0), 24, 24)
    shares = []
    for model in (None, random_model(np.random.default_rng(1))):
        world = nca.World.from_state(start, model=model)
        world.step(300)
        shares.append(world.correction())
    assert shares[0] < 0.02 < shares[1]


@pytest.mark.parametrize("seed", range(3))
def test_the_reference_keeps_the_same_laws_at_the_limits(seed):
    start = extreme_state(np.random.default_rng(seed), 12, 12)
    world = nca.World.from_state(start, "reference")
    world.step(40)
    assert_lawful(start, world.state())
