"""Doors, sources and edges: setting them up, and the handles on them. `sources` runs them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

from nca.game import cell_edits, sources
from nca.game.core import Core
from nca.game.draft import Draft, solid_in
from nca.game.editing import solid_named
from nca.game.ledger import Flow, Kind
from nca.game.parcel import MOST, Parcel
from nca.game.places import Place, pair, place_in
from nca.game.selectors import mobile_named, selected
from solvers import units
from solvers.errors import Error, plain, real_number, shown, whole_number


class Owner(Protocol):
    """A handle's world. Changes go through its calls, so that they are logged."""

    _core: Core

    def set_door(self, x: int, y: int, is_open: bool) -> None: ...
    def set_rate(self, number: int, rate: float) -> None: ...
    def remove_source(self, number: int) -> None: ...


@dataclass(frozen=True)
class Door:
    """A handle on the door at one cell. Dig the cell to remove it."""

    world: Owner
    x: int
    y: int

    @property
    def is_open(self) -> bool:
        """Whether it is open."""
        return bool(_leaf(self.world._core, (self.x, self.y)))

    def open(self) -> None:
        """Open it, which leaves vacuum in the doorway."""
        self.world.set_door(self.x, self.y, True)

    def close(self) -> None:
        """Close it, and push aside what is in the doorway. Raises if that cannot move."""
        self.world.set_door(self.x, self.y, False)


@dataclass(frozen=True)
class Source:
    """A handle on a source, drain, heater or pump."""

    world: Owner
    number: int

    @property
    def kind(self) -> str:
        """Which of the four it is."""
        return _flow(self.world._core, self.number).kind

    @property
    def rate(self) -> float:
        """Kilograms a game second, or watts."""
        return _flow(self.world._core, self.number).rate

    @property
    def total(self) -> float:
        """The kilograms or joules that it has really moved so far."""
        flow = _flow(self.world._core, self.number)
        return flow.moved * sources.quantum_of(flow, self.world._core.materials)

    def set_rate(self, rate: float) -> None:
        """Change the rate. Zero pauses it."""
        self.world.set_rate(self.number, rate)

    def remove(self) -> None:
        """Take it out of the world."""
        self.world.remove_source(self.number)


def add_door(core: Core, place: Place, material: str | None) -> Place:
    if place in core.records.doors:
        raise Error(f"there is a door at x={place[0]}, y={place[1]} already")
    draft = Draft(core, [place])
    there = solid_in(draft[place])
    if material is not None or not there:
        solid = solid_named(core.materials, "wood" if material is None else material)
        if solid != there:
            kelvin = max(draft[place].temperature, units.MIN_TEMPERATURE)
            leaf = Parcel.at({solid: solid.full}, min(kelvin, units.MAX_TEMPERATURE))
            cell_edits.build(draft, {place: leaf})
            draft.commit("build", given=[leaf])
    core.records.doors[place] = {}
    return place


def set_door(core: Core, place: Place, is_open: Any) -> None:
    if not isinstance(plain(is_open), Real) or is_open not in (True, False):
        raise Error(f"is_open must be True or False, not {shown(is_open)}")
    if bool(_leaf(core, place)) == bool(is_open):
        return
    draft = Draft(core, [place])
    if is_open:
        solid, draft[place] = draft[place].divided(draft[place].only("solid"))
        leaf = solid.totals()
    else:
        cell_edits.build(draft, {place: Parcel.of(_leaf(core, place), core.materials)})
        leaf = {}
    draft.commit()
    core.records.doors[place] = leaf


def add_flow(core: Core, kind: Kind, at: Any, rate: Any, material: str = "", **own: Any) -> int:
    """A flow at an (x, y), with the fields that only its kind has. Returns its number."""
    added = [mobile_named(core.materials, material)] if kind == "source" else []
    name = "" if kind == "heater" else selected(core.materials, material).name
    x, y = place_in(core.shape, *pair("source", at))
    flow = Flow(kind, x, y, checked_rate(kind, rate), name, **own)
    core.widen(added)
    core.records.issued += 1
    core.records.flows[core.records.issued], core.flow_table = flow, None
    return core.records.issued


def set_rate(core: Core, number: Any, rate: Any) -> None:
    flow = _flow(core, number)
    flow.rate, core.flow_table = checked_rate(flow.kind, rate), None


def remove_flow(core: Core, number: Any) -> None:
    _flow(core, number)
    del core.records.flows[int(number)]
    core.flow_table = None


def checked_rate(kind: str, rate: Any) -> float:
    """Only a heater's may be negative."""
    if kind == "heater":
        return real_number("watts", rate, -MOST, MOST)
    return real_number("rate", rate, 0, MOST, "kg/s")


def _flow(core: Core, number: Any) -> Flow:
    flow = core.records.flows.get(whole_number("a source's number", number, 0))
    if flow is None:
        raise Error(f"there is no standing flow number {shown(number)}")
    return flow


def _leaf(core: Core, place: Place) -> dict[str, int]:
    if place not in core.last_records.doors:
        raise Error(f"there is no door at x={place[0]}, y={place[1]}")
    return core.last_records.doors[place]
