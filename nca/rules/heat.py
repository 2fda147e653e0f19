"""The energy after a sparse model's flows, with as few divisions as keep it exact and in range.

Matter takes along a rounded amount of heat for each quantum. Where that rounding could show, it
takes its exact share of its cell's energy instead, as in the residual pass.
"""

from collections.abc import Sequence

from solvers.cells import Cells
from solvers.faces import DIRECTIONS, stirring
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.residual import FaceFlows, carry, divergence
from solvers.units import CAPACITY_BITS, ENERGY_BITS, KELVIN, ROOM_TEMPERATURE, TEMPERATURE_BITS

_STEPS = tuple(DIRECTIONS.values())
_HEAT_BITS = CAPACITY_BITS - ENERGY_BITS  # a capacity times kelvin has so many more than energy
_ROOM = round(ROOM_TEMPERATURE * 2**10)
_GAS_BITS = 3  # a quantum of gas holds so little heat that it is counted in eighths
_KEEPS = 8  # a cell that keeps less than one part in so many would feel what was rounded off


def room_heat(ops: Ops, amounts: Sequence[Array], properties: Properties, zero: Array) -> Array:
    """The energy of these amounts, at a whole number for each quantum that is near 20 °C."""
    each = [
        ops.scale(ops.wide(zero + x.capacity), _ROOM, 10 + _HEAT_BITS) for x in properties.channels
    ]
    return total(
        [ops.wide(x) * heat for x, heat in zip(amounts, each, strict=True)], ops.wide(zero)
    )


def without_temperature(
    ops: Ops,
    cells: Cells,
    energy: Array,
    flows: FaceFlows,
    after: Sequence[Array],
    known: Properties,
) -> Array:
    """For a rule that has none. Where all is at `room_heat`, the faces have nothing to work out."""
    zero = cells.fill * 0
    rest = energy - room_heat(ops, cells.amounts, known, zero)
    unusual = ops.where(abs(rest) > 0, total(cells.amounts, zero), 0)

    def more(face: Sequence[Array], step: tuple[int, int]) -> Array:
        return ops.when(
            unusual + ops.shift(unusual, *step) > 0,
            lambda: [
                carry(ops, cells, energy, face, known, step) - room_heat(ops, face, known, zero)
            ],
            [ops.wide(zero)],
        )[0]

    extra = [more(face, step) for face, step in zip(flows, _STEPS, strict=True)]
    return rest + room_heat(ops, after, known, zero) - divergence(ops, extra)


def with_temperature(
    ops: Ops,
    cells: Cells,
    energy: Array,
    flows: FaceFlows | None,
    conductances: Sequence[Array],
    known: Properties,
) -> Array:
    """Heat is carried and conducted at once. Only what stays conducts, so nothing overshoots."""
    staying, passed = cells.capacity, [ops.wide(cells.fill * 0)] * len(_STEPS)
    if flows is not None:
        for channel, (down, side) in zip(known.channels, zip(*flows, strict=True), strict=True):
            back = [ops.minimum(x, 0) for x in (ops.shift(down, -1, 0), ops.shift(side, 0, -1))]
            leaving = ops.maximum(down, 0) + ops.maximum(side, 0) - back[0] - back[1]
            staying = staying - ops.wide(leaving) * channel.capacity
        drained = ops.where(staying * _KEEPS < cells.capacity, 1, 0)
        for index, (face, step) in enumerate(zip(flows, _STEPS, strict=True)):
            (passed[index],) = ops.when(
                drained + ops.shift(drained, *step) > 0,
                lambda face=face, step=step: [carry(ops, cells, energy, face, known, step)],  # type: ignore[misc]
                [_carried(ops, cells, face, known, step)],
            )
    quarter = stirring(ops, staying, staying)
    for index, (conductance, step) in enumerate(zip(conductances, _STEPS, strict=True)):
        legal = clip(ops, conductance, 0, ops.minimum(quarter, ops.shift(quarter, *step)))
        gap = cells.temperature - ops.shift(cells.temperature, *step)
        gap = gap - clip(ops, gap, -1, 1)  # temperatures are rounded, so one unit may be none
        whole = ops.scale(gap, 1, TEMPERATURE_BITS)
        part = ops.scale(legal * (gap - whole * KELVIN), 1, TEMPERATURE_BITS)
        passed[index] = passed[index] + legal * whole + part
    return energy - divergence(ops, passed)


def _carried(
    ops: Ops, cells: Cells, flows: Sequence[Array], known: Properties, step: tuple[int, int]
) -> Array:
    zero, kelvin = ops.wide(cells.fill * 0), ops.wide(ops.scale(cells.temperature, 1, 2))

    def heat(index: int, bits: int) -> Array:
        dropped = _HEAT_BITS + TEMPERATURE_BITS - 2 - bits
        each = ops.narrow(ops.scale(kelvin * known.channels[index].capacity, 1, dropped))
        return ops.wide(flows[index]) * ops.where(flows[index] > 0, each, ops.shift(each, *step))

    gas = ops.scale(total([heat(i, _GAS_BITS) for i in known.gases], zero), 1, _GAS_BITS)
    return gas + total([heat(i, 0) for i in known.powders + known.liquids], zero)
