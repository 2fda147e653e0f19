"""Turn a user's arrays, in SI units, into a checked state."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from solvers import units
from solvers.errors import Error, real_number
from solvers.materials import ADMITS, Material, Materials
from solvers.properties import channel_order
from solvers.readings import heat_capacity
from solvers.rule import classic
from solvers.state import State, solid_table


def check_size(height: int, width: int) -> None:
    """Refuse an empty map, or one past the limit."""
    if height < 1 or width < 1:
        raise Error("the map is empty")
    if height * width > units.MAX_CELLS or max(height, width) > units.MAX_SIDE:
        raise Error(
            f"the map is {width:,} wide and {height:,} high, over the limit of "
            f"{units.MAX_CELLS:,} cells (8192²) and {units.MAX_SIDE:,} a side"
        )


def state_from_arrays(
    solid: Any, masses: Mapping[str, Any], temperature: Any, materials: Materials, heat_speed: float
) -> State:
    """A state from an (H, W) array of solids' names, and the kilograms of each mobile material."""
    names = _array("solid", solid)
    if names.ndim != 2:
        raise Error(f"solid must be an (H, W) array of material names, not of shape {names.shape}")
    check_size(*names.shape)
    if not isinstance(masses, Mapping):
        raise Error(f"masses must map material names to kg, not be a {type(masses).__name__}")
    numbers = _solid_numbers(names, materials)
    amounts: dict[Material, np.ndarray] = {}
    for name, mass in masses.items():
        material = materials.named(name)
        if material.phase == "solid":
            raise Error(f"{material.name} is a solid: name it in the solid array instead")
        if material in amounts:
            raise Error(f"the mass of {material.name} is given twice")
        label = f"the mass of {material.name}"
        most = (units.MAX_GAS if material.phase == "gas" else units.MAX_FILL) * material.quantum
        kilograms = checked_numbers(label, mass, names.shape, 0, most, "kg")
        # A plain number fills the open cells. An array must itself leave the solids out.
        if np.ndim(mass) == 0:
            kilograms = np.where(numbers == 0, kilograms, 0)
        shut = solid_table(materials)[-1][numbers] < ADMITS[material.phase]
        _refuse((kilograms > 0) & shut, f"{material.name} lies inside a solid")
        amounts[material] = np.rint(kilograms / material.quantum).astype(np.int32)
    return assemble(numbers, amounts, temperature, materials, heat_speed)


def assemble(
    solid: np.ndarray,
    amounts: Mapping[Material, np.ndarray],
    temperature: Any,
    materials: Materials,
    heat_speed: float,
    solid_mass: np.ndarray | None = None,
) -> State:
    """A state from solids' numbers and quanta. With no temperature, each material has its own."""
    if solid_mass is None:
        solid_mass = np.array([0, *(m.full for m in materials.values())], np.int32)[solid]
    heat_speed = real_number("heat_speed", heat_speed, 0, units.MAX_HEAT_SPEED)
    if temperature is not None:
        temperature = checked_temperature(temperature, solid.shape)
    channels = tuple(sorted((m for m in amounts if amounts[m].any()), key=channel_order))
    if len(channels) > units.MAX_CHANNELS:
        raise Error(f"a world may hold {units.MAX_CHANNELS} mobile materials, not {len(channels)}")
    for gaseous, most, limit in (
        (False, units.MAX_FILL, f"{units.MAX_FILL // units.FULL} cells of liquid and powder"),
        (True, units.MAX_GAS, f"{units.MAX_GAS // units.GAS_FULL} atmospheres of gas"),
    ):
        held = sum(amounts[m].astype(np.int64) for m in channels if (m.phase == "gas") == gaseous)
        _refuse(np.asarray(held) > most, f"one cell holds more than {limit}")

    state = State(
        materials,
        heat_speed,
        channels,
        solid[None],
        solid_mass[None],
        np.array([amounts[m] for m in channels], np.int32).reshape(1, len(channels), *solid.shape),
        np.zeros((1, 0, *solid.shape), np.int32),
        np.zeros((1, *solid.shape), np.int64),
    ).with_planes(classic().defaults)
    if temperature is None:
        joules = heat_capacity(state, lambda material: material.start_temperature)
    else:
        joules = heat_capacity(state) * temperature
    return replace(state, energy=np.rint(joules * 2**units.ENERGY_BITS).astype(np.int64))


def checked_temperature(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Kelvin for each cell, from a number or an array."""
    return checked_numbers(
        "temperature", given, shape, units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K"
    )


def _array(label: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except (ValueError, TypeError):
        raise Error(f"{label} is ragged: its rows differ in length") from None


def checked_numbers(
    label: str, value: Any, shape: tuple[int, ...], low: float, high: float, unit: str
) -> np.ndarray:
    """A value for each cell, from a number or an array."""
    array = _array(label, value)
    if array.dtype.kind not in "iuf":
        raise Error(f"{label} must be a number or an array of numbers, in {unit}")
    if array.ndim == 0:
        return np.broadcast_to(real_number(label, array.item(), low, high, unit), shape)
    if array.shape != shape:
        raise Error(f"{label} has shape {array.shape}, but the map has {shape}")
    array = array.astype(np.float64, copy=False)
    wrong = ~((array >= low) & (array <= high))
    if wrong.any():
        _refuse(wrong, f"{label} must be from {low:g} to {high:g} {unit}, not {array[wrong][0]:g}")
    return array


def _solid_numbers(names: np.ndarray, materials: Materials) -> np.ndarray:
    if names.dtype.kind not in "UOST":
        raise Error(f'solid must hold material names, and "" where open, not {names.dtype} values')
    if names.dtype.kind == "S":
        names = np.char.decode(names, "latin-1")
    numbers = np.zeros(names.shape, np.uint8)
    unread = names != ""
    while unread.any():
        name = names.item(int(unread.argmax()))
        try:
            material = materials.named(name)
        except Error as error:
            raise Error(f"solid {_place(unread)}: {error}") from None
        if material.phase != "solid":
            _refuse(unread, f"{material.name} is a {material.phase}, but stands in the solid array")
        here = names == name
        numbers[here] = materials.number(material.name)
        unread &= ~here
    return numbers


def _place(wrong: np.ndarray) -> str:
    y, x = np.unravel_index(wrong.argmax(), wrong.shape)
    return f"at x={x}, y={y}"


def _refuse(wrong: np.ndarray, message: str) -> None:
    if wrong.any():
        raise Error(f"{message}, {_place(wrong)}")
