"""The books as JSON, for a save."""

from dataclasses import asdict
from typing import Any

from nca.game.editing import mobile_named
from nca.game.ledger import CARRY_BITS, CAUSES, Books, Flow, Threshold
from nca.game.parcel import MOST, checked_parcel
from nca.game.places import place_in
from nca.game.sources import SIDES
from nca.game.watches import FIELDS, Event
from solvers import units
from solvers.errors import Error, real_number, whole_number
from solvers.state import State


def books_table(books: Books) -> dict[str, Any]:
    """JSON has only text keys, so the tables with other keys become lists."""
    table = asdict(books)
    return table | {name: list(table[name].items()) for name in ("doors", "flows", "watches")}


def books_from(table: dict[str, Any], state: State) -> Books:
    """The reverse of `books_table`, checked against the world that they belong to."""
    shape, materials = state.shape[1:], state.materials
    books = Books(**table)
    books.doors = {place_in(shape, *place): leaf for place, leaf in table["doors"]}
    books.flows = {number: Flow(**flow) for number, flow in table["flows"]}
    books.watches = {number: Threshold(**watch) for number, watch in table["watches"]}
    books.events = [list(Event(*event)) for event in books.events]
    for count in (books.tick, books.issued, books.watched, *books.flows, *books.watches):
        whole_number("a counter", count, 0)
    for account in (books.start, *books.causes.values()):
        if not all(
            type(n) is int and (k in materials or k == "energy") for k, n in account.items()
        ):
            raise Error("its ledger counts something that is not in its table")
    if not (books.causes.keys() <= set(CAUSES) and books.edges.keys() <= set(SIDES)):
        raise Error("it names an unknown cause or edge")
    for leaf in filter(None, books.doors.values()):
        (solid, count), *more = checked_parcel(leaf, materials).quanta.items()
        if more or solid.phase != "solid" or count >= 1 << 31:
            raise Error("an open door's leaf is not one solid")
    for beyond in books.edges.values():
        cell = checked_parcel(beyond, materials)
        if cell.only("gas") != cell.quanta or sum(cell.quanta.values()) > units.MAX_GAS:
            raise Error("an edge's atmosphere is past its limits")
    for flow in books.flows.values():
        _check_flow(flow, state)
    for watch in books.watches.values():
        place_in(shape, watch.x, watch.y)
        real_number("a watch's level", watch.level, -MOST, MOST)
        if watch.quantity not in FIELDS:
            materials.named(watch.quantity)
    return books


def _check_flow(flow: Flow, state: State) -> None:
    if flow.kind not in ("source", "drain", "pump", "heater"):
        raise Error(f"it has a standing flow of an unknown kind, {flow.kind!r}")
    for place in ((flow.x, flow.y), *([flow.to] if flow.kind == "pump" else [])):
        place_in(state.shape[1:], *place)
    real_number("a flow's rate", flow.rate, -MOST, MOST)
    real_number("a flow's temperature", flow.temperature, 0, units.MAX_TEMPERATURE)
    whole_number("a flow's carry", flow.carry, 0, 1 << CARRY_BITS)
    if flow.kind != "heater":
        mobile_named(state.materials, flow.material)
