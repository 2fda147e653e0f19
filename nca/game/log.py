"""`Log`: a world's shared input, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nca.game.ledger import Count
from nca.game.parcel import Parcel
from solvers.archive import read_archive, write_archive
from solvers.errors import Error, whole_number, within
from solvers.files import PathLike
from solvers.settings import checked

FORMAT, FORMAT_VERSION = "nca-world log", 1
MAX_LOG_BYTES = 1 << 30
INPUTS = {"skip"}  # the methods that a log may name; `calls.shared_input` adds the others


class Entry(NamedTuple):
    """One call, as plain data that JSON carries unchanged."""

    tick: Count
    method: str
    args: list[Any]
    options: dict[str, Any]


@dataclass
class Log:
    """Every edit, fixture and focus since `World.record`. `World.replay` does them again."""

    checksum: str  # of the world at the start
    start: Count  # its tick then
    end: Count  # and now
    entries: list[Entry] = field(default_factory=list)

    def note(self, tick: int, method: str, args: Iterable[Any], options: Mapping[str, Any]) -> None:
        """Add a call, with copies of its arguments."""
        self.entries.append(Entry(tick, method, as_json(args), as_json(options)))

    def began_with(self, count: int, last: Entry | None = None) -> bool:
        """Whether the log still holds the `count` entries that once ended in `last`."""
        return len(self.entries) >= count and (not count or self.entries[count - 1] is last)

    def check(self) -> None:
        """Refuse a log whose ticks are out of order, or that calls anything but an edit."""
        tick = whole_number("the log's start", self.start, 0)
        end = whole_number("the log's end", self.end, tick)
        for index, entry in enumerate(self.entries):
            with within(f"entry {index} of the log, {entry.method!r}"):
                tick = whole_number("its tick", entry.tick, tick, end)
                if entry.method not in INPUTS:
                    raise Error("that is no edit")

    def save(self, path: PathLike) -> None:
        """Write the log, atomically."""
        write_archive(path, FORMAT, FORMAT_VERSION, vars(self), {}, compress=True)

    @classmethod
    def load(cls, path: PathLike) -> "Log":
        """Read what `save` wrote."""
        header, _ = read_archive(path, FORMAT, FORMAT_VERSION, MAX_LOG_BYTES)
        with within(f"{path} is damaged"):
            log = checked({name: header.get(name) for name in cls.__dataclass_fields__}, cls)
            log.check()
        return log


def as_json(value: Any) -> Any:
    """A copy of a call's argument in JSON's own types."""
    if isinstance(value, Parcel):
        return value.totals()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind != "O" else as_json(value.tolist())
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [as_json(item) for item in value]
    return float(value) if isinstance(value, Real) and not isinstance(value, int) else value
