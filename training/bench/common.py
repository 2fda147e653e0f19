"""What the benchmarks share: their input and output, and how time and memory are measured."""

import gc
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nca.engines import Setup
from solvers.engine import Stepping
from solvers.state import State, stack
from training.scenes import busy_world, resting_world

# A busy world is timed in full flood, and a resting one once its ponds have settled.
START_TICKS = {"busy": 100, "at rest": 1000}
CELL_TICKS = 1_100_000  # in each turn, at least; the slowest engine sets what is bearable
_LEAST_TICKS = 4

Job = Callable[[], object]
Row = dict[str, Any]  # one result, by its keys in JSON


class Request(NamedTuple):
    """What the command line asks for."""

    sizes: Sequence[int]  # sides; with none, a benchmark takes its own
    track: Callable[[str, Sequence[Any]], Iterable[Any]]  # shows progress over items, by a label
    world: dict[str, Any]  # `materials` and `heat_speed`, for the scenes
    threads: int
    model: Any = None
    device: str | None = None
    batch: int = 1
    physics: str = "classic"

    def setup(self, engine: str, **options: Any) -> Setup:
        """An engine on the cpu with these threads, and with the model if it runs one."""
        model = None if engine in ("reference", "compiled") else self.model
        return Setup.checked(engine=engine, threads=self.threads, **{"model": model} | options)


class Report(NamedTuple):
    """The results, and how to show them as a table."""

    title: str
    columns: dict[str, str]  # each heading's key in a row. "a.b" is `row["a"]["b"]`.
    rows: list[Row]
    about: dict[str, Any]  # what the JSON holds besides the rows
    notes: Sequence[str] = ()


def scene_for(scene: str, size: int, batch: int = 1, **world: Any) -> State:
    """One of `START_TICKS`, at tick 0."""
    if scene == "busy":
        return stack([busy_world(size, seed, **world) for seed in range(batch)])
    return stack([resting_world(size, **world)] * batch)


def ticks_for(cells: int, cell_ticks: int = 0) -> int:
    """How many make a turn that is long enough to time."""
    return max((cell_ticks or CELL_TICKS) // cells, _LEAST_TICKS)


def seconds(job: Job) -> float:
    """How long one call takes."""
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def in_turns(
    jobs: Sequence[Job], turns: Iterable[int], calls: int = 1, before: Job = lambda: None
) -> np.ndarray:
    """(jobs, turns, calls) seconds. Jobs take turns, so that a noisy machine slows all alike.

    `before` runs ahead of every call, and is not timed.
    """
    times = []
    for _ in turns:
        for job, _ in product(jobs, range(calls)):
            before()
            times.append(seconds(job))
    return np.reshape(times, (-1, len(jobs), calls)).swapaxes(0, 1)


def share_moving(engine: Stepping) -> float:
    """Run one tick, and return the share of cells in which matter moved."""
    before = stack([engine.state()])
    engine.step(1)
    after = engine.state()
    return float((after.amounts != stack([before], after.channels).amounts).any(axis=1).mean())


def peak_bytes(job: Job) -> int:
    """The most that a call holds at once, in Python's objects and numpy's arrays."""
    gc.collect()
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
