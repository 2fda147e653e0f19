"""One tick, the same for every engine: describe, propose, correct, apply."""

from typing import NamedTuple

from solvers import residual
from solvers.cells import describe
from solvers.ops import Array, Ops
from solvers.properties import Properties
from solvers.proposal import Process, Proposal, propose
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


def tick(ops: Ops, run: Process, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
    """Advance `fields` by one tick, with the flows that `run` proposes."""
    cells = describe(ops, terrain, fields, properties)
    proposal = propose(ops, run, cells, fields.hidden, properties)
    flows = residual.limit(ops, cells, proposal.flows, properties)
    after = residual.apply(ops, cells, fields.energy, proposal, flows, properties)
    return Tick(after, proposal, flows)
