"""The container of models, saves and checkpoints: a .npz of plain arrays and one JSON header."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from tokenize import TokenError
from typing import Any

import numpy as np

from solvers.errors import Error, shown
from solvers.files import PathLike, check_version, opened, replacing

_HEADER = "header.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # the zip
    *(KeyError, ValueError, TypeError, SyntaxError, TokenError),  # what is in it
)


class InMemory(io.BytesIO):
    """Stands in for a path, so that one archive can be kept inside another."""

    def __init__(self, name: str, data: bytes = b"") -> None:
        super().__init__(data)
        self._name = name

    def __str__(self) -> str:
        return self._name


Target = PathLike | InMemory


def write_archive(
    path: Target,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Any],
    compress: bool = False,
) -> None:
    """Write atomically. The same content always gives the same bytes."""
    target = nullcontext(path) if isinstance(path, InMemory) else replacing(path)
    with target as file, zipfile.ZipFile(file, "w") as archive:
        text = json.dumps({"format": kind, "version": version, **header}, indent=1)
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        archive.writestr(zipfile.ZipInfo(_HEADER), text, method)
        for name, array in arrays.items():
            info = zipfile.ZipInfo(f"{name}.npy")
            info.compress_type = method
            info._compresslevel = 1  # type: ignore[attr-defined]
            with archive.open(info, "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asarray(array), (1, 0), allow_pickle=False)


def read_archive(
    path: Target, kind: str, newest: int, limit: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays, which may unpack to `limit` bytes. Nothing is unpickled."""
    source = nullcontext(path) if isinstance(path, InMemory) else opened(path, limit)
    with source as file:
        try:
            archive = zipfile.ZipFile(file)  # reads only the index, at the file's end
            if sum(entry.file_size for entry in archive.infolist()) > limit:
                raise Error(f"{path} unpacks to more than the limit of {limit:,} bytes")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != kind:
                raise Error(f"{path} holds a {shown(header['format'])}, not a {kind!r}")
            check_version(path, header["version"], newest)
            names = [name for name in archive.namelist() if name != _HEADER]
            return header, {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
        except Error:
            raise
        except MemoryError:
            raise Error(f"{path} unpacks to more than there is memory for") from None
        except _DAMAGE:
            raise Error(f"{path} is damaged, or is not a {kind!r} file") from None


def _array(data: bytes) -> np.ndarray:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError("an array claims more than its file holds")
    return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
