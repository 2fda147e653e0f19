"""Which windows of the map a tick must compute, and the loop that runs a kernel over them.

A tick is a function of nearby cells alone. Where nothing within its reach changed last tick,
nothing will change in this one, so those tiles sleep, and the result is the same to the bit.
"""

import numpy as np

from solvers.fused.loops import HEADER, TILE_HEIGHT, TILE_WIDTH, WINDOW_WIDTH
from solvers.fused.native import atomic_add, call
from solvers.jit import compiled

_STRIP = WINDOW_WIDTH // TILE_WIDTH  # tiles
_SCRATCH = HEADER.index("scratch")


@compiled
def keep_awake(changed: np.ndarray, awake: np.ndarray, stages: int) -> None:
    """Count a tile as changed until each of several stages has run on it since it last was."""
    for tile in range(len(changed)):
        awake[tile] = stages if changed[tile] else max(awake[tile], 1) - 1
        changed[tile] = awake[tile]


@compiled
def find_windows(
    changed: np.ndarray, height: int, pitch: int, tallest: int, windows: np.ndarray
) -> tuple[int, int]:
    """Cover the tiles at and around a change with (world, top, bottom, left, right) windows.

    Clears `changed`, and returns how many windows there are and how many cells they hold.
    """
    batch, rows, columns = changed.shape
    count = cells = 0
    for world in range(batch):
        for strip in range(0, columns, _STRIP):
            end = min(strip + _STRIP, columns)
            for row in range(rows):
                first, last = end, strip
                for y in range(max(row - 1, 0), min(row + 2, rows)):
                    for x in range(max(strip - 1, 0), min(end + 1, columns)):
                        if changed[world, y, x]:
                            first, last = min(first, max(x - 1, strip)), max(last, min(x + 2, end))
                if first >= last:
                    continue
                top, bottom = row * TILE_HEIGHT, min((row + 1) * TILE_HEIGHT, height)
                left, right = first * TILE_WIDTH, min(last * TILE_WIDTH, pitch)
                cells += (bottom - top) * (right - left)
                # Each window computes a halo again, so one tall window beats several short ones.
                old = windows[max(count - 1, 0)]
                follows = count > 0 and old[0] == world and old[2] == top
                if follows and old[3] == left and old[4] == right and bottom - old[1] <= tallest:
                    old[2] = bottom
                else:
                    new = windows[count]
                    new[0], new[1], new[2], new[3], new[4] = world, top, bottom, left, right
                    count += 1
    changed[:] = 0
    return count, cells


@compiled
def find_lively(stirred: np.ndarray, lively: np.ndarray, windows: np.ndarray) -> None:
    """Mark the tiles at and around liquid or powder that was not at rest when last computed.

    Elsewhere their flows were zero and nothing that they read has changed, so they still are. The
    windows' own tiles are about to be computed, so `stirred` is cleared there.
    """
    lively[:] = 0
    batch, rows, columns = stirred.shape
    for world in range(batch):
        for row in range(rows):
            for column in range(columns):
                if stirred[world, row, column]:
                    for y in range(max(row - 1, 0), min(row + 2, rows)):
                        for x in range(max(column - 1, 0), min(column + 2, columns)):
                            lively[world, y, x] = 1
    for window in windows:
        for y in range(window[1] // TILE_HEIGHT, -(-window[2] // TILE_HEIGHT)):
            for x in range(window[3] // TILE_WIDTH, -(-window[4] // TILE_WIDTH)):
                stirred[window[0], y, x] = 0


@compiled
def sweep(
    address: int,
    table: np.ndarray,
    world_strides: np.ndarray,
    windows: np.ndarray,
    tickets: np.ndarray,
    scratch: int,
) -> None:
    """Run the kernel on windows until none is left. Threads share `tickets` to divide them."""
    own = np.empty_like(table)
    while True:
        index = atomic_add(tickets.ctypes.data, 1)
        if index >= len(windows):
            return
        for i in range(len(table)):
            own[i] = table[i] + windows[index, 0] * world_strides[i]
        for i in range(4):
            own[i] = windows[index, 1 + i]
        own[_SCRATCH] = scratch
        call(address, own.ctypes.data, 0, 0, 0)
