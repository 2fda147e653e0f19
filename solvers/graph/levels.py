"""How matter lies in each region once it has settled, and what that means at each opening.

Powder lies lowest, then the liquids by weight, then gas. Liquid is as compressible as in the rule,
so a coarse lake holds what a fine one does. Heights count in 2^-16 cells, and pressures in 2^-16
cells of water.
"""

from collections.abc import Sequence
from typing import NamedTuple

from solvers import units
from solvers.faces import Flows
from solvers.graph.ops import Data, GraphOps, amounts_of
from solvers.ops import Array, clip, total
from solvers.properties import Properties
from solvers.rule import Constants
from solvers.units import FULL, KELVIN, ONE, RATE_BITS, SHARE_BITS, WHOLE

# A region's energy and heat capacity drop this many bits, or 64 cells' worth would pass 2^51.
HEAT_BITS = 7
SQUEEZE = round(Constants().gravity * FULL)  # quanta of overfill in a cell under one of water
_QUANTA = FULL // ONE  # in a layer of 2^-16 cells, one cell wide
_LINK = "port.region"


class Contents(NamedTuple):
    """One value for each region."""

    amounts: Sequence[Array]
    shares: Sequence[Array]  # each channel's share of its own phase, in 2^-24
    powder: Array
    liquid: Array
    gas: Array
    room: Array
    level: Array  # of powder and liquid together
    powder_level: Array
    tops: Sequence[Array]  # the level of each liquid
    squeeze: Array  # the pressure at the ceiling
    density: Array  # the liquid's, relative to water
    thickness: Array
    repose: Array
    temperature: Array


class Mouth(NamedTuple):
    """One value for each port: its own region's contents, as they stand at the opening."""

    depth: Array  # the level above the sill; negative below it
    powder_depth: Array
    pressure: Array  # at the sill
    reachable: Array  # the liquid that stands above the sill
    exposed: Sequence[Array]  # the height of each liquid against the opening


def capacity_of(ops: GraphOps, amounts: Sequence[Array] | Flows, properties: Properties) -> Array:
    """The heat capacity of some matter, rounded down."""
    parts = amounts.items() if isinstance(amounts, dict) else enumerate(amounts)
    channels = properties.channels
    return total([ops.portion(x, channels[i].capacity, 1 << HEAT_BITS) for i, x in parts], 0)


