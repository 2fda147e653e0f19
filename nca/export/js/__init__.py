"""The npm package: the C export as WebAssembly, a class over it, its types, and a sandbox."""

import gzip
import json
from collections.abc import Mapping
from pathlib import Path

from nca.export import c, tools
from nca.export.c.save import packed
from nca.export.header import Header
from nca.export.text import Files, Vectors
from nca.game.core import Snapshot
from nca.printers.simulation import Simulation
from nca.printers.template import filled
from solvers import units

_HERE = Path(__file__).parent
_AS_THEY_ARE = (
    *("package.json", "index.js", "native.js", "parcel.js", "world.js"),
    *("index.html", "sandbox.js", "brushes.js", "overlays.js", "selftest.js", "selftest.sh"),
)


def files(simulation: Simulation, start: Snapshot, vectors: Vectors) -> Files:
    """The package, a world, and the self-test that runs it. build.sh makes nca.wasm."""
    library = c.library(simulation, vectors.channels)
    header = Header.of(library["nca.h"])
    names = {"material": simulation.materials, **header.enums}
    unions = {name: " | ".join(map(json.dumps, members)) for name, members in names.items()}
    return {
        **{name: (_HERE / name).read_text("utf-8") for name in _AS_THEY_ARE},
        **{f"c/{name}": text for name, text in library.items()},
        "declarations.js": _declarations(header, simulation),
        "index.d.ts": filled(_HERE / "index.d.ts", **unions),
        "build.sh": filled(_HERE / "build.sh", advice=tools.WASM_COMPILER.advice),
        "world.bin.gz": gzip.compress(packed(start), 6, mtime=0),  # few hosts would do it for us
        "README.md": filled(_HERE / "README.md", **vectors.summary(simulation)),
    }


def _declarations(header: Header, simulation: Simulation) -> str:
    tables: dict[str, Mapping[str, object]] = {
        "FUNCTIONS": {x.name: [x.result, *x.parameters.items()] for x in header.functions},
        "ENUMS": header.enums,
        "NUMBERS": {
            **header.numbers,
            "room_temperature": units.ROOM_TEMPERATURE,
            "ticks_per_second": units.TICKS_PER_SECOND,
        },
        "TABLE": {
            "names": list(simulation.materials),
            "start_temperatures": [m.start_temperature for m in simulation.materials.values()],
        },
    }
    lines = ["// Written by `nca export` from c/nca.h: each function's result and parameters."]
    for name, table in tables.items():
        rows = (f"  {key}: {json.dumps(value)}," for key, value in table.items())
        lines += ["", f"export const {name} = {{", *rows, "};"]
    return "\n".join(lines) + "\n"
