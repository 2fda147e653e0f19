"""Reading files as people save them, and writing them so that a crash never leaves half of one."""

import codecs
import io
import os
import re
import shutil
import tomllib
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from solvers.errors import Error, shown

PathLike = str | os.PathLike[str]

_ROOT = Path(__file__).resolve().parent.parent
_INSTALLED = _ROOT / "nca_world_assets"
# Found by path and never imported, so that a game's own assets/ cannot stand in for it.
ASSETS = _INSTALLED if _INSTALLED.is_dir() else _ROOT / "assets"

MAX_TOML_BYTES = 1 << 20
_PLAIN = str.maketrans("\u00a0\u202f\u3000“”‘’−", "   \"\"''-")
_FENCE = re.compile(r"\s*(```\w*) *\n")  # opens a block that was copied from a page


@contextmanager
def opened(path: PathLike, limit: int) -> Iterator[IO[bytes]]:
    """A file to read and to seek in, unless it is over `limit` bytes."""
    with _refusing("read", path), open(path, "rb") as file:
        # A pipe has no size and cannot seek, so it is read at once.
        whole = file if os.path.isfile(path) else io.BytesIO(file.read(limit + 1))
        if whole.seek(0, os.SEEK_END) > limit:
            raise Error(f"{path} is over the limit of {limit:,} bytes for such a file")
        whole.seek(0)
        yield whole


def read_bytes(path: PathLike, limit: int) -> bytes:
    """A file's content, unless it is over `limit` bytes."""
    with opened(path, limit) as file:
        return file.read()


def read_text(path: PathLike, limit: int) -> str:
    """A file's text, unless it is over `limit` bytes."""
    return decoded(read_bytes(path, limit), path)


def decoded(data: bytes, path: object) -> str:
    """Text with Unix line ends, from UTF-8, UTF-16 with a BOM, or Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    else:
        encodings = [] if b"\0" in data else ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
        if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
            return text.replace(fence[1], "", 1).rstrip().removesuffix("```")
        return text
    raise Error(f"{path} is not a text file")


def canonical(name: str) -> str:
    """A typed name as it is stored: `Carbon Dioxide` is `carbon_dioxide`."""
    return "_".join(unicodedata.normalize("NFKC", name).lower().replace("-", " ").split())


def read_toml(path: PathLike) -> dict[str, Any]:
    """A TOML file, with every key in canonical form."""

    def fold(table: dict[str, Any]) -> dict[str, Any]:
        folded: dict[str, Any] = {}
        for key, value in table.items():
            if canonical(key) in folded:
                raise Error(f"{path}: {key!r} is given twice")
            folded[canonical(key)] = fold(value) if isinstance(value, dict) else value
        return folded

    try:
        return fold(parse_toml(read_text(path, MAX_TOML_BYTES), path))
    except RecursionError:
        raise Error(f"{path} is not valid TOML: its tables are nested too deeply") from None


def parse_toml(text: str, path: object) -> dict[str, Any]:
    """The tables in a file's text, with their keys as they were typed."""
    if not text.strip():
        raise Error(f"{path} is empty")
    # Only if it is not valid as it stands are a word processor's spaces and quotes made plain.
    for attempt in (text, text.translate(_PLAIN)):
        try:
            return tomllib.loads(attempt)
        except (ValueError, RecursionError) as error:
            cause = str(error) if isinstance(error, ValueError) else "it is nested too deeply"
    place = re.search(r"at line (\d+)", cause)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    raise Error(f"{path} is not valid TOML: {cause}, in {line.strip()[:60]!r}")


def check_version(source: object, found: object, newest: int) -> None:
    """Refuse a file whose format this release does not know."""
    if type(found) is not int or found < 1:
        raise Error(f"{source}: version must be a whole number, 1 or more, not {shown(found)}")
    if found > newest:
        raise Error(f"{source} has format version {found}, newer than {newest}: upgrade nca-world")


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only once it is whole and on disk.

    It is a link's target that is replaced, and the new file has the old one's mode.
    """
    with _refusing("write", path):
        target = Path(os.path.realpath(path))
        if os.path.lexists(target) and not target.is_file():
            raise Error(f"cannot write {path}: it is a directory or a device, not a file")
        draft = target.parent / f".{target.name}.{uuid.uuid4().hex[:8]}.part"
        try:
            with open(draft, "w+b") as file:
                with suppress(OSError):  # there is no old file, or the disk keeps no modes
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _refusing(verb: str, path: object) -> Iterator[None]:
    """Refuses what is no path, and turns the system's errors into refusals."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a file's path, not {type(path).__name__}")
    if "\0" in str(path):
        raise Error(f"cannot {verb} {path!r}: a path cannot hold a null character")
    try:
        yield
    except OSError as error:
        raise Error(f"cannot {verb} {path}: {error.strerror}") from None
