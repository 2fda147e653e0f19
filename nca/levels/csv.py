"""CSV, as Tiled, LDtk and spreadsheets export it: a number, a name or a symbol in each field."""

import csv
import re
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from nca import maps
from nca.levels.layer import NO_TILE, Document, Layer, check_values
from nca.levels.tile_data import ID_MASK
from solvers.build import check_size
from solvers.errors import Error, shown
from solvers.files import PathLike
from solvers.materials import Materials

_SEPARATORS = "\t;,"  # of two that are as common, the first
_NO_NUMBER = re.compile(r'[^-+0-9eE.,;"\s]|(?<![0-9])[.eE]')
_NUMERIC = re.compile(r"\W*(\d[\W\d]*(e[-+]?\d+)?|nan|inf)", re.I)  # meant as a number, not a name
_SEPARATOR_LINE = re.compile(r"\Asep=[\t;,](?=\n)")  # tells Excel which one it is


def separator_of(text: str, path: PathLike, symbols: Container[str]) -> str | None:
    """What parts the fields if this is CSV, and None if it is a text map.

    A text map may hold commas too. So it stays one if the comma is among the `symbols` that have
    a meaning, or if its rows are of one length, unless it is all numbers or is named as CSV.
    """
    rows = [row for line in maps.lines_of(text) if (row := line.strip())]
    holding = {mark: sum(mark in row for row in rows) for mark in _SEPARATORS}
    mark = max(holding, key=holding.__getitem__)
    if not holding[mark] or mark in symbols:
        return None
    numbers = not _NO_NUMBER.search(text) and re.search("[0-9]", text)
    ragged = len(set(map(len, rows))) > 1 and " " not in symbols and 2 * holding[mark] > len(rows)
    return mark if numbers or ragged or Path(path).suffix.lower() in (".csv", ".tsv") else None


def read_csv(text: str, separator: str, materials: Materials) -> Document:
    """Where -1 or a blank field stands for empty, 0 is a tile like any other."""
    grid, raws = _cells(maps.lines_of(_SEPARATOR_LINE.sub("", text)), separator)
    _refuse_header(grid, raws)
    symbols = maps.symbols_of(materials)
    names = {raw: symbols.get(raw.lower(), raw) for raw in raws if isinstance(raw, str)}
    layer = Layer.of(grid, names, raws.__getitem__)
    empty = NO_TILE if NO_TILE in layer.counts() else 0
    return Document.flat("a CSV file", replace(layer, empty=empty))


def _cells(lines: list[str], separator: str) -> tuple[np.ndarray, list[int | str]]:
    """(H, W) places in a list of raw values. Blanks past the last row or column are left out."""
    check_size(sum(separator in x for x in lines) or 1, max(x.count(separator) for x in lines) or 1)
    fields: dict[str, int] = defaultdict(count().__next__)  # each different text gets a number
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    raws: list[int | str] = []  # of each of the fields
    try:
        for row in reader:
            if len(row) > 1 or "".join(row).strip():
                rows.append((reader.line_num, np.array([fields[x] for x in row], np.int32)))
                check_values(len(fields))
                raws += map(_raw, islice(fields, len(raws), None))
    except (csv.Error, Error) as error:
        raise Error(f"line {reader.line_num}: {error}") from None

    written = np.array([bool(field.strip()) for field in fields], bool)
    ends = [len(np.trim_zeros(written[row], "b")) for _, row in rows]
    height, width = len(np.trim_zeros(ends, "b")), max(ends, default=0)
    check_size(height, width)
    rows = [(number, row[:width]) for number, row in rows[:height]]
    for numbered in rows:
        maps.check_width(numbered, rows[0])
    distinct = sorted(set(raws), key=lambda raw: (isinstance(raw, str), raw))
    place = {raw: index for index, raw in enumerate(distinct)}
    return np.array([place[x] for x in raws], np.uint16)[np.array([x for _, x in rows])], distinct


def _raw(field: str) -> int | str:
    """A whole number however it is written, without Tiled's flip bits, or else a name."""
    text = field.strip().replace("−", "-") or str(NO_TILE)
    if not _NUMERIC.fullmatch(text):
        return text
    with suppress(ValueError):
        number = float(re.sub(",00?$", "", text))
        if number.is_integer() and -(2**31) <= number < 2**32:
            flipped = not -ID_MASK // 2 < number <= ID_MASK  # written with a sign, or without
            return int(number) & ID_MASK if flipped else int(number)
    raise Error(f"a map's numbers must be whole, and fit in 32 bits, not {shown(text)}")


def _refuse_header(grid: np.ndarray, raws: list[int | str]) -> None:
    """Titles above numbers, or the numbered rows and columns of pandas, would pass for cells."""
    if len(grid) < 3:
        return
    top, left = ([raws[x] for x in edge] for edge in (grid[0], grid[:, 0]))
    titles = [raw for raw in top if raw != NO_TILE]
    names_below = isinstance(raws[grid[1:].max()], str)  # names sort last
    titled = len({x for x in titles if isinstance(x, str)}) == len(titles) > 0 and not names_below
    if titled or _is_numbered(grid, raws):
        raise Error(f"its first row looks like a header, {shown(top)}: save the cells alone")
    if len(top) > 1 and len(left) > 4 and _is_numbered(grid.T, raws):  # a few may be strata
        raise Error(f"its first column looks like an index, {shown(left)}: save the cells alone")


def _is_numbered(grid: np.ndarray, raws: list[int | str]) -> bool:
    """Whether the first row is 0, 1, 2 and so on, perhaps after a blank corner.

    The next row of a map of stripes repeats it, and that of a sheet of tiles counts on.
    """
    first, second = ([raws[x] for x in row] for row in grid[:2])
    counts = first in (list(range(len(first))), list(range(-1, len(first) - 1)))
    return counts and len(first) > 2 and second != first and second[0] != len(first)
