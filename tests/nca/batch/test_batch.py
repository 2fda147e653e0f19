"""Edits, resets and reads of a batch give what each world would give alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import nca
from solvers.materials import shipped_materials
from tests.support.batches import (
    assert_equal_worlds,
    assert_plays_as_its_worlds_do,
    assert_reads_are_stacked,
    edited_alone,
)
from tests.support.layouts import MOBILE, canvas, random_map, random_state, world_of

ROOM = "#....#\n#~~..#\n######"
slow = pytest.mark.slow


def noisy(engine, count=3, **options):
    random = np.random.default_rng(1)
    states = [random_state(random, 7, 9) for _ in range(count)]
    return [nca.World.from_state(state, engine, **options) for state in states]


def rooms(count=3, engine="reference"):
    return [nca.World.from_text(ROOM, engine) for _ in range(count)]


@pytest.mark.parametrize(
    ("engine", "options", "turns"),
    [
        pytest.param("compiled", {}, 240, marks=pytest.mark.ci),
        ("reference", {}, 36),
        ("compiled", {"backend": "torch"}, 12),
        pytest.param("nca", {"physics": "inertial", "cell_size": 0.5}, 120, marks=slow),
        pytest.param("nca", {"physics": "top_down"}, 120, marks=slow),
        pytest.param("compiled", {"collapse": True}, 36, marks=slow),
        pytest.param("far", {}, 36, marks=slow),
    ],
)
def test_random_play_gives_the_bits_and_the_ledgers_of_worlds_on_their_own(engine, options, turns):
    worlds = noisy(engine, **options)
    assert_plays_as_its_worlds_do(nca.Batch(worlds), worlds, turns, MOBILE)


def test_a_new_material_and_a_reset_keep_each_ledger_of_conversions():
    worlds = [nca.World.from_text(ROOM, "reference", temperature=k) for k in (400, 390, 260)]
    batch = nca.Batch(worlds)
    for stepper in (batch, *worlds):
        stepper.step(2)
    batch.reset(0, worlds[2])
    worlds[0] = worlds[2].copy()
    for stepper in (batch, *worlds):
        stepper.add(3, 0, "oil", 20)
        stepper.step(2)
    assert worlds[1].ledger("phase_change")["steam"] > 0
    assert_equal_worlds(batch, worlds)


def test_worlds_that_burn_and_evaporate_play_as_they_do_alone():
    options = {"engine": "reference", "fire": True, "evaporation": True}
    worlds = [nca.World.from_text("......\n......\noo#~~~", **options) for _ in range(2)]
    worlds[0].ignite(0, 2)
    batch = nca.Batch(worlds)
    for stepper in (batch, *worlds):
        stepper.step(2)
    assert batch[0].ledger("reaction")["oil"] < 0 < batch[1].ledger("phase_change")["steam"]
    assert_plays_as_its_worlds_do(batch, worlds, 16)
    with pytest.raises(nca.Error, match="differs from the batch in its fire"):
        batch.reset(0, nca.World.from_text("......\n" * 3, **options | {"fire": False}))


@pytest.mark.parametrize("physics", ["classic", "inertial", "top_down"])
def test_tensors_on_the_device_hold_what_the_worlds_read(physics):
    worlds = noisy("reference", physics=physics)
    for world in worlds:
        world.step(2)
        world.dig([1, 2], 1)
    worlds[1].add_door(1, 1).open()
    assert abs(worlds[0].velocity()).max() > 0.1
    for backend in ("torch", "fused"):
        setup = replace(worlds[0].setup, engine="compiled", backend=backend)
        snapshots = [world.snapshot()._replace(setup=setup) for world in worlds]
        batch = nca.Batch(map(nca.World.from_snapshot, snapshots))
        assert_reads_are_stacked(batch, worlds, tensor=True)
    assert np.array_equal(batch.temperature(), [world.temperature() for world in worlds])


@pytest.mark.parametrize("engine", ["compiled", "reference"])
def test_a_build_pushes_matter_as_far_as_a_world_does_or_changes_nothing(engine):
    random, table = np.random.default_rng(0), shipped_materials().inert()
    grids = [canvas(36, 36, "~") for _ in range(3)]
    grids[0][:2], grids[1][::4], grids[1][:, ::4] = ".", "#", "#"
    grids.append(random_map(random, 36, 36, "###~~~~~::oo."))
    worlds = [world_of(grid, "reference", materials=table) for grid in grids]
    for world in worlds:
        world.add(~world.solid(), "sand", 30)
        world.add(~world.solid(), "air", 0.01)
    worlds[2].add(~worlds[2].solid(), "water", 40)  # so squeezed that the search gives up
    batch = nca.Batch(nca.World.from_state(world.state(), engine) for world in worlds)
    outcomes = set()
    for _ in range(5):
        xs, ys = random.integers(36, size=(2, len(worlds)))
        was_open = ~batch.solid()[range(len(worlds)), ys, xs]
        built = batch.build(xs, ys, "brick")
        for world, x, y, own in zip(worlds, xs, ys, built, strict=True):
            assert own == edited_alone(world, "build", x, y, "brick")
        outcomes |= set(built[was_open].tolist())
    assert outcomes == {False, True}
    assert [x.checksum() for x in batch] == [x.checksum() for x in worlds]


def test_a_door_cannot_be_built_over_and_is_dug_out_with_its_leaf():
    worlds = rooms()
    worlds[0].add_door(3, 1).open()
    worlds[1].add_door(3, 1)
    batch = nca.Batch(worlds)
    assert batch.build(3, 1, "brick").tolist() == [False, False, True]
    worlds[2].build(3, 1, "brick")
    assert batch.dig(3, 1) == pytest.approx([world.dig(3, 1).mass() for world in worlds])
    assert_equal_worlds(batch, worlds)


def test_a_second_axis_gives_each_world_several_edits_in_turn_and_tensors_will_do():
    batch, kg = nca.Batch(rooms(2)), torch.tensor([600.0, 100.0], requires_grad=True)
    taken = batch.remove(torch.tensor([[1, 1, 2]]), 1, "water", kg, where=[[True] * 3, [False] * 3])
    assert taken == pytest.approx(np.array([[600, 398.2, 600], [0, 0, 0]]), abs=0.01)


@pytest.mark.parametrize("index", [[0, 2], [-1, 0, 2], [True, False, True], torch.tensor([2, 0])])
def test_several_worlds_reset_to_copies_of_one(index):
    batch, (fresh, stepped) = nca.Batch(rooms()), rooms(2)
    batch.step(), stepped.step()
    batch.reset(index, fresh)
    assert_equal_worlds(batch, [fresh, stepped, fresh])
    batch.add_heat(0, 0, [1e6, 0, 0])
    assert batch[2].ledger() == fresh.ledger() != batch[0].ledger()


def test_a_reset_may_bring_in_a_world_with_fixtures():
    worlds = rooms()
    batch = nca.Batch(worlds)
    worlds[1].add_heater(1, 1, 1e6)
    batch.reset(1, worlds[1])
    assert_plays_as_its_worlds_do(batch, worlds, 10)
    assert batch[1].ledger("heater")["energy"] > 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda b: b.add([1, 2], 0, "water", 1), r"x has shape \(2,\).* each of 3 worlds"),
        (lambda b: b.add([[1, 2]], [[0] * 3], "water", 1), "y has shape .* or 2 for each"),
        (lambda b: b.add([[1, 6]], 0, "water", 1), "x=6, y=0 is outside"),
        (lambda b: b.add(1.5, 0, "water", 1), "x must be a whole number"),
        (lambda b: b.add(1, 0, "water", [1, np.nan, 1]), "kg must be a number .* not nan"),
        (lambda b: b.add(1, 0, "water", 1, [300, 300, 0]), "temperature must be"),
        (lambda b: b.add(1, 0, "granite", 1), "is a solid"),
        (lambda b: b.remove(1, 1, "watr", 1), "did you mean 'water'"),
        (lambda b: b.build(1, 0, "water"), "only solids are built"),
        (lambda b: b.dig(1, 0, where=[0, 1, 2]), "where must hold bools"),
        (lambda b: b.add_heat(1, 0, "hot"), "joules must be a number"),
        (lambda b: b.reset([0, 3], b[0]), "the index must be .* from -3 to 2"),
        (lambda b: b.reset([True, False], b[0]), "the batch has 3 worlds"),
        (lambda b: b.reset(0, "valley"), "needs a World"),
        (lambda b: b.reset(0, nca.World.from_text("~", "reference")), "differs .* its shape"),
        (lambda b: b.reset(0, rooms(1, "compiled")[0]), "differs .* its engine"),
    ],
)
def test_a_wrong_call_names_its_cause_and_changes_no_world(call, words):
    batch = nca.Batch(worlds := rooms())
    with pytest.raises(nca.Error, match=words):
        call(batch)
    assert_equal_worlds(batch, worlds)
