"""One tick, the same for every engine: describe, propose, correct, apply."""

from typing import NamedTuple

from solvers import residual
from solvers.cells import describe
from solvers.ops import Array, Ops
from solvers.process import Physics
from solvers.properties import Properties
from solvers.proposal import Proposal, propose
from solvers.state import Fields, Terrain


class Tick(NamedTuple):
    """The next state, and how it came about."""

    fields: Fields
    proposal: Proposal
    flows: residual.FaceFlows  # the part of the proposal that was legal

    def correction(self) -> tuple[Array, Array]:
        """The quanta that the residual pass took back and those proposed, for numpy and torch."""
        taken = wanted = 0.0
        for proposed, legal in zip(self.proposal.flows, self.flows, strict=True):
            for flow, kept in zip(proposed, legal, strict=True):
                taken = taken + abs(flow - kept).sum()
                wanted = wanted + abs(flow).sum()
        return taken, wanted


def tick(
    ops: Ops, physics: Physics, terrain: Terrain, fields: Fields, properties: Properties
) -> Tick:
    """Advance `fields` by one tick. The proposal and the flows are those of its last stage."""
    for stage in physics.stages * physics.substeps:
        result = run_stage(ops, stage, terrain, fields, properties)
        fields = result.fields
    return result


def run_stage(
    ops: Ops, physics: Physics, terrain: Terrain, fields: Fields, properties: Properties
) -> Tick:
    """Run each process of one stage once."""
    if physics.processes and (advance := physics.processes[0].advance):
        zero, own = terrain.mass * 0, fields.hidden
        planes = {x: own[x] if x in own else zero + y for x, y in physics.defaults.items()}
        result: Tick = advance(ops, terrain, fields._replace(hidden=planes), properties)
        return result
    cells = describe(ops, terrain, fields, properties)
    proposal = propose(ops, physics, cells, fields.hidden, properties)
    if not any(process.moves for process in physics.processes):
        return Tick(fields._replace(hidden=proposal.hidden), proposal, proposal.flows)
    flows = residual.limit(ops, cells, proposal.flows, properties)
    after = residual.apply(ops, cells, fields.energy, proposal, flows, properties)
    return Tick(after, proposal, flows)
