"""Watches: an event each time that a cell's value crosses a threshold."""

from collections.abc import Sequence
from typing import Any

from nca.game.core import Core
from nca.game.ledger import Event, Watch
from nca.game.parcel import MOST
from nca.game.places import Place, one_of, places_in
from nca.game.queries import Reading
from solvers.errors import Error, real_number, shown, whole_number

FIELDS = ("temperature", "pressure")  # any other quantity is a material's mass


def add_watch(core: Core, place: Place, quantity: Any, above: Any, below: Any) -> int:
    """Returns its number."""
    name, records = one_of("quantity", quantity, (*FIELDS, *core.materials)), core.records
    if (above is None) == (below is None):
        raise Error("a watch needs one of above= and below=")
    level = real_number("the level", below if above is None else above, -MOST, MOST)
    watch = Watch(*place, name, level, below is None, False)
    watch.beyond = _is_beyond(watch, *_values(core, [watch]))
    records.watched += 1
    records.watches[records.watched] = watch
    return records.watched


def remove_watch(core: Core, number: Any) -> None:
    if not core.records.watches.pop(whole_number("a watch's number", number, 0), None):
        raise Error(f"there is no watch number {shown(number)}")


def run_watches(core: Core) -> None:
    """Raise the events of the tick that has just ended."""
    records = core.last_records
    values = _values(core, list(records.watches.values()))
    for (number, watch), value in zip(records.watches.items(), values, strict=True):
        was, watch.beyond = watch.beyond, _is_beyond(watch, value)
        if watch.beyond and not was:
            event = Event(records.tick, number, watch.x, watch.y, watch.quantity, value)
            records.add_events([event])


def _values(core: Core, watches: Sequence[Watch]) -> list[float]:
    """What each watch sees now."""
    cells = Reading(core, places_in(core.shape, [w.x for w in watches], [w.y for w in watches]))
    seen = {
        name: (getattr(cells, name) if name in FIELDS else cells.mass(name)).tolist()
        for name in {watch.quantity for watch in watches}
    }
    return [seen[watch.quantity][index] for index, watch in enumerate(watches)]


def _is_beyond(watch: Watch, value: float) -> bool:
    return value > watch.level if watch.rising else value < watch.level
