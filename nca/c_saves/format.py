"""What reading and writing a C save have in common. docs/export.md gives the order of its words."""

import json
import struct
import zlib
from collections.abc import Iterable

import numpy as np

from nca.game.ledger import CAUSES
from solvers.kinds import Chosen
from solvers.material import PHASES, Material, capacity_of
from solvers.materials import FEATURES, Materials
from solvers.stored import FIRST_PLANES
from solvers.units import DEFAULT_HEAT_SPEED

SIGNATURE = b"NCAW"  # how one begins; its version follows in four bytes
MAGIC, VERSION = int.from_bytes(SIGNATURE, "little"), 3
# Causes and materials go by a hash of their names, so a save outlives changes to either list.
CAUSE_KEYS = {cause: zlib.crc32(cause.encode()) for cause in (*CAUSES, "start")}
# What is saved in the place of a material's number, as nca.h numbers it.
QUANTITIES = {"temperature": -10, "pressure": -11}
FLOWING = {"": 0, "gas": -2, "liquid": -3}  # a heater's, and the selectors
# The options of `World.load` that a save holds, unless they are these.
DEFAULTS = {"engine": "nca", **Chosen()._asdict(), "heat_speed": float(DEFAULT_HEAT_SPEED)}
DEFAULTS |= dict.fromkeys(FEATURES, False)


def options_text(engine: str, kind: Chosen, heat_speed: float, features: Iterable[bool]) -> bytes:
    """JSON, which C only copies. It is empty if all are the defaults."""
    given = {"engine": engine, **kind._asdict(), "heat_speed": heat_speed}
    given |= dict(zip(FEATURES, features, strict=True))
    own = {name: type(DEFAULTS[name])(x) for name, x in given.items() if x != DEFAULTS[name]}
    return json.dumps(own).encode() if own else b""


def version_for(planes: Iterable[str], options: bytes, has_more: bool = False) -> int:
    """The first, if that can hold the world, so that older exports go on reading new levels.

    A world `has_more` if it has had a watch, or has a flow with a selector.
    """
    return VERSION if tuple(planes) != FIRST_PLANES or options or has_more else 1


def plane_key(name: str) -> int:
    """What a plane goes by, here and in the checksum."""
    return zlib.crc32(f"hidden:{name}".encode())


def quantity_number(name: str, table: Materials) -> int:
    """A material's number, or one of `QUANTITIES`."""
    return QUANTITIES[name] if name in QUANTITIES else table.number(name)


def flow_number(name: str, table: Materials) -> int:
    """A material's number, or one of `FLOWING`."""
    return table.number(name) if name in table else FLOWING[name]


def traits(material: Material) -> int:
    """A hash of what must stay the same for its quanta and their energy to mean the same."""
    numbers = PHASES.index(material.phase), capacity_of(material), material.latent, material.quantum
    return zlib.crc32(struct.pack("<2iqd", *numbers))


def sealed(body: bytes) -> bytes:
    """Words, with the hash of them all that ends a save."""
    words = np.frombuffer(body, "<u4")
    hashes = _mixed(words ^ _mixed(np.arange(1, len(words) + 1, dtype=np.uint32)))
    return body + struct.pack("<I", hashes.sum(dtype=np.uint32))


def _mixed(x: np.ndarray) -> np.ndarray:
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
