"""Maps to test on, and ways to read them."""

from pathlib import Path

import numpy as np
import pytest

import nca

ROOT = Path(__file__).resolve().parent.parent
SHARED_MAPS = ROOT.parent / "shared" / "maps"
needs_shared_maps = pytest.mark.skipif(
    not SHARED_MAPS.is_dir(), reason="other people's maps are not part of the repository"
)


def canvas(height, width, symbol="."):
    return np.full((height, width), symbol)


def text_of(grid):
    return "\n".join("".join(row) for row in grid)


def world_of(grid, engine, **options):
    return nca.World.from_text(text_of(grid), engine=engine, **options)


def fill(world, material):
    """Cells' worth of a material in each cell."""
    return world.mass(material) / world.materials[material].density


def centre_row(weights):
    return (weights.sum(axis=1) * np.arange(len(weights))).sum() / weights.sum()


def surface(world, material="water"):
    """The height of each column's top above the floor, whatever the compression below."""
    return np.minimum(fill(world, material), 1).sum(axis=0)


def random_map(random, height, width, symbols="###..~~:oLch_="):
    return random.choice(list(symbols), (height, width))
