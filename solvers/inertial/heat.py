"""Heat conducts through all matter, and fluid that is warmer below overturns within a cell's size.

Larger currents are the flow's own: warm liquid and gas weigh less, and carry their heat along.
"""

from dataclasses import dataclass

from solvers import units
from solvers.cells import capacity_in
from solvers.faces import Face, stirring
from solvers.ops import Ops, clip
from solvers.process import HEAT, Changes, Process
from solvers.properties import Properties
from solvers.rule import heat
from solvers.staggered import STEPS, Lattice, ahead
from solvers.units import FULL, KELVIN, RATE_BITS, TEMPERATURE_BITS

# Within gas, `heat_speed` counts for 2^-this, or conduction would wipe out every draught's cause.
_GAS_BITS = 5
_EDDIES = 3.75  # m2/s, where each metre is a kelvin or more warmer than the one above


def process(grid: Lattice, upright: bool = True) -> Process:
    """Conduction, for one step and one size of cell. Only an `upright` map has eddies."""
    return Process("heat", flows=_Rule(grid, upright), moves=("heat",), where=heat.PROCESS.where)


@dataclass(frozen=True)
class _Rule:
    grid: Lattice
    upright: bool

    def __call__(self, ops: Ops, face: Face, properties: Properties) -> Changes:
        a, b, size = face.a, face.b, self.grid.cell_size
        # A face passes as much at any size, but a smaller cell holds less.
        share = round(2**12 / (self.grid.steps * size * size))
        passed = ops.scale(heat.conduction(ops, face, properties), share, 12)
        airy = ops.minimum(a.room, b.room) > FULL - 1  # floats leave less than a quantum about
        passed = ops.where(airy, ops.scale(passed, 1, _GAS_BITS), passed)
        if face.down and self.upright:
            # Gas's own currents are weak, and strong eddies would wipe out what drives them.
            fluid = capacity_in(ops, a.amounts, properties.liquids, properties, a.fill * 0)
            fluid = fluid + ops.scale(a.gas_capacity, 1, 3)
            unstable = clip(ops, b.temperature - a.temperature, 0, round(KELVIN * size))
            most = stirring(ops, fluid, ahead(ops, fluid, STEPS[0]))
            strength = min(4 * _EDDIES / self.grid.speed / size, 1) / size
            unstable = ops.scale(unstable, units.rate(strength), RATE_BITS)
            passed = passed + ops.scale(most, unstable, TEMPERATURE_BITS)
        return {HEAT: passed}
