"""The C export: generated tables and kernels, set among the hand-written parts in this folder."""

from collections.abc import Collection
from pathlib import Path

from nca.export.c import tables
from nca.export.c.kernels import conversion_kernel, tick_kernels
from nca.export.c.save import packed
from nca.export.text import Files, Vectors
from nca.game.core import Snapshot
from nca.game.ledger import CAUSES
from nca.printers.simulation import Simulation
from nca.printers.template import filled
from solvers.materials import Material
from solvers.units import TILE_HEIGHT, TILE_WIDTH

_HERE = Path(__file__).parent
_RUNTIME = (
    *("numbers", "memory", "world", "parcels", "sample", "inertial", "displace", "edits", "fire"),
    *("motion", "many", "fixtures", "reads", "paint", "rooms", "watches", "threads", "step"),
    *("checksum", "changes", "text", "save", "load"),
)


def library(simulation: Simulation, common: Collection[Material]) -> dict[str, str]:
    """nca.c and nca.h. Tiles that hold only the `common` channels run a kernel of their own."""
    lean = [channel for channel in simulation.channels if channel in common]
    rare = [channel for channel in simulation.channels if channel not in common]
    slots = [lean.index(c) if c in lean else ~rare.index(c) for c in simulation.channels]
    kernels = tick_kernels("common", simulation, lean, slots)
    jobs = {"common": 1, "full": 1 + len(kernels) * bool(rare)}  # of the first stage, from 1
    if rare:
        kernels |= tick_kernels("full", simulation, simulation.channels, slots)
    if simulation.converts:
        kernels["conversion"] = conversion_kernel("conversion", simulation, slots)
    jobs["conversion"] = len(kernels)
    listed = ", ".join(f"{name.upper()}_KERNEL" for name in kernels)
    parts = [
        _part("prelude"),
        tables.constants(simulation, len(lean)),
        tables.arrays(simulation, slots),
        f"#if defined(WITH_AVX2)\n{_part('lanes_avx2')}",
        f"#elif defined(WITH_VECTORS)\n{_part('lanes_vector')}",
        f"#else\n{_part('lanes_plain')}\n#endif",
        _part("kernel"),
        *kernels.values(),
        f"static const kernel kernels[] = {{{listed}}};",
        "\n".join(f"#define {name.upper()}_JOB {job}" for name, job in jobs.items()),
        *map(_part, _RUNTIME),
    ]
    causes = "\n".join(f"    NCA_BY_{cause.upper()}," for cause in CAUSES)
    tiles = {"tile_width": TILE_WIDTH, "tile_height": TILE_HEIGHT}
    header = filled(_HERE / "nca.h", materials=len(simulation.materials), causes=causes, **tiles)
    return {"nca.c": "\n\n".join(parts) + "\n", "nca.h": header}


def files(simulation: Simulation, start: Snapshot, vectors: Vectors) -> Files:
    """The library, a world, and the self-test that runs it."""
    rows = [f"    {{{ticks}, UINT64_C(0x{found})}}," for ticks, found in vectors.checksums.items()]
    return {
        **library(simulation, vectors.channels),
        "selftest.c": filled(_HERE / "selftest.c", vectors="\n".join(rows)),
        **{name: (_HERE / name).read_text("utf-8") for name in ("selftest.sh", "CMakeLists.txt")},
        "world.bin": packed(start),
        "README.md": filled(_HERE / "README.md", **vectors.summary(simulation)),
    }


def _part(name: str) -> str:
    return (_HERE / f"{name}.c").read_text(encoding="utf-8").strip()
