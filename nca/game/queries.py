"""Answers about part of a world, at a cost that follows the size of that part."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nca.game.core import Core
from nca.game.places import Place, Places, places_in
from solvers import readings
from solvers.state import State, stack

_FIRST_LOOK = 16  # cells to each side, when searching for a room's walls


class Reading:
    """Some cells as they were when asked for. Values are plain for one cell, else arrays."""

    def __init__(self, core: Core, places: Places) -> None:
        self._cells, self._places = core.read(places.ys, places.xs), places
        self._vacuum, self._kind = core.mean_temperature(), core.setup.kind
        # A cell's upper and left faces are its neighbours'. Beyond the map's edge, they are shut.
        self._behind = places.ys > 0, places.xs > 0
        ys, xs = places.ys - self._behind[0], places.xs - self._behind[1]
        self._around = core.read(np.r_[ys, places.ys], np.r_[places.xs, xs])

    def state(self) -> State:
        """A copy of their integer state, as a map one row high."""
        return stack([self._cells])

    def mass(self, material: str) -> Any:
        """Kilograms."""
        return self._places.shaped(
            readings.mass(self._cells, self._cells.materials.named(material))
        )

    @cached_property
    def temperature(self) -> Any:
        """Kelvin."""
        return self._places.shaped(readings.temperature(self._cells, self._vacuum))

    @cached_property
    def pressure(self) -> Any:
        """The gas pressure in pascals."""
        return self._places.shaped(readings.pressure(self._cells))

    @cached_property
    def velocity(self) -> Any:
        """Metres a second, rightward and downward: a pair, or an array with a first axis of 2."""
        around = self._around.fields().hidden

        def behind(name: str, axis: int) -> np.ndarray:
            return np.split(around[name], 2, axis=-1)[axis] * self._behind[axis]

        found = self._kind.velocity(self._cells, behind)[0]
        pair = tuple(self._places.shaped(x) for x in found)
        return np.array(pair) if self._places.shape else pair

    @cached_property
    def solid(self) -> Any:
        """Whether there is a solid."""
        return self._places.shaped(self._cells.solid > 0)

    @cached_property
    def material(self) -> Any:
        """The name of the solid, else of what fills most of the cell, else "vacuum"."""
        return self._places.shaped(readings.dominant(self._cells))


@dataclass(frozen=True, eq=False)
class Room:
    """Open cells that are joined by their faces. An open door joins two rooms."""

    cells: np.ndarray  # (N, 2): x and y, row by row
    volume: float  # m3 in all
    gas_volume: float  # m3 that liquid and powder leave free
    pressure: float  # Pa, were the gas spread over that volume
    temperature: float  # K, the mean by heat capacity
    gases: dict[str, float]  # mole fractions
    masses: dict[str, float]  # kg of every mobile material that is there


def rectangle(shape: tuple[int, int], rows: slice, columns: slice) -> Places:
    """The cells of some rows and columns."""
    ys, xs = np.ogrid[rows, columns]
    return places_in(shape, xs, ys)


def room_at(core: Core, place: Place) -> Room | None:
    """The room that a cell is in, or None for a solid."""
    from scipy import ndimage

    (x, y), (height, width), reach = place, core.shape, _FIRST_LOOK
    while True:
        left, top = max(x - reach, 0), max(y - reach, 0)
        right, bottom = min(x + reach + 1, width), min(y + reach + 1, height)
        window = rectangle(core.shape, slice(top, bottom), slice(left, right))
        cells = core.read(window.ys, window.xs)
        labels, _ = ndimage.label(cells.solid.reshape(window.shape) == 0)
        if not labels[y - top, x - left]:
            return None
        inside = labels == labels[y - top, x - left]
        rims = (inside[0], top), (inside[-1], height - bottom), (inside[:, 0], left)
        if not any(rim.any() and more for rim, more in (*rims, (inside[:, -1], width - right))):
            chosen = np.flatnonzero(inside)
            coordinates = np.stack([window.xs[chosen], window.ys[chosen]], axis=1)
            return _room(cells.at(chosen * 0, chosen), coordinates, core.mean_temperature())
        reach *= 2


def _room(cells: State, coordinates: np.ndarray, vacuum: float) -> Room:
    kelvin, capacity = readings.temperature(cells, vacuum), readings.heat_capacity(cells)
    room = readings.gas_room(cells)
    quanta = {m: n for m in cells.channels if (n := int(readings.quanta(cells, m).sum()))}
    moles = {m.name: count for m, count in quanta.items() if m.phase == "gas"}
    return Room(
        cells=coordinates,
        volume=len(coordinates) * cells.materials.volume,
        gas_volume=float(room.sum()) * cells.materials.volume,
        pressure=float((readings.pressure(cells) * room).sum() / room.sum()),
        temperature=float((kelvin * capacity).sum() / capacity.sum()) if quanta else vacuum,
        gases={name: count / sum(moles.values()) for name, count in moles.items()},
        masses={m.name: count * m.quantum for m, count in quanta.items()},
    )
