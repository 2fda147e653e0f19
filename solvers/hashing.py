"""The checksum's inner loops. Every step is cut to 32 bits, so that they vectorise."""

import numpy as np
from numpy import uint32

from solvers.jit import compiled


@compiled
def add_plane(sums: np.ndarray, name: int, plane: np.ndarray, top: int = 0) -> None:
    """Add the words of an (H, W) plane, whose first row is the map's row `top`."""
    places = np.empty(plane.shape[1], np.uint32)
    for y in range(len(plane)):
        for x in range(len(places)):
            places[x] = (top + y) << 16 | x
        add_words(sums, name, places, plane[y])


@compiled
def add_words(sums: np.ndarray, name: int, places: np.ndarray, words: np.ndarray) -> None:
    """Add words, each at a place of `y << 16 | x`."""
    first, second = sums[0], sums[1]
    for i in range(len(words)):
        key = _mix(uint32(places[i] ^ uint32(name)))
        word = _mix(uint32(key + words[i]))
        counts = uint32(0xFFFFFFFF) if words[i] else uint32(0)
        first = uint32(first + (word & counts))
        second = uint32(second + (_mix(uint32(word ^ key)) & counts))
    sums[0], sums[1] = first, second


@compiled
def _mix(x: uint32) -> uint32:
    """A bijection of 32 bits in which each bit stirs all others, with MurmurHash3's constants."""
    x = uint32((x ^ (x >> uint32(16))) * uint32(0x85EBCA6B))
    x = uint32((x ^ (x >> uint32(13))) * uint32(0xC2B2AE35))
    return uint32(x ^ (x >> uint32(16)))
