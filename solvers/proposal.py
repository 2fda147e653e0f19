"""Run a physics' processes, and add up what they want for the residual pass."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from solvers.cells import Cells
from solvers.errors import Error, shown
from solvers.faces import DIRECTIONS, Face, added, faces_of
from solvers.ops import Array, Ops, clip
from solvers.process import HEAT, Changes, Physics, Plane, Process
from solvers.properties import Properties


class Proposal(NamedTuple):
    """Wishes for one step, for the lower faces and then the right ones. They need not be legal."""

    flows: tuple[tuple[Array, ...], ...]  # [face][channel], quanta
    conductances: tuple[Array, ...]  # [face], wide; heat runs from hot to cold in proportion
    hidden: dict[str, Array]  # the next value of every plane


def propose(
    ops: Ops, physics: Physics, cells: Cells, hidden: Mapping[str, Array], properties: Properties
) -> Proposal:
    """All processes see the same state. A plane that `hidden` lacks has its default."""
    zero = cells.fill * 0
    planes = {
        name: hidden[name] if name in hidden else zero + default
        for name, default in physics.defaults.items()
    }
    flows, conductances, after = [], [], dict(planes)
    joint = {x.name: _jointly(ops, x, cells, planes, properties) for x in physics.processes}
    for face in faces_of(ops, cells, planes):
        wanted: dict[int, Array] = {}
        for process in physics.processes:
            changes = joint[process.name].get(face.name)
            changes = _on_faces(ops, process, face, properties) if changes is None else changes
            after.update({key: x for key, x in changes.items() if isinstance(key, str)})
            wanted = added(wanted, {key: x for key, x in changes.items() if isinstance(key, int)})
        flows.append(tuple([wanted.get(i, zero) for i in range(len(cells.amounts))]))
        conductances.append(wanted[HEAT] if HEAT in wanted else cells.capacity * 0)
    for process in physics.processes:
        if process.update:
            own = process.planes_on("")
            values = _declared(process.update(ops, cells, planes), own)
            after.update({name: _stored(ops, x, own[name], zero) for name, x in values.items()})
    return Proposal(tuple(flows), tuple(conductances), after)


def _jointly(
    ops: Ops, process: Process, cells: Cells, planes: Mapping[str, Array], properties: Properties
) -> dict[str, Changes]:
    """The flows and planes of a joint rule, by the direction of face."""
    if not process.joint:
        return {}
    zero, own = cells.fill * 0, {plane.name: plane for plane in process.planes}
    phases = [properties.phases().get(name, ()) for name in process.moves]
    keys = [(face, channel) for face in DIRECTIONS for phase in phases for channel in phase]
    values = _declared(process.joint(ops, cells, planes, properties), [*own, *keys])
    stored = {
        name: _stored(ops, values[name], x, zero) for name, x in own.items() if name in values
    }
    changes: dict[str, Any] = {face: dict(stored) for face in DIRECTIONS}
    for face, channel in (key for key in keys if key in values):
        changes[face][channel] = ops.narrow(_array(values[face, channel], zero))
    return changes


def _on_faces(ops: Ops, process: Process, face: Face, properties: Properties) -> Changes:
    """One process's flows and planes, on all the faces of one direction."""
    zero, own, moved = face.a.fill * 0, process.planes_on(face.name), process.moved(properties)
    idle: dict[Any, Array] = {key: face.a.capacity * 0 if key == HEAT else zero for key in moved}
    idle.update({name: zero + x.default if x.default else zero for name, x in own.items()})
    rule, where = process.flows, process.where
    if rule is None or not idle or (process.moves and not moved):
        return {name: idle[name] for name in own}

    def compute() -> list[Array]:
        values = {**idle, **_declared(rule(ops, face, properties), idle)}
        flows = [
            (ops.wide if key == HEAT else ops.narrow)(_array(values[key], zero)) for key in moved
        ]
        return flows + [_stored(ops, values[name], plane, zero) for name, plane in own.items()]

    def where_there_is_work() -> list[Array]:
        return ops.when(where(face), compute, list(idle.values())) if where else compute()

    if not process.settles:
        return dict(zip(idle, where_there_is_work(), strict=True))
    resting = [idle[key] for key in moved] + [face.planes[name] for name in own]
    return dict(zip(idle, ops.unless_resting(where_there_is_work, resting), strict=True))


def _declared(values: Mapping[Any, Array], keys: Collection[Any]) -> Any:
    for key in values:
        if key not in keys:
            raise Error(f"it gives {shown(key)}, which is not among its planes or what it moves")
    return values


def _stored(ops: Ops, value: Array, plane: Plane, zero: Array) -> Array:
    return ops.narrow(clip(ops, _array(value, zero), plane.low, plane.high))


def _array(value: Array, zero: Array) -> Array:
    """A rule may give a plain number for the whole map."""
    return zero + value if isinstance(value, int) else value
