"""All the CUDA kernels of a world's physics."""

from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from nca.printers.cuda.cuts import Cut
from nca.printers.cuda.flows import FlowPasses
from nca.printers.cuda.passes import CudaPasses
from nca.printers.shaders import buffers
from nca.printers.shaders.languages import translated
from nca.printers.shaders.passes import Pass
from nca.printers.shaders.program import part
from nca.printers.simulation import Simulation, traced_conversions, traced_tick
from nca.printers.template import filled

MARKS = 2  # kernel.cuh's: the counts at the start of `tiles`
_HERE = Path(__file__).parent


class Target(NamedTuple):
    """What the kernels need to know of a GPU."""

    capability: tuple[int, int]
    shared_bytes: int  # that one block may have
    quick_doubles: bool  # as in a data centre's; a GeForce's take 64 times as long as floats


H100 = Target((9, 0), 227 << 10, True)


class Kernel(NamedTuple):
    """One kernel's source, and how to launch it."""

    name: str
    source: str
    threads: tuple[int, int]  # of a block, across and down
    own: tuple[int, int]  # the cells that a block computes
    shared_bytes: int
    flips: tuple[int, ...]  # the planes whose other copy holds the state after it
    cut: Cut | None  # None if it computes only the listed tiles


class Program(NamedTuple):
    """The kernels of one tick, in order."""

    tick: list[Kernel]
    scratch_planes: int
    gap: int  # cells between worlds
    tile: tuple[int, int]  # the cells that convert together

    @classmethod
    def of(cls, simulation: Simulation, target: Target) -> "Program":
        """Trace and print them."""
        steps = traced_tick(simulation, simulation.channels, fixed=True)
        stages = [FlowPasses(simulation, step, target.shared_bytes) for step in steps]
        conversions = CudaPasses(simulation, traced_conversions(simulation))
        (convert,) = conversions.passes
        gap, planes = max(x.cuts.reach for x in stages), max(x.scratch_planes for x in stages)
        constants = {
            **{"PLANES": len(buffers.plane_names(simulation)), "SCRATCH_PLANES": planes},
            **{"TALLY_WORDS": buffers.tally_words(simulation), "GAP": gap},
            **{"RESHAPED": buffers.RESHAPED, "FIRST_LOT": buffers.FIRST_LOT},
            **{"TILE_WIDTH": convert.own[0], "TILE_HEIGHT": convert.own[1]},
        }
        head = "\n".join(f"const unsigned {name} = {x};" for name, x in constants.items())
        head += f"\n\n{arithmetic(target)}"
        tick = []
        for number, stage in enumerate(stages, 1):
            for place, (own, cut) in enumerate(zip(stage.passes, stage.chosen, strict=True), 1):
                flips = stage.written if place == len(stage.passes) else []
                if "if (own)" in own.text:  # or it writes nothing: it only named some planes
                    tick.append(_kernel(f"flow{number}_{place}", head, own, flips, cut))
        tick *= simulation.physics.substeps
        if simulation.converts:
            copy = "        state[word_at({0}u, cell)] = next[word_at({0}u, cell)];"
            copies = "\n".join(map(copy.format, conversions.written))
            commit = Pass(filled(_HERE / "commit.cuh", copies=copies), convert.own, 0, convert.own)
            tick += [_kernel("convert", head, convert, []), _kernel("commit", head, commit, [])]
        return cls(tick, planes, gap, convert.own)


def arithmetic(target: Target) -> str:
    """The functions that the printed statements call."""
    in_floats = f"{_in_c(part('division'))}\n\n#define divide_unsigned divide"
    division = filled(_HERE / "division.cuh") if target.quick_doubles else in_floats
    return f"{filled(_HERE / 'wide.cuh')}\n\n{division}"


def _kernel(name: str, head: str, own: Pass, flips: list[int], cut: Cut | None = None) -> Kernel:
    run = indent(_in_c(f"{part('lots')}\n\n{own.text}"), "    ")
    entry, threads = "flow" if cut else name, own.threads[0] * own.threads[1]
    body = filled(_HERE / "kernel.cuh", run=run, name=f"nca_{name}", entry=entry, threads=threads)
    source = f"{head}\n\n{body}"
    return Kernel(f"nca_{name}", source, own.threads, own.own, 4 * own.shelf, tuple(flips), cut)


def _in_c(wgsl: str) -> str:
    return translated(wgsl, {"workgroupBarrier": "__syncthreads"})
