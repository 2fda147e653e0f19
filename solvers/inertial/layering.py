"""Within a cell's size, liquids part by their weight, and gases mix or, if very unlike, part."""

from dataclasses import dataclass
from typing import Any

from solvers import units
from solvers.cells import Cells
from solvers.faces import Face, Flows, added, faces_of, layering, mixing
from solvers.inertial.grid import Grid
from solvers.ops import Array, Ops
from solvers.process import Changes, Process
from solvers.properties import Properties
from solvers.rule.constants import times
from solvers.staggered import Planes, on_faces

_LIQUID_SLIP = 1.5  # m/s
_GAS_SLIP = 4.5  # m/s, times the two gases' Atwood number beyond this one:
_ALIKE = units.rate(0.1)  # oxygen and nitrogen have 0.07, and carbon dioxide and air 0.21
_DIFFUSION = 0.1  # m2/s


def process(grid: Grid) -> Process:
    """Swaps of equal parcels, which change no pressure."""
    return Process("layering", moves=("liquid", "gas"), joint=_Rule(grid))


@dataclass(frozen=True)
class _Rule:
    grid: Grid

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, properties: Properties) -> Changes:
        changes: dict[Any, Array] = {}
        for face in faces_of(ops, cells, planes):
            for phase, rule in (("liquid", self._of_liquids), ("gas", self._of_gases)):
                parcel = ops.minimum(getattr(face.a, phase), getattr(face.b, phase))
                changes |= on_faces(ops, face, parcel > 0, rule(ops, face, properties, parcel))
        return changes

    def _of_liquids(self, ops: Ops, face: Face, properties: Properties, parcel: Array) -> Flows:
        pairs = properties.liquid_pairs if face.down else ()
        return layering(ops, face, pairs, times(ops, parcel, _LIQUID_SLIP / self.grid.speed))

    def _of_gases(self, ops: Ops, face: Face, properties: Properties, parcel: Array) -> Flows:
        grid = self.grid
        stirred = times(ops, parcel, _DIFFUSION / grid.speed / grid.cell_size)
        pairs = [
            pair._replace(contrast=ops.maximum(parcel * 0 + pair.contrast - _ALIKE, 0))
            for pair in (properties.gas_pairs if face.down else ())
        ]
        parted = layering(ops, face, pairs, times(ops, parcel, _GAS_SLIP / grid.speed))
        return added(mixing(ops, face, properties.gases, stirred), parted)
