"""`nca bench`: time and memory of the engines, on the same scenes, ticks and threads."""

import gc
import math
import platform
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np

from nca.engines import WGPU, Setup
from nca.engines.wgpu_engine import WgpuEngine
from solvers.engine import Engine
from solvers.errors import Error, whole_number
from solvers.state import State, stack
from solvers.units import MAX_CELLS
from training.bench import common
from training.bench.common import START_TICKS, Report, Request, Row
from training.bench.exports import SOFTWARE, on_software

_SIZES = (162, 512, 1620)  # each has ten times the cells of the last
_GPU_SIZES = (128, 512)
_TURNS = range(6)  # the first warms up
_EAGER = "nca, eager torch"
_LARGEST_SLOW = 1 << 20  # cells; past this, numpy and eager torch need minutes and gigabytes
_COLUMNS = {
    "scene": "scene",
    "engine": "engine",
    "side": "size",
    "moving": "moving",
    "ns": "nanoseconds",
    "cell-ticks/s": "cell_ticks_per_second",
    "vs numpy": "speed_up_over.reference",
    "vs torch": f"speed_up_over.{_EAGER}",
    "vs compiled": "speed_up_over.compiled",
    "bytes/cell": "bytes_per_cell",
}


def measure(request: Request) -> Report:
    """Every engine, busy and at rest."""
    setups = {engine: request.setup(engine) for engine in ("reference", "compiled", "nca")}
    setups[_EAGER] = request.setup("nca", backend="torch")
    chosen = Setup.checked(model=request.model, device=request.device)
    if chosen.device != "cpu":
        setups[f"nca, {chosen.device}"] = chosen
    quick = {name: setup for name, setup in setups.items() if name not in ("reference", _EAGER)}
    batch = whole_number("--batch", request.batch, 1)
    sizes = request.sizes or (_SIZES if chosen.device == "cpu" and batch == 1 else _GPU_SIZES)
    if batch * (side := max(sizes)) ** 2 > MAX_CELLS:
        raise Error(f"{batch} worlds of {side}x{side} are over the limit of {MAX_CELLS:,} cells")

    rows: list[Row] = []
    for scene, size in request.track("scenes", list(product(START_TICKS, sizes))):
        start = common.scene_for(scene, size, batch, **request.world)
        rows += _rows(setups if batch * size**2 <= _LARGEST_SLOW else quick, scene, start)
    title = f"{request.threads} threads (numpy uses one), batch {batch}; ns are per cell and tick"
    about = {"machine": platform.machine(), "threads": request.threads}
    notes = [SOFTWARE] if chosen.device == WGPU and on_software() else []
    return Report(title, _COLUMNS, rows, about | {"notes": notes}, notes)


def _rows(setups: Mapping[str, Setup], scene: str, start: State) -> Iterator[Row]:
    """Each engine's median time over the same ticks, and its memory."""
    batch, size, _ = start.shape
    cells = batch * size * size
    # The quickest engines with the rule's bits and with the network's bring the scene to its start.
    by_rule, by_network = (
        _after(setups[x], start, START_TICKS[scene]) for x in ("compiled", "nca")
    )
    states = {name: by_network if x.engine == "nca" else by_rule for name, x in setups.items()}
    engines = {name: setup.start(states[name]) for name, setup in setups.items()}
    ticks = common.ticks_for(cells)
    times = common.in_turns([partial(_finish, x, ticks) for x in engines.values()], _TURNS)
    costs = dict(zip(setups, 1e9 * np.median(times[:, 1:, 0], 1) / ticks / cells, strict=True))
    for name, setup in setups.items():
        yield {
            "scene": scene,
            "size": size,
            "batch": batch,
            "moving": common.share_moving(engines.pop(name)),
            "engine": name,
            "nanoseconds": costs[name],  # for each cell and tick
            "bytes_per_cell": _peak_bytes(setup, states[name]) / cells,
            "cell_ticks_per_second": 1e9 / costs[name],
            "speed_up_over": {other: cost / costs[name] for other, cost in costs.items()},
        }


def _after(setup: Setup, start: State, ticks: int) -> State:
    engine = setup.start(start)
    engine.step(ticks)
    return stack([engine.state()])


def _finish(engine: Engine, ticks: int) -> None:
    engine.step(ticks)
    engine.wait()


def _peak_bytes(setup: Setup, state: State) -> float:
    """All that an engine holds and makes in a tick, with its copy of the state. NaN if unknown."""
    if setup.device == WGPU:
        host = WgpuEngine(state, setup.automaton(), setup.integer_model).host
        return sum(buffer.size for buffer in host.buffers.values())
    if setup.backend == "fused":
        return common.peak_bytes(lambda: setup.start(stack([state])).step(1))
    if setup.device == "cpu":
        return math.nan
    import torch

    gc.collect()
    torch.cuda.reset_peak_memory_stats(setup.device)
    setup.start(state).step(1)
    return torch.cuda.max_memory_allocated(setup.device)
