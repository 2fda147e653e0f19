"""A world as a problem in conduction: C dT/dt = div(k grad T) + heating."""

from typing import NamedTuple

import numpy as np

from solvers import units
from solvers.jit import compiled
from solvers.material import ADMITS
from solvers.state import State, solid_table
from solvers.units import FULL, GAS_FULL

JOULE = 2.0**units.ENERGY_BITS  # quanta of energy, and of conductance
_PER_KELVIN = 2.0**-units.CAPACITY_BITS
_LIQUID, _POWDER = ADMITS["liquid"], ADMITS["powder"]


class Conduction(NamedTuple):
    """Each is (height, width) float64, and zero in vacuum. Joules are those in each m3."""

    temperature: np.ndarray  # K
    conductivity: np.ndarray  # J/K a tick, through one cell; it includes `heat_speed`
    capacity: np.ndarray  # J/K
    heating: np.ndarray  # J a tick


class Faces(NamedTuple):
    """Conductances in J/K a tick. They are flat, with a `margin`, as the solvers' fields are."""

    down: np.ndarray
    side: np.ndarray
    width: int


def conduction_of(state: State) -> Conduction:
    """The first world, with no heating. A test holds it equal to `cells.describe`, a slower way."""
    properties = state.properties()
    channels = np.array([(c.capacity, c.conductivity) for c in properties.channels], float)
    ends = np.cumsum([len(phase) for phase in properties.phases().values()])
    planes = state.solid[0], state.solid_mass[0], state.amounts[0], state.energy[0]
    found = np.zeros((4, *state.shape[1:]))
    area = state.materials.cell_size * state.materials.cell_size
    speed = properties.heat_speed * 2.0**-units.HEAT_SPEED_BITS / JOULE / area
    tables = solid_table(state.materials), channels.reshape(-1, 2), ends
    # One layout, so that it compiles once.
    _measure(*map(np.ascontiguousarray, planes), *tables, speed, found)
    return Conduction(*found)


def faces_of(problem: Conduction) -> Faces:
    """As the rule has them: a harmonic mean, up to a quarter of the smaller heat capacity."""
    height, width = problem.capacity.shape
    down, side = np.zeros((2, height + 2, width))
    _join(problem.conductivity, problem.capacity, down[1:], side[1:])
    return Faces(down.ravel(), side.ravel(), width)


def margin(field: np.ndarray) -> np.ndarray:
    """A flat copy between two rows of zeros, so that every cell has four neighbours."""
    flat = np.zeros((field.shape[0] + 2, field.shape[1]))
    flat[1:-1] = field
    return flat.ravel()


@compiled
def _measure(
    solid: np.ndarray,
    mass: np.ndarray,
    amounts: np.ndarray,
    energy: np.ndarray,
    solids: np.ndarray,
    channels: np.ndarray,
    ends: np.ndarray,
    speed: float,
    found: np.ndarray,
) -> None:
    for y in range(solid.shape[0]):
        for x in range(solid.shape[1]):
            kind = solid[y, x]
            capacity, conductivity = float(mass[y, x]) * solids[0, kind], float(solids[1, kind])
            admits, first, filled = solids[2, kind], 0, 0.0
            for phase in range(3):
                amount = through = 0.0
                for channel in range(first, ends[phase]):
                    own = amounts[channel, y, x]
                    amount += own
                    capacity += own * channels[channel, 0]
                    through += own * channels[channel, 1]
                first = ends[phase]
                if amount > 0:
                    # Powder, liquid and gas each conduct in the room that the last has left.
                    shut = admits < (_LIQUID if phase == 2 else _POWDER)
                    room = 0.0 if phase and shut else max(FULL - filled, 0.0)
                    volume = amount * (FULL // GAS_FULL) if phase == 2 else amount
                    conductivity += np.floor(through / amount * min(volume, room) / FULL)
                    filled += amount
            if capacity > 0:
                found[0, y, x] = energy[y, x] / (capacity * (_PER_KELVIN * JOULE))
                found[1, y, x] = conductivity * speed
                found[2, y, x] = capacity * _PER_KELVIN


@compiled
def _join(
    conductivity: np.ndarray, capacity: np.ndarray, down: np.ndarray, side: np.ndarray
) -> None:
    height, width = capacity.shape
    for y in range(height):
        for dy in range(2 if y + 1 < height else 1):
            faces, dx = down if dy else side, 1 - dy
            for x in range(width - dx):
                a, b = conductivity[y, x], conductivity[y + dy, x + dx]
                most = min(capacity[y, x], capacity[y + dy, x + dx]) / 4
                quanta = min(2 * a * b / max(a + b, 1e-30), most) * JOULE
                faces[y, x] = np.floor(min(quanta, units.MAX_CONDUCTANCE)) / JOULE
