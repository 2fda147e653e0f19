"""Falling sand, in one array of ids. A grain falls, or else slides to the left, or to the right."""

import numpy as np

AIR, WALL, SAND = 0, 1, 2


def step(cells):
    grid = np.pad(cells["grid"], 1, constant_values=WALL)
    width = grid.shape[1]
    here, unmoved = grid[:-1, 1:-1], grid[:-1, 1:-1] == SAND
    for way in (0, -1, 1):
        columns = slice(1 + way, width - 1 + way)
        beside, below = grid[:-1, columns], grid[1:, columns]
        goes = unmoved & (below == AIR) & (beside != WALL)
        here[goes], below[goes] = AIR, SAND
        unmoved &= ~goes
    return {"grid": grid[1:-1, 1:-1]}
