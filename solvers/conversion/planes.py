"""The planes that the conversions use, and the processes that bring them."""

import numpy as np

from solvers.conversion.vapour import AMBIENT, evaporation
from solvers.process import Plane, Process
from solvers.state import State
from solvers.units import TICKS_PER_SECOND

# Below `ALIGHT`, how near a fuel is to catching. From there up it burns, and the rest is credit.
FLAME, ALIGHT = Plane("fire.flame", 0), 1 << 16
# What reactions gave off in the last tick, in 2^14 quanta of energy. It is negative in the gas that
# a flame reaches into.
POWER, POWER_BITS = Plane("fire.power"), 14
_FLAMES = Process("flames", (FLAME, POWER))
NAMES = (FLAME.name, POWER.name, AMBIENT.name)


def processes(burns: bool, evaporates: bool, cell_size: float, upright: bool) -> list[Process]:
    """Those of a world with fire, with evaporation, or with both."""
    return [_FLAMES] * burns + [evaporation(cell_size, upright)] * evaporates


def watts(state: State) -> np.ndarray:
    """(batch, H, W): what reactions gave off in the last tick, or zeros if no plane has kept it."""
    power = state.fields().hidden.get(POWER.name, np.zeros(state.shape))
    return np.maximum(power, 0) * (state.materials.joules * 2**POWER_BITS * TICKS_PER_SECOND)
