"""Laying grids over each other: the layers of a level, or the chunks of an infinite layer."""

from collections.abc import Sequence

import numpy as np

from nca.levels.layer import Layer, Value, tally
from solvers.build import check_size
from solvers.errors import Error


def pasted(parts: Sequence[tuple[int, int, np.ndarray]]) -> tuple[np.ndarray, tuple[int, int]]:
    """The bounding box of some (x, y, grid), and its corner. Later ones show where not 0."""
    parts = [part for part in parts if part[2].size]
    if not parts:
        return np.zeros((0, 0), np.uint32), (0, 0)
    left, top = min(x for x, _, _ in parts), min(y for _, y, _ in parts)
    height = max(y + part.shape[0] for _, y, part in parts) - top
    width = max(x + part.shape[1] for x, _, part in parts) - left
    check_size(height, width)
    grid = np.zeros((height, width), np.uint32)
    for x, y, part in parts:
        area = grid[y - top :, x - left :][: part.shape[0], : part.shape[1]]
        np.copyto(area, part, where=part > 0)
    return grid, (left, top)


def stacked(layers: Sequence[Layer]) -> Layer:
    """Each cell from the last layer that is not empty there. A value keeps its layer's name."""
    bottom = layers[0]
    values, parts = [Value(bottom.empty, 0)], []
    for layer in layers:
        if layer.pixels != bottom.pixels:
            raise Error(
                f"layer {layer.name!r} cannot lie over {bottom.name!r}: "
                f"its cells are {layer.pixels} pixels wide, not {bottom.pixels}"
            )
        numbers = [0 if layer.is_empty(x) else i for i, x in enumerate(layer.values, len(values))]
        parts.append((*layer.origin, np.array(numbers, np.uint32)[layer.places]))
        values += [value._replace(layer=str(layer.name)) for value in layer.values]
    grid, origin = pasted(parts)
    places, found = tally(grid)
    return Layer(
        places,
        [values[number]._replace(cells=cells) for number, cells in found],
        " + ".join(str(layer.name) for layer in layers),
        bottom.level,
        origin,
        known=tuple(name for layer in layers for name in layer.known),
        empty=bottom.empty,
    )
