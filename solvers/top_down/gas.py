"""Gas has pressure and momentum in the room that liquid and powder leave it, and it mixes.

A step lets sound run in a few substeps, while each cell swells or shrinks by what its faces sweep.
It then hands the swept gas over. Sound has one speed in any gas, so a face feels the difference in
the logarithm of the pressure, and the substeps need no division.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from solvers import units
from solvers.cells import Cells
from solvers.faces import DIRECTIONS, added, faces_of, mixing, shares, stream
from solvers.ops import Array, Ops, clip, dead_zone
from solvers.process import Changes, Plane, Process
from solvers.properties import Properties
from solvers.residual import divergence
from solvers.rule.constants import times
from solvers.staggered import STEPS, UNIT, UNIT_BITS, Planes, Step, advected, ahead, named, pair
from solvers.top_down.floor import Floor
from solvers.units import FULL, FULL_BITS, MIN_GAS_ROOM

DRAUGHT = tuple(Plane(f"draught.{face}", -UNIT, UNIT, face=face) for face in DIRECTIONS)

_SUBSTEP_BITS = 2  # sound crosses half a cell in each of four, so two cells in a step
_DAMPING_BITS = 2  # a cell feels the volume that it will have a quarter of a substep later
_DRAG = 0.1  # the share of any velocity that is lost in a second
_DIFFUSION = 0.1  # m2/s
_PRESSURE_BITS = 19  # it counts in 2^-19 atmospheres, up to 1,024 of them
_MOST_PRESSURE = 1 << 29
_ROUNDING = 2  # quanta of gas on either side of a face, which move nothing
_WIDENING_BITS = 10
_STILL = 4 * UNIT // units.GAS_FULL  # a slower face stops: it would move four quanta a step


def process(floor: Floor) -> Process:
    """All gases move together."""
    return Process("gas", DRAUGHT, moves=("gas",), joint=_Rule(floor))


@dataclass(frozen=True)
class _Rule:
    floor: Floor

    def __call__(self, ops: Ops, cells: Cells, planes: Planes, properties: Properties) -> Changes:
        floor, zero = self.floor, cells.fill * 0
        if not properties.gases:
            return named(DRAUGHT, [zero] * 2)
        room = ops.where(cells.admits > 0, ops.maximum(cells.gas_room, MIN_GAS_ROOM), 0)
        pressure, doubt = _pressure(ops, cells, room)
        openings = [_face(ops, room, pressure, doubt, step) for step in STEPS]
        velocities, swept, growth = _sound(ops, pair(planes, DRAUGHT), openings, room)

        swollen = ops.maximum(UNIT + growth, UNIT // 4)
        volume = ops.maximum(ops.scale(room * (UNIT // FULL), swollen, UNIT_BITS), 1)
        changes: dict[Any, Array] = {}
        flows = []
        for face, x, step in zip(faces_of(ops, cells, planes), swept, STEPS, strict=True):
            held, whole = (ops.where(x > 0, y, ahead(ops, y, step)) for y in (cells.gas, volume))
            flow = ops.divide(ops.wide(clip(ops, x, -whole, whole)) * held, ops.maximum(whole, 1))
            parcel = ops.minimum(face.a.gas, face.b.gas)
            parcel = times(ops, parcel, _DIFFUSION / floor.speed / floor.cell_size)
            moved = stream(ops, flow, *shares(face, properties.gases))
            moved = added(moved, mixing(ops, face, properties.gases, parcel))
            changes |= {(face.name, i): y for i, y in moved.items()}
            flows.append(ops.scale(flow, 1, 3))  # or momentum could overflow
        carried = advected(ops, velocities, flows, ops.scale(cells.gas, 1, 3))
        kept, still = round((1 - _DRAG * floor.seconds) * UNIT), dead_zone(ops, _STILL)
        results = [
            ops.where(
                (face.area > 0) & (abs(velocity) > still), ops.scale(velocity, kept, UNIT_BITS), 0
            )
            for (velocity, _), face in zip(carried, openings, strict=True)
        ]
        return changes | named(DRAUGHT, results)


def _pressure(ops: Ops, cells: Cells, room: Array) -> tuple[Array, Array]:
    """By the ideal gas law, and how much of it rounding could make."""
    bits = _PRESSURE_BITS - units.GAS_BITS + FULL_BITS - units.TEMPERATURE_BITS
    factor = round(2 ** (bits + 12) / units.ROOM_TEMPERATURE)
    # That of one quantum, in 2^-12 of the unit.
    each = ops.divide(ops.wide(cells.temperature) * factor, ops.maximum(room, MIN_GAS_ROOM))
    gas = ops.where(each > UNIT, ops.minimum(cells.gas, UNIT), cells.gas)  # far past the most
    pressure = ops.narrow(ops.minimum(ops.scale(ops.wide(gas), each, 12), _MOST_PRESSURE))
    return pressure, ops.scale(each, _ROUNDING, 12)


class _Face(NamedTuple):
    """What holds through a step."""

    area: Array  # the share of it that is open to gas, in quanta
    force: Array  # the difference in pressure, over the mean
    least: Array  # of any force that moves it

    def pushed(self, ops: Ops, velocity: Array, relief: Array) -> Array:
        """After a substep, in which its cells' growth takes so much off the force."""
        velocity, most = velocity + self.force - relief, ops.where(self.area > 0, UNIT, 0)
        return clip(ops, velocity - clip(ops, velocity, -self.least, self.least), -most, most)


def _face(ops: Ops, room: Array, pressure: Array, doubt: Array, step: Step) -> _Face:
    beyond, doubt = ahead(ops, pressure, step), doubt + ahead(ops, doubt, step) + 1
    both = pressure + beyond + doubt
    force, least = (
        4 * ops.divide(ops.wide(x) * (UNIT // 2), both) for x in (pressure - beyond, doubt)
    )
    return _Face(ops.minimum(room, ahead(ops, room, step)), force, dead_zone(ops, least))


def _sound(
    ops: Ops, velocities: list[Array], faces: list[_Face], room: Array
) -> tuple[list[Array], list[Array], Array]:
    """The velocities after a step, the volumes that they swept, and how much each cell grew."""
    growth = felt = room * 0
    swept, whole = [growth, growth], ops.wide(growth + FULL) * (1 << _WIDENING_BITS)
    widened = ops.divide(whole, ops.maximum(room, MIN_GAS_ROOM))
    for _ in range(1 << _SUBSTEP_BITS):
        for i, (face, step) in enumerate(zip(faces, STEPS, strict=True)):
            velocities[i] = face.pushed(ops, velocities[i], felt - ahead(ops, felt, step))
            swept[i] = swept[i] + ops.scale(velocities[i], face.area, FULL_BITS + _SUBSTEP_BITS)
        before, growth = growth, ops.scale(divergence(ops, swept), widened, _WIDENING_BITS)
        felt = growth + ops.scale(growth - before, 1, _DAMPING_BITS)
    return velocities, swept, growth
