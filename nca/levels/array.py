"""A .npy array: whole numbers, materials' names, or the pixels of an image."""

import io
import math
import mmap
import os
import sys
from contextlib import suppress
from tokenize import TokenError

import numpy as np

from nca.levels.image import layer_of_colours
from nca.levels.layer import Document, Layer, Value, tally
from solvers.build import check_size
from solvers.errors import Error
from solvers.files import PathLike

MAGIC = b"\x93NUMPY"
_LONGEST_HEADER = 1 << 16  # bytes


def mapped(path: PathLike) -> mmap.mmap | None:
    """A .npy file, unread. Names take many bytes a cell, so only its cells have a limit."""
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):
        return None
    with suppress(OSError), open(path, "rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return None


def read_array(data: bytes | mmap.mmap) -> Document:
    """As a level."""
    array = array_in(data)
    layer = layer_of_colours(array) if array.ndim == 3 else layer_of(array)
    return Document.flat("a numpy array", layer)


def array_in(data: bytes | mmap.mmap) -> np.ndarray:
    """The header is checked before any cell is touched, and nothing is unpickled."""
    stream, header = io.BytesIO(data[:_LONGEST_HEADER]), np.lib.format
    try:
        old = header.read_magic(stream) == (1, 0)
        read = header.read_array_header_1_0 if old else header.read_array_header_2_0
        shape, by_columns, dtype = read(stream)
    except (ValueError, SyntaxError, TokenError):
        raise Error("the array is damaged: its header cannot be read") from None
    if dtype.kind == "O":
        raise Error("the array holds pickled objects, which are never read: save array.astype(str)")
    pixels = len(shape) == 3 and shape[2] in (3, 4) and dtype == np.uint8
    if not pixels and (len(shape) != 2 or dtype.kind not in "biufUS"):
        raise Error(
            "a map must be an (H, W) array of whole numbers or names, or (H, W, 3 or 4) of uint8, "
            f"not {shape} of {dtype}"
        )
    check_size(*shape[:2])
    if math.prod(shape) * dtype.itemsize > len(data) - stream.tell():
        raise Error("the array is damaged: the file ends before its last cell")
    array = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    if dtype.kind == "U" and array.view(dtype.str[0] + "u4").max() > sys.maxunicode:
        raise Error("the array is damaged: its names are not text")
    return array.reshape(shape, order="F" if by_columns else "C")


def layer_of(array: np.ndarray) -> Layer:
    """From an (H, W) array. Among names, "" is empty, as 0 is among numbers."""
    if array.dtype.kind == "f" and (wrong := ~np.isfinite(array) | (array != array.round())).any():
        y, x = np.argwhere(wrong)[0]
        raise Error(f"a map's values must be whole numbers, not {array[y, x]:g} at x={x}, y={y}")
    if array.dtype.kind not in "US":
        return Layer.of(array, {})
    places, found = tally(array)
    names = [raw.decode("latin-1") if isinstance(raw, bytes) else raw for raw, _ in found]
    values = [Value(name, cells, name) for name, (_, cells) in zip(names, found, strict=True)]
    return Layer(places, values, known=tuple(names), empty="")
