"""The tiles of a Tiled layer or chunk, in each encoding and compression."""

import base64
import re
import zlib
from typing import Any

import numpy as np

from nca.levels.parsing import whole_numbers
from solvers.errors import Error, unknown

ID_MASK = 0x0FFF_FFFF  # the four bits above flip and turn a tile
_WINDOW_BITS = {"zlib": zlib.MAX_WBITS, "gzip": zlib.MAX_WBITS | 16}


def tile_ids(data: Any, shape: tuple[int, int], encoding: Any, compression: Any) -> np.ndarray:
    """(H, W) uint32 global ids, without their flip bits."""
    if isinstance(data, str) and encoding == "base64":
        data = np.frombuffer(_unpacked(data, compression, 4 * shape[0] * shape[1]), "<u4")
    elif isinstance(data, str):
        if encoding not in ("csv", None):
            raise unknown("encoding", encoding, ("csv", "base64"))
        if stray := re.search(r"[^0-9, \t\n]", data):
            raise Error(f"it is damaged: its CSV holds {stray[0]!r}")
        data = np.fromstring(data.replace(",", " ").strip(), np.int64, sep=" ")
    return whole_numbers(data, shape) & ID_MASK


def _unpacked(text: str, compression: Any, size: int) -> bytes:
    """Exactly `size` bytes. Unpacking stops there, however much more the data holds."""
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise Error("it is damaged: its data is not valid base64") from None
    if compression == "zstd":
        data = _zstd(data, size + 1)
    elif compression in _WINDOW_BITS:
        data = _inflated(data, size + 1, compression)
    elif compression:
        raise unknown("compression", compression, (*_WINDOW_BITS, "zstd"))
    if len(data) > size:
        raise Error(f"its data unpacks past the limit of {size:,} bytes that its size allows")
    if len(data) < size:
        raise Error(f"it is damaged: its data has {len(data):,} of {size:,} bytes")
    return data


def _inflated(data: bytes, most: int, compression: str) -> bytes:
    stream = zlib.decompressobj(_WINDOW_BITS[compression])
    try:
        data = stream.decompress(data, most)
    except zlib.error as error:
        raise Error(f"its {compression} data is damaged: {error}") from None
    if len(data) < most and not stream.eof:
        raise Error(f"its {compression} data is damaged: it is cut short")
    return data


def _zstd(data: bytes, most: int) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(most)
    except zstandard.ZstdError as error:
        raise Error(f"its zstd data is damaged: {error}") from None
