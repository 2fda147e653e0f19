"""Open a C save in Python, to look at what a player saw and to go on from there."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any, get_args

import msgspec
import numpy as np

from nca.c_saves.format import (
    CAUSE_KEYS,
    DEFAULTS,
    FLOWING,
    QUANTITIES,
    VERSION,
    plane_key,
    sealed,
    traits,
)
from nca.engines import Setup
from nca.game.core import Snapshot
from nca.game.ledger import SIDES, Event, Flow, Kind, Records, Watch
from nca.game.ledger_format import check_world
from nca.game.parcel import Parcel
from solvers.build import check_size
from solvers.errors import Error, whole_number, within
from solvers.files import PathLike, check_version, read_bytes
from solvers.material import Material
from solvers.materials import MAX_MATERIALS, Materials
from solvers.properties import channel_order
from solvers.settings import checked
from solvers.state import State
from solvers.stored import FIRST_PLANES, checked_state, fitted

_MAX_BYTES = 24 << 30  # the largest map with every channel
_HINT = "pass the {} that it was exported with"


@dataclass
class _Options:
    engine: str
    physics: str
    cell_size: float
    headroom: float
    heat_speed: float
    fire: bool
    evaporation: bool


class _Words:
    """A save's words, which are taken in order, and its materials."""

    def __init__(self, data: bytes) -> None:
        self.rest = memoryview(data)
        self.materials: list[Material | str] = []  # or what to say of one that is not here

    def take(self, size: int) -> memoryview:
        if size > len(self.rest):
            raise Error("it ends too soon")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def word(self) -> int:
        return self.numbers("I")[0]

    def total(self) -> int:
        return int.from_bytes(self.take(16), "little", signed=True)

    def planes(self, *shape: int, dtype: type = np.int32) -> np.ndarray:
        stored = np.dtype(dtype).newbyteorder("<")
        data = self.take(stored.itemsize * int(np.prod(shape)))
        return np.frombuffer(data, stored).astype(dtype).reshape(1, *shape)

    def material(self, number: int) -> Material:
        found = self.materials[whole_number("a material", number, 1, len(self.materials)) - 1]
        if isinstance(found, str):
            raise Error(f"it holds {found}: {_HINT.format('materials=')}")
        return found

    def name(self, number: int, others: dict[str, int]) -> str:
        names = {own: name for name, own in others.items()}
        return names[number] if number in names else self.material(number).name


def read_c_save(path: PathLike, materials: Materials | PathLike | None, **options: Any) -> Snapshot:
    """It holds no model, table or code. They are the shipped ones, unless others are given."""
    data = read_bytes(path, _MAX_BYTES)
    check_version(path, version := int.from_bytes(data[4:8], "little"), VERSION)
    with within(f"{path} is damaged"):
        if len(data) % 4 or sealed(data[:-4]) != data:
            raise Error("its hash is wrong")
        words = _Words(data[8:-4])
        width, height, tick = words.numbers("2Iq")
        check_size(height, width)
        saved = _options(bytes(words.take(4 * words.word())) if version > 2 else b"")
    chosen = saved | {name: value for name, value in options.items() if value is not None}
    heat_speed = chosen.pop("heat_speed")
    setup = Setup.checked(**chosen)
    table = setup.table(materials)
    with within(f"cannot open the C save {path}"):
        _read_table(words, table)
        cells = _cells(words, table, heat_speed, (height, width))
        state = _with_planes(words, cells, version, setup, setup.engine != saved["engine"])
        records = Records({"energy": 0}, whole_number("its tick", tick, 0, 1 << 62))
        _read_ledger(words, records)
        _read_fixtures(words, records, table, windy=setup.kind.grid is not None)
        if version > 2:
            _read_watches(words, records)
        if words.rest:
            raise Error("it goes on past its end")
        state = fitted(setup.started(checked_state(state)), setup.automaton())
        check_world(records, state)
    return Snapshot(setup, state, records)


def _options(text: bytes) -> dict[str, Any]:
    try:
        own = msgspec.json.decode(text or b"{}", type=dict[str, str | float | bool])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Error(f"its options cannot be read: {error}") from None
    return vars(checked(DEFAULTS | own, _Options))


