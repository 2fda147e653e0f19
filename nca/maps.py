"""Text maps: one character a cell, one line a row."""

import os
from collections.abc import Sized
from pathlib import Path
from typing import Any

import numpy as np

from solvers import units
from solvers.build import assemble, check_size
from solvers.errors import Error
from solvers.files import ASSETS, PathLike, canonical
from solvers.kinds import Kind
from solvers.materials import VACUUM, Materials
from solvers.state import State

VACUUM_SYMBOL = "_"


def scenes() -> list[str]:
    """The names of the shipped scenes."""
    return sorted(_scene_files())


def _scene_files() -> dict[str, Path]:
    """An image serves where a material has no character."""
    return {x.stem: x for x in (ASSETS / "scenes").iterdir() if x.suffix in (".txt", ".png")}


def find_map(path: PathLike) -> PathLike:
    """The file itself or, if there is none, that of the shipped scene of that name."""
    if isinstance(path, str | os.PathLike) and (not os.path.exists(path) or os.path.isdir(path)):
        name = canonical(os.fspath(path))
        if name in scenes():
            return _scene_files()[name]
        if not os.path.exists(path) and not Path(path).suffix:
            raise Error(f"{path} is neither a file nor a shipped scene ({', '.join(scenes())})")
    return path


def symbols_of(materials: Materials) -> dict[str, str]:
    """The material that each character stands for, in lower case."""
    return {**materials.symbols, VACUUM_SYMBOL: VACUUM}


def lines_of(text: str) -> list[str]:
    """The lines of a map, unless there are far too many."""
    if not isinstance(text, str):
        raise Error(f"a text map must be a str, not {type(text).__name__}")
    if max(text.count("\n"), text.count("\r")) > 4 * units.MAX_SIDE:
        raise Error(f"the map is over the limit of {units.MAX_SIDE:,} rows")
    return text.removeprefix("\ufeff").splitlines()


def rows_of(lines: list[str], spaces: bool = False) -> list[tuple[int, str]]:
    """Each row with its line's number. Blank lines, and white space around a row, are left out.

    With `spaces`, only the empty lines above and below the map are, and short rows are filled up.
    """
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    check_size(len(rows), max((len(row) for _, row in rows), default=0))
    if spaces:
        used, width = [n for n, line in enumerate(lines, 1) if line], max(map(len, lines))
        check_size(used[-1] + 1 - used[0], width)
        return [(n, lines[n - 1].ljust(width)) for n in range(used[0], used[-1] + 1)]
    return rows


def code_points(row: str) -> np.ndarray:
    """The number of each character."""
    return np.frombuffer(row.encode("utf-32-le", "surrogatepass"), "<u4")


def check_width(row: tuple[int, Sized], first: tuple[int, Sized]) -> None:
    """Refuse a row that is not as long as the first. Each comes with its line's number."""
    if len(row[1]) != len(first[1]):
        raise Error(
            f"the map is ragged: line {row[0]} has {len(row[1])} cells, "
            f"but line {first[0]} has {len(first[1])}"
        )


def parse_map(text: str, materials: Materials) -> np.ndarray:
    """(H, W) uint8: the number of each cell's material, or 0 for vacuum."""
    lines = lines_of(text)
    rows = rows_of(lines)
    unknown = -1
    lookup = np.full(256, unknown, np.int16)
    lookup[ord(VACUUM_SYMBOL)] = 0
    for symbol, name in materials.symbols.items():
        lookup[[ord(symbol), ord(symbol.upper())]] = materials.number(name)
    grid = np.empty((len(rows), len(rows[0][1])), np.uint8)
    for y, (number, row) in enumerate(rows):
        cells = lookup[np.minimum(code_points(row), 255)]
        if (cells == unknown).any():
            x = int((cells == unknown).argmax())
            known = " ".join([*(m.symbol for m in materials.values() if m.symbol), VACUUM_SYMBOL])
            column = lines[number - 1].index(row) + x + 1
            raise Error(
                f"unknown character {row[x]!r} at line {number}, column {column} "
                f"(x={x}, y={y}): a map may hold {known}, and what a legend names"
            )
        check_width((number, row), rows[0])
        grid[y] = cells
    return grid


def started_from_grid(
    grid: np.ndarray, temperature: Any, materials: Materials, heat_speed: float, kind: Kind
) -> State:
    """A level as a kind of physics starts it."""
    state = state_from_grid(grid, temperature, materials, heat_speed)
    return kind.mapped(state, range(len(grid)), len(grid))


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
