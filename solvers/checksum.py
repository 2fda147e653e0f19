"""A checksum of all that decides a world's future.

It is two wrapping 32-bit sums of hashes, one hash for each non-zero word of the state, keyed by the
word's cell and its plane's name. So any part of the map can be summed on its own, in any order,
with 32-bit arithmetic alone, and empty channels add nothing.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solvers.readings import present
from solvers.state import State


class Words(NamedTuple):
    """Integers that are kept outside the state, each keyed by a cell."""

    name: str
    y: np.ndarray
    x: np.ndarray
    values: np.ndarray


def checksum(state: State, extra: Iterable[Words] = (), top: int = 0) -> str:
    """Sixteen hex digits for a batch of one world, or for the rows of one from `top` down."""
    from solvers.hashing import add_plane, add_words

    sums = np.zeros(2, np.uint32)
    for name, plane in _planes(state):
        for key, words in _halves(name, plane):
            add_plane(sums, key, words, top)
    for name, y, x, values in extra:
        places = (y.astype(np.uint32) << 16) | x.astype(np.uint32)
        for key, words in _halves(name, values.astype(np.int64)):
            add_words(sums, key, places, words)
    return f"{sums[0]:08x}{sums[1]:08x}"


def combined(checksums: Sequence[str]) -> str:
    """The checksum of a world, from those of its parts."""
    sums = (sum(int(x[start : start + 8], 16) for x in checksums) for start in (0, 8))
    return "".join(f"{total & 0xFFFFFFFF:08x}" for total in sums)


def words_of(state: State, extra: Iterable[Words] = ()) -> Iterator[Words]:
    """All that the checksum covers, by name and cell."""
    for name, plane in _planes(state):
        y, x = np.nonzero(plane)
        yield Words(name, y, x, plane[y, x])
    yield from extra


def _planes(state: State) -> Iterator[tuple[str, np.ndarray]]:
    for material in present(state):
        if material.phase == "solid":
            here = state.solid[0] == state.materials.number(material.name)
            yield f"mass:{material.name}", state.solid_mass[0] * here
        else:
            yield f"mass:{material.name}", state.amounts[0, state.channels.index(material)]
    for name, plane in state.fields().hidden.items():
        yield f"hidden:{name}", plane[0]
    yield "energy", state.energy[0]


def _halves(name: str, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """32-bit words, with the key of their name. A 64-bit value gives two."""
    wide = values.dtype == np.int64
    for label, words in {":low": values, ":high": values >> 32}.items() if wide else [("", values)]:
        yield zlib.crc32(f"{name}{label}".encode()), words.astype(np.uint32, order="C")