def _read_table(words: _Words, table: Materials) -> None:
    by_key = {zlib.crc32(material.name.encode()): material for material in table.values()}
    for _ in range(whole_number("its number of materials", words.word(), 0, MAX_MATERIALS)):
        own, saved_traits = by_key.get(words.word()), words.word()
        if own and traits(own) == saved_traits:
            words.materials.append(own)
        else:
            words.materials.append(f"another kind of {own.name}" if own else "an unknown material")


def _cells(words: _Words, table: Materials, heat_speed: float, shape: tuple[int, int]) -> State:
    """Their matter. Their planes and energy follow."""
    saved, places = np.unique(words.planes(*shape), return_inverse=True)
    numbers = [table.number(words.material(x).name) if x else 0 for x in saved.tolist()]
    solid, mass = np.array(numbers, np.uint8)[places].reshape(1, *shape), words.planes(*shape)
    found = {words.material(number): words.planes(*shape) for number in iter(words.word, 0)}
    channels, none = tuple(sorted(found, key=channel_order)), np.zeros((1, 0, *shape), np.int32)
    amounts = np.stack([found[x] for x in channels], axis=1) if found else none
    return State(table, heat_speed, channels, solid, mass, amounts, none, mass)


def _with_planes(words: _Words, cells: State, version: int, setup: Setup, drop: bool) -> State:
    """A plane that this physics lacks must be empty, unless it is another engine's, to `drop`."""
    keys = [*map(plane_key, FIRST_PLANES)]
    if version > 1:
        keys = np.frombuffer(words.take(4 * words.word()), "<u4").tolist()
    names, shape = {plane_key(name): name for name in setup.automaton().defaults}, cells.shape[1:]
    planes = {}
    for key, plane in zip(keys, words.planes(len(keys), *shape).swapaxes(0, 1), strict=True):
        if key in names:
            planes[names[key]] = plane
        elif plane.any() and not drop:
            raise Error(
                f"it has an unknown plane: {_HINT.format('physics=, model= or processes=')}"
            )
    energy = words.planes(*shape, dtype=np.int64)
    return cells.with_fields(cells.fields()._replace(hidden=planes, energy=energy))


def _read_ledger(words: _Words, records: Records) -> None:
    causes = {key: cause for cause, key in CAUSE_KEYS.items()}
    for key in iter(words.word, 0):
        if key not in causes:
            raise Error("its ledger has an unknown cause")
        account = records.start
        if causes[key] != "start":
            account = records.causes.setdefault(causes[key], {})
        name = words.material(number).name if (number := words.word()) else "energy"
        account[name] = words.total()


def _read_fixtures(words: _Words, records: Records, table: Materials, windy: bool) -> None:
    for _ in range(words.word()):
        x, y, is_open, solid, count, energy = words.numbers("5iq")
        leaf = Parcel({words.material(solid): count}, energy).totals() if is_open else {}
        records.doors[x, y] = leaf
    records.issued, kinds = words.word(), get_args(Kind)
    for _ in range(words.word()):
        number, kind, x, y, *to, material, rate, kelvin, carry = words.numbers("7i2dI")
        kind = kinds[whole_number("a flow's kind", kind, 0, len(kinds) - 1)]
        name = words.name(material, FLOWING)
        if material < 0 and name in table:
            raise Error(f"a {kind} moves any {name}, but in Python that is a material's name")
        own = name, kelvin, to if kind == "pump" else [], carry, words.total()
        records.flows[number] = Flow(kind, x, y, rate, *own)
    for side in SIDES:
        if words.word():
            *counts, energy = words.numbers(f"{len(words.materials)}Iq")
            quanta = {words.material(i): count for i, count in enumerate(counts, 1) if count}
            records.edges[side] = Parcel(quanta, energy).totals()
            if windy and (wind := words.numbers("d")[0]):
                records.winds[side] = wind


def _read_watches(words: _Words, records: Records) -> None:
    records.watched = words.word()
    for _ in range(words.word()):
        number, x, y, rising, beyond, quantity, level = words.numbers("6id")
        name = words.name(quantity, QUANTITIES)
        records.watches[number] = Watch(x, y, name, level, bool(rising), bool(beyond))
    for _ in range(words.word()):
        tick, number, x, y, quantity, value = words.numbers("Q4id")
        records.events.append(Event(tick, number, x, y, words.name(quantity, QUANTITIES), value))
