"""A world in the C export's format of saves. save.c writes the very same bytes."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import astuple
from typing import get_args

from nca.c_saves import format as c_format
from nca.c_saves.format import CAUSE_KEYS, flow_number, plane_key, quantity_number, sealed, traits
from nca.game.core import Snapshot
from nca.game.ledger import SIDES, Kind, Records
from nca.game.parcel import Parcel
from solvers.kinds import Chosen
from solvers.materials import Materials
from solvers.state import State


def packed(snapshot: Snapshot) -> bytes:
    """What `nca_load` reads: the cells, the ledger, doors, sources, edges and watches."""
    setup, state, records = snapshot.setup, snapshot.state, snapshot.books
    (_, height, width), table = state.shape, state.materials
    kind = Chosen(setup.physics, *setup.cell)
    options = c_format.options_text(setup.engine, kind, state.heat_speed, state.materials.features)
    selects = any(flow_number(flow.material, table) < 0 for flow in records.flows.values())
    version = c_format.version_for(state.plane_names, options, selects or records.watched > 0)
    parts = [
        struct.pack("<4Iq", c_format.MAGIC, version, width, height, snapshot.tick),
        counted(options) * (version > 2),
        _words(len(table)),
        *(_words(zlib.crc32(m.name.encode()), traits(m)) for m in table.values()),
        *_cells(state, version),
        *_ledger(records, table),
        *_fixtures(records, table, windy=setup.kind.grid is not None),
        *(_watches(records, table) if version > 2 else ()),
    ]
    return sealed(b"".join(parts))


def counted(text: bytes) -> bytes:
    """Text that is padded to whole words, after their number."""
    words = -(-len(text) // 4)
    return _words(words) + text.ljust(4 * words)


def _cells(state: State, version: int) -> Iterator[bytes]:
    yield state.solid.astype("<i4").tobytes() + state.solid_mass.astype("<i4").tobytes()
    for material, amounts in zip(state.channels, state.amounts[0], strict=True):
        if amounts.any():
            yield _words(state.materials.number(material.name)) + amounts.astype("<i4").tobytes()
    yield _words(0)
    if version > 1:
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
        places = flow.x, flow.y, *(flow.to or (0, 0))
        material = flow_number(flow.material, table)
        kind = get_args(Kind).index(flow.kind)
        yield struct.pack("<7i", number, kind, *places, material)
        yield struct.pack("<2dI", flow.rate, flow.temperature, flow.carry) + _total(flow.moved)
    for side in SIDES:
        yield _words(side in records.edges)
        if side in records.edges:
            beyond = Parcel.of(records.edges[side], table)
            yield _words(*(beyond.quanta.get(material, 0) for material in table.values()))
            yield struct.pack("<q", beyond.energy)
            yield struct.pack("<d", records.winds.get(side, 0.0)) * windy


def _watches(records: Records, table: Materials) -> Iterator[bytes]:
    yield _words(records.watched, len(records.watches))
    for number, watch in records.watches.items():
        x, y, quantity, level, *flags = astuple(watch)
        yield struct.pack("<6id", number, x, y, *flags, quantity_number(quantity, table), level)
    events = [event for event in records.events if event.watch]  # the others are of collapse
    yield _words(len(events))
    for *where, quantity, value in events:
        yield struct.pack("<q4id", *where, quantity_number(quantity, table), value)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _total(number: int) -> bytes:
    return number.to_bytes(16, "little", signed=True)
