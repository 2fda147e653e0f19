"""The integer properties of a world's mobile materials, as the physics reads them."""

import math
import zlib
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from solvers import units
from solvers.material import PHASES, Material, Vapour, capacity_of
from solvers.ops import Array

WATER_DENSITY = 998.2  # kg/m3; relative densities are against this
# A liquid of this viscosity (Pa s) is half as mobile as water. It puts lava at a twentieth.
HALF_MOBILE_VISCOSITY = 5.0


class Channel(NamedTuple):
    """One mobile material. Density, viscosity and repose count in 2^-16."""

    capacity: Array  # heat capacity of one quantum
    conductivity: Array
    density: Array  # relative to water
    viscosity: Array  # 0 runs like water, 1 does not run at all
    repose: Array  # the tangent of the angle of repose
    key: Array  # see `key_of`
    cold: Array  # these three are `material.Stable`
    hot: Array
    least: Array


class Pair(NamedTuple):
    """Two channels of one phase, and how strongly they layer."""

    heavy: int
    light: int
    contrast: Array  # in 2^-16: the Atwood number for gases; 1, or 0 if equally dense, for liquids


class Volatile(NamedTuple):
    """A channel that evaporates or condenses by its vapour pressure."""

    channel: int
    vapour: int | None  # the vapour's channel, if it has one: its own, if it condenses
    curve: Vapour


class Properties(NamedTuple):
    """All that a tick needs to know of the materials. Channels run powders, liquids, gases."""

    channels: tuple[Channel, ...]
    powders: tuple[int, ...]
    liquids: tuple[int, ...]
    gases: tuple[int, ...]
    liquid_pairs: tuple[Pair, ...]
    gas_pairs: tuple[Pair, ...]
    heat_speed: Array  # turns a conductivity into a conductance, in 2^-10
    volatiles: tuple[Volatile, ...] = ()

    def phases(self) -> dict[str, tuple[int, ...]]:
        """The channels of each mobile phase, in channel order."""
        return {"powder": self.powders, "liquid": self.liquids, "gas": self.gases}


def channel_order(material: Material) -> tuple[int, float, str]:
    """The sort key of channels: by phase, and the heaviest first."""
    return PHASES.index(material.phase), -material.density, material.name


def conductivity_of(material: Material) -> int:
    """The conductivity in fixed point. Only a true zero rounds to zero."""
    fixed = round(material.conductivity * 2**units.CONDUCTIVITY_BITS)
    return max(fixed, int(material.conductivity > 0))


def key_of(name: str) -> int:
    """A number by which a tick can know a material. float32 holds it exactly."""
    return zlib.crc32(name.encode()) >> 8


def properties_of(materials: Sequence[Material], heat_speed: float) -> Properties:
    """The properties of `materials`, which are in channel order."""
    powders, liquids, gases = (
        tuple(i for i, material in enumerate(materials) if material.phase == phase)
        for phase in PHASES[1:]
    )

    def atwood(i: int, j: int) -> float:
        heavy, light = materials[i].density, materials[j].density
        # Vapour that was sorted out of the air would condense under the roof for ever.
        if i in gases and (materials[i].vapour or materials[j].vapour):
            return 0.0
        return (heavy - light) / (heavy + light)

    bits = units.ENERGY_BITS - units.CONDUCTIVITY_BITS + units.HEAT_SPEED_BITS
    places = {material.name: i for i, material in enumerate(materials)}
    curves = [(i, material.vapour) for i, material in enumerate(materials) if material.vapour]
    return Properties(
        tuple(_channel(material) for material in materials),
        powders,
        liquids,
        gases,
        tuple(Pair(i, j, units.ONE if atwood(i, j) else 0) for i, j in combinations(liquids, 2)),
        tuple(Pair(i, j, units.rate(atwood(i, j))) for i, j in combinations(gases, 2)),
        round(heat_speed / units.TICKS_PER_SECOND * 2**bits),
        tuple(Volatile(i, places.get(x.name), x._replace(name="")) for i, x in curves),
    )


def mapped(change: Callable[[Any], Any], properties: Properties) -> Properties:
    """The same properties, with each number changed and their structure kept."""

    def pairs(given: tuple[Pair, ...]) -> tuple[Pair, ...]:
        return tuple(pair._replace(contrast=change(pair.contrast)) for pair in given)

    return properties._replace(
        channels=tuple(Channel(*map(change, channel)) for channel in properties.channels),
        liquid_pairs=pairs(properties.liquid_pairs),
        gas_pairs=pairs(properties.gas_pairs),
        heat_speed=change(properties.heat_speed),
        volatiles=tuple(
            x._replace(curve=Vapour("", *map(change, x.curve[1:]))) for x in properties.volatiles
        ),
    )


def _channel(material: Material) -> Channel:
    return Channel(
        capacity_of(material),
        conductivity_of(material),
        units.rate(material.density / WATER_DENSITY),
        units.rate(material.viscosity / (material.viscosity + HALF_MOBILE_VISCOSITY)),
        units.rate(_tangent(material.angle_of_repose * math.pi / 180)),
        key_of(material.name),
        *material.stable,
    )


def _tangent(angle: float) -> float:
    """Lambert's continued fraction. `math.tan` may differ in its last bit between machines."""
    tail = 0.0
    for odd in range(21, 1, -2):
        tail = angle * angle / (odd - tail)
    return angle / (1 - tail)
