"""What acts on a world before every tick: sources, drains, heaters, pumps and open edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nca.game import edits
from nca.game.draft import Draft
from nca.game.ledger import CARRY_BITS, Flow
from nca.game.parcel import Parcel
from solvers import readings, units
from solvers.errors import Error, real_number
from solvers.files import canonical
from solvers.materials import Materials

if TYPE_CHECKING:
    from nca.game.core import Core

SIDES = ("top", "bottom", "left", "right")


def quantum_of(flow: Flow, materials: Materials) -> float:
    """The kilograms or joules in one of a flow's quanta."""
    return materials[flow.material].quantum if flow.material else 2.0**-units.ENERGY_BITS


def run_flows(core: "Core") -> None:
    """One tick of every standing flow, oldest first.

    Less than a quantum is carried over. What a flow is blocked from moving is not.
    """
    flows = core.books.flows.values()
    outlets = [(flow.to[0], flow.to[1]) for flow in flows if flow.to]
    draft = Draft(core, [*((flow.x, flow.y) for flow in flows), *outlets])
    for flow in flows:
        each = abs(flow.rate) / units.TICKS_PER_SECOND / quantum_of(flow, core.materials)
        due, flow.carry = divmod(flow.carry + round(each * 2**CARRY_BITS), 1 << CARRY_BITS)
        if due:
            flow.moved += _run(draft, flow, due, core.materials)
    draft.commit()


def _run(draft: Draft, flow: Flow, due: int, materials: Materials) -> int:
    place = flow.x, flow.y
    if flow.kind == "heater":
        given = edits.heat(draft, place, due if flow.rate > 0 else -due)
        draft.enter(flow.kind, given)
        return given.energy
    material = materials[flow.material]
    if flow.kind == "pump":
        moved = edits.pump(draft, place, (flow.to[0], flow.to[1]), material, due)
    elif flow.kind == "drain":
        moved = edits.take(draft, place, {material: due})
        draft.enter(flow.kind, moved, -1)
    else:
        moved = edits.add(draft, place, material, due, flow.temperature)
        draft.enter(flow.kind, moved)
    return moved.quanta.get(material, 0)


def outside(beyond: Any, temperature: float, materials: Materials) -> Parcel | None:
    """One cell of what lies past an edge, or None for a wall."""
    kelvin = real_number(
        "temperature", temperature, units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K"
    )
    if isinstance(beyond, str):
        if canonical(beyond) in ("wall", "space"):
            return Parcel() if canonical(beyond) == "space" else None
        beyond = {beyond: units.ATMOSPHERE}
    if not isinstance(beyond, Mapping):
        raise Error(f'an edge is "wall", "space", a gas, or pascals by gas, not {beyond!r}')
    quanta = {}
    for name, pressure in beyond.items():
        gas = materials.named(name)
        if gas.phase != "gas":
            raise Error(f"an atmosphere is made of gases, but {gas.name} is a {gas.phase}")
        pascals = real_number(f"the pressure of {gas.name}", pressure, 0, 1e12, "Pa")
        quanta[gas] = round(pascals / units.ATMOSPHERE * units.ROOM_TEMPERATURE / kelvin * gas.full)
    if sum(quanta.values()) > units.MAX_GAS:
        raise Error(
            f"that atmosphere is over the limit of {units.MAX_GAS // units.GAS_FULL} a cell"
        )
    return Parcel.at(quanta, kelvin)


def run_edges(core: "Core") -> None:
    """Make each open cell along an open edge what lies beyond it."""
    height, width = core.shape
    for side in (side for side in SIDES if side in core.books.edges):
        beyond = core.books.edges[side]
        along = np.arange(width if side in SIDES[:2] else height)
        fixed = np.full_like(along, {"bottom": height - 1, "right": width - 1}.get(side, 0))
        ys, xs = (fixed, along) if side in SIDES[:2] else (along, fixed)
        core.widen({core.materials[name] for name in beyond if name != "energy"})
        cells = core.read(ys, xs)
        amounts = np.array([beyond.get(m.name, 0) for m in cells.channels], np.int32)[:, None]
        energy = Parcel.of(beyond, core.materials).energy
        differs = (cells.amounts[0, :, 0] != amounts).any(0) | (cells.energy[0, 0] != energy)
        (chosen,) = np.nonzero(differs & (cells.solid[0, 0] == 0))
        if len(chosen):
            old = cells.at(chosen * 0, chosen)
            new = replace(
                old,
                amounts=old.amounts * 0 + amounts[:, None],
                energy=old.energy * 0 + energy,
            )
            core.write(ys[chosen], xs[chosen], new)
            core.books.enter("edge", readings.totals(old), -1)
            core.books.enter("edge", beyond, len(chosen))
