"""Text maps: one character a cell, one line a row."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from solvers import units
from solvers.build import assemble, check_size
from solvers.errors import Error
from solvers.files import ASSETS, PathLike, canonical, read_text
from solvers.materials import Materials
from solvers.state import State

VACUUM_SYMBOL = "_"
# The largest map, with room for line ends and padding.
MAX_MAP_CHARACTERS = units.MAX_CELLS + 64 * units.MAX_SIDE


def scenes() -> list[str]:
    """The names of the shipped scenes."""
    return sorted(path.stem for path in (ASSETS / "scenes").glob("*.txt"))


def read_map(path: PathLike) -> str:
    """The text of a map file or, if there is no such file, of the shipped scene of that name."""
    if isinstance(path, str | os.PathLike) and (not os.path.exists(path) or os.path.isdir(path)):
        name = canonical(os.fspath(path))
        if name in scenes():
            path = ASSETS / "scenes" / f"{name}.txt"
        elif not os.path.exists(path) and not Path(path).suffix:
            raise Error(f"{path} is neither a file nor a shipped scene ({', '.join(scenes())})")
    return read_text(path, 2 * MAX_MAP_CHARACTERS)  # UTF-16 takes two bytes a character


def parse_map(text: str, materials: Materials) -> np.ndarray:
    """(H, W) uint8: the number of each cell's material, or 0 for vacuum.

    Blank lines, and white space around a row, are passed over.
    """
    if not isinstance(text, str):
        raise Error(f"a text map must be a str, not {type(text).__name__}")
    if len(text) > MAX_MAP_CHARACTERS:
        raise Error(f"the map is over the limit of {units.MAX_CELLS:,} cells (8192²)")
    if max(text.count("\n"), text.count("\r")) > 4 * units.MAX_SIDE:
        raise Error(f"the map is over the limit of {units.MAX_SIDE:,} rows")
    lines = text.removeprefix("\ufeff").splitlines()
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    width = len(rows[0][1]) if rows else 0
    check_size(len(rows), width)

    unknown = -1
    lookup = np.full(256, unknown, np.int16)
    lookup[ord(VACUUM_SYMBOL)] = 0
    for symbol, name in materials.symbols.items():
        lookup[[ord(symbol), ord(symbol.upper())]] = materials.number(name)
    grid = np.empty((len(rows), width), np.uint8)
    for y, (number, row) in enumerate(rows):
        codes = np.frombuffer(row.encode("utf-32-le", "surrogatepass"), "<u4")
        cells = lookup[np.minimum(codes, 255)]
        if (cells == unknown).any():
            x = int((cells == unknown).argmax())
            known = " ".join([*(m.symbol for m in materials.values() if m.symbol), VACUUM_SYMBOL])
            column = lines[number - 1].index(row) + x + 1
            raise Error(
                f"unknown character {row[x]!r} at line {number}, column {column} "
                f"(x={x}, y={y}): a map may hold {known}"
            )
        if len(row) != width:
            raise Error(
                f"the map is ragged: line {number} has {len(row)} cells, "
                f"but line {rows[0][0]} has {width}"
            )
        grid[y] = cells
    return grid


def state_from_grid(
    grid: np.ndarray, temperature: Any, materials: Materials, heat_speed: float
) -> State:
    """A state in which each cell is full of the material whose number it holds."""
    solid = np.zeros_like(grid)
    amounts = {}
    for number, material in enumerate(materials.values(), 1):
        here = grid == number
        if material.phase == "solid":
            solid[here] = number
        elif here.any():
            amounts[material] = here * np.int32(material.full)
    return assemble(solid, amounts, temperature, materials, heat_speed)
