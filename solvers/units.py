"""The quanta and the limits. docs/architecture.md shows why nothing overflows within them."""

TICKS_PER_SECOND = 15
ROOM_TEMPERATURE = 293.15  # K
GRAVITY = 9.80665  # m/s2
ATMOSPHERE = 101_325.0  # Pa
GAS_CONSTANT = 8.314462618  # J/(mol K)
MOLES_PER_CELL = ATMOSPHERE / (GAS_CONSTANT * ROOM_TEMPERATURE)

# Solids, powders and liquids count in quanta of volume, and gases in quanta of moles.
FULL_BITS = 20
FULL = 1 << FULL_BITS  # quanta in a full cell
GAS_BITS = 18
GAS_FULL = 1 << GAS_BITS  # quanta in a cell at one atmosphere and room temperature
MAX_FILL = 4 * FULL  # liquid and powder in one cell: the bottom of a lake 1,200 deep
MAX_GAS = 1024 * GAS_FULL
MAX_PLANE = 1 << 28  # the size of any value in a process's plane, so that several can be summed
# Gas in a flooded cell has this much room, so that its pressure is finite.
MIN_GAS_ROOM = FULL >> 10
# Added to what falls or bubbles up. Rounding down would leave the last quanta hanging for ever.
TRACE = 16

ENERGY_BITS = 14  # energy counts in 2^-14 J, and conductance in 2^-14 J/K a tick
MAX_CRUMBS = 1 << 18  # energy: far more than rounding ever leaves behind in an emptied cell
CAPACITY_BITS = 24  # heat capacity counts in 2^-24 J/K
TEMPERATURE_BITS = 16  # temperature counts in 2^-16 K
KELVIN = 1 << TEMPERATURE_BITS
CONDUCTIVITY_BITS = 16  # conductivity counts in 2^-16 W/(m K)
HEAT_SPEED_BITS = 10
MAX_CONDUCTANCE = 1 << 36  # 4e6 J/K a tick, past what any full cell can take

RATE_BITS = 16  # rates, gates and relative properties count in 2^-16
ONE = 1 << RATE_BITS
SHARE_BITS = 24  # a channel's share of its phase counts in 2^-24
WHOLE = 1 << SHARE_BITS

MIN_TEMPERATURE = 1.0  # K
MAX_TEMPERATURE = 6000.0  # K
# What rounding may have made of those, and a save or a parcel may therefore hold.
STORED_TEMPERATURES = (0.25, 6020.0)
DEFAULT_HEAT_SPEED = 10_000
MAX_HEAT_SPEED = 1_000_000
MAX_CELLS = 8192 * 8192
MAX_SIDE = 65_536
TILE_HEIGHT, TILE_WIDTH = 16, 32  # cells that sleep, or are drawn again, together
MAX_CHANNELS = 63  # mobile materials in one world: one bit each in a signed word


def rate(value: float) -> int:
    """A fraction in fixed point."""
    return round(value * ONE)
