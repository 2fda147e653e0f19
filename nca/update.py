"""From the network's gates to the flows that the NCA proposes, and its next hidden state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nca.perceive import DRIVES, TRADE_BITS, Head, Percept, perceive
from solvers.faces import Face, Flows, added, stream
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.proposal import HEAT, MEMORY
from solvers.units import ONE, RATE_BITS

# (ops, head, features) -> gates from 0 to ONE
Gates = Callable[[Ops, Head, Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True)
class Automaton:
    """The NCA as a `solvers.proposal.Process`: perceive, run the network, update."""

    heads: tuple[Head, ...]
    gates: Gates

    def __call__(
        self, ops: Ops, process: str, face: Face, memory: Array, properties: Properties
    ) -> Flows:
        (head,) = [h for h in self.heads if h.process == process and h.direction == face.name]
        percept = perceive(ops, head, face, memory, properties)
        return update(ops, head, percept, self.gates(ops, head, percept.features))


def update(ops: Ops, head: Head, percept: Percept, gates: Sequence[Array]) -> Flows:
    """One head's flows.

    The gates are, in order: one on each drive, for this tick's flow. Then, for a powder, the share
    of its flow that pushes liquid back. For a fluid, one on each drive for the hidden state, the
    share of that state which is forgotten, and one on each trade.
    """
    count = len(head.drives)
    flow = _gated(ops, head, percept, gates[:count])
    if head.process == "heat":
        return {HEAT: flow}

    def possible(x: Array) -> Array:
        return clip(ops, ops.narrow(x), -percept.held[1], percept.held[0])

    if head.process == "powder":
        flow = possible(flow)
        back = -ops.scale(flow, gates[count], RATE_BITS)
        return {**stream(ops, flow, *percept.shares), **stream(ops, back, *percept.displaced)}

    kept = ops.scale(percept.hidden, ONE - gates[2 * count], RATE_BITS)
    hidden = possible(kept + _gated(ops, head, percept, gates[count : 2 * count]))
    flows = stream(ops, possible(hidden + flow), *percept.shares)
    for trade, gate in zip(percept.trades, gates[2 * count + 1 :], strict=True):
        traded = {i: ops.scale(x, gate, RATE_BITS + TRADE_BITS) for i, x in trade.items()}
        flows = added(flows, traded)
    return {**flows, MEMORY: hidden}


def _gated(ops: Ops, head: Head, percept: Percept, gates: Sequence[Array]) -> Array:
    """The sum of the gated drives, rounded once. Wide."""
    bits = [DRIVES[name].bits for name in head.drives]
    terms = [
        ops.wide(drive) * (gate * (1 << (max(bits) - own)))
        for drive, gate, own in zip(percept.drives, gates, bits, strict=True)
    ]
    return ops.scale(total(terms, None), 1, RATE_BITS + max(bits))
