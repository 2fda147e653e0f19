"""Doors, standing flows and open edges: their records, and the kernels that run them."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from nca.game import cell_loops, displace, edges, sources
from nca.game.core import Core, Snapshot
from nca.game.ledger import Kind
from nca.game.parcel import Parcel
from nca.game.selectors import SELECTORS, selector_named
from nca.printers.shaders import buffers
from nca.printers.shaders.passes import Pass
from nca.printers.shaders.program import Program, part
from nca.printers.simulation import FIRST_CHANNEL, Simulation
from nca.printers.template import filled
from solvers import units
from solvers.checksum import checksum
from solvers.in_place import weight_of
from solvers.material import ADMITS, capacity_of
from solvers.state import Terrain

_HERE = Path(__file__).parent
_SPARE = 256  # doors, and flows, that a game may add without moving a table
_DOOR_WORDS, _FLOW_WORDS, _HEAD_WORDS = 7, 13, 10
_COOLER = len(get_args(Kind))
_WORD = 0xFFFFFFFF
_ONCE = (1 << 16, 1 << 16)  # cells for a workgroup: so many that any map has one
_SEARCH_PLANES = 6  # of `scratch`, which a closing door needs besides a copy of the state


def with_fixtures(program: Program, is_inertial: bool) -> Program:
    """With their kernels, and a tick that runs them."""
    simulation = program.simulation
    planes = buffers.plane_names(simulation)
    records = _part("records", door_words=_DOOR_WORDS, flow_words=_FLOW_WORDS)
    matter = [part("wide"), part("division"), records, _matter(simulation)]
    reach = {x.lower(): getattr(displace, x) for x in ("REACH", "FARTHEST", "SQUEEZED")}
    marks = [planes.index(f"hidden:{x}") for x in edges.PLANES] if is_inertial else []
    marked = "".join(f" || plane == {plane}u" for plane in marks)
    texts = {
        "doors": [*matter, _part("doors", **reach)],
        "flows": [*matter, _flows(simulation, is_inertial)],
        "edges": [records, _part("edges", table="EDGES", marks=marked)],
    }
    before = list(texts)
    if is_inertial:
        texts["edges_after"] = [records, _part("edges", table="EDGES_AFTER", marks=marked)]
    kernels = {name: Pass("\n\n".join(text), _ONCE) for name, text in texts.items()}
    of_cells = program.kernels["checksum"]
    summed = [of_cells.text.replace("fn run(", "fn sum_cells("), part("wide"), records]
    kernels["checksum"] = of_cells._replace(text="\n\n".join([*summed, _sums(simulation)]))
    return program._replace(
        kernels=program.kernels | kernels,
        tick=[*before, *program.tick, *list(texts)[len(before) :]],
        scratch_planes=max(program.scratch_planes, _SEARCH_PLANES + len(planes)),
    )


def records_of(start: Snapshot, simulation: Simulation) -> np.ndarray:
    """The words that follow the planes in `state`."""
    core, edge_words = Core(start), 1 + len(buffers.plane_names(simulation))
    doors, flows, rim = [*_doors(start)], [*_standing(start, simulation)], 2 * sum(core.shape)
    tables = (
        (doors, _DOOR_WORDS, len(doors) + _SPARE),
        (flows, _FLOW_WORDS, len(flows) + _SPARE),
        (_edges(core, simulation, True), edge_words, rim),
        (_edges(core, simulation, False), edge_words, rim) if core.grid else ([], 0, 0),
    )
    head: list[int] = []
    words: list[int] = []
    for rows, size, most in tables:
        head += len(rows), _HEAD_WORDS + len(words)
        words += [word for row in rows for word in row] + [0] * size * (most - len(rows))
    # The kernel sums what changes from tick to tick. The rest is summed here.
    fixed = (x for x in start.books.words() if x.name.startswith("edge:") or ":" not in x.name)
    nowhere = np.zeros(0, int)
    sums = checksum(start.state.at(nowhere, nowhere), fixed)
    return np.array([*head, int(sums[:8], 16), int(sums[8:], 16), *words], "<u4")


def _doors(start: Snapshot) -> Iterator[list[int]]:
    table, width = start.state.materials, start.state.shape[2]
    for (x, y), totals in start.books.doors.items():
        leaf, there = Parcel.of(totals, table), int(start.state.solid[0, y, x])
        held = [(table.number(m.name), count) for m, count in leaf.quanta.items()] or [(there, 0)]
        yield [y * width + x, *[int(bool(totals))] * 2, *held[0], *_halves(leaf.energy)]


def _standing(start: Snapshot, simulation: Simulation) -> Iterator[list[int]]:
    table, width = start.state.materials, start.state.shape[2]
    planes = {m.name: simulation.plane_of(m) for m in simulation.channels}
    planes |= {name: i for i, name in enumerate(SELECTORS) if selector_named(table, name)}
    for index, flow in enumerate(start.books.flows.values()):
        to_x, to_y = flow.to or (0, 0)
        whole, fraction = sources.owed(replace(flow, carry=0), table)
        yield [
            _COOLER if flow.rate < 0 else get_args(Kind).index(flow.kind),
            *(flow.y * width + flow.x, to_y * width + to_x, planes.get(flow.material, _WORD)),
            *(*_halves(min(whole, cell_loops.ENDLESS)), fraction, flow.carry),
            *(*_double(flow.temperature), *_halves(flow.moved)),
            _key(f"{flow.kind}:carry:{index}:low"),
        ]


def _edges(core: Core, simulation: Simulation, stocked: bool) -> list[list[int]]:
    """A corner has one record, that of the later side."""
    names, found = buffers.plane_names(simulation), dict[int, list[int]]()
    for ys, xs, beyond in edges.open_cells(core, simulation.channels, stocked):
        words = np.zeros((len(xs), len(names)), np.int64)
        count = len(simulation.channels)
        words[:, FIRST_CHANNEL : FIRST_CHANNEL + count] = beyond[:, :count]
        words[:, -2], words[:, -1] = beyond[:, count] & _WORD, beyond[:, count] >> 32
        for name, column in zip(edges.PLANES, beyond.T[count + 1 :], strict=False):
            words[:, names.index(f"hidden:{name}")] = column
        found |= dict(zip((ys * core.shape[1] + xs).tolist(), words.tolist(), strict=True))
    return [[cell, *words] for cell, words in found.items()]


def _matter(simulation: Simulation) -> str:
    channels = simulation.channels
    return _part(
        "matter",
        **{x: "xyzw"[Terrain._fields.index(x) - 1] for x in ("capacity", "admits")},
        **{x.lower(): getattr(units, x) for x in ("FULL", "MAX_FILL", "MAX_GAS")},
        gas=ADMITS["gas"],
        powder=ADMITS["powder"],
        solids=buffers.SOLID_PROPERTIES,
        planes=FIRST_CHANNEL + len(channels),
        levels=_listed([0, 0, *(ADMITS[m.phase] for m in channels)]),
        capacities=_listed([0, 0, *map(capacity_of, channels)]),
    )


def _flows(simulation: Simulation, stiff: bool) -> str:
    weights = [0, 0, *map(weight_of, simulation.channels)]
    return _part(
        "flows",
        **{x.lower(): getattr(cell_loops, x) for x in ("STROKE", "STALL", "GOLDEN", "DITHER_BITS")},
        **_split("weights", weights),
        stiff=str(stiff).lower(),
        planes=len(weights),
        coldest=_listed(_double(units.MIN_TEMPERATURE)),
        hottest=_listed(_double(units.MAX_TEMPERATURE)),
    )


def _sums(simulation: Simulation) -> str:
    table = simulation.materials
    return _part(
        "sums",
        **_split("latent", [0, *(m.latent for m in table.values())]),
        count=1 + len(table),
        keys=_listed([0, *(_key(f"door:{name}:low") for name in table)]),
        closed=_key("door:closed:low"),
        energy_low=_key("door:energy:low"),
        energy_high=_key("door:energy:high"),
    )


def _part(name: str, **values: object) -> str:
    return filled(_HERE / f"{name}.wgsl", **values).strip()


def _key(name: str) -> int:
    return zlib.crc32(name.encode())


def _halves(number: int) -> tuple[int, int]:
    return number & _WORD, number >> 32 & _WORD


def _double(number: float) -> tuple[int, ...]:
    return struct.unpack("<2I", struct.pack("<d", number))


def _listed(words: Iterable[int]) -> str:
    return ", ".join(f"{word}u" for word in words)


def _split(name: str, numbers: list[int]) -> dict[str, str]:
    low, high = zip(*map(_halves, numbers), strict=True)
    return {f"{name}_low": _listed(low), f"{name}_high": _listed(high)}
