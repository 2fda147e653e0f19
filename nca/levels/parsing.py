"""The JSON and XML of editors' files, and the sizes, grids and other files that they name."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from nca.levels.layer import reading
from nca.levels.tmx import parse_xml
from solvers.build import check_size
from solvers.errors import Error, whole_number
from solvers.files import PathLike, read_text

Table = dict[str, Any]
MAX_LEVEL_BYTES = 320 << 20  # the largest map, at four bytes a cell


def parse_table(text: str) -> Any:
    """What a JSON file holds, or Tiled's XML in the same shape."""
    if text.lstrip().startswith("<"):
        return parse_xml(text)
    try:
        return json.loads(text, parse_float=_number)
    except ValueError as error:
        raise Error(f"it is damaged, and not valid JSON: {error}") from None


def read_table(path: Path) -> Table:
    """A tileset, a level or a project that lies in a file of its own."""
    with reading(path):
        return parse_table(read_text(path, MAX_LEVEL_BYTES))


def beside(path: PathLike, relative: str) -> Path | None:
    """The file that another refers to, if it is there. Windows may have written the reference."""
    target = Path(path).parent / relative.replace("\\", "/")
    return target if os.path.isfile(target) else None


def size_of(table: Table, width: str = "width", height: str = "height") -> tuple[int, int]:
    """(height, width) as a file states them, if that is within the limits."""
    shape = whole_number(height, table[height], 0), whole_number(width, table[width], 0)
    check_size(*shape)
    return shape


def whole_numbers(items: Any, shape: tuple[int, int]) -> np.ndarray:
    """A flat list or array of 32-bit values, as the grid that it should fill."""
    array = np.asarray(items)
    if array.size != shape[0] * shape[1]:
        raise Error(f"it is damaged: {array.size:,} values for {shape[1]}x{shape[0]} cells")
    if array.ndim != 1 or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >> 32:
        raise Error("it is damaged: its values must be whole numbers from 0 to 2^32 - 1")
    return array.astype(np.uint32, copy=False).reshape(shape)


def _number(text: str) -> int | float:
    """Some exporters write 12 as 12.0."""
    number = float(text)
    return int(number) if number.is_integer() else number
