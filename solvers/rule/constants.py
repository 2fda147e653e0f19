"""The rule's rates. Each is a fraction per tick."""

from dataclasses import dataclass, fields

from solvers.errors import real_number
from solvers.ops import Array, Ops
from solvers.units import RATE_BITS, rate


@dataclass(frozen=True)
class Constants:
    """The defaults are the reference. Others give a different automaton to learn from."""

    # Overfill per cell of water above. More levels a U-tube sooner, and shrinks deep lakes.
    gravity: float = 0.0025
    # The share of a liquid's flow that lasts to the next tick. Without it, levelling is glacial.
    retention: float = 0.985
    # How a pressure difference speeds the flow up. Waves grow without bound near 0.5.
    pressure_gain: float = 0.25
    # Flow in direct answer to pressure, which damps checkerboards.
    pressure_damping: float = 0.1
    # The share of what fits below that falls.
    fall: float = 0.5
    # How a step in the surface speeds the flow up. Without it, water slumps like honey.
    spread_gain: float = 0.1
    # Flow in direct answer to a step in the surface.
    spread: float = 0.2
    # How fast two liquids change places, and how fast they blend sideways.
    liquid_layering: float = 0.2
    liquid_mixing: float = 0.1

    # The share of what fits below that falls through gas, and through liquid.
    powder_fall: float = 0.5
    powder_sink: float = 0.125
    # The share that slides off a slope one cell too steep. With the fall, it cannot overfill.
    slide: float = 0.25

    # The share of a pressure difference that is evened out, and of the last flow that lasts.
    gas_flow: float = 0.3
    gas_retention: float = 0.95
    # Mixing against layering sets how deep the boundary between two gases is.
    gas_mixing: float = 0.04
    gas_layering: float = 0.1
    # How hard gas overturns when it is warmer below, of the most that is stable.
    convection: float = 0.8

    def __post_init__(self) -> None:
        for field in fields(self):
            self.__dict__[field.name] = real_number(field.name, getattr(self, field.name), 0, 1)


DEFAULT = Constants()


def times(ops: Ops, x: Array, constant: float) -> Array:
    """x times one of the constants."""
    return ops.scale(x, rate(constant), RATE_BITS)
