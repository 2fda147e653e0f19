"""Random play on a batch, beside the same worlds on their own."""

from contextlib import suppress

import numpy as np
import pytest

import nca

EDITS = ("dig", "build", "build", "add", "remove", "add_heat")
SOLIDS = ("steel", "mesh_tile", "airflow_tile")


def edited_alone(world, edit, x, y, *args):
    """What a batch should return for this world."""
    if edit == "build":
        with suppress(nca.Error):
            return world.build(x, y, *args) is None
        return False
    result = getattr(world, edit)(x, y, *args)
    return result.mass() if edit == "dig" else result


def assert_equal_worlds(batch, worlds):
    for own, world in zip(batch, worlds, strict=True):
        assert nca.first_difference(own, world) is None
        assert (own.tick, own.totals()) == (world.tick, world.totals())
        for cause in ("dig", "build", "add", "remove", "add_heat", "phase_change", None):
            assert own.ledger(cause) == world.ledger(cause)


def assert_reads_are_stacked(batch, worlds, tensor=False):
    reads = [("mass", name) for name in ("water", "ice", *list(worlds[0].materials)[:1])]
    for read, *args in [*reads, ("temperature",), ("velocity",), ("solid",)]:
        found = getattr(batch, read)(*args, tensor=tensor)
        right = np.stack([getattr(world, read)(*args) for world in worlds])
        assert isinstance(found, np.ndarray) != tensor
        found = found.numpy() if tensor else found
        assert found.dtype == right.dtype
        np.testing.assert_allclose(found, right, rtol=1e-14)
        found[...] = 0  # it is the caller's own


def assert_plays_as_its_worlds_do(batch, worlds, turns, mobile=("water", "air"), solids=SOLIDS):
    """The worlds change too."""
    random, count, (height, width) = np.random.default_rng(0), len(worlds), worlds[0].shape
    starts = [world.copy() for world in worlds]
    for turn in range(turns):
        xs, ys = random.integers(width, size=count), random.integers(height, size=count)
        kg, kelvin = random.choice([0, 0.7, 300, 1e9], count), random.uniform(250, 400, count)
        edit, name, where = EDITS[turn % len(EDITS)], random.choice(mobile), random.random(count)
        args = {
            "dig": (),
            "build": (random.choice(solids), kelvin),
            "add": (name, kg, kelvin),
            "remove": (random.choice([name, "gas", "liquid"]), kg),
            "add_heat": (random.choice([-1e20, -50, 1e4, 1e8], count),),
        }[edit]
        found = getattr(batch, edit)(xs, ys, *args, where=where < 0.8)
        for i, world in enumerate(worlds):
            own = [x if isinstance(x, str) else x[i] for x in args]
            right = where[i] < 0.8 and edited_alone(world, edit, xs[i], ys[i], *own)
            assert float(found[i]) == pytest.approx(float(right), rel=1e-12), (turn, edit, i)
        if turn % 5 == 4:
            for stepper in (batch, *worlds):
                stepper.step()
        if turn % 23 == 11:
            index, start = random.integers(count), starts[random.integers(count)]
            batch.reset(index, start)
            worlds[index] = start.copy()
    assert_equal_worlds(batch, worlds)
    assert_reads_are_stacked(batch, worlds)
