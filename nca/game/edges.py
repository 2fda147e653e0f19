"""Open edges: what lies beyond them, and making the cells along them just that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nca.game.core import Core
from nca.game.ledger import SIDES
from nca.game.parcel import Parcel
from nca.game.places import checked_kelvin, one_of
from solvers import readings, units
from solvers.errors import Error, real_number, shown
from solvers.files import canonical
from solvers.inertial import reservoir
from solvers.materials import Materials
from solvers.state import State, stack


def set_edge(core: Core, side: Any, beyond: Any, temperature: Any, wind: Any) -> None:
    name, records = one_of("edge", side, (*SIDES, "all")), core.records
    cell = outside(beyond, temperature, core.materials)
    wind = real_number("wind", wind, -reservoir.MAX_WIND, reservoir.MAX_WIND, "m/s")
    if wind and not core.setup.kind.grid:
        raise Error('wind needs physics="inertial"')
    if wind and not cell:
        raise Error("wind needs a gas beyond the edge")
    core.widen(cell.quanta if cell else ())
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
    records, grid = core.records, core.setup.kind.grid
    strongest = max(map(abs, records.winds.values()), default=0.0) * stocked
    for side in (side for side in SIDES if side in records.edges):
        beyond, (ys, xs) = Parcel.of(records.edges[side], core.materials), _along(side, core.shape)
        core.widen(beyond.quanta)
        old = core.read(ys, xs)
        new = stack([old])
        new.amounts[0, :, 0] = np.array([beyond.quanta.get(m, 0) for m in old.channels])[:, None]
        new.energy[:] = beyond.energy
        if grid:
            wind = records.winds.get(side, 0.0)
            new = reservoir.opened(new, ys, core.shape[0], wind, strongest, grid)
        _replace(core, ys, xs, old, new)


def _along(side: str, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of an edge's cells."""
    height, width = shape
    along = np.arange(width if side in SIDES[:2] else height)
    fixed = np.full_like(along, {"bottom": height - 1, "right": width - 1}.get(side, 0))
    return (fixed, along) if side in SIDES[:2] else (along, fixed)


def _replace(core: Core, ys: np.ndarray, xs: np.ndarray, old: State, new: State) -> None:
    """Write only the cells that differ, so that an edge at rest can sleep. Solids keep theirs."""
    solid = old.solid > 0
    amounts = np.where(solid[:, None], old.amounts, new.amounts)
    new = replace(new, amounts=amounts, energy=np.where(solid, old.energy, new.energy))
    differs = (old.amounts != new.amounts).any(1) | (old.hidden != new.hidden).any(1)
    if len(chosen := np.flatnonzero(differs | (old.energy != new.energy))):
        old, new = old.columns(chosen), new.columns(chosen)
        core.write(ys[chosen], xs[chosen], new)
        for cells, sign in ((old, -1), (new, 1)):
            open_ = cells.columns(np.flatnonzero(cells.solid == 0))
            core.records.enter("edge", readings.totals(open_), sign)
