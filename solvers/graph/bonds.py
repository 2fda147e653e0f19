"""Keeping the bonds between solids true to the map as cells are dug and built."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace

import numpy as np

from solvers.graph import heat
from solvers.graph.geometry import PADDING, tight_solids, tight_table
from solvers.graph.patches import spare_for
from solvers.graph.slots import Crowded
from solvers.state import State

Change = tuple[int, int, int, int]  # (bucket, cell, its neighbour below or to the right, ticks)


class Bonding:
    """The bonds, with room at the end of each bucket. One that is broken is visited for 0 ticks."""

    def __init__(self, state: State, pitch: int, spare: int) -> None:
        tight = heat.bonds_of(replace(state, solid=tight_solids(state)), pitch)
        numbers = tight_table(state)
        self._pitch, self._strides = pitch, heat.strides_of(state)[numbers][:, numbers]
        rooms = [end - start + spare_for(end - start, spare) for start, end in tight.ranges]
        self._limits = np.cumsum(rooms).tolist()
        arrays = {name: np.zeros(sum(rooms) + PADDING, x.dtype) for name, x in tight.arrays.items()}
        self.bonds, self._sorted = heat.Bonds(arrays, []), []
        for (start, end), limit, room in zip(tight.ranges, self._limits, rooms, strict=True):
            for name, array in arrays.items():
                array[limit - room :][: end - start] = tight.arrays[name][start:end]
            self.bonds.ranges.append((limit - room, limit - room + end - start))
            self._sorted.append(
                limit - room + 2 * np.count_nonzero(tight.arrays["bond.cell"][start + 1 : end : 2])
            )
        self._used = list(self._sorted)
        self._added: dict[tuple[int, int, int], int] = {}

    def plan(
        self, solid: np.ndarray, ys: np.ndarray, xs: np.ndarray, new: np.ndarray
    ) -> list[Change]:
        """What changes when these cells of `solid` take new values. May raise `Crowded`."""
        after = dict(zip(zip(ys.tolist(), xs.tolist(), strict=True), new.tolist(), strict=True))
        faces = {
            (first, second)
            for y, x in after
            for first, second in (
                ((y, x), (y + 1, x)),
                ((y, x), (y, x + 1)),
                ((y - 1, x), (y, x)),
                ((y, x - 1), (y, x)),
            )
            if min(first) >= 0 and second[0] < solid.shape[0] and second[1] < solid.shape[1]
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
            raise Crowded
        return changes

    def apply(self, changes: list[Change]) -> None:
        """Break and make the bonds."""
        cells, visits = self.bonds.arrays["bond.cell"], self.bonds.arrays["bond.ticks"]
        for bucket, first, second, ticks in changes:
            index = self._find(bucket, first, second)
            if index is None:
                index = self._added[bucket, first, second] = self._used[bucket]
                cells[index : index + 2] = first, second
                end = self._used[bucket] = index + 2
                self.bonds.ranges[bucket] = self.bonds.ranges[bucket][0], end + -end % PADDING
            visits[index : index + 2] = ticks

    def _find(self, bucket: int, first: int, second: int) -> int | None:
        cells = self.bonds.arrays["bond.cell"]
        listed = range(self.bonds.ranges[bucket][0], self._sorted[bucket], 2)
        place = bisect_left(listed, (first, second), key=lambda i: (cells[i], cells[i + 1]))
        if place < len(listed) and (cells[listed[place]], cells[listed[place] + 1]) == (
            first,
            second,
        ):
            return listed[place]
        return self._added.get((bucket, first, second))
