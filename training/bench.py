"""Time and memory of the engines, on the same scenes, ticks and threads, in one run."""

import gc
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nca.engines import WGPU, Setup
from nca.engines.wgpu_engine import WgpuEngine
from solvers.engine import Engine
from solvers.state import State, stack
from training.scenes import busy_world, resting_world

# A busy world is timed in full flood, and a resting one once its ponds have settled.
START_TICKS = {"busy": 100, "at rest": 1000}
_REPEATS = 5
_CELL_TICKS = 1_100_000  # in each repeat, at least; the slowest engine sets what is bearable
_LEAST_TICKS = 4


class Measurement(NamedTuple):
    """One engine on one scene."""

    scene: str
    size: int
    batch: int
    moving: float  # the share of cells in which matter moved
    engine: str
    nanoseconds: float  # for each cell and tick
    bytes_per_cell: float  # at the peak; NaN where it cannot be traced


def scene_for(scene: str, size: int, batch: int, **world: Any) -> State:
    """The scene at tick 0."""
    if scene == "busy":
        return stack([busy_world(size, seed, **world) for seed in range(batch)])
    return stack([resting_world(size, **world)] * batch)


def measure(
    setups: Mapping[str, Setup], scene: str, start: State, progress: Callable[[], None]
) -> Iterator[Measurement]:
    """Each engine's median time over the same ticks, and its memory."""
    batch, size, _ = start.shape
    cells = batch * size * size
    ticks = max(_CELL_TICKS // cells, _LEAST_TICKS)
    warmed: dict[bool, State] = {}
    for setup in setups.values():
        if (learned := setup.engine == "nca") not in warmed:
            warmed[learned] = _warmed(setup, start, START_TICKS[scene])
    states = {name: warmed[setup.engine == "nca"] for name, setup in setups.items()}
    engines = {name: setup.start(states[name]) for name, setup in setups.items()}
    # The engines take turns, so that a noisy machine slows all alike. The first round warms up.
    rounds = [{name: _timed(x, ticks) for name, x in engines.items()} for _ in range(1 + _REPEATS)]
    for name, setup in setups.items():
        engine, seconds = engines.pop(name), statistics.median(own[name] for own in rounds[1:])
        before = engine.state().amounts.copy()
        engine.step(1)
        moving = float((engine.state().amounts != before).any(axis=1).mean())
        del engine, before
        memory = _peak_bytes(setup, states[name]) / cells
        yield Measurement(scene, size, batch, moving, name, 1e9 * seconds / ticks / cells, memory)
        progress()


def _warmed(setup: Setup, start: State, ticks: int) -> State:
    """The scene after some ticks, by the quickest engine that has this setup's bits."""
    if setup.engine == "nca":
        quick = Setup.checked(model=setup.model, threads=setup.threads)
    else:
        quick = Setup.checked(engine="compiled", threads=setup.threads)
    engine = quick.start(start)
    engine.step(ticks)
    return stack([engine.state()])


def _timed(engine: Engine, ticks: int) -> float:
    began = time.perf_counter()
    engine.step(ticks)
    getattr(engine, "wait", lambda: None)()
    return time.perf_counter() - began


def _peak_bytes(setup: Setup, state: State) -> float:
    """All that an engine holds and makes in a tick, its copy of the state included."""
    gc.collect()
    if setup.device == WGPU:
        return sum(x.size for x in WgpuEngine(state, setup).host.buffers.values())
    if setup.engine == "nca" and setup.backend == "torch":
        if setup.device == "cpu":
            return np.nan
        import torch

        torch.cuda.reset_peak_memory_stats(setup.device)
        setup.start(state).step(1)
        return torch.cuda.max_memory_allocated(setup.device)
    tracemalloc.start()
    try:
        setup.start(stack([state])).step(1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
