"""What is run on a GPU. Each path must give the CPU's bits, and is then timed."""

import io
import platform
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from einops import repeat

from nca.engines import WGPU, Setup
from nca.printers.simulation import Simulation
from solvers.checksum import checksum
from solvers.engine import Engine
from solvers.errors import Error
from solvers.ops import Array
from solvers.state import ARRAYS, State, stack
from training.bench import common
from training.gpu_check.runner import ALONE, Check
from training.scenes import busy_world

_SIDE, _LARGE_SIDE, _SMALL_SIDE, _SOFTWARE_SIDE = 1024, 8192, 64, 64
_BYTES_PER_CELL = 1024  # more than either physics needs on the device
_TICKS, _TURNS = 20, range(4)  # the first turn warms up
_PATCH = 32  # cells of water that are made hot, and that are made cold
_REACH = 64  # cells: further than anything is felt within one tick


def machine() -> Iterator[str]:
    """What the figures were taken on."""
    import torch

    from nca.engines.torch_engine import usable_device

    yield f"{platform.platform()}, Python {platform.python_version()}, torch {torch.__version__}"
    gpu = torch.cuda.get_device_properties(usable_device("cuda"))
    yield f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory >> 20:,} MiB"


def fused(physics: str) -> Iterator[str]:
    """Also on as large a world as fits, and on a quarter as many cells in small worlds."""
    import torch

    setup, large = Setup.checked(physics=physics, device="cuda"), _LARGE_SIDE
    while large > _SIDE and large**2 * _BYTES_PER_CELL > torch.cuda.mem_get_info()[1]:
        large //= 2
    yield from against_the_cpu(setup, _SIDE, large)


def convolutions(physics: str, stance: str) -> Iterator[str]:
    """The torch path. With the stance "force_eager" it runs as it does where there is no Triton."""
    import torch

    warnings.filterwarnings("error", "running eagerly")
    with torch.compiler.set_stance(stance):
        yield from against_the_cpu(Setup.checked(physics=physics, device="cuda", backend="torch"))


def shaders(physics: str) -> Iterator[str]:
    """Through wgpu."""
    from nca.engines.wgpu_engine import usable_device
    from training.bench.exports import SOFTWARE, on_software

    yield "{device}, on {backend_type}".format(**usable_device().adapter.info)
    yield from [SOFTWARE] * on_software()
    setup = Setup.checked(physics=physics, device=WGPU)
    yield from against_the_cpu(setup, _SOFTWARE_SIDE if on_software() else _SIDE)


def training(device: str = "cuda") -> Iterator[str]:
    """Ten steps, after which the model must be far better than a world that never moves."""
    from training.config import Config
    from training.trainer import train

    with tempfile.TemporaryDirectory() as folder:
        figures = train(Config.of(steps=10, device=device, evaluate_ticks=100), Path(folder))
    error, frozen = figures["water/tick_100"], figures["water/tick_100_frozen"]
    yield f"after 10 steps it misplaces {error:.1%} of the water by tick 100; frozen, {frozen:.1%}"
    if not error < frozen / 4:
        raise Error("it has learned too little")


def kernels() -> Iterator[str]:
    """`nca bench --kernels`."""
    from training.cli import app

    with redirect_stdout(io.StringIO()) as text:
        app(["bench", "--kernels"], standalone_mode=False)
    yield text.getvalue().strip()


def against_the_cpu(setup: Setup, side: int = _SIDE, large: int = 0) -> Iterator[str]:
    """Through conversions and an edit. With `large`, its scene is then laid out to that side."""
    cpu = Setup.checked(physics=setup.physics)
    start, began = _scene(cpu, side), time.monotonic()
    engine = setup.start(start)
    yield f"ready in {time.monotonic() - began:.0f} s, while the others compile"
    found = []
    for each in engine, cpu.start(start):
        each.step(_TICKS)
        ys, xs = np.arange(side), np.full(side, side // 2)
        each.write(ys, xs, start.at(ys, xs))
        each.step(_TICKS)
        found.append((checksum(each.state()), each.report()))
    (own, accounts), (wanted, _) = found
    yield f"checksum {own} after {2 * _TICKS} ticks; the CPU's is {wanted}"
    if found[0] != found[1]:
        raise Error("its cells or its conversions' accounts are not the CPU's")
    if not accounts:
        raise Error("nothing converted, so the conversions were not checked")

    yield ALONE
    flood = stack([engine.state()])
    yield _speed(engine, flood.shape)
    if large:
        count, small = large // side, min(_SMALL_SIDE, side)
        layouts = {
            "1 ... y x -> 1 ... (down y) (across x)": {"down": count, "across": count},
            "1 ... (a y) (b x) -> (n a b) ... y x": {"n": count**2 // 4, "y": small, "x": small},
        }
        for pattern, sizes in layouts.items():
            if all(sizes.values()):
                yield _at_scale(
                    setup, cpu, _mapped(flood, partial(repeat, pattern=pattern, **sizes))
                )


def _scene(setup: Setup, side: int) -> State:
    """The busy one, with some water that boils, some that freezes, and channels for what comes."""
    state = busy_world(side)
    water = state.amounts[:, state.channels.index(state.materials["water"])]
    cells = np.flatnonzero(water)
    state.energy.flat[cells[:_PATCH]] *= 2
    state.energy.flat[cells[-_PATCH:]] //= 2
    state = setup.started(state)
    return stack([state], Simulation.of(setup.automaton(), setup.integer_model, state).channels)


def _at_scale(setup: Setup, cpu: Setup, state: State) -> str:
    """Its speed, once a tick has left the last cells, whose addresses are largest, as the CPU's."""
    engine, corner = setup.start(state), cpu.start(_last(state, 2 * _REACH))
    for each in engine, corner:
        each.step(1)
    if checksum(_last(engine.state(), _REACH)) != checksum(_last(corner.state(), _REACH)):
        raise Error(f"with the shape {state.shape}, the last cells are not the CPU's")
    return _speed(engine, state.shape)


def _speed(engine: Engine, shape: tuple[int, int, int]) -> str:
    def job() -> None:
        engine.step(_TICKS)
        engine.wait()

    rate = _TICKS * np.prod(shape) / np.median(common.in_turns([job], _TURNS)[0, 1:])
    return f"{shape[0]:,} x {shape[1]}x{shape[2]}: {rate:.3g} cell-ticks a second"


def _last(state: State, side: int) -> State:
    return _mapped(state, lambda x: x[-1:, ..., -side:, -side:].copy())


def _mapped(state: State, change: Callable[[Array], Array]) -> State:
    return replace(state, **{name: change(getattr(state, name)) for name in ARRAYS})


# In the order in which they are timed. Those that need the most memory come last.
CHECKS: dict[str, Check] = {
    "machine": machine,
    "kernels": kernels,
    "training": training,
    "wgpu, classic": partial(shaders, "classic"),
    "wgpu, inertial": partial(shaders, "inertial"),
    "torch, classic": partial(convolutions, "classic", "default"),
    "torch, classic, without Inductor": partial(convolutions, "classic", "force_eager"),
    "torch, inertial, without Inductor": partial(convolutions, "inertial", "force_eager"),
    "fused, classic": partial(fused, "classic"),
    "fused, inertial": partial(fused, "inertial"),
}
