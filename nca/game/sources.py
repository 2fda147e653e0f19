"""What acts on a world before every tick: sources, drains, heaters and pumps."""

from collections.abc import Sequence

import numpy as np

from nca.game import cell_loops
from nca.game.core import Core
from nca.game.ledger import CARRY_BITS, CAUSES, Flow
from nca.game.selectors import ABSENT, SELECTORS, selected, selector_named
from nca.game.tally import FlowTable
from solvers import units
from solvers.material import Material
from solvers.materials import Materials


def quantum_of(flow: Flow, materials: Materials) -> float:
    """The kilograms or joules in one of a flow's quanta."""
    return selected(materials, flow.material).quantum if flow.material else materials.joules


def owed(flow: Flow, materials: Materials, ticks: int = 1) -> tuple[int, int]:
    """The quanta that a flow is to move in so many ticks, and what it then carries over."""
    return divmod(flow.carry + ticks * _each_tick(flow, materials), 1 << CARRY_BITS)


def run_flows(core: Core) -> None:
    """One tick of every flow, oldest first."""
    table = core.flow_table = core.flow_table or _table_of(core)
    with core.opened(table.xs, table.ys) as (cells, channels, xs, ys):
        if table.channels is not channels:
            table.rows["channel"] = _channels_of(table.flows, channels, core.materials)
            table.channels = channels
        cell_loops.run_edits(cells, core.tally(), table.rows, xs, ys, core.grid is not None)


def _each_tick(flow: Flow, materials: Materials) -> int:
    """In the unit of its carry."""
    each = abs(flow.rate) / units.TICKS_PER_SECOND / quantum_of(flow, materials)
    return round(each * 2**CARRY_BITS)


def _table_of(core: Core) -> FlowTable:
    flows, rows = list(core.records.flows.values()), []
    places = [(flow.x, flow.y) for flow in flows]
    core.widen({core.materials[flow.material] for flow in flows if flow.kind == "source"})
    for index, flow in enumerate(flows):
        kind, outlet = cell_loops.PUMP, len(places)
        if flow.kind == "pump":
            places.append((flow.to[0], flow.to[1]))
        else:
            kind, outlet = CAUSES.index(flow.kind), index
        whole, fraction = divmod(_each_tick(flow, core.materials), 1 << CARRY_BITS)
        rate = -1 if flow.rate < 0 else 1, min(whole, cell_loops.ENDLESS), fraction, flow.carry
        rows.append((kind, outlet, 0, *rate, (0, 0), flow.temperature))
    xs, ys = np.array(places, np.int64).T
    return FlowTable(flows, np.array(rows, cell_loops.EDIT), xs, ys)


def _channels_of(
    flows: Sequence[Flow], channels: Sequence[Material], materials: Materials
) -> list[int]:
    indices = {material.name: index for index, material in enumerate(channels)} | {"": 0}
    indices |= {x: own.channel for x in SELECTORS if (own := selector_named(materials, x))}
    return [indices.get(flow.material, ABSENT) for flow in flows]
