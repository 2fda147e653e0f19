"""Which windows of the map a tick must compute, and the loop that runs a kernel over them.

A tick is a function of nearby cells alone. Where nothing within its reach changed last tick,
nothing will change in this one, so those tiles sleep, and the result is the same to the bit.
"""

from typing import Annotated

import numpy as np

from solvers.fused.loops import HEADER, TILE_HEIGHT, TILE_WIDTH, WINDOW_WIDTH
from solvers.fused.native import atomic_add, atomic_read, call, longs_at, stack_space
from solvers.in_place import Tiles, Words
from solvers.jit import native, native_without_gil

Windows = Annotated[np.ndarray, "int64[:, :]"]

_STRIP = WINDOW_WIDTH // TILE_WIDTH  # tiles
_SCRATCH = HEADER.index("scratch")
_PATIENCE = 300_000  # looks at a counter: about 0.1 ms, which is what it costs to sleep and wake


@native
def keep_awake(changed: Tiles, touched: Tiles, awake: Tiles, stages: int) -> None:
    """Count a tile as changed until each of the stages has run on it since it last was."""
    for tile in range(changed.size):
        touched.flat[tile] |= changed.flat[tile]
        awake.flat[tile] = stages if changed.flat[tile] else max(awake.flat[tile], 1) - 1
        changed.flat[tile] = awake.flat[tile]


@native
def find_windows(changed: Tiles, height: int, pitch: int, tallest: int, windows: Windows) -> int:
    """Cover the tiles at and around a change with (world, top, bottom, left, right) windows.

    Clears `changed`, and returns how many windows there are.
    """
    batch, rows, columns = changed.shape
    count = 0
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
    return count


@native
def find_lively(stirred: Tiles, lively: Tiles, windows: Windows) -> int:
    """Mark the tiles at and around liquid or powder that was not at rest when last computed.

    Elsewhere their flows were zero and nothing that they read has changed, so they still are. The
    windows' own tiles are about to be computed, so `stirred` is cleared there. Returns how many
    cells they hold.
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
    cells = 0
    for window in windows:
        cells += (window[2] - window[1]) * (window[4] - window[3])
        for y in range(window[1] // TILE_HEIGHT, -(-window[2] // TILE_HEIGHT)):
            for x in range(window[3] // TILE_WIDTH, -(-window[4] // TILE_WIDTH)):
                stirred[window[0], y, x] = 0
    return cells


@native_without_gil
def sweep(
    address: int, table: Words, world_strides: Words, windows: Windows, tickets: Words, scratch: int
) -> None:
    """Run the kernel on windows until none is left. Threads share `tickets` to divide them.

    If there is a second ticket, it counts the windows that are done.
    """
    start, counters = stack_space(len(table)), np.int64(tickets.ctypes.data)
    own = longs_at(start)
    while True:
        index = atomic_add(counters, 1)
        if index >= len(windows):
            return
        for i in range(len(table)):
            own[i] = table[i] + windows[index, 0] * world_strides[i]
        for i in range(4):
            own[i] = windows[index, 1 + i]
        own[_SCRATCH] = scratch
        call(address, start, 0, 0, 0)
        if len(tickets) > 1:
            atomic_add(counters + 8, 1)


@native_without_gil
def all_done(tickets: Words, count: int) -> bool:
    """Wait a moment for other threads to end their windows, and say whether they have."""
    looks = 0
    while atomic_read(np.int64(tickets.ctypes.data) + 8) < count and looks < _PATIENCE:
        looks += 1
    return looks < _PATIENCE
