"""The short way to edit one cell, for plain arguments on an engine whose cells lie in memory.

Each does what its namesake in `editing` does, in a microsecond or two. At anything unusual or wrong
it does nothing and returns `NotImplemented`, which leaves the call and its errors to that one.
"""

from typing import Any

import numpy as np

from nca.game import cell_loops, queries
from nca.game.cell_loops import ADD, ADD_HEAT, BUILD, DIG, ENDLESS, REMOVE, edit
from nca.game.core import Core
from nca.game.parcel import Parcel
from solvers.in_place import Cells
from solvers.units import MAX_TEMPERATURE, MIN_TEMPERATURE, ROOM_TEMPERATURE

_WHOLE = {int, np.int32, np.int64}
_REAL = {float, np.float64, int}


def cell(core: Core, x: Any, y: Any) -> Any:
    if not (cells := _cells(core, x, y)):
        return NotImplemented
    return queries.CellReading(core, cells, x, y)


def dig(core: Core, x: Any, y: Any) -> Any:
    if not (cells := _cells(core, x, y)) or core.inspector or (x, y) in core.last_records.doors:
        return NotImplemented
    found = queries.words_at(cells, x, y)
    solid, channels = found[cell_loops.SOLID], core.channels
    quanta = {core.materials.numbered(solid): found[cell_loops.MASS]} if solid else {}
    for material, amount in zip(channels, found[cell_loops.AMOUNTS :], strict=False):
        if amount:
            quanta[material] = amount
    parcel = Parcel(quanta, found[cell_loops.CELL_ENERGY])
    edit.code(cells, core.tally(), DIG, x, y, 0, 0, 0.0)
    return parcel


def build(core: Core, x: Any, y: Any, material: Any, temperature: Any = ROOM_TEMPERATURE) -> Any:
    cells, solid = _cells(core, x, y), core.materials.get(material)
    if not (cells and solid and solid.phase == "solid" and _is_kelvin(temperature)):
        return NotImplemented
    if core.inspector or (x, y) in core.last_records.doors:
        return NotImplemented
    number = core.materials.number(material)
    built = edit.code(cells, core.tally(), BUILD, x, y, number, solid.full, temperature)
    return None if built else NotImplemented


def add(
    core: Core, x: Any, y: Any, material: Any, kg: Any, temperature: Any = ROOM_TEMPERATURE
) -> Any:
    return _move(core, ADD, x, y, material, kg, temperature)


def remove(core: Core, x: Any, y: Any, material: Any, kg: Any) -> Any:
    return _move(core, REMOVE, x, y, material, kg, ROOM_TEMPERATURE)


def add_heat(core: Core, x: Any, y: Any, joules: Any) -> Any:
    cells, quantum = _cells(core, x, y), core.materials.joules
    if not (cells and type(joules) in _REAL and abs(joules) < ENDLESS * quantum):
        return NotImplemented
    return edit.code(cells, core.tally(), ADD_HEAT, x, y, 0, round(joules / quantum), 0.0) * quantum


def _move(core: Core, cause: int, x: Any, y: Any, material: Any, kg: Any, kelvin: Any) -> Any:
    cells, channel = _cells(core, x, y), core.channel_named(material)
    if not cells or channel is None:
        return NotImplemented
    quantum = core.channels[channel].quantum
    if not (type(kg) in _REAL and 0 <= kg < ENDLESS * quantum and _is_kelvin(kelvin)):
        return NotImplemented
    quanta = round(kg / quantum)
    return edit.code(cells, core.tally(), cause, x, y, channel, quanta, kelvin) * quantum


def _cells(core: Core, x: Any, y: Any) -> Cells | None:
    """The engine's own, if this is one of them."""
    height, width = core.shape
    inside = type(x) in _WHOLE and type(y) in _WHOLE and 0 <= x < width and 0 <= y < height
    return core.cells() if inside else None


def _is_kelvin(given: Any) -> bool:
    return type(given) in _REAL and MIN_TEMPERATURE <= given <= MAX_TEMPERATURE