def temperature_of(ops: GraphOps, energy: Array, capacity: Array) -> Array:
    """Energy over capacity. Vacuum can exchange no heat, so its value does not matter."""
    scale = 1 << (units.CAPACITY_BITS - units.ENERGY_BITS + units.TEMPERATURE_BITS)
    kelvin = ops.divide(ops.where(capacity > 0, energy, 0), ops.maximum(capacity, 1), scale)
    return clip(ops, kelvin, KELVIN // 2, round(units.MAX_TEMPERATURE + 1) * KELVIN)


def mean_of(ops: GraphOps, shares: Sequence[Array], values: Sequence[Array], zero: Array) -> Array:
    """The mean of a property over the channels of one phase."""
    parts = zip(shares, values, strict=True)
    return total([ops.scale(share, value, SHARE_BITS) for share, value in parts], zero)


def settle(ops: GraphOps, data: Data, properties: Properties) -> Contents:
    """Derive `Contents` from the regions' amounts."""
    amounts, channels = amounts_of(data, properties), properties.channels
    phases = (properties.powders, properties.liquids, properties.gases)
    volume, floor = data["region.volume"], data["region.floor"] * ONE
    widths, beneath = data["region.widths"], data["region.beneath"]
    zero = volume * 0
    powder, liquid, gas = sums = [total([amounts[i] for i in p], zero) for p in phases]
    shares = [
        ops.divide(amounts[i], ops.maximum(whole, 1), WHOLE)
        for phase, whole in zip(phases, sums, strict=True)
        for i in phase
    ]

    def mean(name: str, phase: Sequence[int]) -> Array:
        values = [getattr(channels[i], name) for i in phase]
        return mean_of(ops, [shares[i] for i in phase], values, zero)

    def level_of(amount: Array) -> Array:
        def in_row(width: Array, lower: Array) -> Array:
            held = clip(ops, amount - lower * FULL, 0, width * FULL)
            return ops.divide(held, ops.maximum(width, 1) * _QUANTA)

        return floor + ops.over_rows(in_row, widths, beneath)

    density = mean("density", properties.liquids)
    give, dense = ops.scale(density, SQUEEZE, RATE_BITS), powder + liquid

    def squeezed_in_row(width: Array, lower: Array, load: Array) -> Array:
        # Filling a row also squeezes more into every cell beneath it.
        takes = ops.where(width > 0, width * FULL + lower * give, 0)
        held = clip(ops, dense - lower * FULL - load * give, 0, takes)
        return ops.divide(held, ops.maximum(takes, 1), ONE)

    level = floor + ops.over_rows(squeezed_in_row, widths, beneath, data["region.loads"])
    spare = dense - volume * FULL - data["region.load"] * give
    pore = ops.maximum(volume * FULL - powder, 0)
    fitting = ops.divide(ops.minimum(pore, liquid), ops.maximum(liquid, 1), ONE)
    tops, lower, under = [], powder, zero
    for i in properties.liquids[:-1]:
        lower = lower + ops.scale(amounts[i], fitting, RATE_BITS)
        under = under + amounts[i]
        # With nothing lighter on it, a liquid's top is the level, to the last bit.
        tops.append(ops.where(under < liquid, ops.minimum(level_of(lower), level), level))
    return Contents(
        amounts=amounts,
        shares=shares,
        powder=powder,
        liquid=liquid,
        gas=gas,
        room=ops.maximum(volume * FULL - dense, 0),
        level=level,
        powder_level=ops.minimum(level_of(powder), level) if properties.powders else floor,
        tops=[*tops, level][: len(properties.liquids)],
        squeeze=ops.divide(ops.maximum(spare, 0), volume * SQUEEZE, ONE),
        density=density,
        thickness=mean("thickness", properties.liquids),
        repose=mean("repose", properties.powders),
        temperature=temperature_of(
            ops, data["region.heat"], capacity_of(ops, amounts, properties) + zero
        ),
    )


def at_mouths(ops: GraphOps, data: Data, own: Contents, properties: Properties) -> Mouth:
    """Derive `Mouth` from `own`, which is each port's region's `Contents`."""
    sill = data["port.sill"] * ONE
    # A hole in the floor draws on the row above it, and one in the ceiling on the row below.
    low, high = sill - data["port.up"] * ONE, (data["port.lintel"] + data["port.down"]) * ONE
    over = ops.maximum(own.powder_level, sill)
    pressure = own.squeeze + ops.scale(over - sill, own.density, RATE_BITS)
    # Liquid seeps through powder, so the lowest liquid reaches down to the floor.
    exposed, seen = [], low
    for i, top in zip(properties.liquids, own.tops, strict=True):
        under, over = over, ops.maximum(top, over)
        pressure = pressure + ops.scale(over - under, properties.channels[i].density, RATE_BITS)
        upto = ops.where(own.amounts[i] > 0, clip(ops, top, seen, high), seen)
        exposed.append(upto - seen)
        seen = upto
    if properties.powders:
        # In packed powder all liquid is overfill, and it has only the pressure that this gives.
        packed = ops.scale(own.powder, SQUEEZE, units.FULL_BITS + 1)
        pressure = ops.minimum(pressure, ops.divide(own.liquid, packed + 1, ONE))
    above = own.powder + own.liquid - data["port.under"] * FULL
    reachable = ops.where(own.level > low, clip(ops, above, 0, own.liquid), 0)
    return Mouth(
        depth=own.level - sill,
        powder_depth=own.powder_level - sill,
        pressure=pressure,
        reachable=ops.where(data["port.down"] > 0, own.liquid, reachable),
        exposed=exposed,
    )


def at_ports(ops: GraphOps, contents: Contents) -> Contents:
    """For each port, the contents of its region."""

    def taken(x: Array) -> Array:
        return [taken(each) for each in x] if isinstance(x, list) else ops.take(x, _LINK)

    return Contents(*map(taken, contents))
