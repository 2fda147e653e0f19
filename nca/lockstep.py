"""Keeping several machines in step: a log of shared input, and finding where two worlds differ."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nca.game.calls import INPUTS, Calls
from nca.game.parcel import Parcel
from solvers.archive import read_archive, write_archive
from solvers.checksum import Words, words_of
from solvers.errors import Error, whole_number
from solvers.files import PathLike

if TYPE_CHECKING:
    from nca.world import World

FORMAT, FORMAT_VERSION = "nca-world log", 1
MAX_LOG_BYTES = 1 << 30


class Entry(NamedTuple):
    """One call, as plain data that JSON carries unchanged."""

    tick: int
    method: str
    args: list[Any]
    options: dict[str, Any]


@dataclass
class Log:
    """Every edit, fixture and focus since `World.record`. `World.replay` does them again."""

    checksum: str  # of the world at the start
    start: int  # its tick then
    end: int  # and now
    entries: list[Entry] = field(default_factory=list)

    def note(self, tick: int, method: str, args: Iterable[Any], options: Mapping[str, Any]) -> None:
        """Add a call, with copies of its arguments."""
        self.entries.append(Entry(tick, method, _plain(args), _plain(options)))

    def began_with(self, count: int, last: Entry | None = None) -> bool:
        """Whether the log still holds the `count` entries that once ended in `last`."""
        return len(self.entries) >= count and (not count or self.entries[count - 1] is last)

    def save(self, path: PathLike) -> None:
        """Write the log, atomically."""
        write_archive(path, FORMAT, FORMAT_VERSION, vars(self), {}, compress=True)

    @classmethod
    def load(cls, path: PathLike) -> "Log":
        """Read what `save` wrote."""
        header, _ = read_archive(path, FORMAT, FORMAT_VERSION, MAX_LOG_BYTES)
        try:
            entries = [Entry(*entry) for entry in header["entries"]]
            return cls(header["checksum"], header["start"], header["end"], entries)
        except (KeyError, TypeError):
            raise Error(f"{path} is damaged: its entries cannot be read") from None


def play(world: "World", log: Log) -> None:
    """Step a world to the log's end, with each call at its tick."""
    if not isinstance(log, Log):
        raise Error(f"expected a Log, not {type(log).__name__}")
    if (world.tick, world.checksum()) != (log.start, log.checksum):
        raise Error(
            f"the log starts from tick {log.start} and checksum {log.checksum}, "
            f"but the world is at tick {world.tick} with {world.checksum()}"
        )
    end = whole_number("the log's end", log.end, world.tick)
    for index, entry in enumerate(list(log.entries)):
        try:
            world.step(whole_number("its tick", entry.tick, world.tick, end) - world.tick)
            if entry.method not in INPUTS:
                raise Error("that is no edit")
            getattr(world, entry.method)(*entry.args, **entry.options)
        except (Error, TypeError) as error:
            raise Error(f"entry {index} of the log, {entry.method!r}: {error}") from None
    world.step(end - world.tick)


class Difference(NamedTuple):
    """One integer in which two worlds differ."""

    x: int
    y: int
    channel: str  # such as "mass:water", "energy", "hidden:liquid.down" or "door:closed"
    first: int
    second: int


def first_difference(first: "World", second: "World") -> Difference | None:
    """The first cell, row by row, in which two worlds differ, or None if there is none."""
    if not (isinstance(first, Calls) and isinstance(second, Calls)):
        raise Error("first_difference compares two worlds")
    if first.shape != second.shape:
        raise Error(f"the worlds have different shapes, {first.shape} and {second.shape}")
    cores = first._core, second._core
    both = [_by_name(words_of(core.state(), core.words())) for core in cores]
    width, found = first.shape[1], []
    for order, name in enumerate(dict.fromkeys([*both[0], *both[1]])):
        planes = [_plane(words.get(name, []), first.shape) for words in both]
        (places,) = np.nonzero(planes[0] != planes[1])
        if len(places):
            y, x = divmod(int(places[0]), width)
            # Where matter differs, so do its energy and its flows. Name the matter.
            rank = y, x, not name.startswith("mass:"), order
            found.append((rank, Difference(x, y, name, *(int(p[places[0]]) for p in planes))))
    return min(found)[1] if found else None


def _by_name(words: Iterable[Words]) -> dict[str, list[Words]]:
    named: dict[str, list[Words]] = {}
    for some in words:
        named.setdefault(some.name, []).append(some)
    return named


def _plane(words: list[Words], shape: tuple[int, int]) -> np.ndarray:
    plane = np.zeros(shape, np.int64)
    for _, y, x, values in words:
        np.add.at(plane, (y, x), values)
    return plane.ravel()


def _plain(value: Any) -> Any:
    if isinstance(value, Parcel):
        return value.totals()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind != "O" else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, Real) and not isinstance(value, int) else value
