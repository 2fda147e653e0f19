"""What each cell is like, derived from the state: how full, how hot, what mix."""

from collections.abc import Sequence
from typing import NamedTuple

from solvers import units
from solvers.materials import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.state import Fields, Terrain
from solvers.units import FULL, FULL_BITS, KELVIN, ONE, SHARE_BITS, WHOLE

# Room in 2^-20 cells over temperature, scaled so that it stays within 2^24 at half a kelvin.
_COMPLIANCE_SCALE = 8 * KELVIN


class Cells(NamedTuple):
    """Each is (batch, height, width). Volumes are in quanta, and relative values in 2^-16."""

    amounts: tuple[Array, ...]
    shares: tuple[Array, ...]  # each channel's share of its own phase, in 2^-24
    admits: Array  # a level of `materials.ADMITS`
    powder: Array
    liquid: Array
    gas: Array
    fill: Array  # powder and liquid, up to one cell
    excess: Array  # powder and liquid beyond one cell, which acts as pressure
    room: Array  # what neither takes, where liquid may enter
    gas_room: Array  # the same, where gas may enter
    weight: Array  # the fill times its liquid's density relative to water
    viscosity: Array  # the liquid's
    room_below: Array
    pore: Array  # what powder does not take; none in a solid
    pore_below: Array
    wetness: Array  # the share of the pore that liquid takes
    heap: Array  # the powder's height over three rows, from this cell's floor
    repose: Array  # the powder's
    compliance: Array  # room over temperature: gas at one pressure spreads in proportion to it
    capacity: Array  # wide
    gas_capacity: Array  # wide
    temperature: Array
    conductivity: Array


def describe(ops: Ops, terrain: Terrain, fields: Fields, properties: Properties) -> Cells:
    """Derive `Cells` from the state."""
    amounts, channels = fields.amounts, properties.channels
    powders, liquids, gases = properties.powders, properties.liquids, properties.gases
    zero = terrain.mass * 0
    powder, liquid, gas = (total([amounts[i] for i in p], zero) for p in (powders, liquids, gases))
    shares = (
        *_shares(ops, [amounts[i] for i in powders], powder),
        *_shares(ops, [amounts[i] for i in liquids], liquid),
        *_shares(ops, [amounts[i] for i in gases], gas),
    )

    def mean(values: Sequence[Array], phase: Sequence[int]) -> Array:
        return ops.narrow(
            ops.scale(
                total([ops.wide(shares[i]) * values[i] for i in phase], ops.wide(zero)),
                1,
                SHARE_BITS,
            )
        )

    conductivities = [c.conductivity for c in channels]
    fill = ops.minimum(powder + liquid, FULL)
    room = ops.where(terrain.admits >= ADMITS["liquid"], FULL - fill, 0)
    gas_room = ops.where(terrain.admits >= ADMITS["gas"], FULL - fill, 0)
    pore = ops.where(terrain.admits >= ADMITS["powder"], ops.maximum(FULL - powder, 0), 0)
    pore_below = ops.shift(pore, 1, 0)

    def of_liquid() -> list[Array]:
        return [
            ops.scale(fill, mean([c.density for c in channels], liquids), units.RATE_BITS),
            mean([c.viscosity for c in channels], liquids),
            ops.divide(ops.wide(liquid) * ONE, ops.maximum(ops.maximum(pore, liquid), 1)),
            ops.scale(mean(conductivities, liquids), ops.minimum(liquid, pore), FULL_BITS),
        ]

    def of_powder() -> list[Array]:
        return [
            mean([c.repose for c in channels], powders),
            ops.scale(mean(conductivities, powders), ops.minimum(powder, FULL), FULL_BITS),
        ]

    def of_gas() -> list[Array]:
        # Gas conducts less as it thins out, so that vacuum insulates.
        present = ops.minimum(ops.minimum(gas, units.GAS_FULL) * (FULL // units.GAS_FULL), room)
        return [ops.scale(mean(conductivities, gases), present, FULL_BITS)]

    weight, viscosity, wetness, through_liquid = ops.shortcut(liquid > 0, of_liquid, [zero] * 4)
    repose, through_powder = ops.shortcut(powder > 0, of_powder, [zero] * 2)
    (through_gas,) = ops.shortcut(gas > 0, of_gas, [zero])

    gas_capacity = capacity_in(ops, amounts, gases, properties, zero)
    capacity = heat_capacity(ops, terrain, amounts, properties, gas_capacity)
    temperature = temperature_of(ops, fields.energy, capacity)
    return Cells(
        amounts=amounts,
        shares=shares,
        admits=terrain.admits,
        powder=powder,
        liquid=liquid,
        gas=gas,
        fill=fill,
        excess=powder + liquid - fill,
        room=room,
        gas_room=gas_room,
        weight=weight,
        viscosity=viscosity,
        room_below=ops.shift(room, 1, 0),
        pore=pore,
        pore_below=pore_below,
        wetness=wetness,
        heap=ops.shift(powder, -1, 0) + powder - pore_below,
        repose=repose,
        compliance=ops.divide(
            ops.wide(ops.maximum(gas_room, units.MIN_GAS_ROOM)) * _COMPLIANCE_SCALE, temperature
        ),
        capacity=capacity,
        gas_capacity=gas_capacity,
        temperature=temperature,
        conductivity=terrain.conductivity + through_powder + through_liquid + through_gas,
    )


def _shares(ops: Ops, amounts: Sequence[Array], phase: Array) -> list[Array]:
    if len(amounts) < 2:
        return [ops.where(amount > 0, WHOLE, 0) for amount in amounts]
    return ops.shortcut(
        phase > 0,
        lambda: [ops.divide(ops.wide(x) * WHOLE, ops.maximum(phase, 1)) for x in amounts],
        [phase * 0] * len(amounts),
    )


def heat_capacity(
    ops: Ops, terrain: Terrain, amounts: Sequence[Array], properties: Properties, gas: Array = None
) -> Array:
    """Of all that is in each cell, as a wide value. `gas` is the gases' part, if it is at hand."""
    zero = terrain.mass * 0
    gas = capacity_in(ops, amounts, properties.gases, properties, zero) if gas is None else gas
    dense = capacity_in(ops, amounts, properties.powders + properties.liquids, properties, zero)
    return ops.wide(terrain.mass) * terrain.capacity + dense + gas


def capacity_in(
    ops: Ops, amounts: Sequence[Array], phase: Sequence[int], properties: Properties, zero: Array
) -> Array:
    parts = [ops.wide(amounts[i]) * properties.channels[i].capacity for i in phase]
    return total(parts, ops.wide(zero))


def temperature_of(ops: Ops, energy: Array, capacity: Array) -> Array:
    """Energy over capacity. Vacuum counts as room temperature, and can exchange no heat."""
    scale = 1 << (units.CAPACITY_BITS - units.ENERGY_BITS + units.TEMPERATURE_BITS)
    fixed = ops.portion(energy, scale, ops.maximum(capacity, 1))
    held = ops.narrow(clip(ops, fixed, KELVIN // 2, round(units.MAX_TEMPERATURE + 1) * KELVIN))
    return ops.where(capacity > 0, held, round(units.ROOM_TEMPERATURE * KELVIN))
