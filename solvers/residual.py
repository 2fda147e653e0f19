"""The mass-correcting residual pass: make any proposal legal, then apply it.

Every change is an integer transfer across one face, so whatever was proposed, nothing is created or
lost, no amount is negative or past its limit, nothing enters a wall, and no temperature leaves the
range of its neighbours. Each cell is corrected from its own faces alone: a global rescale would
move matter between sealed rooms.
"""

from collections.abc import Sequence

from solvers.cells import Cells
from solvers.faces import DIRECTIONS, stirring
from solvers.materials import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.proposal import Proposal
from solvers.state import Fields
from solvers.units import KELVIN, MAX_FILL, MAX_GAS, SHARE_BITS, WHOLE

_STEPS = tuple(DIRECTIONS.values())

FaceFlows = Sequence[Sequence[Array]]  # [face][channel]


def limit(
    ops: Ops, cells: Cells, proposed: FaceFlows, properties: Properties, hold: bool = True
) -> FaceFlows:
    """The legal part of the proposed flows.

    Without `hold`, no flow is first held to what its donor has, so a cell that runs dry keeps the
    proportions of its flows. Those through one face must then add up to `MAX_GAS` at most.
    """
    zero, count = cells.fill * 0, len(cells.amounts)
    flows = [
        _shut(ops, cells, wanted, properties, step, hold)
        for wanted, step in zip(proposed, _STEPS, strict=True)
    ]
    worst, dense, airy, *overdrawn = ops.shortcut(
        cells.admits > 0, lambda: _residuals(ops, cells, flows, properties), [zero] * (3 + count)
    )
    overfilled = [airy if i in properties.gases else dense for i in range(count)]

    def corrected(face: Sequence[Array], step: tuple[int, int]) -> list[Array]:
        return ops.shortcut(
            worst + ops.shift(worst, *step) > 0,
            lambda: [
                _take_back(ops, face[i], overdrawn[i], overfilled[i], step) for i in range(count)
            ],
            face,
        )

    return [corrected(face, step) for face, step in zip(flows, _STEPS, strict=True)]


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
        carry(ops, cells, energy, face, properties, step)
        for face, step in zip(flows, _STEPS, strict=True)
    ]
    amounts = [x - divergence(ops, [f[i] for f in flows]) for i, x in enumerate(cells.amounts)]
    return Fields(tuple(amounts), proposal.hidden, energy - divergence(ops, carried))


def divergence(ops: Ops, flows: Sequence[Array]) -> Array:
    """What each cell loses through its four faces, given the flows on the two that it owns."""
    down, side = flows
    return (down - ops.shift(down, -1, 0)) + (side - ops.shift(side, 0, -1))


def _shut(
    ops: Ops,
    cells: Cells,
    wanted: Sequence[Array],
    properties: Properties,
    step: tuple[int, int],
    hold: bool,
) -> list[Array]:
    """Close each face to what may not cross it, and hold each flow to what its donor has."""
    admits = ops.minimum(cells.admits, ops.shift(cells.admits, *step))

    def held() -> list[Array]:
        return [
            ops.where(
                admits >= ADMITS[name],
                clip(ops, wanted[i], -ops.shift(cells.amounts[i], *step), cells.amounts[i])
                if hold
                else wanted[i],
                0,
            )
            for name, phase in properties.phases().items()
            for i in phase
        ]

    return ops.shortcut(admits > 0, held, [cells.fill * 0] * len(wanted))


def _residuals(ops: Ops, cells: Cells, flows: FaceFlows, properties: Properties) -> list[Array]:
    """What each cell cannot give or take, as shares of what is asked of it, in 2^-24.

    They are: the sum of the rest, the overfill of liquid and powder, that of gas, and each
    channel's overdraft.
    """
    zero = cells.fill * 0
    leaving, entering = [], []
    for down, side in zip(*flows, strict=True):
        outward = [down, side, -ops.shift(down, -1, 0), -ops.shift(side, 0, -1)]
        leaving.append(total([ops.maximum(flow, 0) for flow in outward], zero))
        entering.append(leaving[-1] - total(outward, zero))
    dense = total([entering[i] for i in properties.powders + properties.liquids], zero)
    airy = total([entering[i] for i in properties.gases], zero)
    asked = [dense, airy, *leaving]
    spaces = (MAX_FILL - cells.fill - cells.excess, MAX_GAS - cells.gas)
    allowed = [*[ops.maximum(space, 0) for space in spaces], *cells.amounts]

    def shares() -> list[Array]:
        cuts = [cut(ops, x, most) for x, most in zip(asked, allowed, strict=True)]
        return [total(cuts, zero), *cuts]

    over = asked[0] > allowed[0]
    for x, most in zip(asked[1:], allowed[1:], strict=True):
        over = over | (x > most)
    return ops.shortcut(over, shares, [zero] * (1 + len(asked)))


def cut(ops: Ops, asked: Array, allowed: Array) -> Array:
    """The share of what was asked that is not allowed, in 2^-24."""

    def share() -> list[Array]:
        kept = ops.wide(ops.minimum(allowed, asked)) * WHOLE
        return [WHOLE - ops.divide(kept, ops.maximum(asked, 1))]

    return ops.when(asked > allowed, share, [asked * 0])[0]


def _take_back(
    ops: Ops, flow: Array, overdrawn: Array, overfilled: Array, step: tuple[int, int]
) -> Array:
    """A flow, less the larger of its donor's and its receiver's residual."""
    cut = ops.where(
        flow > 0,
        ops.maximum(overdrawn, ops.shift(overfilled, *step)),
        ops.maximum(ops.shift(overdrawn, *step), overfilled),
    )
    return ops.scale(flow, WHOLE - cut, SHARE_BITS)


def _conduct(ops: Ops, cells: Cells, conductance: Array, step: tuple[int, int]) -> Array:
    """The heat through a face: from hot to cold, and never so much that it overshoots."""
    difference = cells.temperature - ops.shift(cells.temperature, *step)

    def heat() -> list[Array]:
        most = stirring(ops, cells.capacity, ops.shift(cells.capacity, *step))
        # Temperatures are rounded, so a difference of one unit may be no difference at all.
        sure = ops.maximum(abs(difference) - 1, 0)
        size = ops.portion(clip(ops, conductance, 0, most), sure, KELVIN)
        return [ops.where(difference > 0, size, -size)]

    return ops.shortcut(conductance > 0, heat, [conductance * 0])[0]


def carry(
    ops: Ops,
    cells: Cells,
    energy: Array,
    flows: Sequence[Array],
    properties: Properties,
    step: tuple[int, int],
) -> Array:
    """The heat that rides on the matter crossing a face, in proportion to its heat capacity."""

    def capacity_of(moved: Sequence[Array]) -> Array:
        parts = zip(moved, properties.channels, strict=True)
        return total([ops.wide(x) * channel.capacity for x, channel in parts], energy * 0)

    def heat() -> list[Array]:
        forward = capacity_of([ops.maximum(x, 0) for x in flows])
        back = forward - capacity_of(flows)
        beyond = ops.maximum(ops.shift(cells.capacity, *step), 1)
        leaves = ops.portion(energy, forward, ops.maximum(cells.capacity, 1))
        return [leaves - ops.portion(ops.shift(energy, *step), back, beyond)]

    moving = total([abs(x) for x in flows], cells.fill * 0) > 0
    return ops.shortcut(moving, heat, [energy * 0])[0]
