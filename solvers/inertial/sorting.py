"""Keeping the boundary between two liquids, or a liquid and a powder, thin while it moves.

The hand-written rule hands over its donor's own mix, which smears. A network may lean that mix.
"""

from collections.abc import Sequence

from solvers.cells import Cells
from solvers.ops import Array, Ops, total
from solvers.properties import Properties
from solvers.staggered import Step, ahead, behind, minmod
from solvers.units import FULL, FULL_BITS, ONE, RATE_BITS

_SOME = FULL >> 6  # a cell with less has no mix to speak of


def mix_of(ops: Ops, cells: Cells, loose: Array, properties: Properties) -> dict[int, Array]:
    """Each liquid's and loose powder's share of them all, in 2^-16."""
    amounts = {i: ops.scale(cells.amounts[i], loose, RATE_BITS) for i in properties.powders}
    amounts |= {i: cells.amounts[i] for i in properties.liquids}
    whole = total(list(amounts.values()), cells.fill * 0)
    each = ops.divide(ops.wide(whole * 0 + ONE) * FULL, ops.maximum(whole, _SOME))
    return {
        i: ops.scale(x, ops.where(whole > _SOME, each, 0), FULL_BITS) for i, x in amounts.items()
    }


def rises(ops: Ops, mix: dict[int, Array], zero: Array, step: Step) -> dict[int, Array]:
    """How much each share is larger beyond a face, where both cells have a mix."""
    whole = total(list(mix.values()), zero)
    both = ops.minimum(whole, ahead(ops, whole, step)) > 0
    return {i: ops.where(both, ahead(ops, x, step) - x, 0) for i, x in mix.items()}


def sorted_flows(
    ops: Ops, rise: dict[int, Array], forward: Array, quanta: Array, step: Step
) -> dict[int, Array]:
    """Flows that add up to nothing, and lean the mix of so many `quanta` to their receiver's."""
    leans = {}
    for i, own in rise.items():
        before = ops.where(forward, behind(ops, own, step), -ahead(ops, own, step))
        after = ops.where(forward, own, -own)
        leans[i] = minmod(ops, after, before)
    zero = quanta * 0
    sums: Sequence[Array] = [
        total([ops.maximum(x * sign, 0) for x in leans.values()], zero) for sign in (1, -1)
    ]
    traded = ops.wide(quanta) * ops.minimum(*sums)
    gains, losses = (ops.divide(traded, ops.maximum(x, 1)) for x in sums)
    return {i: ops.scale(x, ops.where(x > 0, gains, losses), RATE_BITS) for i, x in leans.items()}
