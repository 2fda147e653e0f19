"""The exports against the numba kernel, on the same scene and ticks, taking turns in one run."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nca import Error, World
from nca.engines import WGPU
from nca.export import c, c_save
from nca.export.c.native import FASTEST, NativeWorld, built
from nca.printers.graph import Physics
from training.bench import START_TICKS, scene_for

_REPEATS = 9
_CELL_TICKS = 1_100_000  # in each repeat, at least
_SOFTWARE_SIDE = 128  # a software driver takes a second for a tick of 512²


class Timing(NamedTuple):
    """One export on one scene."""

    scene: str
    size: int
    engine: str
    target: str
    moving: float  # the share of cells in which matter moved
    nanoseconds: float  # for each cell and tick
    numba_nanoseconds: float  # on one thread
    speed_up: float  # the median of the turns' ratios


def time_c(engine: str, size: int, model: Any, **options: Any) -> Iterator[Timing]:
    """The C export on one thread, busy and at rest. One build serves both scenes."""
    worlds = {scene: _warmed(scene, size, engine, model, options) for scene in START_TICKS}
    busy = worlds["busy"].state()
    physics = Physics.of(worlds["busy"].setup, busy, worlds["at rest"].state().channels)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, text in c.library(physics, busy.channels).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        library = built(Path(folder))
    for scene, world in worlds.items():
        native = NativeWorld(library, c_save(world))
        yield _race(scene, world, f"c {' '.join(FASTEST)}", native.step, native.checksum)


def time_shaders(size: int, software: bool, model: Any, **options: Any) -> Timing:
    """The shaders on a busy world: a small one, if the adapter is a software driver."""
    from nca.engines.wgpu_engine import WgpuEngine, usable_device

    adapter = usable_device().adapter.info
    world = _warmed("busy", min(size, _SOFTWARE_SIDE) if software else size, "nca", model, options)
    engine = WgpuEngine(world.state(), world.setup)

    def step(ticks: int) -> None:
        engine.step(ticks)
        engine.wait()

    target = f"{WGPU}, {len(engine.host.layout['tick'])} dispatches, {adapter['device']}"
    return _race("busy", world, target, step, engine.host.checksum, 4 if software else 100)


def _warmed(scene: str, size: int, engine: str, model: Any, options: dict[str, Any]) -> World:
    state = scene_for(scene, size, 1, **options)
    world = World.from_state(state, engine, model=model if engine == "nca" else None, threads=1)
    world.step(START_TICKS[scene])
    return world


def _race(
    scene: str,
    world: World,
    target: str,
    step: Callable[[int], None],
    checksum: Callable[[], str],
    ticks: int = 0,
) -> Timing:
    """The baseline is the bare engine, without what `World` does around a tick."""
    size, baseline = world.shape[0], world.setup.start(world.state())
    ticks = ticks or max(_CELL_TICKS // size**2, 4)
    # The first turn warms up.
    turns = [(_seconds(step, ticks), _seconds(baseline.step, ticks)) for _ in range(1 + _REPEATS)][
        1:
    ]
    before = World.from_state(baseline.state(), world.engine, model=world.setup.model).copy()
    if checksum() != before.checksum():
        raise Error(f"{target} does not give Python's checksum on the {scene} world")
    amounts = before.state().amounts
    baseline.step(1)
    moving = float((baseline.state().amounts != amounts).any(axis=1).mean())
    own, numba = (1e9 * statistics.median(x) / ticks / size**2 for x in zip(*turns, strict=True))
    ratio = statistics.median(theirs / ours for ours, theirs in turns)
    return Timing(scene, size, world.engine, target, moving, own, numba, ratio)


def _seconds(step: Callable[[int], None], ticks: int) -> float:
    began = time.perf_counter()
    step(ticks)
    return time.perf_counter() - began
