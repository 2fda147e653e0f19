"""From solids and loads to stress over strength, all at once."""

import numpy as np

from solvers.stress.structure import LOOSE, Structure, tiles_over
from solvers.stress.support import held_part
from solvers.stress.tree import Tree

EXACT_CELLS = 1 << 15  # with no more solids than this, every tile is solved finely
MOST_REFINED = 64  # tiles that are refined for their stress; each costs about 2 ms and 1 MB


def stress_ratio(
    structure: Structure, loads: np.ndarray, fine: np.ndarray | None = None
) -> np.ndarray:
    """(H, W) stress over strength, for (2, H, W) forces to the right and down, in newtons.

    `fine` marks the tiles to solve exactly. By default that is all of them, or on a large map the
    most stressed. A cell that nothing holds up reads `LOOSE`.
    """
    return Gauge(structure).read(structure, loads, fine)


def worst_tiles(scores: np.ndarray, least: float) -> np.ndarray:
    """A mask of up to `MOST_REFINED` tiles, the highest of those that score over `least`."""
    chosen = np.zeros(scores.shape, bool)
    (over,) = np.nonzero(scores.ravel() > least)
    chosen.flat[over[np.argsort(-scores.flat[over], kind="stable")[:MOST_REFINED]]] = True
    return chosen


class Gauge:
    """`stress_ratio` for one map, which keeps its factors from one reading to the next."""

    def __init__(self, structure: Structure, start: Tree | None = None) -> None:
        """`start` is a tree of the same map, whose factors save some work."""
        self._coarse = start.copy() if start else Tree(structure.solid.shape, structure.table)
        self._refined: Tree | None = None

    def read(
        self,
        structure: Structure,
        loads: np.ndarray,
        fine: np.ndarray | None = None,
        also: np.ndarray | bool = False,
    ) -> np.ndarray:
        """With no `fine`, the tiles in `also` are refined along with the most stressed."""
        (held, loose), loads = held_part(structure), np.array(loads, np.float32, order="C")
        everywhere = np.ones(tiles_over(held.solid.shape), bool)
        if fine is None and np.count_nonzero(held.solid) > EXACT_CELLS:
            sum(self._coarse.solve(held, loads, ~everywhere))
            fine = worst_tiles(self._coarse.worst, 0) | also
        self._refined = self._refined or self._coarse.copy()
        sum(self._refined.solve(held, loads, everywhere if fine is None else everywhere & fine))
        ratios = self._refined.field()
        ratios.flat[loose] = LOOSE
        return ratios
