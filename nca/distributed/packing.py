"""Cells as bytes for another rank, and rows put together again."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from solvers.material import Material
from solvers.state import ARRAYS, State, stack


def _planes(like: State, channels: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The widest first, so that each is aligned."""
    return {
        "energy": ("<i8", ()),
        "hidden": ("<i4", (len(like.plane_names),)),
        "amounts": ("<i4", (channels,)),
        "solid_mass": ("<i4", ()),
        "solid": ("u1", ()),
    }


def cell_bytes(like: State, channels: int) -> int:
    """The bytes of one cell, with the planes of another state."""
    return sum(
        np.dtype(kind).itemsize * math.prod(n) for kind, n in _planes(like, channels).values()
    )


def packed(cells: State) -> np.ndarray:
    """uint8."""
    planes = _planes(cells, len(cells.channels)).items()
    parts = [np.ascontiguousarray(getattr(cells, name), kind) for name, (kind, _) in planes]
    return np.concatenate([part.reshape(-1).view(np.uint8) for part in parts])


def unpacked(data: Any, like: State, channels: Sequence[Material], width: int = 0) -> State:
    """The reverse of `packed`, as a view: rows of this width, or else one row."""
    count, offset = len(data) // cell_bytes(like, len(channels)), 0
    shape = (count // width, width) if width else (1, count)
    arrays: dict[str, Any] = {}
    for name, (kind, leading) in _planes(like, len(channels)).items():
        array = np.frombuffer(data, kind, count * math.prod(leading), offset)
        arrays[name], offset = array.reshape(1, *leading, *shape), offset + array.nbytes
    return replace(like, channels=tuple(channels), **arrays)


def in_rows(cells: State, width: int) -> State:
    """One long row, folded into rows of this width."""
    return unpacked(packed(cells), cells, cells.channels, width)


def joined(pieces: Sequence[State], axis: int) -> State:
    """A copy of pieces one under the other (-2) or side by side (-1), with all their channels."""
    channels = list({material for piece in pieces for material in piece.channels})
    wide = [x if len(x.channels) == len(channels) else stack([x], channels) for x in pieces]
    arrays: dict[str, Any] = {
        n: np.concatenate([getattr(x, n) for x in wide], axis) for n in ARRAYS
    }
    return replace(wide[0], **arrays)


def padded(state: State, above: int, below: int) -> State:
    """A copy with rows of vacuum added."""
    edges = [(0, 0), (0, 0), (above, below), (0, 0)]
    arrays: dict[str, Any] = {name: getattr(state, name) for name in ARRAYS}
    arrays = {name: np.pad(x, edges[-x.ndim :]) for name, x in arrays.items()}
    return replace(state, **arrays)
