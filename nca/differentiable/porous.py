"""A physics whose cells may be partly solid. Such a cell is a porous plug."""

from dataclasses import replace
from typing import Any

from solvers.cells import Cells
from solvers.faces import DIRECTIONS, Face
from solvers.ops import Array, Ops
from solvers.process import HEAT, Changes, Physics, Process
from solvers.properties import Properties


def porous(ops: Ops, physics: Physics, openness: Array) -> Physics:
    """Each face passes the product of its cells' `openness`, and keeps so much of its momentum."""
    passing = {face: openness * ops.shift(openness, *step) for face, step in DIRECTIONS.items()}
    below = ops.shift(openness, *DIRECTIONS["down"])

    def obstructed(process: Process) -> Process:
        flows, joint = process.flows, process.joint
        faces = {plane.name: plane.face for plane in process.planes}

        def scaled(changes: Changes, own: str = "") -> Changes:
            """A key is a channel, a (face, channel), a plane's name, or `HEAT`."""
            found: dict[Any, Array] = dict(changes)
            for key in found.keys() - {HEAT}:
                if face := key[0] if isinstance(key, tuple) else faces.get(key, own):
                    found[key] = found[key] * passing[face]
            return found

        def on_faces(ops: Ops, face: Face, properties: Properties) -> Changes:
            assert flows
            beyond = ops.shift(below, *DIRECTIONS[face.name])
            face = face._replace(a=_borne(face.a, below), b=_borne(face.b, beyond))
            return scaled(flows(ops, face, properties), face.name)

        def jointly(*arguments: Any) -> Changes:
            assert joint
            return scaled(joint(*arguments))

        return replace(process, flows=on_faces if flows else None, joint=jointly if joint else None)

    return replace(physics, processes=tuple(map(obstructed, physics.processes)))


def _borne(cells: Cells, below: Array) -> Cells:
    """What lies on a cell that is mostly solid is held up, and so spreads."""
    pore = cells.pore_below * below
    heap = cells.heap + cells.pore_below - pore
    return cells._replace(room_below=cells.room_below * below, pore_below=pore, heap=heap)
