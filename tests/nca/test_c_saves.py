"""Python opens what the C export saves. Random play holds `c_save` to `nca_save`, byte for byte."""

from contextlib import suppress

import numpy as np
import pytest

import nca
from nca.c_saves.format import sealed
from nca.export import c_save
from solvers.kinds import KINDS
from tests.support.exports import few_materials, furnished, use_numpy
from tests.support.layouts import FIXTURES


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


@pytest.fixture
def opened(tmp_path):
    def load(data, **options):
        (tmp_path / "player.bin").write_bytes(data)
        return nca.World.load(tmp_path / "player.bin", **options)

    return load


@pytest.mark.parametrize("physics", KINDS)
def test_it_opens_whole_with_the_options_that_it_was_exported_with(opened, physics):
    size = 1 if physics == "classic" else 0.7
    world = furnished(physics, engine="compiled", cell_size=size, heat_speed=30)
    found = opened(c_save(world), materials=few_materials())
    assert (found.engine, found.physics, found.cell_size) == ("compiled", physics, size)
    for own in world, found:
        own.step(2)
    assert (found.tick, found.checksum()) == (world.tick, world.checksum())
    assert found.ledger("drain") == world.ledger("drain") and found.totals() == world.totals()
    assert found.events() == world.events() != []


def test_a_released_one_opens_as_the_world_that_it_was_made_from():
    world = nca.World.load(FIXTURES / "v1" / "compiled.save", collapse=False)
    found = nca.World.load(FIXTURES / "v1" / "c_save.bin", "compiled")
    assert (found.tick, found.checksum()) == (world.tick, world.checksum())
    assert found.totals() == world.totals() and found.ledger() == world.ledger()
    assert [x.total for x in found.sources()] == [x.total for x in world.sources()] != []


def test_those_of_formats_2_and_3_still_open():
    second = nca.World.load(FIXTURES / "c_save_v2.bin", physics="inertial", cell_size=0.7)
    assert (second.tick, second.checksum()) == (3, "6a11c56f1fb75ce9")
    third = nca.World.load(FIXTURES / "c_save_v3.bin")
    assert (third.engine, third.checksum()) == ("compiled", "973dc24c7ae9c526")
    assert [(event.tick, event.quantity) for event in third.events()] == [(1, "water")]


def test_what_it_does_not_hold_is_asked_for(opened):
    with pytest.raises(nca.Error, match=r"unknown material: pass the materials="):
        opened(c_save(furnished("classic")))
    with pytest.raises(nca.Error, match=r"unknown plane: pass the physics="):
        opened(c_save(nca.World.from_text("~.", physics="inertial")), physics="classic")


def test_a_damaged_or_newer_one_is_refused(opened):
    whole = c_save(nca.World.from_text("#~."))
    for wrong in whole[:8], whole[:-4], whole + b"\0", whole[:50] + b"\7" + whole[51:]:
        with pytest.raises(nca.Error, match="damaged"):
            opened(wrong)
    with pytest.raises(nca.Error, match="newer"):
        opened(whole[:4] + b"\x04" + whole[5:])


@pytest.mark.parametrize("every", [13, pytest.param(1, marks=pytest.mark.slow)])
def test_one_with_a_true_hash_of_wrong_numbers_opens_or_is_an_error(opened, every):
    random, table, loaded = np.random.default_rng(0), few_materials(), 0
    whole = np.frombuffer(c_save(furnished("inertial")), "<u4")[:-1]
    for index in range(1, len(whole), every):
        for value in random.choice([0, 1, 5, 1 << 20, 2**31 - 1, 2**31, 2**32 - 2], 1 + 2 // every):
            words = whole.copy()
            words[index] = value
            with suppress(nca.Error):
                opened(sealed(words.tobytes()), materials=table).checksum()
                loaded += 1
    assert 0 < loaded < len(whole) // every * (1 + 2 // every)
