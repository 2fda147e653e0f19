"""Heat conducts through all matter, and gas that is warmer below overturns."""

from solvers.faces import Face, conductance, stirring
from solvers.ops import Array, Ops, clip
from solvers.perception.sight import Drive, Perception, Sight
from solvers.process import HEAT, Changes, Process
from solvers.properties import Properties
from solvers.rule.constants import DEFAULT, Constants, times
from solvers.units import KELVIN, TEMPERATURE_BITS


def flows(ops: Ops, face: Face, properties: Properties, constants: Constants = DEFAULT) -> Changes:
    """The face's conductance."""
    a, b = face.a, face.b
    passed = conduction(ops, face, properties)
    if face.down:
        # Convection sets in over the first kelvin.
        unstable = clip(ops, b.temperature - a.temperature, 0, KELVIN)
        overturning = stirring(ops, a.gas_capacity, b.gas_capacity)
        overturning = ops.scale(overturning, unstable, TEMPERATURE_BITS)
        passed = passed + times(ops, overturning, constants.convection)
    return {HEAT: passed}


def conduction(ops: Ops, face: Face, properties: Properties) -> Array:
    """The conductance of two half cells in series: that of the harmonic mean."""
    near, far = face.a.conductivity, face.b.conductivity
    mean = ops.portion(ops.wide(2 * near), far, ops.maximum(near + far, 1))
    return conductance(ops, mean, properties.heat_speed)


def _weaker(s: Sight) -> Array:
    """The most that the face could pass, were the better conductor perfect."""
    conductivity = s.ops.minimum(s.face.a.conductivity, s.face.b.conductivity)
    return conductance(s.ops, 2 * conductivity, s.properties.heat_speed)


def _stronger(s: Sight) -> Array:
    conductivity = s.ops.maximum(s.face.a.conductivity, s.face.b.conductivity)
    return conductance(s.ops, conductivity, s.properties.heat_speed)


PROCESS = Process(
    "heat",
    flows=flows,
    moves=("heat",),
    where=lambda face: abs(face.a.temperature - face.b.temperature) > 1,
    perception=Perception(
        amount="temperature",
        bits=TEMPERATURE_BITS,
        lead="temperature",
        enters=lambda cells: cells.capacity > 0,
        drives={
            "weaker": Drive(_weaker),
            "stronger": Drive(_stronger, exponential=True),
            "stirring": Drive(
                lambda s: stirring(s.ops, s.face.a.gas_capacity, s.face.b.gas_capacity)
            ),
        },
    ),
)
