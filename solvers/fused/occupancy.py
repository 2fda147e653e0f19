"""For worlds of many materials: run each window with only the channels that are in it or near it.

An empty channel has no effect on a tick, so the bits are those of a kernel with every channel.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from solvers.fused.loops import TILE_HEIGHT, TILE_WIDTH, WINDOW_WIDTH
from solvers.fused.windows import Windows
from solvers.in_place import PATCH, Tiles, Words
from solvers.jit import inner, native, native_without_gil
from solvers.materials import PHASES
from solvers.state import State

FEW_CHANNELS = 6  # up to here, one kernel with all of them is quicker
# Kernels come in these sizes, as the most channels of any one phase, so that few are ever compiled.
_SIZES = (1, 2, 3, 5, 8, 16, 64)


class Occupancy:
    """Which channels are where, as one word of bits for each patch of each of the two states."""

    def __init__(self, states: Sequence[State]) -> None:
        self._states = states
        batch, height, width = states[0].shape
        channels = list(enumerate(states[0].channels))
        self._phases = np.array(
            [sum(1 << i for i, m in channels if m.phase == p) for p in PHASES[1:]]
        )
        self.present = np.zeros((2, batch, -(-height // PATCH), -(-width // PATCH)), np.int64)
        everything = np.array([[world, 0, height, 0, width, -1] for world in range(batch)])
        for index in range(2):
            self.look_again(index, everything)
        self._padded: dict[int, int] = {}
        self._spare = np.zeros((2, -(-height // TILE_HEIGHT), -(-width // TILE_WIDTH)), np.int64)

    def find_windows(
        self, changed: np.ndarray, height: int, pitch: int, tallest: int, windows: np.ndarray
    ) -> int:
        """As `windows.find_windows`, with each window's channels in a sixth column."""
        own = self.present, self._phases, self._spare
        return _find(changed, *own, height, pitch, tallest, windows)

    def grouped(self, windows: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """The windows by the channels to run them with."""
        groups: dict[int, list[int]] = {}
        for index, mask in enumerate(windows[:, 5].tolist()):
            if mask not in self._padded:
                self._padded[mask] = self._pad(mask, _size(mask, self._phases))
            groups.setdefault(self._padded[mask], []).append(index)
        return [(mask, windows[indices]) for mask, indices in groups.items()]

    def look_again(self, index: int, windows: np.ndarray) -> None:
        """Find the windows' channels in one of the states, once it has been written."""
        _look(self._states[index].amounts, windows, self.present[index])

    def prepare(self) -> list[int]:
        """Compile its own loops. Returns some channels for each size of kernel."""
        _ = _find.code, _size.code
        return [self._pad(0, size) for size in _SIZES]

    def _pad(self, mask: int, size: int) -> int:
        """With empty channels added, up to so many of each phase."""
        for phase in self._phases.tolist():
            while (mask & phase).bit_count() < size and (spare := phase & ~mask):
                mask |= spare & -spare
        return mask


@native
def _size(mask: int, phases: Words) -> int:
    most = 0
    for phase in phases:
        bits, count = mask & phase, 0
        while bits:
            bits, count = bits & (bits - 1), count + 1
        most = max(most, count)
    for size in _SIZES:
        if size >= most:
            break
    return size


@inner
def _near(present: np.ndarray, world: int, row: int, column: int) -> int:
    """The channels in a tile and the patches round it, in either state."""
    top, left = row * TILE_HEIGHT // PATCH, column * TILE_WIDTH // PATCH
    mask = 0
    for y in range(max(top - 1, 0), min(top + TILE_HEIGHT // PATCH + 1, present.shape[2])):
        for x in range(max(left - 1, 0), min(left + TILE_WIDTH // PATCH + 1, present.shape[3])):
            mask |= present[0, world, y, x] | present[1, world, y, x]
    return mask


@native
def _find(
    changed: Tiles,
    present: Annotated[np.ndarray, "int64[:, :, :, ::1]"],
    phases: Words,
    spare: Annotated[np.ndarray, "int64[:, :, ::1]"],
    height: int,
    pitch: int,
    tallest: int,
    windows: Windows,
) -> int:
    """Grow each window to the right and then down, while it needs no larger kernel."""
    batch, rows, columns = changed.shape
    count, masks, waiting = 0, spare[0], spare[1]
    for world in range(batch):
        for y in range(rows):
            for x in range(columns):
                if changed[world, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].any():
                    waiting[y, x], masks[y, x] = 1, _near(present, world, y, x)
        for y in range(rows):
            for x in range(columns):
                if not waiting[y, x]:
                    continue
                mask, right, bottom = masks[y, x], x + 1, y + 1
                size = max(_size(mask, phases), 2)  # a narrow window is mostly halo
                while right < min(columns, x + WINDOW_WIDTH // TILE_WIDTH) and waiting[y, right]:
                    if _size(mask | masks[y, right], phases) > size:
                        break
                    mask, right = mask | masks[y, right], right + 1
                while (
                    bottom < min(rows, y + tallest // TILE_HEIGHT)
                    and waiting[bottom, x:right].all()
                ):
                    wider = mask
                    for below in masks[bottom, x:right]:
                        wider |= below
                    if _size(wider, phases) > size:
                        break
                    mask, bottom = wider, bottom + 1
                waiting[y:bottom, x:right] = 0
                new = windows[count]
                new[0], new[1], new[2] = world, y * TILE_HEIGHT, min(bottom * TILE_HEIGHT, height)
                new[3], new[4], new[5] = x * TILE_WIDTH, min(right * TILE_WIDTH, pitch), mask
                count += 1
    changed[:] = 0
    return count


@native_without_gil
def _look(
    amounts: Annotated[np.ndarray, "int32[:, :, :, :]"],
    windows: Windows,
    present: Annotated[np.ndarray, "int64[:, :, ::1]"],
) -> None:
    for index in range(len(windows)):
        world, top, bottom, left, right, mask = windows[index]
        right = min(right, amounts.shape[3])
        for y in range(top, bottom, PATCH):
            for x in range(left, right, PATCH):
                found = 0
                for channel in range(amounts.shape[1]):
                    if mask >> channel & 1 and _any(amounts[world, channel], y, x):
                        found |= 1 << channel
                present[world, y // PATCH, x // PATCH] = found


@inner
def _any(plane: np.ndarray, top: int, left: int) -> bool:
    for y in range(min(top + PATCH, plane.shape[0]) - 1, top - 1, -1):
        for x in range(left, min(left + PATCH, plane.shape[1])):
            if plane[y, x]:
                return True
    return False
