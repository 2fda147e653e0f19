"""Watches: an event each time that a cell's value crosses a threshold."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nca.game.ledger import Threshold
from nca.game.places import places_in
from nca.game.queries import Reading

if TYPE_CHECKING:
    from nca.game.core import Core

FIELDS = ("temperature", "pressure")  # any other quantity is a material's mass
MAX_EVENTS = 100_000  # if nobody asks for them, the oldest are dropped


class Event(NamedTuple):
    """A watch's value went past its threshold, or a solid broke.

    A break's quantity is "break", and its value is the cell's stress over its strength.
    """

    tick: int
    watch: int  # what `World.watch` returned; 0 for a break
    x: int
    y: int
    quantity: str
    value: float


def values_of(core: "Core", watches: Sequence[Threshold]) -> list[float]:
    """What each watch sees now."""
    cells = Reading(core, places_in(core.shape, [w.x for w in watches], [w.y for w in watches]))
    seen = {
        name: (getattr(cells, name) if name in FIELDS else cells.mass(name)).tolist()
        for name in {watch.quantity for watch in watches}
    }
    return [seen[watch.quantity][index] for index, watch in enumerate(watches)]


def is_beyond(watch: Threshold, value: float) -> bool:
    """Whether a value is past a watch's threshold."""
    return value > watch.level if watch.rising else value < watch.level


def run_watches(core: "Core") -> None:
    """Raise the events of the tick that has just ended."""
    books = core.books
    values = values_of(core, list(books.watches.values()))
    for (number, watch), value in zip(books.watches.items(), values, strict=True):
        was, watch.beyond = watch.beyond, is_beyond(watch, value)
        if watch.beyond and not was:
            books.events.append([books.tick, number, watch.x, watch.y, watch.quantity, value])
    del books.events[:-MAX_EVENTS]
