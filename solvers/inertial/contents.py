"""What a cell holds, as the inertial physics weighs it, and the pressure that this makes."""

from typing import NamedTuple

from solvers import units
from solvers.cells import Cells
from solvers.inertial.grid import QUANTUM, STIFFNESS_BITS, Grid
from solvers.ops import Array, Ops, clip, total
from solvers.properties import Properties
from solvers.staggered import UNIT, UNIT_BITS
from solvers.units import FULL, FULL_BITS, KELVIN, RATE_BITS

MASS_BITS = 20  # inertia counts in 2^-20 of a cell of water
WEIGHT_BITS = FULL_BITS + RATE_BITS  # and true mass, which is wide, in 2^-36
MODULUS_BITS = 20
# Sound would outrun a substep in anything lighter, so snow and wood are this hard to push.
_LEAST_DENSITY = units.rate(0.82)
_MOST_MASS = 16 << MASS_BITS
# Past 140 atmospheres, gas gains pressure this many halvings more slowly, and so never overflows.
_KNEE, _SOFTER_BITS = 16 * UNIT, 7
_MOST_OVERFILL = 2 * UNIT
_LEAST_ROOT = UNIT >> 10
ROUNDING = 12  # quanta: enough that each of four faces can move some


class Balance(NamedTuple):
    """The one pressure at which a cell's dense matter and its gas just fill it."""

    pressure: Array
    modulus: Array  # how fast that falls as the cell grows, in 2^-20
    doubt: Array  # how much of it a few quanta could make


def dense_volume(cells: Cells) -> Array:
    """Liquid and powder."""
    return (cells.powder + cells.liquid) * QUANTUM


def gas_work(ops: Ops, cells: Cells, grid: Grid) -> Array:
    """Pressure times volume, by the ideal gas law."""
    work = ops.scale(ops.wide(cells.gas), _per_quantum(ops, cells, grid), RATE_BITS)
    beyond = ops.maximum(work - _KNEE, 0)
    return ops.narrow(
        ops.minimum(work - beyond + ops.scale(beyond, 1, _SOFTER_BITS), 2 * _KNEE - 1)
    )


def packing(ops: Ops, pressure: Array, lasting: Array) -> Array:
    """How much dense matter fits in a cell under a pressure: 1 where that is the lasting one."""
    return UNIT + ops.scale(pressure - lasting, 1, STIFFNESS_BITS)


def balance(ops: Ops, cells: Cells, work: Array, lasting: Array, grid: Grid) -> Balance:
    """It solves dense / packing + work / pressure = 1, which is a quadratic."""
    least = packing(ops, work * 0, lasting)
    free = least - dense_volume(cells) - ops.scale(work, 1, STIFFNESS_BITS)
    free = ops.maximum(free, -_MOST_OVERFILL)
    work = ops.scale(work, least, UNIT_BITS)
    root = ops.root(ops.wide(free) * free + ops.wide(work) * (UNIT >> (STIFFNESS_BITS - 2)))
    # Of the two forms of the solution, the one in which nothing cancels.
    gentle = ops.divide(ops.wide(work) * UNIT, ops.maximum(ops.scale(root + abs(free), 1, 1), 1))
    pressure = ops.where(free > 0, gentle, (root - free) * (1 << (STIFFNESS_BITS - 1)))
    root = ops.maximum(root, _LEAST_ROOT)
    limited = ops.minimum(pressure, root * (1 << STIFFNESS_BITS))
    modulus = ops.divide(ops.wide(limited) * (1 << MODULUS_BITS), root)
    modulus = ops.scale(modulus, ops.minimum(packing(ops, pressure, lasting), 3 * UNIT), UNIT_BITS)
    gas = ops.where(cells.gas > 0, _per_quantum(ops, cells, grid), 0)
    doubt = ops.divide(ops.wide(gas) * (ROUNDING << (UNIT_BITS - RATE_BITS)), root)
    return Balance(pressure, modulus, doubt + ops.scale(modulus, ROUNDING * QUANTUM, MODULUS_BITS))


def dense_inertia(ops: Ops, cells: Cells, properties: Properties, loose: Array) -> Array:
    """Of the liquid, and of the share `loose` of the powder."""
    least = [ops.maximum(cells.fill * 0 + x.density, _LEAST_DENSITY) for x in properties.channels]
    liquid, powder = (
        total([ops.scale(cells.amounts[i], least[i], RATE_BITS) for i in phase], cells.fill * 0)
        for phase in (properties.liquids, properties.powders)
    )
    return ops.minimum(liquid + ops.scale(powder, loose, RATE_BITS), _MOST_MASS)


def gas_inertia(ops: Ops, work: Array) -> Array:
    """More than its real mass: as much as slows its sound to that of the liquids."""
    return ops.scale(work, 1, UNIT_BITS + STIFFNESS_BITS - MASS_BITS)


def true_mass(ops: Ops, cells: Cells, properties: Properties, phase: str) -> Array:
    """Of one phase. Wide."""
    channels, each = properties.channels, FULL // units.GAS_FULL if phase == "gas" else 1
    parts = [ops.wide(cells.amounts[i]) * channels[i].density for i in properties.phases()[phase]]
    return total(parts, ops.wide(cells.fill * 0)) * each


def liquid_density(ops: Ops, cells: Cells, properties: Properties) -> Array:
    """The mean, relative to water, in 2^-16. The world must have some liquid."""
    channels = properties.channels
    parts = [ops.wide(cells.shares[i]) * channels[i].density for i in properties.liquids]
    return ops.narrow(ops.scale(total(parts, None), 1, units.SHARE_BITS))


def loose_share(ops: Ops, cells: Cells, bed: Array) -> Array:
    """The share of the powder that has not settled, in 2^-16."""
    return ops.divide(ops.wide(cells.powder - bed) * units.ONE, ops.maximum(cells.powder, 1))


def warmth(ops: Ops, cells: Cells, most: float) -> Array:
    """The temperature over a room's, held within so many kelvin."""
    limit = round(most * KELVIN)
    return clip(ops, cells.temperature - round(units.ROOM_TEMPERATURE * KELVIN), -limit, limit)


def _per_quantum(ops: Ops, cells: Cells, grid: Grid) -> Array:
    """One quantum of gas's pressure times volume, in 2^-16 of the unit."""
    factor = grid.atmosphere / units.GAS_FULL / units.ROOM_TEMPERATURE
    return ops.scale(cells.temperature, round(factor * 2**28), 28)
