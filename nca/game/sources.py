"""What acts on a world before every tick: sources, drains, heaters and pumps."""

from nca.game import cell_edits
from nca.game.core import Core
from nca.game.draft import Draft
from nca.game.ledger import CARRY_BITS, Flow
from nca.game.parcel import Parcel
from solvers import units
from solvers.materials import Materials


def quantum_of(flow: Flow, materials: Materials) -> float:
    """The kilograms or joules in one of a flow's quanta."""
    return materials[flow.material].quantum if flow.material else materials.joules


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
    due = cell_edits.pumpable(draft, place, material, due)
    return cell_edits.add(draft, place, material, due, flow.temperature)
