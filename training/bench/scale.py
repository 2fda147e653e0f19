"""`nca bench --scale`: the far field and the hybrid, over the first ticks of large busy worlds."""

import math
from collections.abc import Sequence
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
    rows: list[Row] = []
    for size in request.sizes or _SIZES:
        rows += _rows(request, setups[size > _LARGEST_EXACT :], busy_world(size, **request.world))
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


def _rows(request: Request, setups: Sequence[Setup], start: State) -> list[Row]:
    size, marks = start.shape[1], sample_ticks(TICKS)
    memories = [_peak_bytes(setup, start) / size**2 for setup in setups]  # this also compiles
    worlds = [World(start, setup) for setup in setups]
    samples: dict[int, State] = {}

    def sample() -> None:
        if worlds[0].engine == "compiled" and worlds[0].tick in marks - samples.keys():
            samples[worlds[0].tick] = worlds[0].state()

    # The first tick builds the engine from compiled kernels, so it is reported by itself.
    jobs, calls = [partial(_tick, world) for world in worlds], math.gcd(TICKS, _TURN)
    firsts = [common.seconds(job) for job in jobs]
    times = common.in_turns(jobs, request.track("turns", range(TICKS // calls)), calls, sample)
    figures: dict[str, tuple[Any, ...]] = {
        world.engine: (own.mean(), np.percentile(own, 99), first, memory)
        for world, own, first, memory in zip(worlds, times, firsts, memories, strict=True)
    }
    moving = math.nan
    if samples:
        mean, moving = time_reference(list(samples.values()))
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
