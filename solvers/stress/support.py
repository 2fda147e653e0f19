"""Which solids have no path, face to face, to an edge that bears load, and what powder props up."""

import numpy as np

from solvers.jit import compiled
from solvers.materials import Materials
from solvers.stress.structure import Structure

_SEEN, _HELD = 1, 2


def footed(structure: Structure, loose: np.ndarray, firm: np.ndarray, soil: int) -> Structure:
    """A copy with `soil` in each column of `firm` cells from a loose cell to a solid or the ground.

    What is held in any case gets none, or a floor could hang from its roof by the sand on it.
    """
    solid = np.array(structure.solid, order="C")
    (height, _), (ys, xs) = solid.shape, np.divmod(loose, solid.shape[1])
    tops = ys = ys + 1
    while len(ys):  # all the columns at once, a row at a time
        ended = (ys == height) | (structure.solid[np.minimum(ys, height - 1), xs] > 0)
        footing = ended & (ys > tops)
        for top, y, x in zip(tops[footing], ys[footing], xs[footing], strict=True):
            solid[top:y, x] = soil
        going = ~ended & (firm[np.minimum(ys, height - 1), xs] > 0)
        tops, ys, xs = tops[going], ys[going] + 1, xs[going]
    return structure._replace(solid=solid)


def soil_number(materials: Materials) -> int:
    """What stands for soil in a structure: the number of any material that is no solid."""
    return next(n for n, material in enumerate(materials.values(), 1) if material.phase != "solid")


def held_part(structure: Structure) -> tuple[Structure, np.ndarray]:
    """A copy without its loose cells, and their flat indices."""
    loose, solid = loose_cells(structure), structure.solid.copy()
    solid.flat[loose] = 0
    return structure._replace(solid=solid), loose


def loose_cells(structure: Structure, near: np.ndarray | None = None) -> np.ndarray:
    """Sorted flat indices: of all loose cells, or of the pieces that are at or beside `near`."""
    solid, width = structure.solid, structure.solid.shape[1]
    if near is None:
        seeds = np.flatnonzero(solid)[::-1].copy()
    else:
        seeds = (near[:, None] + [width, 0, -1, 1, -width]).ravel().clip(0, solid.size - 1)
    marks, lists = np.zeros(solid.size, np.uint8), np.empty((2, solid.size), np.int32)
    count = _search(solid.reshape(-1), width, np.array(structure.walls), seeds, marks, *lists)
    return np.sort(lists[0, :count]).astype(np.int64)


@compiled
def _search(
    solid: np.ndarray,
    width: int,
    walls: np.ndarray,
    seeds: np.ndarray,
    marks: np.ndarray,
    found: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Depth first and downwards, so that a cell that is held is soon known to be."""
    count = 0
    for seed in seeds:
        if marks[seed] or not solid[seed]:
            continue
        start, size, held = count, 1, False
        marks[seed], found[count], stack[0] = _SEEN, seed, seed
        count += 1
        while size and not held:
            size -= 1
            cell = np.int64(stack[size])
            for side, near, inside in (
                (2, cell - width, cell >= width),
                (0, cell - 1, cell % width > 0),
                (1, cell + 1, cell % width < width - 1),
                (3, cell + width, cell + width < len(solid)),
            ):
                if not inside:
                    held |= walls[side]
                elif marks[near]:
                    held |= marks[near] == _HELD
                elif solid[near]:
                    marks[near], found[count], stack[size] = _SEEN, near, near
                    count, size = count + 1, size + 1
        if held:
            for index in range(start, count):
                marks[found[index]] = _HELD
            count = start
    return count
