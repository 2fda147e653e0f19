"""Worlds for the tests of the physics with momentum, and arithmetic that watches its own ranges."""

import numpy as np
import pytest

from solvers.materials import shipped_materials
from solvers.ops import NumpyOps
from tests.support.layouts import random_map, world_of

# One table and one set of channels for nearly all, so that they share their kernels.
INERT = shipped_materials().inert()
CHANNELS = ["sand", "water", "oil", "air", "carbon_dioxide"]
# The NCA runs all of the rule too, so it alone is in the quick tests.
RULE_AND_NCA = [
    pytest.param("reference", marks=pytest.mark.slow),
    pytest.param("compiled", marks=pytest.mark.ci),
    "nca",
]


def noisy_world(seed, engine, **options):
    """Every phase and kind of tile, scattered at random."""
    random = np.random.default_rng(seed)
    grid = random_map(random, 21, 37, "#...~~:oc_'+")
    kelvin = random.uniform(280, 360, grid.shape)
    options = {"materials": INERT, "temperature": kelvin, "physics": "inertial", **options}
    world = world_of(grid, engine, **options)
    world.reserve(CHANNELS)
    return world


def ruined_world(seed, engine, **options):
    """The same, with cells at every limit: packed, emptied, frozen, white-hot and flung."""
    world, random = noisy_world(seed, engine, **options), np.random.default_rng(seed)
    for _ in range(60):
        x, y = random.integers(37), random.integers(21)
        if random.random() < 0.3:
            world.dig(x, y)
        if random.random() < 0.8:
            world.add(x, y, random.choice(CHANNELS), 1e9, random.choice([1, 293, 6000]))
        world.push(x, y, *random.choice([-1e9, 0, 1e9], 2))
    return world


def assert_asleep(world):
    """Nothing changes, and a fused engine computes nothing either."""
    before = world.checksum()
    world.step(1)
    assert world.checksum() == before
    if world.engine != "reference":
        engine = world.setup.start(world.state())
        engine.step(3), engine.touched(), engine.step(1)
        assert not engine.touched().any()


class CheckedOps(NumpyOps):
    """For planes of int64. Every argument and result must be within what `Ops` allows."""

    def narrow(self, x):
        assert abs(x).max() < 2**31
        return x.astype(np.int64)

    def scale(self, x, factor, bits):
        assert abs(x * np.asarray(factor, float)).max() < 2**53
        return super().scale(x.astype(np.int64), factor, bits)

    def divide(self, x, y):
        assert abs(x).max() < 2**53 and np.min(y) > 0
        return super().divide(x, y)

    def root(self, x):
        assert x.min() >= 0 and x.max() <= 2**52
        return super().root(x)
