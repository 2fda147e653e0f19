"""A game's arrays of whole numbers keep their totals, into a world and out of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nca
from nca.rules.description import Description
from nca.rules.frames import read_frame
from nca.rules.rounding import rounded
from tests.support.layouts import FIXTURES

INTEGERS = ["bool", "int", *(f"{x}{bits}" for x in ("int", "uint") for bits in (8, 16, 32, 64))]


def model_of(table):
    """A model that is never stepped, so any weights will do."""
    stored = nca.Model.load(FIXTURES / "rule_model_v1.npz")
    return nca.Model(stored.heads, stored.arrays, {}, stored.substeps, Description(table))


def world_of(table, wall, **cells):
    """A world that holds so many cells of each material, in any fractions."""
    model = model_of(table)
    materials = model.description.materials
    masses = {name: x * materials[name].density for name, x in cells.items()}
    return nca.World.from_arrays(np.where(wall, "granite", ""), masses, model=model)


def sand(**row):
    return {"terrain": {"array": "wall"}, "mass": {"sand": {"array": "sand", "full": 1, **row}}}


@pytest.mark.parametrize("kind", INTEGERS)
def test_grains_that_are_spread_thinly_are_all_there_and_in_their_own_room(kind):
    wall, cells = np.zeros((10, 21), bool), np.zeros((10, 21))
    wall[:, 10] = True
    cells[:, :10], cells[:, 11:], cells[-1, 11:] = 0.1, 0.4, 0.9
    found = nca.frame_of(world_of(sand(type=kind), wall, sand=cells))["sand"]
    assert found.dtype == kind and found[-1, 11:].all()
    assert [found[:, :10].sum(), found[:, 10].sum(), found[:, 11:].sum()] == [10, 0, 45]


def test_what_a_cells_type_cannot_hold_goes_to_the_surface():
    cells = np.array([[0, 0, 1, 1.2, 1.4]]).T
    found = nca.frame_of(world_of(sand(type="uint8", full=255), cells < 0, sand=cells))["sand"]
    assert found.ravel().tolist() == [0, 153, 255, 255, 255]


def test_one_array_of_ids_keeps_the_cells_of_each_material():
    values = {"vacuum": 0, "granite": 1, "sand": 2, "water": 3}
    mixed, wall = np.ones((4, 5)), np.zeros((4, 5), bool)
    table = {"terrain": {"array": "grid", "values": values}}
    grid = nca.frame_of(world_of(table, wall, sand=0.3 * mixed, water=0.4 * mixed))["grid"]
    assert np.bincount(grid.ravel()).tolist() == [6, 0, 6, 8]


def test_a_large_frame_comes_back_as_it_went_in():
    """A fifth of a cell is no whole number of quanta, and 1,600 such errors add up to 20 units."""
    table = sand(type="uint16", full=65_535)
    frame = {"wall": np.zeros((40, 40), int), "sand": np.full((40, 40), 13_107, np.uint16)}
    world = nca.world_from(frame, model_of(table))
    assert np.array_equal(nca.frame_of(world)["sand"], frame["sand"])
    kilograms = sum(read_frame(Description(table), frame).kilograms.values()).sum()
    assert world.mass("sand").sum() == pytest.approx(kilograms, abs=world.quantum("sand"))


@given(st.integers(0, 2**32))
def test_rounding_keeps_the_total_and_moves_no_cell_by_a_whole_unit(seed):
    random = np.random.default_rng(seed)
    free = random.random((9, 11)) < 0.6
    amounts = 3 * random.random(free.shape) * free
    found = rounded(amounts, free)
    assert found.sum() == round(amounts.sum()) and not (found % 1).any()
    assert np.abs(found - amounts).max() < 1
