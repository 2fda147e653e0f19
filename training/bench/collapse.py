"""`nca bench --collapse`: what `collapse=True` adds to a tick of the same world."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from nca import World
from nca.engines import Setup
from solvers.errors import whole_number
from solvers.state import State
from solvers.units import TICKS_PER_SECOND
from training.bench import common
from training.bench.common import Report, Request, Row
from training.scenes import busy_world, generator

SECONDS = 20  # of game time, with one dig in each
_SIZES, _MIN_SIZE = (1024,), 64
_RADIUS = 48  # of hybrid's focus, which lies on each dig in turn
_COLUMNS = {
    "engine": "engine",
    "side": "size",
    "rock": "rock",
    "ms off": "plain_milliseconds",
    "ms on": "milliseconds",
    "on/off": "ratio",
    "vs compiled": "over_compiled",
    "slowest/mean": "slowest",
    "ticks/round": "round_ticks",
    "start s": "start_seconds",
    "bytes/cell": "bytes_per_cell",
    "broken": "broken",
}


def measure(request: Request) -> Report:
    """`compiled` and `hybrid`, each with collapse off and on."""
    setups, threads = [request.setup("compiled"), request.setup("hybrid")], request.threads
    sizes = [whole_number("--size", size, _MIN_SIZE) for size in request.sizes or _SIZES]
    rows: list[Row] = []
    with request.progress("game seconds", len(sizes) * len(setups) * SECONDS) as advance:
        for setup in setups:
            _warm_up(setup, busy_world(2 * _MIN_SIZE, **request.world))
        for size in sizes:
            start = standing_world(size, **request.world)
            found = [_row(setup, start, advance) for setup in setups]
            compiled = found[0]["plain_milliseconds"]
            rows += [row | {"over_compiled": row["milliseconds"] / compiled} for row in found]
    title = f"busy worlds whose rock stands, {SECONDS} seconds with a dig each, {threads} threads"
    return Report(title, _COLUMNS, rows, {"threads": threads})


def standing_world(size: int, seed: int = 0, **world: Any) -> State:
    """A busy world whose granite stands: one honeycomb of piers, and of floors with holes in them.

    Caves made of noise will not do. Most of their rock floats, and a round roof cracks under a few
    hundred metres of granite.
    """
    random, rock = generator("test", seed, size), np.zeros((size, size), bool)
    axes = np.linspace(12, size - 13, max(size // 30, 2)).astype(int)
    axes[1:-1] += random.integers(-1, 2, len(axes) - 2)
    for axis in axes:
        # A pier widens with the weight on it.
        half = 3 + 7 * (np.arange(2, size)[:, None] + random.integers(64)) // max(size, 1024)
        rock[2:] |= abs(np.arange(size) - axis) <= half
    for left, right in pairwise(axes):
        tops = np.append(2, 2 + random.integers(16, 30, size // 16).cumsum())
        for index, top in enumerate(tops[tops < size - 8]):
            floor = rock[top : top + random.integers(5, 7), left:right]
            floor[:] = True
            # Every other floor is whole, or the water at the bottom would be hundreds deep.
            middle = (right - left) // 2 + random.integers(-1, 2)
            floor[:, middle - 2 : middle + 2] = index % 2 == 0
    return busy_world(size, seed, rock=rock, **world)


def _row(setup: Setup, start: State, advance: Callable[[], None]) -> Row:
    """Times are of a tick with the dig before it, from the second tick."""
    solid, size = start.solid[0] > 0, start.shape[1]
    off, on = (World(start, replace(setup, collapse=x)) for x in (False, True))
    off.step()
    first, plain, times = common.seconds(on.step), [], []
    for y, x in generator("test", size).permutation(np.argwhere(solid))[:SECONDS].tolist():
        # They take turns, so that a noisy machine slows both alike.
        plain += _second(off, x, y)
        times += _second(on, x, y)
        advance()
    inspector = on.snapshot().inspector
    assert inspector is not None
    return {
        "engine": setup.engine,
        "size": size,
        "rock": solid.mean(),  # its share of the cells
        "plain_milliseconds": 1e3 * np.mean(plain),
        "milliseconds": 1e3 * np.mean(times),
        "ratio": sum(times) / sum(plain),
        "slowest": max(times) / np.mean(times),
        "round_ticks": len(times) / max(inspector.rounds - 1, 1),  # from one solution to the next
        "start_seconds": first,  # the first tick factors the whole map
        "bytes_per_cell": inspector.tree.memory() / size**2,  # of the factors
        "broken": len(on.events()),  # cells
    }


def _second(world: World, x: int, y: int) -> list[float]:
    marks = [time.perf_counter()]
    world.focus([(x, y, _RADIUS)])
    world.dig(x, y)
    for _ in range(TICKS_PER_SECOND):
        world.step()
        marks.append(time.perf_counter())
    return np.diff(marks).tolist()


def _warm_up(setup: Setup, start: State) -> None:
    """Compile all that a run may need, a kernel with rubble in it included."""
    for on in (False, True):
        small = World(start, replace(setup, collapse=on))
        for _ in range(2):
            _second(small, 0, 0)
