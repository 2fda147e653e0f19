"""`nca bench --export`: the exports against the numba kernel, on the same scene and ticks."""

import tempfile
from collections.abc import Callable, Iterator
from ctypes import CDLL
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from nca import Error, World
from nca.engines import WGPU, Setup
from nca.engines.wgpu_engine import WgpuEngine, usable_device
from nca.export import c, c_save, export, tools
from nca.export.c.native import FASTEST, NativeWorld, built, compiler
from nca.printers.simulation import Simulation
from training.bench import common
from training.bench.common import START_TICKS, Report, Request, Row
from training.bench.node import in_node

SOFTWARE = "That adapter is a software driver: its time is the CPU's, and says nothing of a GPU's."
_AGAINST_C = "At {size}², JavaScript takes {over_c:.2f}× the time of the same code as native C."
_SCALING = "At {size}², two threads run C's {engine} {scaling:.2f}× as fast as one."
_SIZES = (512,)
_TURNS = range(10)  # the first warms up
_SOFTWARE_SIDE = 128  # a software driver takes a second for a tick of 512²
_COLUMNS = {
    "scene": "scene",
    "engine": "engine",
    "export": "target",
    "side": "size",
    "moving": "moving",
    "ns": "nanoseconds",
    "numba's ns": "numba_nanoseconds",
    "vs numba": "speed_up",
}


def measure(request: Request) -> Report:
    """The C export, JavaScript and the shaders. What cannot run here is left out, with a note."""
    model = Setup.checked(model=request.model, physics=request.physics).model
    request = request._replace(threads=1, model=model)
    jobs: list[Callable] = [partial(_time_c, x) for x in ("nca", "compiled") if compiler()]
    notes = [] if jobs else ["C was left out: there is no compiler in CC, and no cc."]
    if missing := tools.to_install(tools.C_COMPILER, *tools.NEEDED["js"]):
        notes.append(f"JavaScript was left out: install {missing}.")
    else:
        jobs.append(_time_js)
    try:
        notes += [SOFTWARE] * on_software()
        jobs.append(_time_shaders)
    except Error as error:
        notes.append(f"The shaders were left out: {error}.")
    runs = request.track("exports", list(product(request.sizes or _SIZES, jobs)))
    rows = [row for size, job in runs for row in job(request, size)]
    notes += [_SCALING.format(**row) for row in rows if "scaling" in row]
    notes += [_AGAINST_C.format(**row) for row in rows if "over_c" in row]
    title = "ns are per cell and tick; C and numba have one thread each"
    return Report(title, _COLUMNS, rows, {"notes": notes}, notes)


def on_software() -> bool:
    """Whether wgpu's adapter is a CPU."""
    return bool(usable_device().adapter.info["adapter_type"] == "CPU")


def _time_c(engine: str, request: Request, size: int) -> Iterator[Row]:
    """Busy and, in the classic physics, at rest. One build serves both scenes."""
    scenes = START_TICKS if request.physics == "classic" else ["busy"]
    worlds = {scene: _started(request, engine, scene, size) for scene in scenes}
    busy = worlds["busy"].state()
    setup = worlds["busy"].setup
    carried = [channel for world in worlds.values() for channel in world.state().channels]
    simulation = Simulation.of(setup.automaton(), setup.integer_model, busy, carried)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, text in c.library(simulation, busy.channels).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        library = built(Path(folder))
    for scene, world in worlds.items():
        native, target = NativeWorld(library, c_save(world)), f"c {' '.join(FASTEST)}"
        row = _race(scene, world, target, native.step, native.checksum, common.ticks_for(size**2))
        yield row | ({"scaling": _scaling(library, world)} if scene == "busy" else {})


def _scaling(library: CDLL, world: World) -> float:
    """How many times as fast two threads are as one."""
    one, two = (NativeWorld(library, c_save(world)) for _ in range(2))
    two.use_threads(2)
    ticks = common.ticks_for(world.shape[0] ** 2)
    times = common.in_turns([partial(x.step, ticks) for x in (one, two)], _TURNS)[:, 1:, 0]
    if one.checksum() != two.checksum():
        raise Error("two threads do not give the checksum of one")
    return float(np.median(times[0] / times[1]))


def _time_js(request: Request, size: int) -> Iterator[Row]:
    """On a busy world, as a user exports and builds it, and in turns with its own C."""
    world, ticks = _started(request, "nca", "busy", size), common.ticks_for(size**2)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        export(world, "js", folder, ticks=0)
        native = NativeWorld(built(Path(folder, "c")), c_save(world))
        with in_node(Path(folder)) as node:
            yield _race("busy", world, "js in Node", node.step, node.checksum, ticks, native)


def _time_shaders(request: Request, size: int) -> Iterator[Row]:
    """On a busy world: a small one, if the adapter is a software driver."""
    size, ticks = (min(size, _SOFTWARE_SIDE), 4) if on_software() else (size, 100)
    world = _started(request, "nca", "busy", size)
    engine = WgpuEngine(world.state(), world.setup.automaton(), world.setup.integer_model)
    adapter = usable_device().adapter.info

    def step(ticks: int) -> None:
        engine.step(ticks)
        engine.wait()

    target = f"{WGPU}, {len(engine.host.layout['tick'])} dispatches, {adapter['device']}"
    yield _race("busy", world, target, step, engine.host.checksum, ticks)


def _started(request: Request, engine: str, scene: str, size: int) -> World:
    setup = request.setup(engine, physics=request.physics)
    world = World(common.scene_for(scene, size, **request.world), setup)
    world.step(START_TICKS[scene])
    return world


def _race(
    scene: str,
    world: World,
    target: str,
    step: Callable[[int], None],
    checksum: Callable[[], str],
    ticks: int,
    native: NativeWorld | None = None,
) -> Row:
    """The baseline is the bare engine, without what `World` does around a tick."""
    size, baseline = world.shape[0], world.setup.start(world.state())
    steps = [step, baseline.step, *([native.step] if native else [])]
    times = common.in_turns([partial(each, ticks) for each in steps], _TURNS)[:, 1:, 0]
    if checksum() != World(baseline.state(), world.setup).checksum():
        raise Error(f"{target} does not give Python's checksum on the {scene} world")
    own, numba = (1e9 * np.median(times[:2], 1) / ticks / size**2).tolist()
    return {
        "scene": scene,
        "size": size,
        "engine": world.engine,
        "target": target,
        "moving": common.share_moving(baseline),
        "nanoseconds": own,  # for each cell and tick
        "numba_nanoseconds": numba,
        "speed_up": float(np.median(times[1] / times[0])),
        **({"over_c": float(np.median(times[0] / times[2]))} if native else {}),
    }
