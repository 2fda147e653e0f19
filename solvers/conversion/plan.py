"""The conversions that some materials can run, in the numbers that the step reads."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solvers.conversion.table import HEAT_SCALE, HOTTEST, Conversion, reachable
from solvers.material import Material, capacity_of
from solvers.materials import Materials
from solvers.properties import Properties, channel_order, properties_of
from solvers.units import rate

SOLID = -1  # in place of a channel


class Move(NamedTuple):
    """One conversion, on a plan's channels."""

    conversion: Conversion
    lot: tuple[tuple[int, int], ...]  # (channel or SOLID, quanta gained)
    capacity: int  # gained
    solid: Material | None  # the one that it uses or makes
    number: int  # that solid's, in `State.solid`
    floats: bool  # whether that solid is lighter than the liquid that it freezes from
    replaces: int  # the number of the solid that it needs to have been there, if any

    @property
    def cools(self) -> bool:
        """Whether it is freezing or condensing."""
        return self.conversion.ceiling < HOTTEST

    @property
    def solid_gain(self) -> int:
        """The quanta of its solid that a lot makes, or if negative, uses."""
        return dict(self.lot).get(SOLID, 0)

    def approach(self, bound: int) -> int:
        """The energy by which a lot brings a cell nearer to its floor or ceiling, rounded up."""
        gain = self.conversion.heat * HEAT_SCALE - self.capacity * bound
        return -((gain if bound == self.conversion.floor else -gain) // HEAT_SCALE)


class Fuel(NamedTuple):
    """Something that can burn, whether or not the plan has anything for it to burn in."""

    channel: int  # or SOLID
    number: int  # a solid's
    least: int  # quanta
    ignition: int  # in 2^-16 K
    lean: int  # a gas's least share of all the gas, in 2^-16
    oxidisers: int  # how many the table has for it
    exposure: float  # its cell's m2 of one face over its m3; for a gas, 1
    moves: tuple[int, ...]  # the oxidiser's move of each of its fires; the fuel's comes next


class Plan(NamedTuple):
    """All that the step needs to know of the materials."""

    channels: tuple[Material, ...]
    properties: Properties
    moves: tuple[Move, ...]
    upright: bool  # whether the map has an up and a down
    cell_size: float  # m
    has_fire: bool  # whether the table has any, among these materials or others
    fuels: tuple[Fuel, ...]
    smothering: tuple[int, ...]  # the gases that are no oxidiser, and no fire's fumes


class Outcome(NamedTuple):
    """What one step did to a batch."""

    plan: Plan
    lots: np.ndarray  # (worlds, moves)
    reshaped: np.ndarray  # (cells, 3): the world, y and x where a solid came or went


@lru_cache(maxsize=256)
def plan_for(materials: Materials, present: frozenset[str]) -> Plan:
    """The plan for these materials, with a channel for all that they can turn into."""
    conversions = reachable(materials.conversions, present)
    names = present.union(*(conversion.outputs for conversion in conversions))
    mobile = (materials[name] for name in names if materials[name].phase != "solid")
    channels = tuple(sorted(mobile, key=channel_order))
    moves = tuple(_move(conversion, materials, channels) for conversion in conversions)
    fires = [c for c in materials.conversions if c.burn and c.given]
    of_fire = {name for c in fires for name, _ in c.lot}
    fuels = [materials[name] for name in dict.fromkeys(c.needs for c in fires) if name in names]
    return Plan(
        channels,
        properties_of(channels, 0),
        moves,
        not materials.headroom,
        materials.cell_size,
        bool(fires),
        tuple(_fuel(material, materials, channels, conversions) for material in fuels),
        tuple(i for i, x in enumerate(channels) if x.phase == "gas" and x.name not in of_fire),
    )


def whole_plan(materials: Materials, channels: Iterable[Material]) -> Plan:
    """The plan for these channels, and for any solid that a cell may come to hold."""
    solids = (material for material in materials.values() if material.phase == "solid")
    return plan_for(materials, frozenset(material.name for material in (*channels, *solids)))


def _fuel(
    fuel: Material, materials: Materials, channels: Sequence[Material], own: Sequence[Conversion]
) -> Fuel:
    used = [c for c in materials.conversions if c.lot[0][0] == fuel.name and not c.given]
    burns = [(-c.lot[0][1], c.burn) for c in used if c.burn]
    solid = fuel.phase == "solid"
    # A pool that is seen from above shows its top.
    thickness = materials.cell_size if solid else materials.headroom or materials.cell_size
    return Fuel(
        SOLID if solid else channels.index(fuel),
        materials.number(fuel.name) if solid else 0,
        min(least for least, _ in burns),
        min(burn.ignition for _, burn in burns),
        rate(min(burn.flame.least_fuel for _, burn in burns)),
        len(burns),
        1.0 if fuel.phase == "gas" else 1 / thickness,
        tuple(i for i, c in enumerate(own) if c.burn and c.given and c.needs == fuel.name),
    )


def _move(conversion: Conversion, materials: Materials, channels: Sequence[Material]) -> Move:
    parts = [(materials[name], count) for name, count in conversion.lot]
    solid = next((material for material, _ in parts if material.phase == "solid"), None)
    return Move(
        conversion,
        tuple((SOLID if m is solid else channels.index(m), count) for m, count in parts),
        sum(count * capacity_of(material) for material, count in parts),
        solid,
        materials.number(solid.name) if solid else 0,
        bool(solid and conversion.ceiling < HOTTEST and solid.density < parts[0][0].density),
        materials.number(conversion.needs) if conversion.needs else 0,
    )
