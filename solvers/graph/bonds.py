"""The faces between solids, which keep their own energy, cell by cell.

Heat is slow in most solids, so a *bond*, the face between two of them, is visited only every so
many ticks, a row of the map at a time. That keeps thin insulation, and the detail that a player
returns to.
"""

from bisect import bisect_left
from collections import Counter

import numpy as np

from solvers.faces import conductance, stirring
from solvers.graph.geometry import PADDING
from solvers.graph.patches import spare_for
from solvers.graph.scan import BOND_STRIDES, find_bonds
from solvers.graph.slots import OutOfSlots
from solvers.ops import NumpyOps
from solvers.state import State, solid_table
from solvers.units import FULL

Change = tuple[int, int, int, int]  # (bucket, cell, its neighbour below or to the right, ticks)

_STRIDE_MARGIN = 2  # a visit may close half as much of a difference in temperature as is stable


class Bonds:
    """Pairs of ends, in bucket `stride - 1 + row % stride`. Each bucket has room at its end.

    Padding joins cell 0 to itself, and a bond that is broken is visited for 0 ticks.
    """

    def __init__(self, state: State, pitch: int, spare: int) -> None:
        self._pitch, self._strides = pitch, _strides_of(state)
        solid, counts = state.solid[0].copy(), np.zeros(2 * max(BOND_STRIDES), np.int64)
        find_bonds(solid, self._strides, pitch, counts, np.zeros(0, np.int32))
        rooms = [n + spare_for(n, spare) for n in counts + -counts % PADDING]
        limits = np.cumsum(rooms)
        self.cells = np.zeros(limits[-1], np.int32)
        self.ticks = np.zeros(limits[-1], np.int16)
        starts = limits - rooms
        find_bonds(solid, self._strides, pitch, starts.copy(), self.cells)
        for stride in BOND_STRIDES:
            self.ticks[starts[stride - 1] : limits[2 * stride - 2]] = stride
        self._starts, self._limits = starts.tolist(), limits.tolist()
        self._sorted, self._used = (starts + counts).tolist(), (starts + counts).tolist()
        self._added: dict[tuple[int, int, int], int] = {}

    def due(self, tick: int) -> list[tuple[int, int]]:
        """The ranges to visit in this tick."""
        buckets = (stride - 1 + tick % stride for stride in BOND_STRIDES)
        ranges = ((self._starts[bucket], self._used[bucket]) for bucket in buckets)
        return [(start, end + -end % PADDING) for start, end in ranges if start < end]

    def plan(
        self, solid: np.ndarray, ys: np.ndarray, xs: np.ndarray, new: np.ndarray
    ) -> list[Change]:
        """What changes when these cells of `solid` take new values. May raise `OutOfSlots`."""
        after = dict(zip(zip(ys.tolist(), xs.tolist(), strict=True), new.tolist(), strict=True))
        faces = {
            (min((y, x), (v, u)), max((y, x), (v, u)))
            for y, x in after
            for v, u in ((y + 1, x), (y, x + 1), (y - 1, x), (y, x - 1))
            if 0 <= v < solid.shape[0] and 0 <= u < solid.shape[1]
        }
        changes = []
        for face in faces:
            was = int(self._strides[solid[face[0]], solid[face[1]]])
            now = int(self._strides[tuple(after.get(cell, solid[cell]) for cell in face)])
            first, second = (y * self._pitch + x for y, x in face)
            for stride, ticks in ((was, 0), (now, now)):
                if stride and was != now:
                    changes.append((stride - 1 + face[0][0] % stride, first, second, ticks))
        needed = Counter(change[0] for change in changes if self._find(*change[:3]) is None)
        if any(self._used[bucket] + 2 * n > self._limits[bucket] for bucket, n in needed.items()):
            raise OutOfSlots
        return changes

    def apply(self, changes: list[Change]) -> None:
        """Break and make the bonds."""
        for bucket, first, second, ticks in changes:
            index = self._find(bucket, first, second)
            if index is None:
                index = self._added[bucket, first, second] = self._used[bucket]
                self.cells[index : index + 2] = first, second
                self._used[bucket] += 2
            self.ticks[index : index + 2] = ticks

    def _find(self, bucket: int, first: int, second: int) -> int | None:
        pairs = self.cells[self._starts[bucket] : self._sorted[bucket]].reshape(-1, 2)
        place = bisect_left(pairs, [first, second], key=np.ndarray.tolist)
        if pairs[place : place + 1].tolist() == [[first, second]]:
            return self._starts[bucket] + 2 * place
        return self._added.get((bucket, first, second))


def _strides_of(state: State) -> np.ndarray:
    """For each pair of solids' numbers, the longest stride that is safe. Zero for no bond."""
    ops, table = NumpyOps(), solid_table(state.materials)
    capacity, conductivity, admits = table.astype(np.int64)
    conductivity *= admits == 0  # a tile that lets something through is part of a region
    mean = 2 * np.outer(conductivity, conductivity)
    mean //= np.maximum(np.add.outer(conductivity, conductivity), 1)
    passed = conductance(ops, mean, state.properties().heat_speed)
    most = stirring(ops, FULL * capacity[:, None], FULL * capacity[None])
    strides = (passed > 0).astype(np.int64)
    for stride in BOND_STRIDES:
        strides[(passed > 0) & (passed * stride * _STRIDE_MARGIN <= most)] = stride
    return strides
