"""`World`'s questions about its parts."""

import math
from typing import Any

import numpy as np

from nca.game import queries, watches
from nca.game.calls import takes_mask
from nca.game.ledger import CAUSES, Threshold
from nca.game.parcel import MOST
from nca.game.places import place_in, places_in
from nca.game.queries import Reading, Room
from nca.game.stressing import Stressing
from nca.game.tiles import Canvas, Tile
from nca.game.watches import Event
from solvers.errors import Error, real_number, unknown, whole_number
from solvers.files import canonical


class Asking(Stressing):
    """None of these changes what happens next."""

    _canvas: Canvas | None = None

    @takes_mask
    def cell(self, x: Any, y: Any) -> Reading:
        """One cell, arrays of them, or those under an (H, W) mask."""
        return Reading(self._core, places_in(self._core.shape, x, y))

    def rectangle(self, x: int, y: int, width: int, height: int) -> Reading:
        """A rectangle from its top left cell. Its values are (height, width) arrays."""
        shape = self._core.shape
        left, top = place_in(shape, x, y)
        right = left + whole_number("width", width, 1, shape[1] - left)
        bottom = top + whole_number("height", height, 1, shape[0] - top)
        return Reading(self._core, queries.rectangle(shape, left, top, right, bottom))

    def room(self, x: int, y: int) -> Room | None:
        """The room that a cell is in, or None for a solid."""
        return queries.room_at(self._core, place_in(self._core.shape, x, y))

    def changed_tiles(self, kelvin: float = math.inf) -> list[Tile]:
        """The tiles whose matter has changed since they were last returned: at first, all of them.

        With `kelvin`, also those in which a temperature has changed by more than that.
        """
        kelvin = real_number("kelvin", kelvin, 0, math.inf)
        self._canvas = self._canvas or Canvas()
        return self._canvas.changed(self._core.state(), self._core.touched(), kelvin)

    def ledger(self, cause: str | None = None) -> dict[str, int]:
        """The net quanta that have come in, for one cause or for all, with the keys of `totals`.

        `totals()` is always exactly the totals at the start plus `ledger()`.
        """
        if cause is not None and cause not in CAUSES:
            raise unknown("cause", cause, CAUSES)
        return self._core.books.ledger(cause)

    def watch(
        self, x: int, y: int, quantity: str, above: float | None = None, below: float | None = None
    ) -> int:
        """Raise an event each time that a cell's value goes above, or below, a level.

        `quantity` is "temperature", "pressure" or a material, for its kg. Returns the watch's
        number.
        """
        core, name = self._core, canonical(str(quantity))
        if name not in (*watches.FIELDS, *core.materials):
            raise unknown("quantity", quantity, (*watches.FIELDS, *core.materials))
        if (above is None) == (below is None):
            raise Error("a watch needs one of above= and below=")
        level = real_number("the level", below if above is None else above, -MOST, MOST)
        watch = Threshold(*place_in(core.shape, x, y), name, level, below is None, False)
        watch.beyond = watches.is_beyond(watch, *watches.values_of(core, [watch]))
        core.books.watched += 1
        core.books.watches[core.books.watched] = watch
        return core.books.watched

    def unwatch(self, number: int) -> None:
        """Remove a watch."""
        if not isinstance(number, int | np.integer) or not self._core.books.watches.pop(
            number, None
        ):
            raise Error(f"there is no watch number {number!r}")

    def events(self) -> list[Event]:
        """The watches' crossings and the cells that broke since the last call, oldest first."""
        books = self._core.books
        events, books.events = [Event(*event) for event in books.events], []
        return events
