"""A checksum of all that decides a world's future.

It is two wrapping 32-bit sums of hashes, one hash for each non-zero word of the state, keyed by the
word's cell and its plane's name. So any part of the map can be summed on its own, in any order,
with 32-bit arithmetic alone, and empty channels add nothing.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from solvers.readings import present, quanta
from solvers.state import HIDDEN, State


class Words(NamedTuple):
    """Integers that an engine keeps outside the state, each keyed by a cell."""

    name: str
    y: np.ndarray
    x: np.ndarray
    values: np.ndarray


def checksum(state: State, extra: Iterable[Words] = ()) -> str:
    """Sixteen hex digits for a batch of one world."""
    first = second = 0
    for name, y, x, values in chain(_cells(state), _halves(extra)):
        place = (y.astype(np.uint32) << 16) | x.astype(np.uint32)
        key = _mix(place ^ np.uint32(zlib.crc32(name.encode())))
        word = _mix(key + values.astype(np.uint32))
        first += int(word.sum(dtype=np.uint32))
        second += int(_mix(word ^ key).sum(dtype=np.uint32))
    return f"{first % 2**32:08x}{second % 2**32:08x}"


def _cells(state: State) -> Iterator[Words]:
    for name, plane in _planes(state):
        y, x = np.nonzero(plane[0])
        yield Words(name, y, x, plane[0, y, x])


def _halves(extra: Iterable[Words]) -> Iterator[Words]:
    for name, y, x, values in extra:
        wide = values.astype(np.int64)
        for half, part in (("low", wide & 0xFFFFFFFF), ("high", wide >> 32)):
            yield Words(f"{name}:{half}", y[part != 0], x[part != 0], part[part != 0])


def _planes(state: State) -> Iterator[tuple[str, np.ndarray]]:
    for material in present(state):
        yield f"mass:{material.name}", quanta(state, material)
    for index, name in enumerate(HIDDEN):
        yield f"hidden:{name}", state.hidden[:, index]
    yield "energy:low", state.energy & 0xFFFFFFFF
    yield "energy:high", state.energy >> 32


def _mix(x: np.ndarray) -> np.ndarray:
    """A bijection of 32 bits in which each bit stirs all others, with MurmurHash3's constants."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
