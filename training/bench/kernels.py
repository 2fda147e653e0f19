"""`nca bench --kernels`: the CUDA kernels as built for an H100, and what limits their speed."""

import math
from collections import Counter

from nca.engines import nvrtc
from nca.model import Model
from nca.printers.cuda.program import H100, Program
from nca.printers.simulation import Simulation
from solvers.kinds import KINDS
from training.bench import common
from training.bench.common import Report, Request, Row

# An H100 SXM's, each second: bytes of memory, and instructions on 132 SMs of 128 lanes at 1.98 GHz.
_BYTES, _INSTRUCTIONS = 3.35e12, 132 * 128 * 1.98e9
_COLUMNS = {
    "physics": "physics",
    "kernel": "kernel",
    "runs": "runs",
    "threads": "threads",
    "shared KiB": "shared_kib",
    "registers": "registers",
    "spilled bytes": "spilled_bytes",
    "instructions": "instructions",
    "overlap": "overlap",
    "bytes/cell": "bytes_per_cell",
}
_NOTE = (
    "{0}: {bytes:,.0f} bytes a cell and tick allow {by_memory:.2g} cell-ticks a second, and "
    "{instructions:,.0f} instructions allow {by_instructions:.2g} if no branch is skipped."
)


def measure(request: Request) -> Report:
    """With the busy scene's materials. It needs NVRTC, but no GPU."""
    kinds = [Model.load(request.model).heads[0].PHYSICS] if request.model else KINDS
    found = {physics: _rows(request, physics) for physics in kinds}
    limits = {physics: limits_of(rows) for physics, rows in found.items()}
    notes = [_NOTE.format(physics, **own) for physics, own in limits.items()]
    title = "built for sm_90, and not run; convert and commit run only where something converts"
    rows = [row for own in found.values() for row in own]
    return Report(title, _COLUMNS, rows, {"limits": limits}, notes)


def limits_of(rows: list[Row]) -> dict[str, float]:
    """What one tick's flows take for each cell, and the cell-ticks a second that each allows."""
    flows = [row for row in rows if not math.isnan(row["overlap"])]
    moved = sum(row["runs"] * row["bytes_per_cell"] for row in flows)
    issued = sum(row["runs"] * row["instructions"] * row["overlap"] for row in flows)
    rates = {"by_memory": _BYTES / moved, "by_instructions": _INSTRUCTIONS / issued}
    return {"bytes": moved, "instructions": issued, **rates}


def _rows(request: Request, physics: str) -> list[Row]:
    setup = request.setup("nca", physics=physics)
    state = setup.started(common.scene_for("busy", 64, **request.world))
    tick = Program.of(Simulation.of(setup.automaton(), setup.integer_model, state), H100).tick
    runs, rows = Counter(kernel.name for kernel in tick), []
    for kernel in request.track(physics, list({x.name: x for x in tick}.values())):
        built, cut = nvrtc.built(kernel.source, H100.capability, logged=True), kernel.cut
        rows.append(
            {
                "physics": physics,
                "kernel": kernel.name.removeprefix("nca_"),
                "runs": runs[kernel.name],  # in a tick
                "threads": math.prod(kernel.threads),
                "shared_kib": math.ceil(kernel.shared_bytes / 1024),
                "registers": built.registers,
                "spilled_bytes": built.spilled_bytes,
                "instructions": built.instructions,
                "overlap": cut.overlap if cut else math.nan,
                "bytes_per_cell": 4 * cut.words if cut else math.nan,
            }
        )
    return rows
