"""A game's own arrays, a *frame*, to a state and back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nca.rules.description import ANY, Description, Plane
from nca.rules.readings import KELVIN, KELVIN_BITS, KEPT_TOP
from solvers import readings, units
from solvers.build import assemble, check_size
from solvers.errors import Error, unknown
from solvers.materials import ADMITS, VACUUM, Material
from solvers.ops import Array
from solvers.state import State, solid_table, stack

Frame = dict[str, np.ndarray]

MOST_CAPACITY = 8e6  # J/K in one solid
_MARKED = 1e-4  # the share of a cell from which a terrain value shows what is in it
_SLACK = 1e-6  # of a limit: a game's floats may stray this far past it


class Contents(NamedTuple):
    """A frame in SI units, as (H, W) arrays with row 0 on top. Nothing is rounded or limited."""

    solid: np.ndarray  # uint8: `materials.number`, or 0 where open
    kilograms: dict[Material, np.ndarray]  # of each material that the description names
    kelvin: Array  # None, if the description has no temperature
    kept: Mapping[str, np.ndarray] = {}  # the `given` and `other` arrays, in the game's own units

    def cropped(self, rows: slice, columns: slice) -> "Contents":
        """A view of a rectangle."""
        kilograms = {material: x[rows, columns] for material, x in self.kilograms.items()}
        kelvin = None if self.kelvin is None else self.kelvin[rows, columns]
        kept = {name: x[rows, columns] for name, x in self.kept.items()}
        return Contents(self.solid[rows, columns], kilograms, kelvin, kept)


def read_frame(description: Description, frame: Mapping[str, Any]) -> Contents:
    """What a frame holds."""
    arrays = _upright(description, frame)

    def converted(plane: Plane) -> np.ndarray:
        return arrays[plane.array].astype(np.float64) * plane.scale + plane.offset

    solid = np.zeros(next(iter(arrays.values())).shape, np.uint8)
    kilograms = {material: converted(plane) for material, plane in description.masses.items()}
    if description.terrain:
        places = _places(description, arrays[description.terrain.array])
        held = converted(description.kilograms) if description.kilograms else None
        for material in description.fillers:
            here = places[material.name]
            kilograms[material] = here * (material.density if held is None else held)
            if material.phase == "solid":
                solid[here] = description.materials.number(material.name)
    kelvin = converted(description.temperature) if description.temperature else None
    kept = {name: arrays.get(name, solid * 0).astype(np.float64) for name in description.kept}
    return Contents(solid, kilograms, kelvin, kept)


def write_frame(description: Description, contents: Contents) -> Frame:
    """The reverse of `read_frame`."""
    kilograms = contents.kilograms
    planes = {plane: kilograms[material] for material, plane in description.masses.items()}
    if description.temperature and contents.kelvin is not None:
        planes[description.temperature] = contents.kelvin
    if description.terrain:
        planes[description.terrain], held = _terrain(description, contents)
        if description.kilograms:
            planes[description.kilograms] = held
    frame = {name: contents.kept.get(name, contents.solid * 0.0) for name in description.kept}
    for plane, values in planes.items():
        values = (values - plane.offset) / plane.scale
        if plane.type.kind in "iu":
            values = np.rint(values).clip(np.iinfo(plane.type).min, np.iinfo(plane.type).max)
        frame[plane.array] = values > 0.5 if plane.type.kind == "b" else values.astype(plane.type)
    return {name: laid_out(description, x).copy() for name, x in frame.items()}


def laid_out(description: Description, x: np.ndarray) -> np.ndarray:
    """An (H, W) array with row 0 on top, turned as the game's arrays are."""
    x = x[::-1] if description.upward else x
    return x.T if description.transposed else x


