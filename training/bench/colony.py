"""`nca bench --game` on a colony's map, which is too small to hide a call's cost or a stall."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np

from nca import Error, World
from nca.engines import Setup
from solvers.state import State, stack
from training.bench import common
from training.bench.common import Row
from training.scenes import generator

HEIGHT, WIDTH = 96, 128
EDITS, READS, FIXTURES = 16, 16, 200
_WARM_UP, _TURNS, _CALLS, _STARTS = 100, 15, 8, 3

# It runs in a process of its own, where nothing is loaded yet, and prints seconds.
_FRESH = """
import sys, time
began = time.perf_counter()
import numpy
print(time.perf_counter() - began)
import nca
world = nca.World.load(sys.argv[1], threads=int(sys.argv[2]))
world.step()
print(time.perf_counter() - began)
if sys.argv[3] == "boil":
    world.prepare()
    world.add_heat(numpy.indices(world.shape)[1] // 8 == 8, 1e10)
    for _ in range(60):
        began = time.perf_counter()
        world.step()
        print(time.perf_counter() - began)
"""


def rows(setup: Setup, busy: State) -> Iterator[Row]:
    """`busy` is `WIDTH` cells a side."""
    plain = World(stack([busy.cropped(slice(HEIGHT), slice(None))]), setup)
    plain.step(_WARM_UP)

    def row(job: str, seconds: float, against: float, baseline: str = "a plain tick") -> Row:
        names = {"engine": setup.engine, "size": WIDTH, "job": job, "baseline": baseline}
        return names | {"milliseconds": 1e3 * seconds, "ratio": seconds / against}

    prepared = plain.copy()
    prepared.prepare()
    jobs = {
        f"a tick with {EDITS} single edits and {READS} reads": _player(plain.copy()),
        f"a tick with {FIXTURES} flows and edges": _furnished(plain.copy()).step,
        "a tick after prepare()": prepared.step,
        **_single_calls(plain),
    }
    times = common.in_turns([plain.copy().step, *jobs.values()], range(_TURNS), _CALLS)
    tick, *others = np.median(times.mean(axis=2), axis=1).tolist()
    yield from (row(job, seconds, tick) for job, seconds in zip(jobs, others, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        plain.save(path := Path(folder, "colony.save"))
        ticks = _fresh(path, setup, "boil")[2:]
        numpy, start = np.median([_fresh(path, setup, "") for _ in range(_STARTS)], axis=0)
    job = "the longest tick after prepare(), as rock melts"
    yield row(job, max(ticks), float(np.median(ticks)), "their median")
    yield row("from import to the first tick", float(start), float(numpy), "importing numpy")


def _cells(world: World, where: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each (x, y) under a mask in a random order, again and again."""
    places = generator("test", world.tick).permutation(np.argwhere(where))
    return cycle((x, y) for y, x in places.tolist())


def _player(world: World) -> common.Job:
    """Digs, builds where it has dug, additions, removals and heat in turn, all over the map."""
    rock, hollow, dug = _cells(world, world.solid()), _cells(world, ~world.solid()), [0, 0]

    def dig() -> None:
        dug[:] = next(rock)
        world.dig(*dug)

    edits: list[common.Job] = [
        dig,
        lambda: world.build(dug[0], dug[1], "granite"),
        lambda: world.add(*next(hollow), "water", 50),
        lambda: world.remove(*next(hollow), "air", 0.1),
        lambda: world.add_heat(*next(hollow), 1000),
    ]

    def play() -> None:
        for index in range(EDITS):
            edits[index % len(edits)]()
        for _ in range(READS):
            cell = world.cell(*next(hollow))
            _ = cell.temperature, cell.pressure, cell.mass("water")
        world.step()

    return play


def _furnished(world: World) -> World:
    """With four open edges, and as many sources as drains, heaters and pumps."""
    hollow = _cells(world, ~world.solid())
    world.set_edge("all", "air")
    for _ in range(FIXTURES // 4 - 1):
        world.add_source(*next(hollow), "water", 5)
        world.add_drain(*next(hollow), "water", 5)
        world.add_heater(*next(hollow), 1000)
        world.add_pump(next(hollow), next(hollow), "air", 0.1)
    return world


def _single_calls(start: World) -> dict[str, common.Job]:
    """Each on a running world of its own, in a cell of air."""

    def job(call: Callable[[World, int, int], object]) -> common.Job:
        world = start.copy()
        world.step()
        air = _cells(world, world.material() == "air")
        return lambda: call(world, *next(air))

    def build(world: World, x: int, y: int) -> None:
        with suppress(Error):  # the air may have nowhere to go
            world.build(x, y, "granite")

    return {
        "one add": job(lambda world, x, y: world.add(x, y, "water", 50)),
        "one read": job(lambda world, x, y: world.cell(x, y).temperature),
        "one pump": job(lambda world, x, y: world.pump((x, y), (y, y), "air", 0.1)),
        "one take and one put": job(lambda world, x, y: world.put(x, y, world.take(x, y, 0.1))),
        "one build that pushes air aside": job(build),
    }


def _fresh(save: Path, setup: Setup, then: str) -> list[float]:
    command = [sys.executable, "-c", _FRESH, str(save), str(setup.threads), then]
    return list(map(float, subprocess.check_output(command).split()))
