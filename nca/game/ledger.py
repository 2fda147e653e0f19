"""All that a world keeps besides its cells. It is plain data, easy to copy and to save."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nca.game.parcel import Parcel
from nca.game.places import Place
from solvers.checksum import Words
from solvers.conversion.engine import Report
from solvers.materials import Materials

CAUSES = (
    *("dig", "build", "take", "put", "add", "remove", "add_heat"),
    *("source", "drain", "heater", "edge"),
    *("phase_change", "reaction"),
    "collapse",  # solids that broke, and their rubble
    "materials",  # a save that was opened with another table, and counted again in its quanta
)
CARRY_BITS = 32  # a standing flow counts in 2^-32 of a quantum


@dataclass
class Flow:
    """A standing source, drain, heater or pump."""

    kind: str
    x: int
    y: int
    rate: float  # kg or J a game second
    material: str = ""
    temperature: float = 0.0  # of a source
    to: list[int] = field(default_factory=list)  # a pump's outlet
    carry: int = 0  # what is owed and is less than a quantum
    moved: int = 0  # quanta so far


@dataclass
class Threshold:
    """A watch on one cell."""

    x: int
    y: int
    quantity: str
    level: float
    rising: bool
    beyond: bool  # whether the value was past the level when last seen


@dataclass
class Books:
    """The accounts and the fixtures."""

    start: dict[str, int]  # the totals at the start
    tick: int = 0
    causes: dict[str, dict[str, int]] = field(default_factory=dict)
    # By cell: the totals of an open door's leaf, or nothing while it is closed.
    doors: dict[Place, dict[str, int]] = field(default_factory=dict)
    flows: dict[int, Flow] = field(default_factory=dict)
    # By side: the totals of one cell of what lies beyond it.
    edges: dict[str, dict[str, int]] = field(default_factory=dict)
    watches: dict[int, Threshold] = field(default_factory=dict)
    events: list[list[Any]] = field(default_factory=list)
    issued: int = 0  # numbers given to flows; watches count apart, as they are no shared input
    watched: int = 0

    def enter(self, cause: str, totals: Mapping[str, int], sign: int = 1) -> None:
        """Note what came into the world, or with a negative sign what left it."""
        for name, count in totals.items():
            if count:
                account = self.causes.setdefault(cause, {})
                account[name] = account.get(name, 0) + sign * count

    def enter_conversions(self, report: Report | None) -> None:
        """Note what an engine has converted. A closed door goes with its leaf."""
        if report:
            for cause, account in report.accounts.items():
                self.enter(cause, account)
            for place in report.reshaped & self.doors.keys():
                if not self.doors[place]:
                    del self.doors[place]

    def ledger(self, cause: str | None = None) -> dict[str, int]:
        """The net of one cause, or of all, for every material that the world has ever held."""
        net = dict.fromkeys(self.start, 0)
        for own, account in self.causes.items():
            for name, count in account.items():
                net[name] = net.get(name, 0) + (count if cause in (None, own) else 0)
        return net

    def expected(self) -> dict[str, int]:
        """What the totals must now be, without counting a single cell."""
        return {name: self.start.get(name, 0) + count for name, count in self.ledger().items()}

    def words(self) -> Iterator[Words]:
        """The fixtures, for the checksum. The ledger and the watches decide nothing."""

        def word(name: str, x: int, y: int, value: int) -> Words:
            return Words(name, np.array([y]), np.array([x]), np.array([value]))

        for (x, y), leaf in self.doors.items():
            for name, count in (leaf or {"closed": 1}).items():
                yield word(f"door:{name}", x, y, count)
        for index, flow in enumerate(self.flows.values()):
            numbers = struct.pack("<3i2d", index, *(flow.to or (0, 0)), flow.rate, flow.temperature)
            setting = zlib.crc32(numbers, zlib.crc32(flow.material.encode()))
            yield word(flow.kind, flow.x, flow.y, 1 + setting)
            yield word(f"{flow.kind}:carry:{index}", flow.x, flow.y, flow.carry)
        for side, beyond in self.edges.items():
            for name, count in {"open": 1, **beyond}.items():
                yield word(f"edge:{side}:{name}", 0, 0, count)

    def convert(self, old: Materials, new: Materials) -> None:
        """Count the fixtures in another table's quanta, at the same kg and temperatures."""

        def recounted(name: str, count: int) -> int:
            return round(count * old[name].quantum / new[name].quantum)

        for totals in (*self.doors.values(), *self.edges.values()):
            parcel = Parcel.of(totals, old)
            if any(new[m.name] != m for m in parcel.quanta):
                quanta = {new[m.name]: recounted(m.name, n) for m, n in parcel.quanta.items()}
                totals.update(Parcel.at(quanta, parcel.temperature).totals())
        for flow in self.flows.values():
            flow.moved = recounted(flow.material, flow.moved) if flow.material else flow.moved
