"""Rounding a material's amounts to whole numbers without changing its total."""

import numpy as np


def rounded(amounts: np.ndarray, free: np.ndarray, most: np.ndarray | float = np.inf) -> np.ndarray:
    """(H, W) whole numbers, as floats, whose total is that of `amounts`, rounded.

    The cells with the largest fractions are rounded up. What a cell holds over `most` goes to the
    nearest cells that have space. Nothing leaves its room, a connected area of `free` cells, so
    only a room that is full in every cell loses any.
    """
    from scipy import ndimage  # slow to import, and most worlds never need it

    rooms = ndimage.label(free | (amounts != 0))[0]
    excess = np.maximum(amounts - most, 0)
    amounts = np.minimum(amounts, most)
    if excess.any():
        space = np.minimum(most - amounts, excess.sum())
        distance = ndimage.distance_transform_edt(excess == 0)
        amounts += _shared_out(np.bincount(rooms.ravel(), excess.ravel()), rooms, space, distance)
    whole = np.floor(amounts)
    fractions = amounts - whole
    # Rounding a running sum keeps the map's total, and each room's too where that is whole.
    due = np.diff(np.rint(np.bincount(rooms.ravel(), fractions.ravel()).cumsum()), prepend=0)
    return whole + _shared_out(due, rooms, np.ceil(fractions), -fractions)


def _shared_out(
    due: np.ndarray, rooms: np.ndarray, space: np.ndarray, rank: np.ndarray
) -> np.ndarray:
    """What each cell gets when each room's `due` fills its cells' `space`, lowest `rank` first."""
    cells = np.flatnonzero(space * due[rooms])
    cells = cells[np.lexsort((rank.flat[cells], rooms.flat[cells]))]
    room, wanted = rooms.flat[cells], space.flat[cells]
    ahead = wanted.cumsum() - wanted
    ahead -= ahead[np.searchsorted(room, room)]  # each room counts from its own first cell
    given = np.zeros(space.shape)
    given.flat[cells] = (due[room] - ahead).clip(0, wanted)
    return given
