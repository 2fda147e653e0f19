"""The conversions that some materials can run, in the numbers that the step reads."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solvers.conversion.table import HEAT_SCALE, HOTTEST, PHASE_CHANGE, Conversion, reachable
from solvers.material import Material, capacity_of
from solvers.materials import Materials
from solvers.properties import Properties, channel_order, properties_of

SOLID = -1  # in place of a channel


class Move(NamedTuple):
    """One conversion, on a plan's channels."""

    conversion: Conversion
    lot: tuple[tuple[int, int], ...]  # (channel or SOLID, quanta gained)
    capacity: int  # gained
    solid: Material | None  # the one that it uses or makes
    number: int  # that solid's, in `State.solid`
    floats: bool  # whether that solid is lighter than the liquid that it freezes from

    @property
    def cools(self) -> bool:
        """Whether it is freezing or condensing."""
        return self.conversion.ceiling < HOTTEST

    @property
    def solid_gain(self) -> int:
        """The quanta of its solid that a lot makes, or if negative, uses."""
        return dict(self.lot).get(SOLID, 0)

    @property
    def melts(self) -> bool:
        """Whether it is a solid's change of phase."""
        return self.solid_gain < 0 and self.conversion.cause == PHASE_CHANGE

    def approach(self, bound: int) -> int:
        """The energy by which a lot brings a cell nearer to its floor or ceiling, rounded up."""
        gain = self.conversion.heat * HEAT_SCALE - self.capacity * bound
        return -((gain if bound == self.conversion.floor else -gain) // HEAT_SCALE)


class Plan(NamedTuple):
    """All that the step needs to know of the materials."""

    channels: tuple[Material, ...]
    properties: Properties
    moves: tuple[Move, ...]
    upright: bool  # whether the map has an up and a down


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
    return Plan(channels, properties_of(channels, 0), moves, not materials.headroom)


def whole_plan(materials: Materials, channels: Iterable[Material]) -> Plan:
    """The plan for these channels, and for any solid that a cell may come to hold."""
    solids = (material for material in materials.values() if material.phase == "solid")
    return plan_for(materials, frozenset(material.name for material in (*channels, *solids)))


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
    )
