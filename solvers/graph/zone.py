"""The exact zones: the compiled rule, run on chosen blocks of the map.

To the kernel, every cell outside the zones is an insulating wall. The far field owns each face of
the seam, so no face is served twice.
"""

import numpy as np

from solvers.fused.engine import aligned
from solvers.fused.kernel import build
from solvers.fused.loops import HEADER, TILE_HEIGHT, TILE_WIDTH
from solvers.fused.windows import sweep
from solvers.graph import focus
from solvers.graph.cells import Planes
from solvers.graph.scan import span
from solvers.jit import compiled
from solvers.process import Physics
from solvers.state import State, Terrain
from solvers.thread_pool import share

_BLOCKS_PER_THREAD = 48  # with fewer, waking a thread costs more than it saves


class Zones:
    """Planes as large as the map, so that a zone moves by changing only its rim."""

    def __init__(self, state: State, planes: Planes, rule: Physics, threads: int) -> None:
        """`planes` has no matter in it yet. Its energy stays the true one after every tick."""
        _, height, width = state.shape
        self._shape, self._threads = (height, width), threads
        self._kernel = build(rule, state.properties())
        self._terrain = np.concatenate(state.terrain())
        rows, pitch = planes.energy.shape
        self._walls = np.zeros((len(Terrain._fields), rows, pitch), np.int32)
        self._walls[0] = 1
        # A tick reads one of each pair and writes the other.
        self._amounts = [planes.amounts, np.zeros(planes.amounts.shape, np.int32)]
        self._hidden = [np.zeros((len(rule.planes), rows, pitch), np.int32) for _ in range(2)]
        self._energy = [planes.energy, np.zeros((rows, pitch), np.int64)]
        self._now = 0
        self.blocks = np.zeros(0, np.int64)
        self._windows = np.zeros((0, 5), np.int64)
        self._changed = np.ones((-(-height // TILE_HEIGHT), -(-pitch // TILE_WIDTH)), np.uint8)
        self.flags = np.zeros((rows, pitch // 8), np.uint8)
        self._scratch = [aligned(self._kernel.scratch_bytes) for _ in range(threads)]
        self._scratch_addresses = [space.ctypes.data for space in self._scratch]
        self._tables = [self._table(now) for now in range(2)]

    @property
    def planes(self) -> Planes:
        """The cells as they are now."""
        return Planes(self._amounts[self._now], self._energy[0])

    @property
    def hidden(self) -> np.ndarray:
        """The rule's hidden planes as they are now."""
        return self._hidden[self._now]

    def change(
        self, blocks: np.ndarray, entering: np.ndarray, leaving: np.ndarray, exact: np.ndarray
    ) -> None:
        """Make `blocks` the zones, and mark their cells in `exact`. First empty any that leave."""
        _copy(entering, *self._shape, self._terrain, self._walls)
        _fill(entering, *self._shape, exact[None], 1)
        for planes in (exact[None], self._walls, *self._hidden, self._amounts[1 - self._now]):
            _fill(leaving, *self._shape, planes, 0)
        _fill(leaving, *self._shape, self._walls[:1], 1)  # the mass of a wall
        self.blocks, self._windows = blocks, focus.windows_over(blocks, *self._shape)

    def build(self, ys: np.ndarray, xs: np.ndarray, terrain: Terrain, exact: np.ndarray) -> None:
        """Take in new solids, given as a map one row high. `exact` marks those inside the zones."""
        inside = exact > 0
        for plane, walls, values in zip(self._terrain, self._walls, terrain, strict=True):
            plane[ys, xs], walls[ys[inside], xs[inside]] = values[0, 0], values[0, 0, inside]

    def step(self, busy: bool = False) -> None:
        """One tick. If the other threads are `busy`, it takes fewer of them."""
        threads = 1 + len(self.blocks) // (_BLOCKS_PER_THREAD * (5 if busy else 1))
        job = (self._kernel.address, *self._tables[self._now], self._windows, np.zeros(1, np.int64))
        share(sweep, job, self._scratch_addresses[:threads])
        _copy(self.blocks, *self._shape, self._energy[1][None], self._energy[0][None])
        self._now ^= 1

    def _table(self, now: int) -> tuple[np.ndarray, np.ndarray]:
        header = {
            # A zone never sleeps: the kernel only ever sets these, and they start set.
            **dict.fromkeys(("changed", "stirred", "lively"), self._changed.ctypes.data),
            "flags": self.flags.ctypes.data,
            "height": self._shape[0],
            "width": self._shape[1],
            "pitch": self._walls.shape[2],
            "tile_columns": self._changed.shape[1],
            "parameters": self._kernel.parameters.ctypes.data,
        }
        planes = list(self._walls)
        for which, energy in zip((now, 1 - now), self._energy, strict=True):
            planes += [*self._amounts[which], *self._hidden[which], energy]
        table = [*(header.get(name, 0) for name in HEADER), *(x.ctypes.data for x in planes)]
        return np.array(table, np.int64), np.zeros(len(table), np.int64)

    def __reduce__(self) -> str:
        raise TypeError("zones hold raw addresses, and cannot be copied")


@compiled
def _fill(blocks: np.ndarray, height: int, width: int, planes: np.ndarray, value: int) -> None:
    for block in blocks:
        top, bottom, left, right = span(block, height, width)
        planes[:, top:bottom, left:right] = value


@compiled
def _copy(
    blocks: np.ndarray, height: int, width: int, source: np.ndarray, target: np.ndarray
) -> None:
    for block in blocks:
        top, bottom, left, right = span(block, height, width)
        for plane in range(len(source)):
            for y in range(top, bottom):
                for x in range(left, right):
                    target[plane, y, x] = source[plane, y, x]
