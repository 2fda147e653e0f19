"""A world in the C export's format of saves. save.c writes the very same bytes."""

import struct
import zlib
from collections.abc import Iterator
from typing import get_args

import numpy as np

from nca.game.core import Snapshot
from nca.game.ledger import CAUSES, SIDES, Kind, Records
from nca.game.parcel import Parcel
from nca.saves import C_MAGIC
from solvers.errors import Error
from solvers.material import PHASES, Material, capacity_of
from solvers.materials import Materials
from solvers.state import State
from solvers.stored import FIRST_PLANES

MAGIC, FORMAT_VERSION = int.from_bytes(C_MAGIC, "little"), 2
# Causes and materials go by a hash of their names, so a save outlives changes to either list.
CAUSE_KEYS = {cause: zlib.crc32(cause.encode()) for cause in (*CAUSES, "start")}


def packed(snapshot: Snapshot) -> bytes:
    """What `nca_load` reads: the cells, the ledger, doors, sources and edges."""
    state, table = snapshot.state, snapshot.state.materials
    _, height, width = state.shape
    version = version_for(state.plane_names)
    parts = [
        struct.pack("<4IqI", MAGIC, version, width, height, snapshot.tick, len(table)),
        *(_words(zlib.crc32(m.name.encode()), _traits(m)) for m in table.values()),
        *_cells(state),
        *_ledger(snapshot.books, table),
        *_fixtures(snapshot.books, table, windy=snapshot.setup.kind.grid is not None),
    ]
    return sealed(b"".join(parts))


def version_for(planes: tuple[str, ...]) -> int:
    """The oldest that can hold these planes, so that older exports go on reading new levels."""
    return 1 if planes == FIRST_PLANES else 2


def plane_key(name: str) -> int:
    """What a plane goes by, here and in the checksum."""
    return zlib.crc32(f"hidden:{name}".encode())


def sealed(body: bytes) -> bytes:
    """Words, with the hash of them all that ends a save."""
    words = np.frombuffer(body, "<u4")
    hashes = _mixed(words ^ _mixed(np.arange(1, len(words) + 1, dtype=np.uint32)))
    return body + _words(int(hashes.sum(dtype=np.uint32)))


def _traits(material: Material) -> int:
    numbers = PHASES.index(material.phase), capacity_of(material), material.latent, material.quantum
    return zlib.crc32(struct.pack("<2iqd", *numbers))


def _cells(state: State) -> Iterator[bytes]:
    yield state.solid.astype("<i4").tobytes() + state.solid_mass.astype("<i4").tobytes()
    for material, amounts in zip(state.channels, state.amounts[0], strict=True):
        if amounts.any():
            yield _words(state.materials.number(material.name)) + amounts.astype("<i4").tobytes()
    yield _words(0)
    if version_for(state.plane_names) > 1:
        yield _words(len(state.plane_names), *map(plane_key, state.plane_names))
    yield state.hidden.astype("<i4").tobytes() + state.energy.astype("<i8").tobytes()


def _ledger(records: Records, table: Materials) -> Iterator[bytes]:
    for cause, key in CAUSE_KEYS.items():
        account = records.start if cause == "start" else records.causes.get(cause, {})
        for name in (*table, "energy"):
            if account.get(name):
                number = 0 if name == "energy" else table.number(name)
                yield _words(key, number) + _total(account[name])
    yield _words(0)


def _fixtures(records: Records, table: Materials, windy: bool) -> Iterator[bytes]:
    yield _words(len(records.doors))
    for (x, y), totals in records.doors.items():
        leaf = Parcel.of(totals, table)
        solid, count = next(((table.number(m.name), n) for m, n in leaf.quanta.items()), (0, 0))
        yield struct.pack("<5iq", x, y, bool(totals), solid, count, leaf.energy)
    yield _words(records.issued, len(records.flows))
    for number, flow in records.flows.items():
        if flow.material and flow.material not in table:
            raise Error(f"the C export has no {flow.kind} for any {flow.material}: name a material")
        material = table.number(flow.material) if flow.material else 0
        yield _words(
            number, get_args(Kind).index(flow.kind), flow.x, flow.y, *(flow.to or (0, 0)), material
        )
        yield struct.pack("<2dI", flow.rate, flow.temperature, flow.carry) + _total(flow.moved)
    for side in SIDES:
        yield _words(side in records.edges)
        if side in records.edges:
            beyond = Parcel.of(records.edges[side], table)
            yield _words(*(beyond.quanta.get(material, 0) for material in table.values()))
            yield struct.pack("<q", beyond.energy)
            yield struct.pack("<d", records.winds.get(side, 0.0)) * windy


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _total(number: int) -> bytes:
    return number.to_bytes(16, "little", signed=True)


def _mixed(x: np.ndarray) -> np.ndarray:
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
