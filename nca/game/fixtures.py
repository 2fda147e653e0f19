"""`World`'s fixtures: doors, standing flows and the map's edges."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nca.game import edits, sources
from nca.game.calls import Calls, shared_input
from nca.game.draft import Draft, solid_in
from nca.game.editing import mobile_named, solid_named
from nca.game.ledger import Flow
from nca.game.parcel import MOST, Parcel
from nca.game.places import Place, pair, place_in
from solvers import units
from solvers.errors import Error, real_number, unknown
from solvers.files import canonical


@dataclass(frozen=True)
class Door:
    """A handle on the door at one cell. Dig the cell to remove it."""

    world: "Fixtures"
    x: int
    y: int

    @property
    def is_open(self) -> bool:
        """Whether it is open."""
        return bool(self.world._leaf((self.x, self.y)))

    def open(self) -> None:
        """Open it, which leaves vacuum in the doorway."""
        self.world.set_door(self.x, self.y, True)

    def close(self) -> None:
        """Close it, and push aside what is in the doorway. Raises if that cannot move."""
        self.world.set_door(self.x, self.y, False)


@dataclass(frozen=True)
class Source:
    """A handle on a standing source, drain, heater or pump."""

    world: "Fixtures"
    number: int

    @property
    def kind(self) -> str:
        """Which of the four it is."""
        return self.world._flow(self.number).kind

    @property
    def rate(self) -> float:
        """Kilograms a game second, or watts."""
        return self.world._flow(self.number).rate

    @property
    def total(self) -> float:
        """The kilograms or joules that it has really moved so far."""
        flow = self.world._flow(self.number)
        return flow.moved * sources.quantum_of(flow, self.world._core.materials)

    def set_rate(self, rate: float) -> None:
        """Change the rate. Zero pauses it."""
        self.world.set_rate(self.number, rate)

    def remove(self) -> None:
        """Take it out of the world."""
        self.world.remove_source(self.number)


class Fixtures(Calls):
    """Standing flows act before each tick, and carry over what is less than a quantum."""

    @shared_input
    def add_door(self, x: int, y: int, material: str | None = None) -> Door:
        """A closed door. A solid that is there becomes its leaf; else one is built, of wood."""
        place, core = place_in(self._core.shape, x, y), self._core
        if place in core.books.doors:
            raise Error(f"there is a door at x={x}, y={y} already")
        draft = Draft(core, [place])
        there = solid_in(draft[place])
        solid = (
            there if there and material is None else solid_named(core.materials, material or "wood")
        )
        if solid != there:
            kelvin = min(
                max(draft[place].temperature, units.MIN_TEMPERATURE), units.MAX_TEMPERATURE
            )
            leaf = Parcel.at({solid: solid.full}, kelvin)
            edits.build(draft, {place: leaf})
            draft.enter("build", leaf)
            draft.commit()
        core.books.doors[place] = {}
        return Door(self, *place)

    @shared_input
    def set_door(self, x: int, y: int, is_open: bool) -> None:
        """Open or close a door. An open one's leaf keeps its heat, and counts in `totals`."""
        place, core = place_in(self._core.shape, x, y), self._core
        if is_open not in (True, False):
            raise Error(f"is_open must be True or False, not {is_open!r}")
        if bool(self._leaf(place)) == bool(is_open):
            return
        draft = Draft(core, [place])
        if is_open:
            leaf = edits.take(draft, place, draft[place].only("solid")).totals()
        else:
            edits.build(draft, {place: Parcel.of(self._leaf(place), core.materials)})
            leaf = {}
        draft.commit()
        core.books.doors[place] = leaf

    def doors(self) -> list[Door]:
        """Every door, oldest first."""
        return [Door(self, *place) for place in self._core.books.doors]

    @shared_input
    def add_source(
        self,
        x: int,
        y: int,
        material: str,
        rate: float,
        temperature: float = units.ROOM_TEMPERATURE,
    ) -> Source:
        """A spring or a vent, of `rate` kg a game second."""
        low, high = units.MIN_TEMPERATURE, units.MAX_TEMPERATURE
        kelvin = real_number("temperature", temperature, low, high, "K")
        return self._stand("source", x, y, rate, material, temperature=kelvin)

    @shared_input
    def add_drain(self, x: int, y: int, material: str, rate: float) -> Source:
        """A drain of up to `rate` kg a game second."""
        return self._stand("drain", x, y, rate, material)

    @shared_input
    def add_pump(self, source: Any, target: Any, material: str, rate: float) -> Source:
        """A pump from one (x, y) to another, of up to `rate` kg a game second."""
        outlet = place_in(self._core.shape, *pair("target", target))
        return self._stand("pump", *pair("source", source), rate, material, to=list(outlet))

    @shared_input
    def add_heater(self, x: int, y: int, watts: float) -> Source:
        """A heater, or with negative watts a cooler. `heat_speed` does not scale it."""
        return self._stand("heater", x, y, watts)

    @shared_input
    def set_rate(self, number: int, rate: float) -> None:
        """Change a standing flow's rate."""
        flow = self._flow(number)
        flow.rate = _rate(flow.kind, rate)

    @shared_input
    def remove_source(self, number: int) -> None:
        """Remove a standing flow."""
        self._flow(number)
        del self._core.books.flows[number]

    def sources(self) -> list[Source]:
        """Every standing flow, oldest first."""
        return [Source(self, number) for number in self._core.books.flows]

    @shared_input
    def set_edge(
        self,
        side: str,
        beyond: str | Mapping[str, float],
        temperature: float = units.ROOM_TEMPERATURE,
    ) -> None:
        """Say what lies past the "top", "bottom", "left" or "right" edge, or "all" of them.

        `beyond` is "wall", "space", a gas at one atmosphere, or pascals by gas. Before each tick,
        the open cells along an open edge are made just that, so all else that reaches them leaves.
        """
        name, core = canonical(str(side)), self._core
        if name not in (*sources.SIDES, "all"):
            raise unknown("edge", side, (*sources.SIDES, "all"))
        cell = sources.outside(beyond, temperature, core.materials)
        core.widen(cell.quanta if cell else ())
        for own in sources.SIDES if name == "all" else [name]:
            if cell is None:
                core.books.edges.pop(own, None)
            else:
                core.books.edges[own] = cell.totals()

    def _stand(self, kind: str, x: Any, y: Any, rate: Any, *material: str, **rest: Any) -> Source:
        core = self._core
        stuff = [mobile_named(core.materials, name) for name in material]
        (x, y), name = place_in(core.shape, x, y), "".join(one.name for one in stuff)
        flow = Flow(kind, x, y, _rate(kind, rate), name, **rest)
        core.widen(stuff if kind == "source" else ())
        core.books.issued += 1
        core.books.flows[core.books.issued] = flow
        return Source(self, core.books.issued)

    def _flow(self, number: int) -> Flow:
        if not isinstance(number, int | np.integer) or number not in self._core.books.flows:
            raise Error(f"there is no standing flow number {number!r}")
        return self._core.books.flows[number]

    def _leaf(self, place: Place) -> dict[str, int]:
        if place not in self._core.books.doors:
            raise Error(f"there is no door at x={place[0]}, y={place[1]}")
        return self._core.books.doors[place]


def _rate(kind: str, rate: Any) -> float:
    if kind == "heater":
        return real_number("watts", rate, -MOST, MOST)
    return real_number("rate", rate, 0, MOST, "kg/s")
