"""`nca bench --scale`: the far field and the hybrid, over the first ticks of large busy worlds."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nca import World
from nca.engines import Setup
from nca.far.model import MAX_STRIDE
from solvers.state import State
from training.bench import common
from training.bench.common import Report, Request, Row
from training.scenes import busy_world

TICKS = 1000
RADIUS = 48  # cells, of the one focus
WARM_UP = MAX_STRIDE  # ticks, in which every kernel has run
_SIZES = (1024, 4096)
_LARGEST_EXACT = 1024  # past this side, the engines that visit every cell need many minutes
_TURN = 200  # ticks
_SAMPLES, _SAMPLE_TICKS = 4, 2  # numpy is far too slow to time over every tick
_COLUMNS = {
    "engine": "engine",
    "side": "size",
    "moving": "moving",
    "ms/tick": "milliseconds",
    "ns/cell": "nanoseconds",
    "vs numpy": "speed_up_over.reference",
    "vs compiled": "speed_up_over.compiled",
    "p99/mean": "slow_tick",
    "start s": "start_seconds",
    "bytes/cell": "bytes_per_cell",
}


def measure(request: Request) -> Report:
    """Every tick but the first, each with its call of `focus`."""
    setups = [request.setup(engine) for engine in ("compiled", "far", "hybrid")]
    jobs = {size: setups[size > _LARGEST_EXACT :] for size in request.sizes or _SIZES}
    rows: list[Row] = []
    with request.progress("ticks", (TICKS + 1) * sum(map(len, jobs.values()))) as advance:
        for size, chosen in jobs.items():
            rows += _rows(chosen, busy_world(size, **request.world), advance)
    title = (
        f"busy worlds, first {TICKS:,} ticks, {request.threads} threads (numpy uses one); "
        f"hybrid has one moving focus of radius {RADIUS}"
    )
    about = {"threads": request.threads, "ticks": TICKS, "radius": RADIUS}
    return Report(title, _COLUMNS, rows, about)


def sample_ticks(ticks: int) -> set[int]:
    """The ticks at which `time_reference` should take up another engine's state."""
    return {1 + ticks * (2 * i + 1) // (2 * _SAMPLES) for i in range(_SAMPLES)}


def time_reference(states: Sequence[State]) -> tuple[float, float]:
    """The numpy rule's seconds a tick from these states, and the share of cells that move."""
    times, moving = [], []
    for state in states:
        engine = Setup.checked(engine="reference").start(state)
        moving.append(common.share_moving(engine))
        times.append(common.seconds(partial(engine.step, _SAMPLE_TICKS)) / _SAMPLE_TICKS)
    return float(np.mean(times)), float(np.mean(moving))


def _rows(setups: Sequence[Setup], start: State, advance: Callable[[], None]) -> list[Row]:
    size, marks, samples = start.shape[1], sample_ticks(TICKS), []
    memories = [_peak_bytes(setup, start) / size**2 for setup in setups]  # this also compiles
    worlds = [World(start, setup) for setup in setups]
    times = np.zeros((len(worlds), TICKS + 1))
    # The engines take turns, so that a noisy machine slows all alike.
    for first in range(0, TICKS + 1, _TURN):
        for world, own in zip(worlds, times, strict=True):
            for tick in range(first, min(first + _TURN, TICKS + 1)):
                own[tick] = common.seconds(partial(_tick, world))
                if world.engine == "compiled" and world.tick in marks:
                    samples.append(world.state())
                advance()
    # The first tick builds the engine from compiled kernels, so it is reported by itself.
    figures: dict[str, tuple[Any, ...]] = {
        world.engine: (own[1:].mean(), np.percentile(own[1:], 99), own[0], memory)
        for world, own, memory in zip(worlds, times, memories, strict=True)
    }
    moving = math.nan
    if samples:
        mean, moving = time_reference(samples)
        figures = {"reference": (mean, math.nan, math.nan, math.nan)} | figures
    return [
        {
            "engine": engine,
            "size": size,
            "milliseconds": 1e3 * mean,
            "slow_tick": slow / mean,
            "start_seconds": first_tick,
            "bytes_per_cell": memory,
            "nanoseconds": 1e9 * mean / size**2,
            "moving": moving,
            "speed_up_over": {other: x[0] / mean for other, x in figures.items()},
        }
        for engine, (mean, slow, first_tick, memory) in figures.items()
    ]


def _tick(world: World) -> None:
    """With a focus that circles the map at a cell a tick, which is a sprint of 15 m/s."""
    middle, reach = world.shape[0] / 2, world.shape[0] / 3
    angle = world.tick / reach
    world.focus([(middle + reach * math.cos(angle), middle + reach * math.sin(angle), RADIUS)])
    world.step()


def _peak_bytes(setup: Setup, start: State) -> int:
    """All that an engine holds and makes in its first coarse step."""

    def run() -> None:
        world = World(start, setup)
        for _ in range(WARM_UP if setup.coarse else 1):
            _tick(world)

    run()  # the compiler's own memory must not count
    return common.peak_bytes(run)
