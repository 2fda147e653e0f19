"""From the network's gates to the flows that the NCA proposes, and its next hidden state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nca.heads import CellHead, FaceHead, Gates, Head, Heads, RuleHead
from nca.perceive import Percept, features, percept, sights
from nca.rules.tick import physics_of
from nca.steering import FaceSteer, Steer
from solvers.faces import Face, added, stream
from solvers.inertial import inertial
from solvers.inertial.grid import Grid
from solvers.inertial.transport import Transport
from solvers.ops import Array, Ops, clip, total
from solvers.perception.curves import POWER_BITS, power_of_two
from solvers.process import Changes, JointRule, Physics
from solvers.properties import Properties
from solvers.rule import classic
from solvers.top_down import top_down
from solvers.top_down.floor import HEADROOM, Floor
from solvers.top_down.liquid import Flow
from solvers.units import ONE, RATE_BITS

# An exponential gate spans this many doublings from shut to open,
OCTAVES = 24
# and this many of them lie below its drive's own value.
_BELOW = 18
NEUTRAL_GATE = _BELOW / OCTAVES
_FEW_DRIVES = 3  # the sum of so many, and of a hidden value, fits in 32 bits


def learned(
    heads: Heads, gates: Gates, substeps: int = 1, cell_size: float = 1.0, headroom: float = 0.0
) -> Physics:
    """The declared processes with networks for their rules.

    A classic one that has no heads does nothing. Any other keeps its hand-written rule.
    """
    if isinstance(first := heads[0], CellHead):
        grid = Grid(cell_size)
        return _steered(inertial(grid), first, Transport(grid, Steer(first, gates)))
    if isinstance(first, RuleHead):
        return physics_of(first, gates, substeps)
    if isinstance(first, FaceHead):
        floor = Floor(cell_size, headroom or HEADROOM)
        return _steered(top_down(floor), first, Flow(floor, FaceSteer(first, gates)))
    processes = []
    for process in classic().processes:
        own = tuple(head for head in heads if head.process == process.name)
        planes = dict.fromkeys([*process.planes, *(x for head in own for x in head.planes)])
        rule = Automaton(own, gates) if own else None
        processes.append(replace(process, planes=tuple(planes), flows=rule))
    return Physics(tuple(processes), substeps)


def _steered(physics: Physics, head: Head, rule: JointRule) -> Physics:
    plain = physics.named(head.process)
    return physics.including([replace(plain, planes=(*plain.planes, *head.planes), joint=rule)])


@dataclass(frozen=True)
class Automaton:
    """One process's flows, as the NCA proposes them: perceive, run the network, update."""

    heads: Heads
    gates: Gates

    def __call__(self, ops: Ops, face: Face, properties: Properties) -> Changes:
        (head,) = [head for head in self.heads if head.direction == face.name]
        changes: dict[Any, Array] = {}
        gates: Sequence[Array] = ()
        for sight in sights(ops, head, face, properties):
            if not gates or "share" in head.views:  # or else all channels look the same
                gates = self.gates(ops, head, features(head, sight))
            changes = added(changes, update(ops, head, percept(head, sight), gates))
        return changes


def update(ops: Ops, head: Head, seen: Percept, gates: Sequence[Array]) -> dict[Any, Array]:
    """The flows and hidden values from one run of a head.

    The gates are, in order: one on each drive, for this tick's flow. If it displaces another phase,
    the share of the flow that pushes that back. For each hidden value, one on each drive, and the
    share of it that is forgotten. Last, one on each trade.
    """
    unused = iter(gates)
    flow = _gated(ops, head, seen, unused)
    if not seen.held:
        return {seen.key: flow}

    def possible(x: Array) -> Array:
        x = ops.narrow(x) if len(head.drives) <= _FEW_DRIVES else x
        return ops.narrow(clip(ops, x, -seen.held[1], seen.held[0]))

    pushed = next(unused) if head.displaces else None
    hidden = []
    for old in seen.hidden:
        gained = _gated(ops, head, seen, unused)
        hidden.append(possible(ops.scale(old, ONE - next(unused), RATE_BITS) + gained))
    flow = possible(hidden[0] + flow if hidden else flow)
    flows: dict[Any, Array] = stream(ops, flow, *seen.shares) if seen.shares else {seen.key: flow}
    if head.displaces:
        flows.update(stream(ops, -ops.scale(flow, pushed, RATE_BITS), *seen.displaced))
    for name, trade in zip(head.trades, seen.trades, strict=True):
        gate, bits = next(unused), RATE_BITS + head.perception.trades[name].bits
        flows = added(flows, {i: ops.scale(x, gate, bits) for i, x in trade.items()})
    return {**flows, **dict(zip(head.plane_names, hidden, strict=True))}


def _gated(ops: Ops, head: Head, seen: Percept, gates: Iterator[Array]) -> Array:
    """The sum of the gated drives, rounded once. Wide."""
    drives = [head.perception.drives[name] for name in head.drives]
    bits = max([drive.bits for drive in drives])
    terms, powers = [], []
    for drive, value in zip(drives, seen.drives, strict=True):
        if drive.exponential:
            exponent = ops.scale(next(gates), OCTAVES, RATE_BITS - POWER_BITS)
            factor = power_of_two(ops, exponent) - (
                1 << POWER_BITS
            )  # so a shut gate passes nothing
            powers.append(ops.portion(value, factor, 1 << (_BELOW + POWER_BITS)))
        else:
            terms.append(ops.wide(value) * (next(gates) * (1 << (bits - drive.bits))))
    rounded = [ops.scale(total(terms, None), 1, RATE_BITS + bits)] if terms else []
    return total(rounded + powers, None)
