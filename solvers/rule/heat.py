"""Heat conducts through all matter, and gas that is warmer below overturns."""

from solvers.faces import Face, Flows, conductance, stirring
from solvers.ops import Ops, clip
from solvers.properties import Properties
from solvers.proposal import HEAT
from solvers.rule.constants import Constants, times
from solvers.units import KELVIN, TEMPERATURE_BITS


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants) -> Flows:
    """The face's conductance."""
    a, b = face.a, face.b
    # Two half cells in series: the harmonic mean.
    both = ops.maximum(a.conductivity + b.conductivity, 1)
    mean = ops.portion(ops.wide(2 * a.conductivity), b.conductivity, both)
    passed = conductance(ops, mean, properties.heat_speed)
    if face.down:
        # Convection sets in over the first kelvin.
        unstable = clip(ops, b.temperature - a.temperature, 0, KELVIN)
        overturning = stirring(ops, a.gas_capacity, b.gas_capacity)
        overturning = ops.scale(overturning, unstable, TEMPERATURE_BITS)
        passed = passed + times(ops, overturning, constants.convection)
    return {HEAT: passed}
