"""Powder slumps over the ground, until it is nowhere steeper than its angle of repose."""

from dataclasses import dataclass
from typing import Any

from solvers.cells import Cells
from solvers.faces import faces_of, shares, stream
from solvers.ops import Array, Ops, clip
from solvers.process import Changes, Process
from solvers.properties import Properties
from solvers.staggered import STEPS, Planes, Step, across, ahead, on_faces, passes
from solvers.top_down.floor import Floor
from solvers.top_down.liquid import bed_of
from solvers.units import RATE_BITS

_SLOWNESS_BITS = 3  # a face evens out an eighth of what is too steep in a step


def process(floor: Floor) -> Process:
    """It takes no liquid or gas along: they feel the new bed, and flow."""
    return Process("powder", moves=("powder",), joint=_Rule(floor))


@dataclass(frozen=True)
class _Rule:
    floor: Floor

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, properties: Properties) -> Changes:
        if not properties.powders:
            return {}
        side = self.floor.quanta(self.floor.cell_size)
        drops = [_drop(ops, cells, bed_of(cells, planes), 8 * side, step) for step in STEPS]
        changes: dict[Any, Array] = {}
        for index, face in enumerate(faces_of(ops, cells, planes)):
            # The whole slope counts, and not just that across the face, or heaps would be square.
            drop, other = drops[index], across(ops, drops[1 - index], STEPS[index])
            slope = ops.root(ops.wide(drop) * drop + ops.wide(other) * other)
            repose = ops.where(drop > 0, face.a.repose, face.b.repose)
            too_steep = ops.maximum(slope - ops.scale(repose, side, RATE_BITS), 0)
            flow = ops.divide(ops.wide(drop) * too_steep, ops.maximum(slope, 1))
            flow = clip(ops, ops.scale(flow, 1, _SLOWNESS_BITS), -face.b.powder, face.a.powder)
            flows = stream(ops, flow, *shares(face, properties.powders))
            changes |= on_faces(ops, face, abs(drop) > 0, flows)
        return changes


def _drop(ops: Ops, cells: Cells, top: Array, most: int, step: Step) -> Array:
    """How far the top falls across a face, where the higher cell has powder that may cross."""
    drop = clip(ops, top - ahead(ops, top, step), -most, most)
    held = ops.where(drop > 0, cells.powder, ahead(ops, cells.powder, step))
    return ops.where(passes(ops, cells, step, "powder") & (held > 0), drop, 0)