def state_of(description: Description, contents: Contents, strict: bool = True) -> State:
    """The nearest state. What a world cannot hold is refused, or if not `strict`, cut off."""
    table, shape = description.materials, contents.solid.shape
    admits = solid_table(table)[-1][contents.solid]

    def limited(label: str, x: np.ndarray, low: float, high: Any, unit: str) -> np.ndarray:
        slack = _SLACK * max(np.max(high), 1e-3)
        if strict and (wrong := (x < low - slack) | (x > high + slack)).any():
            y, column = np.unravel_index(wrong.argmax(), shape)
            most = np.broadcast_to(high, shape)[y, column]
            raise Error(
                f"{label} at x={column}, y={y} is {x[y, column]:g} {unit}, "
                f"but that cell can have {low:g} to {most:g}"
            )
        return x.clip(low, high)

    amounts, solid_mass = {}, np.zeros(shape, np.int32)
    left = {True: np.full(shape, units.MAX_GAS), False: np.full(shape, units.MAX_FILL)}
    for material, kilograms in contents.kilograms.items():
        if material.phase == "solid":
            most = MOST_CAPACITY / (2 if ADMITS[material.passes] else 1) / material.specific_heat
            most = min(most, 2**30 * material.quantum)
        else:
            most = (admits >= ADMITS[material.phase]) * left[material.phase == "gas"]
            most = most * material.quantum
        quanta = np.rint(limited(material.name, kilograms, 0, most, "kg") / material.quantum)
        if material.phase == "solid":
            here = contents.solid == table.number(material.name)
            solid_mass[here] = np.maximum(quanta[here], 1)
        else:
            amounts[material] = quanta.astype(np.int32)
            left[material.phase == "gas"] -= amounts[material]
    kelvin = np.full(shape, units.ROOM_TEMPERATURE)
    if contents.kelvin is not None:
        kelvin = np.where(sum(contents.kilograms.values()) > 0, contents.kelvin, kelvin)
    kelvin = limited("the temperature", kelvin, units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K")
    state = assemble(contents.solid, amounts, kelvin, table, units.DEFAULT_HEAT_SPEED, solid_mass)
    planes = {}
    for name, quantum in description.kept.items():
        x, most = contents.kept.get(name, np.zeros(shape)), KEPT_TOP * quantum
        planes[description.planes[name]] = limited(name, x, -most, most, "units") / quantum
    if not description.heat_conserved:
        kelvin = limited("the temperature", contents.kelvin, 1, units.MAX_TEMPERATURE, "K")
        planes[KELVIN.name] = kelvin * 2**KELVIN_BITS
    fields = state.fields()
    hidden = fields.hidden | {name: np.rint(x[None]).astype(np.int32) for name, x in planes.items()}
    return stack([state.with_fields(fields._replace(hidden=hidden))], description.mobile)


def contents_of(description: Description, state: State) -> Contents:
    """As much of a state as the description has arrays for.

    A solid that it does not name counts as the first one that it does.
    """
    table, kilograms = state.materials, {}
    solid = np.zeros(state.shape[1:], np.uint8)
    for material in (*description.masses, *description.fillers):
        own = table.get(material.name)
        kilograms[material] = readings.mass(state, own)[0] if own else np.zeros(solid.shape)
        if material.phase == "solid":
            solid[kilograms[material] > 0] = description.materials.number(material.name)
    for material in [m for m in description.fillers if m.phase == "solid"][:1]:
        unnamed = (state.solid[0] > 0) & (solid == 0)
        solid[unnamed] = description.materials.number(material.name)
        kilograms[material][unnamed] = material.density
    kelvin = readings.temperature(state)[0] if description.temperature else None
    planes = state.fields().hidden
    if kelvin is not None and KELVIN.name in planes:
        empty = readings.heat_capacity(state)[0] == 0
        kelvin = np.where(empty, planes[KELVIN.name][0] / 2**KELVIN_BITS, kelvin)
    kept = {
        name: planes[plane][0] * description.kept[name] if plane in planes else solid * 0.0
        for name, plane in description.planes.items()
    }
    return Contents(solid, kilograms, kelvin, kept)


def _upright(description: Description, frame: Mapping[str, Any]) -> Frame:
    if not isinstance(frame, Mapping):
        raise Error(f"expected a dict of arrays, not {type(frame).__name__}")
    arrays: Frame = {}
    for name in dict.fromkeys(
        [*description.arrays(), *(x for x in description.kept if x in frame)]
    ):
        if name not in frame:
            raise unknown("array", name, map(str, frame or ["none"]))
        try:
            x = np.asarray(frame[name])
        except (ValueError, TypeError):
            raise Error(f"the array {name!r} is ragged") from None
        if x.ndim != 2 or x.dtype.kind not in "biuf":
            raise Error(f"the array {name!r} must be 2-D numbers, not {x.dtype} of shape {x.shape}")
        x = x.T if description.transposed else x
        arrays[name] = x = x[::-1] if description.upward else x
        first = next(iter(arrays))
        if x.shape != arrays[first].shape:
            raise Error(f"the arrays {first!r} and {name!r} differ in shape")
        check_size(*x.shape)
        if not (finite := np.isfinite(x)).all():
            y, column = np.unravel_index(finite.argmin(), x.shape)
            raise Error(f"the array {name!r} holds {x[y, column]} at x={column}, y={y}")
    return arrays


def _places(description: Description, raw: np.ndarray) -> dict[str, np.ndarray]:
    """Where each name's terrain values are."""
    places = {
        name: np.isin(raw, [x for x in values if x != ANY])
        for name, values in description.values.items()
    }
    rest = ~np.logical_or.reduce(list(places.values()))
    for name, values in description.values.items():
        if ANY in values:
            return places | {name: places[name] | rest}
    if rest.any():
        listed = ", ".join(f"{x:g}" for x in np.unique(raw[rest])[:8].astype(float))
        raise Error(f"the terrain holds {listed}, which terrain.values does not name")
    return places


def _terrain(description: Description, contents: Contents) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's terrain value, and the kilograms of what that value names."""
    used = {x for values in description.values.values() for x in values}
    spare = min(set(range(len(used) + 1)) - used)
    raw = {name: spare if xs[0] == ANY else int(xs[0]) for name, xs in description.values.items()}
    known = {material.name: material for material in contents.kilograms}
    empty = [name for name in raw if name == VACUUM or name not in known]
    empty = empty or [name for name in raw if known[name].phase != "solid"] or list(raw)
    values = np.full(contents.solid.shape, float(raw[empty[0]]))
    held, fullest = np.zeros(values.shape), np.zeros(values.shape)
    for material in (known[name] for name in raw if name in known):
        kilograms, fills = contents.kilograms[material], material in description.fillers
        share = kilograms / material.density
        # With no array for its mass, a cell is either full or empty.
        shown = share > np.maximum(fullest, 0.5 if fills and not description.kilograms else _MARKED)
        if material.phase == "solid":
            shown, share = contents.solid == description.materials.number(material.name), np.inf
        values[shown], held[shown] = raw[material.name], kilograms[shown] * fills
        fullest = np.where(shown, share, fullest)
    return values, held
