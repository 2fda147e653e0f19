"""What every reader gives: a file's levels, their layers, and each layer's raw values."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from solvers.build import check_size
from solvers.errors import Error

MAX_VALUES = 1 << 16  # different ones in a layer; a picture with more is a photograph
TRANSPARENT = "transparent"
NO_TILE = -1  # what is empty where tiles count from 0
_SHOWN = 48  # values in one message


class Ambiguous(Error):
    """The file is sound, but the user must choose."""


class Value(NamedTuple):
    """One of the different values in a layer."""

    raw: int | str  # a tile id, IntGrid value, palette index, grey level, "#rrggbb" or character
    cells: int
    name: str = ""  # what the editor calls it
    colour: str = ""  # in an image: "#rrggbb" or "transparent"
    layer: str = ""  # of several that lie over each other, the one that it comes from

    @property
    def key(self) -> int | str:
        """What a legend calls it. In a text map "*" is doubled, as one stands for all others."""
        if self.layer:
            return f"{self.layer}/{self.raw}"
        return "**" if self.raw == "*" else self.raw

    def __str__(self) -> str:
        notes = [note for note in (self.name, self.colour) if note and note != self.raw]
        return " ".join([str(self.key if self.layer else self.raw), *notes])


@dataclass(frozen=True, eq=False)
class Layer:
    """A grid of raw values, before any of them means a material."""

    places: np.ndarray  # (H, W): each cell's place in `values`
    values: list[Value]
    name: str | None = None
    level: str | None = None
    origin: tuple[int, int] = (0, 0)  # the editor's x and y of the top left cell
    known: tuple[str, ...] = ()  # the editor's names, those of unused values included
    symbols: bool = False  # whether the values are the characters of a text map
    empty: int | str = 0  # the raw value of a cell with nothing in it
    pixels: int = 1  # a cell's width in the editor, where that may differ between layers

    @classmethod
    def of(
        cls, grid: np.ndarray, names: Mapping[Any, str], raw: Callable = int, **fields: Any
    ) -> "Layer":
        """From (H, W) numbers, which `raw` turns into raw values, and those values' names."""
        places, found = tally(grid)
        values = [Value(raw(x), cells, names.get(raw(x), "")) for x, cells in found]
        return cls(places, values, known=tuple(names.values()), **fields)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width)."""
        height, width = self.places.shape
        return height, width

    def counts(self) -> dict[int | str, int]:
        """The number of cells that hold each raw value."""
        counts = Counter[int | str]()
        for value in self.values:
            counts[value.raw] += value.cells
        return dict(counts)

    def raw(self) -> np.ndarray:
        """(H, W): each cell's raw value."""
        return np.array([value.raw for value in self.values])[self.places]

    def is_empty(self, value: Value) -> bool:
        """Whether a value stands for a cell with nothing in it."""
        return self.empty in (value.raw, value.colour or None)

    def owner(self, value: Value) -> str:
        """The name of the layer that a value was painted in. What is empty has none."""
        return "" if self.is_empty(value) else value.layer or self.name or ""


class LayerEntry(NamedTuple):
    """A layer that has not been unpacked yet."""

    name: str  # with its groups, as "Cave/Rock"
    kind: str  # in the editor's words
    cells: int = 0  # how many it says that it holds
    read: Callable[[], Layer] | None = None  # None for a kind that is no grid, such as objects


class LevelEntry(NamedTuple):
    """A level, which may lie in a file that has not been read yet."""

    name: str | None
    layers: Callable[[], list[LayerEntry]]


class Document(NamedTuple):
    """A file in any of the formats. One that has no levels or layers has one nameless of each."""

    kind: str  # such as "a Tiled map"
    levels: list[LevelEntry]

    @classmethod
    def flat(cls, kind: str, layer: Layer) -> "Document":
        """A file that is just one grid."""
        entry = LayerEntry("", kind, layer.places.size, lambda: layer)
        return cls(kind, [LevelEntry(None, lambda: [entry])])


def tally(grid: np.ndarray) -> tuple[np.ndarray, list[tuple[Any, int]]]:
    """Each cell's place among the grid's different values, and those with their counts."""
    if not grid.size:  # an infinite layer with no tiles
        return grid, []
    check_size(*grid.shape)
    # Neighbours are mostly alike, so only the first cell of each run is sorted.
    flat = grid.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    found = np.unique(flat[starts])
    check_values(len(found))
    runs, lengths = np.searchsorted(found, flat[starts]), np.diff(starts, append=flat.size)
    places = np.repeat(runs.astype(np.uint16), lengths).reshape(grid.shape)
    counts = np.bincount(runs, lengths).astype(np.int64)
    return places, list(zip(found.tolist(), counts.tolist(), strict=True))


def check_values(different: int) -> None:
    """Refuse a layer with too many different values."""
    if different > MAX_VALUES:
        raise Error(f"it has {different:,} different values, over the limit of {MAX_VALUES:,}")


def listed(values: Sequence[Value]) -> str:
    """Values with their counts, for a message. Of very many, the commonest."""
    shown = set(sorted(values, key=lambda value: -value.cells)[:_SHOWN])
    text = ", ".join(f"{value} ({counted(value.cells)})" for value in values if value in shown)
    return text + (f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else "")


def counted(number: int, noun: str = "cell") -> str:
    """Such as "1 cell" or "1,200 cells"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Names the place in any refusal, and refuses a file whose parts are not where they belong."""
    try:
        yield
    except Error as error:
        named = str(error).startswith((str(place), f"cannot read {place}"))
        raise type(error)(str(error) if named else f"{place}: {error}") from None
    except KeyError as error:
        raise Error(f"{place}: it is damaged: {error} is missing") from None
    except RecursionError:
        raise Error(f"{place}: it is damaged: it is nested too deeply") from None
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError):
        raise Error(f"{place}: it is damaged: a part is of the wrong kind") from None
