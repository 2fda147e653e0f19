"""A text map as raw values, so that a legend can give its characters other meanings."""

import numpy as np

from nca import maps
from nca.levels.layer import Document, Layer
from solvers.materials import Materials


def read_characters(text: str, materials: Materials, spaces: bool) -> Document:
    """With `spaces`, a space is a cell too, and short rows are filled up with them."""
    rows = maps.rows_of(maps.lines_of(text), spaces)
    for row in rows:
        maps.check_width(row, rows[0])
    grid = np.array([maps.code_points(row) for _, row in rows])
    names = {case: x for s, x in maps.symbols_of(materials).items() for case in (s, s.upper())}
    return Document.flat("a text map", Layer.of(grid, names, chr, symbols=True))
