"""The speed of the far field and the hybrid over a busy world's first ticks."""

import gc
import math
import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nca import World
from nca.engines import Setup
from nca.far.model import MAX_STRIDE
from solvers.state import State

RADIUS = 48  # cells, of the one focus
WARM_UP = MAX_STRIDE  # ticks, in which every kernel has run
_TURN = 200  # ticks
_SAMPLES, _SAMPLE_TICKS = 4, 2  # numpy is far too slow to time over every tick


class Timing(NamedTuple):
    """One engine on one world."""

    engine: str
    size: int
    milliseconds: float  # the mean tick
    slow_tick: float  # the 99th-percentile tick over the mean
    start_seconds: float  # for the first tick, which builds the engine from compiled kernels
    bytes_per_cell: float  # at the peak

    @property
    def nanoseconds(self) -> float:
        """For each cell and tick."""
        return 1e6 * self.milliseconds / self.size**2


def walk(tick: int, size: int) -> list[tuple[float, float, float]]:
    """A focus that circles the map at a cell a tick, which is a sprint of 15 m/s."""
    reach = size / 3
    angle = tick / reach
    return [(size / 2 + reach * math.cos(angle), size / 2 + reach * math.sin(angle), RADIUS)]


def time_engines(
    setups: Sequence[Setup],
    start: State,
    ticks: int,
    progress: Callable[[], None],
    look: Callable[[World], None] = lambda world: None,
) -> list[Timing]:
    """Every tick but the first, each with its call of `focus`. `look` sees the worlds, untimed.

    The engines take turns, so that a noisy machine slows all alike.
    """
    size = start.shape[1]
    memories = [_peak_bytes(setup, start) / size**2 for setup in setups]  # this also compiles
    worlds = [World(start, setup) for setup in setups]
    seconds = np.zeros((len(worlds), ticks + 1))
    for first in range(0, ticks + 1, _TURN):
        for world, own in zip(worlds, seconds, strict=True):
            for tick in range(first, min(first + _TURN, ticks + 1)):
                circles = walk(tick, size)
                began = time.perf_counter()
                world.focus(circles)
                world.step()
                own[tick] = time.perf_counter() - began
                look(world)
                progress()
    means = seconds[:, 1:].mean(axis=1)
    slow = np.percentile(seconds[:, 1:], 99, axis=1) / means
    rows = np.column_stack([1e3 * means, slow, seconds[:, 0], memories]).tolist()
    return [Timing(setup.engine, size, *row) for setup, row in zip(setups, rows, strict=True)]


def sample_ticks(ticks: int) -> set[int]:
    """The ticks at which `time_reference` should take up another engine's state."""
    return {1 + ticks * (2 * i + 1) // (2 * _SAMPLES) for i in range(_SAMPLES)}


def time_reference(states: Sequence[State]) -> tuple[Timing, float]:
    """The numpy rule, for a few ticks from each state, and the share of cells that move."""
    seconds, moving = 0.0, []
    for state in states:
        engine = Setup.checked(engine="reference").start(state)
        engine.step(1)
        moving.append((engine.state().amounts != state.amounts).any(axis=1).mean())
        began = time.perf_counter()
        engine.step(_SAMPLE_TICKS)
        seconds += (time.perf_counter() - began) / _SAMPLE_TICKS / len(states)
    timing = Timing("reference", states[0].shape[1], 1e3 * seconds, math.nan, math.nan, math.nan)
    return timing, float(np.mean(moving))


def _peak_bytes(setup: Setup, start: State) -> float:
    """All that an engine holds and makes in its first coarse step."""

    def run() -> None:
        world = World(start, setup)
        for tick in range(WARM_UP if setup.coarse else 1):
            world.focus(walk(tick, start.shape[1]))
            world.step()

    run()  # the compiler's own memory must not count
    gc.collect()
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
