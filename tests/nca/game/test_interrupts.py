"""Ctrl-C, or any signal whose handler raises, leaves a world whole at some tick."""

import _thread
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numba
import numpy as np
import pytest

import nca
from nca.distributed import StripWorld
from nca.game import edges
from tests.support.layouts import assert_balanced

MAP = "\n".join(["~~~#........", "~~~#.....L..", "~~~.....~~~~", "############"])


def busy(engine="reference", kind=nca.World, **options):
    """Every tick has flows, an edge, a watch, and water that boils."""
    world = kind.from_text(MAP, engine, **options)
    world.add_source(5, 1, "water", 30, temperature=380)
    world.add_heater(9, 3, 1e6)
    world.set_edge("top", "air")
    world.watch(5, 2, "water", above=15)
    world.focus([(2, 2, 1)])
    return world


def summary(world):
    return world.tick, world.checksum(), world.totals(), world.ledger(), world.ledger("source")


def history(world, ticks):
    """What an unbroken run is at each tick."""
    found = {world.tick: summary(world)}
    for _ in range(ticks):
        world.step()
        found[world.tick] = summary(world)
    return found


@contextmanager
def signalled(call=-1, number=signal.SIGINT):
    """Send a signal at this thread's so-manyth call or return. The list counts them."""
    count = [0]

    def profile(*_):
        count[0] += 1
        if count[0] == call:
            _thread.interrupt_main(number)

    sys.setprofile(profile)
    try:
        yield count
    finally:
        sys.setprofile(None)


def moments(action, how_many):
    """Places all through what an action does, with the first and last few among them."""
    with signalled() as count:
        action()
    last = count[0] - 8  # the rest is the counting itself
    ends = [*range(4, 24, 2), *range(last - 20, last, 2)]
    return sorted({*np.linspace(4, last, how_many, dtype=int).tolist(), *ends})


@contextmanager
def handling(number, handler):
    old = signal.signal(number, handler)
    try:
        yield
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(number, old)


@pytest.fixture(autouse=True)
def ctrl_c():
    """A process in the background starts with SIGINT ignored."""
    with handling(signal.SIGINT, signal.default_int_handler):
        yield


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("reference", {"collapse": True}),
        ("reference", {"kind": StripWorld}),
        ("compiled", {}),
        ("hybrid", {}),
        pytest.param("nca", {"backend": "torch"}, marks=pytest.mark.slow),
    ],
)
def test_ctrl_c_anywhere_in_a_tick_ends_the_step_with_that_tick(engine, options):
    world, twin = busy(engine, **options), busy(engine, **options)
    world.step(2)
    places = moments(world.step, 12)
    unbroken = history(twin, 3 + 2 * len(places))
    for call in places:
        before = world.tick
        with pytest.raises(KeyboardInterrupt), signalled(call):
            world.step(10_000)
        assert summary(world) == unbroken[world.tick]
        assert world.tick - before <= 2  # ticks differ in length
    assert world.tick > 12 and world.ledger("phase_change")["steam"]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
@pytest.mark.parametrize("engine", ["compiled", "hybrid"])
def test_another_signal_that_raises_within_compiled_code_comes_out_as_it_is(engine):
    def ring(*_):
        raise TimeoutError

    world, twin = busy(engine), busy(engine)
    world.step(30)
    with handling(signal.SIGVTALRM, ring):
        for _ in range(10):
            with pytest.raises(TimeoutError):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.003)
                world.step(10**9)
    twin.step(world.tick)
    assert summary(world) == summary(twin)


def test_a_handler_that_returns_sees_a_whole_world_and_may_change_the_handlers():
    world, seen = busy(), []

    def once(*_):
        seen.append(summary(world))
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, once)
    with signalled(500):
        world.step(3)
    unbroken = history(busy(), 3)
    assert seen == [unbroken[1]] and summary(world) == unbroken[3]


@pytest.mark.parametrize("raises", [True, False])
def test_a_signal_does_not_wait_for_a_new_worlds_compiling(raises, monkeypatch):
    world, unbroken = busy("compiled"), history(busy("compiled"), 3)
    run_edges, compiled, heard = edges.run_edges, [], []

    def compiling(core):
        monkeypatch.undo()
        run_edges(core)
        _thread.interrupt_main()
        compiled.append(numba.njit(lambda: 1)())

    monkeypatch.setattr(edges, "run_edges", compiling)
    if raises:
        with pytest.raises(KeyboardInterrupt):
            world.step(3)
    else:
        with handling(signal.SIGINT, lambda *_: heard.append(world.tick)):
            world.step(3)
    assert not compiled and heard == [0] * (not raises)
    assert summary(world) == unbroken[0 if raises else 3]


def test_a_world_steps_on_another_thread_while_ctrl_c_goes_to_the_main_one():
    world = busy()
    with ThreadPoolExecutor(1) as pool:
        stepping = pool.submit(world.step, 5)
        with pytest.raises(KeyboardInterrupt), signalled(500):
            busy().step(10_000)
        stepping.result()
    assert summary(world) == history(busy(), 5)[5]


@pytest.mark.parametrize(
    "change",
    [
        lambda world: world.dig([3, 4], 1),
        lambda world: world.build(1, 1, "steel"),
        lambda world: world.add_door(3, 2),
        lambda world: world.add_source(1, 1, "oil", 5),
        lambda world: world.skip(900),
    ],
)
def test_an_edit_or_a_skip_is_done_and_logged_or_else_not_begun(change):
    start = busy()
    start.step()
    done, probe = start.copy(), start.copy()
    done.record()  # a first logged call does more than later ones
    change(done)
    probe.record()
    for call in moments(lambda: change(probe), 12):
        world = start.copy()
        log = world.record()
        with pytest.raises(KeyboardInterrupt), signalled(call):
            change(world)
        assert summary(world) == summary(done if log.entries else start)


def test_an_interrupted_replay_changes_nothing():
    world, twin = busy(), busy()
    start, log = summary(twin), world.record()
    world.step(2)
    world.dig(3, 1)
    world.step(2)
    probe = twin.copy()
    for call in moments(lambda: probe.replay(log), 8)[10:-10]:
        with pytest.raises(KeyboardInterrupt), signalled(call):
            twin.replay(log)
        assert summary(twin) == start


@pytest.mark.parametrize("with_fixtures", [False, True])
def test_the_worlds_of_a_batch_stop_at_one_tick(with_fixtures):
    world = busy() if with_fixtures else nca.World.from_text(MAP, "reference", temperature=380)
    batch, start = nca.Batch([world, world]), world.totals()
    places = moments(batch.step, 8)
    unbroken = history(world, 1 + 2 * len(places))
    for call in places:
        with pytest.raises(KeyboardInterrupt), signalled(call):
            batch.step(10_000)
        assert summary(batch[0]) == summary(batch[1]) == unbroken[batch[0].tick]
    assert_balanced(batch[1], start)
