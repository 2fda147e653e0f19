"""Generated starts for a user's rule, made of whatever its description names."""

import numpy as np
from scipy import ndimage

from nca.rules.description import Description
from nca.rules.frames import MOST_CAPACITY, Contents
from solvers.materials import VACUUM, Material
from training.scenes import caves, smooth_noise

_LIGHT = 10.0  # kg/m3; what is lighter is a gas to its game, and may be pumped far past this


def scene(
    description: Description, random: np.random.Generator, size: int, varied: bool
) -> Contents:
    """A busy world, or if `varied`, anything from an open box to tight caves.

    In a busy world a third of the open cells start as liquid out of place, gases lie in patches at
    different pressures, and the temperature spans the description's range.
    """
    solids = [material for material in description.fillers if material.phase == "solid"]
    scale = random.uniform(1.5, 6) if varied else 4.0
    rock = np.zeros((size, size), bool)
    if solids and description.mobile:
        rock = caves(random, size, random.choice([0.02, 0.2, 0.4, 0.5]) if varied else 0.4, scale)
        # Many rules never visit the outermost cells, and expect walls there.
        rock[[0, -1]] = rock[:, [0, -1]] = True
    elif solids:
        rock = ~_blobs(random, ~rock, 0.05 * size * size * (VACUUM in description.values), scale)
    filled = dict(zip(solids, _patches(random, rock, len(solids), scale), strict=True))
    if len(solids) > 1:
        filled = _with_wires(random, filled, rock)
    filled |= _mobile(description, random, ~rock, scale, varied)

    solid = np.zeros(rock.shape, np.uint8)
    for material in solids:
        solid[filled[material]] = description.materials.number(material.name)
    kilograms = {
        material: here * _kilograms(description, material, random, size, scale, varied)
        for material, here in filled.items()
    }
    kelvin = _kelvin(description, random, size, varied) if description.temperature else None
    given = {name: _given(random, size) for name in description.given}
    return Contents(solid, kilograms, kelvin, given)


def _given(random: np.random.Generator, size: int) -> np.ndarray:
    """Hills and steps from 0 to 1, for an array of which nothing is known."""
    hills = 0.5 + smooth_noise(random, size, 6.0).clip(-2.5, 2.5) / 5
    return np.asarray(0.75 * hills + 0.25 * _terraces(random, size, 4.0))


def _mobile(
    description: Description,
    random: np.random.Generator,
    free: np.ndarray,
    scale: float,
    varied: bool,
) -> dict[Material, np.ndarray]:
    filled, cells = {}, free.sum()
    dense = [m for m in description.mobile if m.phase != "gas" or m in description.whole]
    for material in dense:
        share = random.choice([0.05, 0.2, 0.33, 0.6]) if varied else 1 / 3
        filled[material] = _blobs(random, free, share * cells / len(dense) ** 0.7, scale)
        free = free & ~filled[material]
    gases = [material for material in description.mobile if material not in dense]
    apart = _patches(random, free, len(gases), scale)
    for material, patch in zip(gases, apart, strict=True):
        filled[material] = free if material in description.masses else patch
    return filled


def _kilograms(
    description: Description,
    material: Material,
    random: np.random.Generator,
    size: int,
    scale: float,
    varied: bool,
) -> np.ndarray | float:
    """What a cell of a material holds."""
    if material in description.whole:
        share = np.array(1.0)
    elif material in description.masses and material.phase == "gas":
        most = random.choice([0.2, 1.0, 2.0, 8.0]) if varied else 2.0
        share = np.maximum(_terraces(random, size, 2 * scale) * 1.25 - 0.25, 0) * most
    elif material in description.masses:
        share = np.array(random.uniform(0.2, 1.0) if varied and random.random() < 0.4 else 1.0)
    elif description.kilograms:
        low, high = (0.05, 20 if material.density < _LIGHT else 2) if varied else (0.5, 1.5)
        rough = varied and random.random() < 0.3
        mix = random.random((size, size)) if rough else _terraces(random, size, scale)
        share = low * (high / low) ** mix
        share = np.minimum(share, 0.9 * MOST_CAPACITY / material.specific_heat / material.density)
    else:
        share = np.array(1.0)
    return share * material.density


def _kelvin(
    description: Description, random: np.random.Generator, size: int, varied: bool
) -> np.ndarray:
    low, high = description.kelvin_range
    smooth = 0.5 + smooth_noise(random, size, 8.0).clip(-2.5, 2.5) / 5
    steps = _terraces(random, size, 8.0)
    if not varied:
        return low + (high - low) * (smooth + steps) / 2
    field = [smooth, steps, steps, random.random((size, size))][random.integers(4)]
    swing = random.choice([0.01, 0.1, 1.0, 1.0])
    return low + (high - low) * (field * swing + random.random() * (1 - swing))


def _blobs(random: np.random.Generator, free: np.ndarray, count: float, scale: float) -> np.ndarray:
    """About `count` of the free cells."""
    field = np.where(free, smooth_noise(random, len(free), scale), np.inf)
    return field < np.sort(field, axis=None)[min(int(count), field.size - 1)]


def _patches(
    random: np.random.Generator, where: np.ndarray, count: int, scale: float
) -> list[np.ndarray]:
    """These cells, shared out."""
    if not count:
        return []
    owner = np.argmax([smooth_noise(random, len(where), scale) for _ in range(count)], axis=0)
    return [where & (owner == index) for index in range(count)]


def _with_wires(
    random: np.random.Generator, filled: dict[Material, np.ndarray], rock: np.ndarray
) -> dict[Material, np.ndarray]:
    """Games build in lines one cell thick."""
    size, materials = len(rock), list(filled)
    for _ in range(random.poisson(size * size / 300)):
        line = np.zeros_like(rock)
        y, x = random.integers(size, size=2)
        (line if random.random() < 0.5 else line.T)[y, x : x + random.integers(3, 24)] = True
        chosen, line = materials[random.integers(len(materials))], line & rock
        filled = {m: here | line if m is chosen else here & ~line for m, here in filled.items()}
    return filled


def _terraces(random: np.random.Generator, size: int, scale: float) -> np.ndarray:
    """Patches about 3 × `scale` across, each at one level from 0 to 1."""
    count = max(round((size / scale / 3) ** 2), 3)
    empty = np.ones((size, size), bool)
    empty[tuple(random.integers(size, size=(2, count)))] = False
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    return np.asarray(random.random((size, size))[tuple(nearest)])
