"""The documented colony never settles, so it is also a test of accuracy."""

import runpy
from functools import cache

import pytest

import nca
from tests.support.layouts import ROOT, assert_balanced

COLONY = runpy.run_path(str(ROOT / "docs" / "colony.py"))
played = cache(COLONY["play"])


@pytest.mark.ci
def test_the_colonists_do_their_work():
    world = played("compiled")
    quarters, workshop, cistern = (world.room(*place) for place in COLONY["ROOMS"].values())
    assert quarters.temperature > 294.15 and quarters.gases["carbon_dioxide"] > 0.02
    assert workshop.masses["water"] > 10_000 and cistern.masses["water"] > 10_000
    assert world.ledger("dig")["granite"] == -10 * world.materials["granite"].full
    assert not world.doors()[0].is_open
    assert_balanced(world, nca.World.from_text(COLONY["MAP"]).totals())


@pytest.mark.parametrize("ticks", [200, pytest.param(1300, marks=pytest.mark.slow)])
def test_the_compiled_colony_is_the_references(ticks):
    assert played("compiled", ticks).checksum() == played("reference", ticks).checksum()


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param("nca", marks=pytest.mark.ci), "hybrid"])
def test_after_ten_thousand_ticks_the_rooms_match_the_references(name):
    for place in COLONY["ROOMS"].values():
        found, right = played(name).room(*place), played("compiled").room(*place)
        assert found.temperature == pytest.approx(right.temperature, abs=1)
        for gas in right.gases:
            assert found.masses[gas] == pytest.approx(right.masses[gas], rel=0.05)
