"""Which tiles a renderer has to draw again."""

from typing import NamedTuple

import numpy as np

from solvers import readings
from solvers.state import State, stack
from solvers.top_down.floor import GROUND
from solvers.units import TILE_HEIGHT, TILE_WIDTH


class Tile(NamedTuple):
    """A rectangle of cells, in the order that `World.rectangle` takes."""

    x: int
    y: int
    width: int
    height: int


class Canvas:
    """The world as it was last drawn."""

    def __init__(self) -> None:
        self._drawn: State | None = None

    def changed(self, state: State, candidates: np.ndarray | None, kelvin: float) -> list[Tile]:
        """The tiles whose matter or ground differs, or their temperature by more than `kelvin`.

        Only `candidates` are compared, if the engine knows them. The tiles are then taken as drawn.
        """
        _, height, width = state.shape
        fresh = self._drawn is None or self._drawn.channels != state.channels
        if candidates is None or fresh:
            candidates = np.ones((-(-height // TILE_HEIGHT), -(-width // TILE_WIDTH)), bool)
        first, tiles = self._drawn is None, []
        if fresh:
            self._drawn = stack([self._drawn or state], state.channels)
        assert self._drawn is not None
        state = (
            state
            if state.channels == self._drawn.channels
            else stack([state], self._drawn.channels)
        )
        for row in np.flatnonzero(candidates.any(axis=1)).tolist():
            columns = np.flatnonzero(candidates[row])
            top, left = row * TILE_HEIGHT, int(columns[0]) * TILE_WIDTH
            band = slice(top, top + TILE_HEIGHT), slice(left, (columns[-1] + 1) * TILE_WIDTH)
            old, new = self._drawn.cropped(*band), state.cropped(*band)
            differs = np.asarray(_differs(old, new, kelvin).any(axis=0)) | first
            starts = np.arange(0, len(differs), TILE_WIDTH)
            redrawn = np.logical_or.reduceat(differs, starts)
            for name in ("solid", "solid_mass", "amounts", "hidden", "energy"):
                where = redrawn.repeat(TILE_WIDTH)[: len(differs)]
                np.copyto(getattr(old, name), getattr(new, name), where=where)
            for x in (left + starts[redrawn]).tolist():
                tiles.append(Tile(x, top, min(TILE_WIDTH, width - x), new.shape[1]))
        return tiles


def _differs(old: State, new: State, kelvin: float) -> np.ndarray:
    differs = (old.solid != new.solid) | (old.amounts != new.amounts).any(axis=1)
    if new.materials.headroom:
        differs |= old.fields().hidden[GROUND.name] != new.fields().hidden[GROUND.name]
    if np.isfinite(kelvin):
        differs |= np.abs(readings.temperature(old, 0) - readings.temperature(new, 0)) > kelvin
    return differs[0]
