"""Open edges: what lies beyond them, and making the cells along them just that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nca.game import cell_loops
from nca.game.core import Core
from nca.game.ledger import SIDES
from nca.game.parcel import Parcel
from nca.game.places import checked_kelvin, one_of
from solvers import units
from solvers.errors import Error, real_number, shown
from solvers.files import canonical
from solvers.inertial import reservoir
from solvers.materials import Material, Materials
from solvers.state import State, stack

PLANES = ("outside", "wind")  # those that `reservoir.opened` sets


def set_edge(core: Core, side: Any, beyond: Any, temperature: Any, wind: Any) -> None:
    name, records = one_of("edge", side, (*SIDES, "all")), core.records
    cell = outside(beyond, temperature, core.materials)
    wind = real_number("wind", wind, -reservoir.MAX_WIND, reservoir.MAX_WIND, "m/s")
    if wind and not core.setup.kind.grid:
        raise Error('wind needs physics="inertial"')
    if wind and not cell:
        raise Error("wind needs a gas beyond the edge")
    core.widen(cell.quanta if cell else ())
    core.edge_tables.clear()
    for own in SIDES if name == "all" else [name]:
        records.winds.pop(own, None)
        if wind:
            records.winds[own] = wind
        if cell is not None:
            records.edges[own] = cell.totals()
        elif records.edges.pop(own, None) is not None and core.setup.kind.grid:
            ys, xs = _along(own, core.shape)
            core.write(ys, xs, reservoir.closed(stack([core.read(ys, xs)])))


def outside(beyond: Any, temperature: float, materials: Materials) -> Parcel | None:
    """One cell of what lies past an edge, or None for a wall."""
    kelvin = checked_kelvin(temperature)
    if isinstance(beyond, str):
        if canonical(beyond) in ("wall", "space"):
            return Parcel() if canonical(beyond) == "space" else None
        beyond = {beyond: units.ATMOSPHERE}
    if not isinstance(beyond, Mapping):
        raise Error(f'an edge is "wall", "space", a gas, or pascals by gas, not {shown(beyond)}')
    quanta = {}
    for name, pressure in beyond.items():
        gas = materials.named(name)
        if gas.phase != "gas":
            raise Error(f"an atmosphere is made of gases, but {gas.name} is a {gas.phase}")
        pascals = real_number(f"the pressure of {gas.name}", pressure, 0, 1e12, "Pa")
        quanta[gas] = round(pascals / units.ATMOSPHERE * units.ROOM_TEMPERATURE / kelvin * gas.full)
    if sum(quanta.values()) > units.MAX_GAS:
        raise Error(
            f"that atmosphere is over the limit of {units.MAX_GAS // units.GAS_FULL} a cell"
        )
    return Parcel.at(quanta, kelvin)


def run_edges(core: Core, stocked: bool = True) -> None:
    """Make each open cell along an open edge what lies beyond it.

    Before a tick of the inertial physics, they are `stocked` with all that a wind will draw in it.
    """
    for side in SIDES:
        if side not in core.last_records.edges:
            continue
        edge = core.edge_tables.get((side, stocked))
        if not edge:
            beyond = Parcel.of(core.last_records.edges[side], core.materials)
            core.widen(beyond.quanta)
            edge = core.edge_tables[side, stocked] = _Edge(beyond, *_along(side, core.shape))
        with core.opened(edge.xs, edge.ys) as (cells, channels, xs, ys):
            if edge.channels is not channels:
                edge.table, edge.channels = _table(core, side, edge, channels, stocked), channels
            cell_loops.run_edge(cells, core.tally(), xs, ys, *edge.table)


def open_cells(
    core: Core, channels: tuple[Material, ...], stocked: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each open edge in its turn: its rows, its columns, and `cell_loops.run_edge`'s table."""
    for side in filter(core.last_records.edges.__contains__, SIDES):
        beyond = Parcel.of(core.last_records.edges[side], core.materials)
        edge = _Edge(beyond, *_along(side, core.shape))
        yield edge.ys, edge.xs, _table(core, side, edge, channels, stocked)[0]


@dataclass
class _Edge:
    beyond: Parcel
    ys: np.ndarray
    xs: np.ndarray
    table: tuple[np.ndarray, ...] = ()
    channels: tuple[Material, ...] | None = None  # those that the table counts by


def _table(
    core: Core, side: str, edge: _Edge, channels: tuple[Material, ...], stocked: bool
) -> tuple[np.ndarray, np.ndarray]:
    """What `cell_loops.run_edge` makes of each cell if it is open, and the planes among that."""
    row, winds = (1, 1, len(edge.xs)), core.last_records.winds
    quanta = np.array([edge.beyond.quanta.get(material, 0) for material in channels], np.int32)
    planes = PLANES if core.grid else ()
    cells = State(
        *(core.materials, 0.0, channels, np.zeros(row, np.uint8), np.zeros(row, np.int32)),
        amounts=quanta.reshape(1, -1, 1, 1).repeat(row[2], axis=3),
        hidden=np.zeros((1, len(planes), *row[1:]), np.int32),
        energy=np.full(row, edge.beyond.energy, np.int64),
        plane_names=planes,
    )
    if core.grid:
        wind, strongest = winds.get(side, 0.0), max(map(abs, winds.values()), default=0.0) * stocked
        cells = reservoir.opened(cells, edge.ys, core.shape[0], wind, strongest, core.grid)
    columns = np.vstack([cells.amounts[0, :, 0], cells.energy[0], cells.hidden[0, :, 0]])
    return columns.T.copy(), np.array([[*core.planes].index(name) for name in planes], np.int64)


def _along(side: str, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of an edge's cells."""
    height, width = shape
    along = np.arange(width if side in SIDES[:2] else height)
    fixed = np.full_like(along, {"bottom": height - 1, "right": width - 1}.get(side, 0))
    return (fixed, along) if side in SIDES[:2] else (along, fixed)
