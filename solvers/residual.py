"""The mass-correcting residual pass: make any proposal legal, then apply it.

Every change is an integer transfer across one face, so whatever was proposed, nothing is created or
lost, no amount is negative or past its limit, nothing enters a wall, and no temperature leaves the
range of its neighbours. Each cell is corrected from its own faces alone: a global rescale would
move matter between sealed rooms.
"""

from collections.abc import Sequence

from solvers.cells import Cells
from solvers.faces import DIRECTIONS, stirring
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.proposal import Proposal
from solvers.state import Fields
from solvers.units import KELVIN, MAX_FILL, MAX_GAS, SHARE_BITS, WHOLE

_STEPS = tuple(DIRECTIONS.values())

FaceFlows = Sequence[Sequence[Array]]  # [face][channel]


def limit(ops: Ops, cells: Cells, proposed: FaceFlows, properties: Properties) -> FaceFlows:
    """The legal part of the proposed flows."""
    zero = cells.fill * 0
    channels = range(len(cells.amounts))
    flows = [_shut(ops, cells, wanted, step) for wanted, step in zip(proposed, _STEPS, strict=True)]

    def leaving(i: int) -> Array:
        return _gross(ops, [face[i] for face in flows])

    def overfill(group: Sequence[int], space: Array) -> Array:
        entering = [_gross(ops, [-face[i] for face in flows]) for i in group]
        return _cut(ops, total(entering, zero), ops.maximum(space, 0))

    overdrawn = [_cut(ops, leaving(i), cells.amounts[i]) for i in channels]
    dense = overfill(properties.powders + properties.liquids, MAX_FILL - cells.fill - cells.excess)
    airy = overfill(properties.gases, MAX_GAS - cells.gas)
    overfilled = [airy if i in properties.gases else dense for i in channels]
    return [
        [_take_back(ops, face[i], overdrawn[i], overfilled[i], step) for i in channels]
        for face, step in zip(flows, _STEPS, strict=True)
    ]


def apply(
    ops: Ops,
    cells: Cells,
    energy: Array,
    proposal: Proposal,
    flows: FaceFlows,
    properties: Properties,
) -> Fields:
    """The next state: conduct, then move the legal `flows` with their share of the heat."""
    conducted = [
        _conduct(ops, cells, conductance, step)
        for conductance, step in zip(proposal.conductances, _STEPS, strict=True)
    ]
    energy = energy - divergence(ops, conducted)
    carried = [
        _carry(ops, cells, energy, face, properties, step)
        for face, step in zip(flows, _STEPS, strict=True)
    ]
    amounts = [x - divergence(ops, [f[i] for f in flows]) for i, x in enumerate(cells.amounts)]
    return Fields(tuple(amounts), proposal.hidden, energy - divergence(ops, carried))


def divergence(ops: Ops, flows: Sequence[Array]) -> Array:
    """What each cell loses through its four faces, given the flows on the two that it owns."""
    down, side = flows
    return (down - ops.shift(down, -1, 0)) + (side - ops.shift(side, 0, -1))


def _shut(ops: Ops, cells: Cells, wanted: Sequence[Array], step: tuple[int, int]) -> list[Array]:
    """Close the faces into walls, and hold each flow to what its donor has."""
    passable = cells.open & ops.shift(cells.open, *step)
    return [
        ops.where(passable, clip(ops, flow, -ops.shift(amount, *step), amount), 0)
        for flow, amount in zip(wanted, cells.amounts, strict=True)
    ]


def _gross(ops: Ops, flows: Sequence[Array]) -> Array:
    """What leaves each cell, not counting what enters it."""
    down, side = flows
    above, left = -ops.shift(down, -1, 0), -ops.shift(side, 0, -1)
    return (ops.maximum(down, 0) + ops.maximum(above, 0)) + (
        ops.maximum(side, 0) + ops.maximum(left, 0)
    )


def _cut(ops: Ops, wanted: Array, allowed: Array) -> Array:
    """The cell's residual, as a share of what was wanted, in 2^-24."""

    def share() -> list[Array]:
        kept = ops.wide(ops.minimum(allowed, wanted)) * WHOLE
        return [WHOLE - ops.divide(kept, ops.maximum(wanted, 1))]

    return ops.when(wanted > allowed, share, [wanted * 0])[0]


def _take_back(
    ops: Ops, flow: Array, overdrawn: Array, overfilled: Array, step: tuple[int, int]
) -> Array:
    """A flow, less the larger of its donor's and its receiver's residual."""
    cut = ops.where(
        flow > 0,
        ops.maximum(overdrawn, ops.shift(overfilled, *step)),
        ops.maximum(ops.shift(overdrawn, *step), overfilled),
    )
    return ops.when(cut > 0, lambda: [ops.scale(flow, WHOLE - cut, SHARE_BITS)], [flow])[0]


def _conduct(ops: Ops, cells: Cells, conductance: Array, step: tuple[int, int]) -> Array:
    """The heat through a face: from hot to cold, and never so much that it overshoots."""
    difference = cells.temperature - ops.shift(cells.temperature, *step)

    def heat() -> list[Array]:
        most = stirring(ops, cells.capacity, ops.shift(cells.capacity, *step))
        # Temperatures are rounded, so a difference of one unit may be no difference at all.
        sure = ops.maximum(abs(difference) - 1, 0)
        size = ops.portion(clip(ops, conductance, 0, most), sure, KELVIN)
        return [ops.where(difference > 0, size, -size)]

    return ops.when(conductance > 0, heat, [conductance * 0])[0]


def _carry(
    ops: Ops,
    cells: Cells,
    energy: Array,
    flows: Sequence[Array],
    properties: Properties,
    step: tuple[int, int],
) -> Array:
    """The heat that rides on the matter crossing a face, in proportion to its heat capacity."""

    def taken(moved: Sequence[Array], held: Array, capacity: Array) -> Array:
        def share() -> list[Array]:
            parts = zip(moved, properties.channels, strict=True)
            part = total([ops.wide(x) * channel.capacity for x, channel in parts], energy * 0)
            return [ops.portion(held, part, ops.maximum(capacity, 1))]

        return ops.when(total(moved, cells.fill * 0) > 0, share, [energy * 0])[0]

    forward = taken([ops.maximum(x, 0) for x in flows], energy, cells.capacity)
    back = taken(
        [ops.maximum(-x, 0) for x in flows],
        ops.shift(energy, *step),
        ops.shift(cells.capacity, *step),
    )
    return forward - back
