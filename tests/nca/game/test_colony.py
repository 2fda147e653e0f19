"""The documented games. The colony never settles, so it is also a test of accuracy."""

import runpy
from functools import cache

import pytest

import nca
from tests.support.layouts import ROOT, assert_balanced

COLONY = runpy.run_path(str(ROOT / "docs" / "colony.py"))
OUTPOST = runpy.run_path(str(ROOT / "docs" / "outpost.py"))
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


@pytest.mark.slow
@pytest.mark.parametrize("engine", [pytest.param("reference", marks=pytest.mark.ci), "nca"])
def test_each_part_of_the_outpost_does_its_work(engine):
    outpost, start = OUTPOST["play"](engine), OUTPOST["founded"](engine)
    world, diary = outpost.world, outpost.diary
    rooms = dict(zip(["outdoors", *OUTPOST["ROOMS"]], world.rooms(), strict=True))
    assert diary["dam raised"] < diary["still lit"] and outpost.raft[0] > 12
    assert world.depth()[1, 15] > 0.4 and not world.depth()[:, 18:].any()
    # A tenth of what the still boils is dirt, and it is fed half a kilogram a second.
    fed = 0.5 * (30 - diary["still lit"])
    assert rooms["still"].masses["dirt"] == pytest.approx(fed / 10, rel=0.1)
    assert world.ledger("edge")["steam"] < 0  # it was pumped outdoors, and blew away
    # The machine's 5 MW end up in 3 t of water.
    assert world.cell(*OUTPOST["MACHINE"]).temperature < OUTPOST["SAFE"] + 1
    assert rooms["tank"].temperature - 293.15 == pytest.approx(5e6 * 30 / (3000 * 4184), rel=0.15)
    assert rooms["hall"].masses["water"] < 0.1 < rooms["hall"].masses["steam"]
    assert diary["alarm"] < diary["fire out"] and rooms["store"].pressure < 50e3
    assert (world.mass("wood") < start.mass("wood"))[OUTPOST["CRATES"][::-1]].all()
    assert_balanced(world, {name: n - start.ledger()[name] for name, n in start.totals().items()})
