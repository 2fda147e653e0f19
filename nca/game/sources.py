"""What acts on a world before every tick: sources, drains, heaters, pumps and open edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nca.game import cell_edits
from nca.game.core import Core
from nca.game.draft import Draft
from nca.game.ledger import CARRY_BITS, SIDES, Flow
from nca.game.parcel import Parcel
from nca.game.places import checked_kelvin
from solvers import readings, units
from solvers.errors import Error, real_number, shown
from solvers.files import canonical
from solvers.materials import Materials


def quantum_of(flow: Flow, materials: Materials) -> float:
    """The kilograms or joules in one of a flow's quanta."""
    return materials[flow.material].quantum if flow.material else 2.0**-units.ENERGY_BITS


def owed(flow: Flow, materials: Materials, ticks: int = 1) -> tuple[int, int]:
    """The quanta that a flow is to move in so many ticks, and what it then carries over."""
    each = abs(flow.rate) / units.TICKS_PER_SECOND / quantum_of(flow, materials)
    return divmod(flow.carry + ticks * round(each * 2**CARRY_BITS), 1 << CARRY_BITS)


def run_flows(core: Core) -> None:
    """One tick of every flow, oldest first.

    Less than a quantum is carried over. What a flow is blocked from moving is not.
    """
    flows = core.records.flows.values()
    outlets = [(flow.to[0], flow.to[1]) for flow in flows if flow.to]
    draft = Draft(core, [*((flow.x, flow.y) for flow in flows), *outlets])
    for flow in flows:
        due, flow.carry = owed(flow, core.materials)
        if due:
            moved = _run(draft, flow, due, core.materials).totals()
            flow.moved += moved.get(flow.material or "energy", 0)
            if flow.kind != "pump":
                core.records.enter(flow.kind, moved, -1 if flow.kind == "drain" else 1)
    draft.commit()


def _run(draft: Draft, flow: Flow, due: int, materials: Materials) -> Parcel:
    place = flow.x, flow.y
    if flow.kind == "heater":
        return cell_edits.heat(draft, place, due if flow.rate > 0 else -due)
    material = materials[flow.material]
    if flow.kind == "pump":
        return cell_edits.pump(draft, place, (flow.to[0], flow.to[1]), material, due)
    if flow.kind == "drain":
        return cell_edits.take(draft, place, {material: due})
    return cell_edits.add(draft, place, material, due, flow.temperature)


def outside(beyond: Any, temperature: float, materials: Materials) -> Parcel | None:
    """One cell of what lies past an edge, or None for a wall."""
    kelvin = checked_kelvin(temperature)
    if isinstance(beyond, str):
        if canonical(beyond) in ("wall", "space"):
            return Parcel() if canonical(beyond) == "space" else None
        beyond = {beyond: units.ATMOSPHERE}
    if not isinstance(beyond, Mapping):
        raise Error(f'an edge is "wall", "space", a gas, or pascals by gas, not {shown(beyond)}')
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


def run_edges(core: Core) -> None:
    """Make each open cell along an open edge what lies beyond it."""
    height, width = core.shape
    for side in (side for side in SIDES if side in core.records.edges):
        beyond = core.records.edges[side]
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
            filled = old.amounts * 0 + amounts[:, None]
            new = replace(old, amounts=filled, energy=old.energy * 0 + energy)
            core.write(ys[chosen], xs[chosen], new)
            core.records.enter("edge", readings.totals(old), -1)
            core.records.enter("edge", beyond, len(chosen))
