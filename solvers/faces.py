"""Faces between cells, and the ways in which matter can cross one.

Each cell owns the face below it and the face to its right. A flow is positive from the owner, `a`,
into its neighbour, `b`. Nothing here says how much moves: that is each engine's business.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from solvers.cells import Cells
from solvers.material import ADMITS
from solvers.ops import Array, Ops
from solvers.properties import Pair
from solvers.units import (
    CAPACITY_BITS,
    ENERGY_BITS,
    HEAT_SPEED_BITS,
    MAX_CONDUCTANCE,
    RATE_BITS,
    SHARE_BITS,
    WHOLE,
)

DIRECTIONS = {"down": (1, 0), "side": (0, 1)}  # (dy, dx) to the neighbour

Flows = dict[int, Array]  # channel: quanta a tick
Key = TypeVar("Key")


class Face(NamedTuple):
    """One of the two faces of every cell."""

    name: str
    a: Cells
    b: Cells
    planes: Mapping[str, Array]  # every process's, by name, as `a` holds them

    @property
    def down(self) -> bool:
        """Whether `b` lies below `a`."""
        return self.name == "down"

    def carries(self, phase: str) -> Array:
        """Where some of a phase lies on either side, and may cross."""
        passable = (self.a.admits >= ADMITS[phase]) & (self.b.admits >= ADMITS[phase])
        return passable & (getattr(self.a, phase) + getattr(self.b, phase) > 0)


def faces_of(ops: Ops, cells: Cells, planes: Mapping[str, Array]) -> list[Face]:
    """The lower and the right face."""
    faces = []
    for name, (dy, dx) in DIRECTIONS.items():
        amounts, shares = (tuple([ops.shift(x, dy, dx) for x in xs]) for xs in cells[:2])
        beyond = Cells(amounts, shares, *[ops.shift(x, dy, dx) for x in cells[2:]])
        faces.append(Face(name, cells, beyond, planes))
    return faces


def added(first: Mapping[Key, Array], second: Mapping[Key, Array]) -> dict[Key, Array]:
    """The sum of two sets of flows."""
    return {**first, **{i: first[i] + x if i in first else x for i, x in second.items()}}


def stream(ops: Ops, flow: Array, near: Mapping[int, Array], far: Mapping[int, Array]) -> Flows:
    """A flow of a whole phase, split by the shares in the cell that it leaves.

    It rounds to the nearest quantum, or the last traces of a mixture could never leave.
    """
    forward = flow > 0
    size, half = ops.wide(flow), WHOLE // 2 * ops.rounds
    half = ops.where(forward, half, -half)
    return {
        i: ops.narrow(ops.scale(size * ops.where(forward, near[i], far[i]) + half, 1, SHARE_BITS))
        for i in near
    }


def shares(face: Face, phase: Sequence[int]) -> tuple[Flows, Flows]:
    """The shares of a phase's channels on both sides."""
    return {i: face.a.shares[i] for i in phase}, {i: face.b.shares[i] for i in phase}


def mixing(ops: Ops, face: Face, phase: Sequence[int], parcel: Array) -> Flows:
    """The net flows when the two cells trade parcels of one size."""
    if len(phase) < 2:
        return {}
    return {i: ops.scale(parcel, face.a.shares[i] - face.b.shares[i], SHARE_BITS) for i in phase}


def layering(ops: Ops, face: Face, pairs: Sequence[Pair], parcel: Array) -> Flows:
    """The flows when, within parcels of one size, all that is upside down changes places."""
    flows: Flows = {}
    for heavy, light, contrast in pairs:
        sinking = ops.scale(parcel, face.a.shares[heavy], SHARE_BITS)
        swap = ops.scale(ops.scale(sinking, face.b.shares[light], SHARE_BITS), contrast, RATE_BITS)
        flows = added(flows, {heavy: swap, light: -swap})
    return flows


def conductance(ops: Ops, conductivity: Array, heat_speed: Array) -> Array:
    """The heat that a face of this conductivity passes per kelvin and tick. Wide."""
    return ops.minimum(
        ops.scale(ops.wide(conductivity), heat_speed, HEAT_SPEED_BITS), MAX_CONDUCTANCE
    )


def stirring(ops: Ops, first: Array, second: Array) -> Array:
    """The conductance of trading a quarter of the smaller of two heat capacities each tick.

    A cell has four faces, so this is also the most that any face can pass without overshooting.
    """
    return ops.scale(ops.minimum(first, second), 1, CAPACITY_BITS - ENERGY_BITS + 2)
