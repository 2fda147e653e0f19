"""Worlds go to other processes, and go on there bit for bit."""

import multiprocessing
import pickle

import pytest

import nca
from nca.distributed import StripWorld
from tests.support.layouts import running

MAP = ["~~~#....##..", "~~~#........", "~~~#........", "############"]


def again(value):
    return pickle.loads(pickle.dumps(value))


def future(world):
    world.step(15)
    return world.tick, world.checksum(), world.totals(), world.ledger(), world.events()


def test_a_running_world_pickles_with_its_doors_its_log_and_its_snapshots(any_engine):
    world = running(MAP, any_engine)
    start, log = world.copy(), world.record()
    door, spring = world.add_door(3, 2), world.add_source(6, 0, "water", 7)
    world.watch(4, 2, "water", above=15)
    world.step(5)
    world.changed_tiles()
    snapshot = world.snapshot()
    door.open()
    world.step(3)

    twin, its_door, its_spring, its_log, its_snapshot = again((world, door, spring, log, snapshot))
    assert its_door.is_open and its_spring.total == spring.total > 0
    assert twin.changed_tiles() == world.changed_tiles() != []
    assert future(twin) == future(world) and its_log == log
    start.replay(its_log)
    assert start.checksum() == world.checksum()
    twin.restore(its_snapshot)
    assert not its_door.is_open and door.is_open
    assert future(twin) == future(nca.World.from_snapshot(again(snapshot)))


def test_a_world_pickles_in_the_middle_of_a_collapse():
    world = running(MAP, "reference", collapse=True)
    world.stress()
    world.dig([3, 8, 9], [2, 0, 3])
    world.dig(3, 0)
    assert future(again(world)) == future(world) and world.totals()["granite_rubble"]


@pytest.mark.parametrize("collapse", [False, True])
def test_a_batch_pickles_after_a_step(collapse):
    worlds = [running(MAP, "reference", collapse=collapse, temperature=k) for k in (300, 380)]
    batch = nca.Batch(worlds)
    batch.step(3)
    twin = again(batch)
    twin.step(2)
    for world, own in zip(worlds, twin, strict=True):
        world.step(5)
        assert future(own) == future(world)


def test_editing_one_world_of_a_batch_edits_a_copy():
    batch = nca.Batch([running(MAP, "reference")])
    before = batch[0].checksum()
    assert batch[0].add(5, 1, "water", 500) > 499 and batch[0].checksum() == before


def test_a_spawned_process_steps_a_world_and_sends_it_back():
    world = running(MAP, "nca")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        returned = pool.apply(stepped, (world,))
    assert future(returned) == future(stepped(world))
    assert hash(returned.materials) == hash(world.materials)


def stepped(world):
    world.step(4)
    return world


def test_a_world_in_strips_says_why_it_does_not_pickle():
    with pytest.raises(nca.Error, match="no rank holds the whole map"):
        pickle.dumps(StripWorld.from_text("~.", "reference"))
