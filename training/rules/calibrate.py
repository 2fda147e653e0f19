"""Measure the materials of a heat rule, so that its user need not list their properties."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nca.rules.description import Description
from nca.rules.frames import MOST_CAPACITY, Contents
from solvers import units
from solvers.materials import Material
from training.rules.reach import Pair, beside

Heats = dict[Material, float]  # specific heats, in J/(kg K)

# J/K in a full cell: a little inside what the material table allows.
_CAPACITIES = {
    "gas": (410.0, 8400.0),
    "liquid": (2050.0, 3.9e6),
    "powder": (2050.0, 3.9e6),
    "solid": (2050.0, 7.9e6),
}
_SPECIFIC_HEATS = (10.5, 99_000.0)  # J/(kg K)
_CONDUCTIVITIES = (2e-4, 2500.0)  # W/(m K)
_APART = 1.03  # the least ratio of two conductivities, by which the network knows the materials
_RIDGE = 1e-9


def capacity(contents: Contents) -> np.ndarray:
    """J/K in each cell."""
    return np.asarray(sum(x * m.specific_heat for m, x in contents.kilograms.items()))


def heat_leak(pairs: Sequence[Pair], heats: Heats | None = None) -> float:
    """The heat that the rule makes or loses, as a share of the heat that it moves.

    That is with these specific heats, or by default with the materials' own.
    """
    heats = {m: m.specific_heat for m in pairs[0][0].kilograms} | (heats or {})
    changes = [sum(heats[m] * x for m, x in _warming(*pair).items()) for pair in pairs]
    moved = sum(np.abs(x).sum() for x in changes)
    return float(sum(abs(np.sum(x)) for x in changes) / moved) if moved else 0.0


def specific_heats(pairs: Sequence[Pair]) -> Heats:
    """Those under which the rule comes closest to conserving heat, for the materials that warm.

    Only their ratios show in a rule, so they are scaled to lie near the table's.
    """
    materials = list(pairs[0][0].kilograms)
    heats = np.array([material.specific_heat for material in materials])
    cells = (np.array([*_warming(*pair).values()]) * heats[:, None, None] for pair in pairs)
    # Each tick's gains count against all the heat that it moves, as their sums may be only noise.
    gains = np.array([x.sum(axis=(1, 2)) / max(np.abs(x).sum(), 1e-300) for x in cells])
    sizes = np.linalg.norm(gains, axis=0)
    seen = sizes > 1e-9
    if seen.sum() > 1 and heat_leak(pairs) > 1e-4:
        # The table's values, projected on to those for which no tick changes the total.
        unit = gains[:, seen] / sizes[seen]
        found = np.linalg.solve(unit.T @ unit + _RIDGE * np.eye(seen.sum()), sizes[seen])
        if (found > 0).all() or (found < 0).all():
            heats[seen] *= found / sizes[seen] / np.median(found / sizes[seen])
    return {m: float(heat) for m, heat, shows in zip(materials, heats, seen, strict=True) if shows}


def with_specific_heats(
    description: Description, pairs: Sequence[Pair], heats: Heats
) -> Description:
    """With these, all scaled alike so that the table's limits leave their ratios as they are.

    If nothing moves, every material becomes a solid.
    """
    materials = list(pairs[0][0].kilograms)
    still = not description.masses and not any(
        (before.kilograms[m] != after.kilograms[m]).any()
        for before, after in pairs
        for m in materials
    )
    phases = {material: "solid" if still else material.phase for material in materials}
    limits = {m: _limits(description, m, phases[m], pairs) for m in materials}
    least = max((limits[m][0] / heat for m, heat in heats.items()), default=0.0)
    most = min((limits[m][1] / heat for m, heat in heats.items()), default=np.inf)
    scale, rows = min(max(1.0, least), most), {}
    for material in materials:
        heat = scale * heats[material] if material in heats else material.specific_heat
        heat = float(np.clip(heat, *limits[material]))
        rows[material.name] = _row(description, material, phases[material], heat)
    return description.with_materials(rows)


def with_conductivities(
    description: Description, pairs: Sequence[Pair], substeps: int
) -> Description:
    """With each material's conductivity near what it shows against itself.

    This only gives the network a start, and a way to tell materials apart: it learns the rest.
    """
    speed = units.DEFAULT_HEAT_SPEED / units.TICKS_PER_SECOND * substeps
    found = {
        m.name: _conductance(m, pairs) / speed or m.conductivity for m in pairs[0][0].kilograms
    }
    rows, last = {}, 0.0
    for name in sorted(found, key=found.__getitem__):
        last = max(float(np.clip(found[name], *_CONDUCTIVITIES)), last * _APART)
        given = description.table.get("materials", {}).get(name, {})
        rows[name] = {**given, "conductivity": float(f"{min(last, 4000):.4g}")}
    return description.with_materials(rows)


def _warming(before: Contents, after: Contents) -> dict[Material, np.ndarray]:
    """Each material's gain in kg × K, about the mean so that rounding in the masses is harmless."""
    mean = before.kelvin.mean()
    return {
        material: after.kilograms[material] * (after.kelvin - mean) - x * (before.kelvin - mean)
        for material, x in before.kilograms.items()
    }


def _is_weighed(description: Description, material: Material) -> bool:
    """Whether the game gives each cell's kilograms of it, so that its density is only a unit."""
    return description.kilograms is not None and material not in description.masses


def _limits(
    description: Description, material: Material, phase: str, pairs: Sequence[Pair]
) -> tuple[float, float]:
    """The least and the most specific heat that `_row` can give a material."""
    low, high = (x / material.density for x in _CAPACITIES[phase])
    if _is_weighed(description, material):
        low, high = _SPECIFIC_HEATS
    elif phase == "gas":
        low, high = max(low, _SPECIFIC_HEATS[0]), min(high, _SPECIFIC_HEATS[1])
    fullest = max(material.density, *(x.kilograms[material].max() for x, _ in pairs))
    return low, min(high, 0.95 * MOST_CAPACITY / fullest)


def _row(description: Description, material: Material, phase: str, heat: float) -> dict[str, Any]:
    """A material's row with this specific heat, and a density at which the table accepts that."""
    density, held = material.density, material.density * heat
    if _is_weighed(description, material):
        low, high = _CAPACITIES[phase]
        density = float(np.clip(density, low / heat, high / heat))
    elif phase != "gas":
        # The game does not say what a cell weighs, so only the product counts.
        density = float(np.clip(density, held / _SPECIFIC_HEATS[1], held / _SPECIFIC_HEATS[0]))
        heat = held / density
    row = description.table.get("materials", {}).get(material.name, {})
    row = dict(row) if phase == material.phase else {}
    row |= {"phase": phase, "specific_heat": float(f"{heat:.6g}")}
    if phase == "gas":
        return row | {"molar_mass": density / units.MOLES_PER_CELL}
    return row | {"density": density}


def _conductance(material: Material, pairs: Sequence[Pair]) -> float:
    """J/K a tick through a face, from cells among their own kind or else from any of its cells."""
    among: list[np.ndarray] = []
    anywhere: list[np.ndarray] = []
    for before, after in pairs:
        held, x = capacity(before), before.kilograms[material]
        own = (x * material.specific_heat > 0.9 * held) & np.isclose(after.kilograms[material], x)
        pull = sum((near - before.kelvin) * here for near, here in beside(before.kelvin, held > 0))
        inner = np.logical_and.reduce([here for _, here in beside(held, own)])
        ratio = (after.kelvin - before.kelvin) * held / np.where(pull == 0, 1, pull)
        clear = own & (np.abs(pull) > 0.01)
        among.append(ratio[clear & inner])
        anywhere.append(ratio[clear])
    for ratios in map(np.concatenate, (among, anywhere)):
        if len(ratios) >= 8:
            return max(float(np.median(ratios)), 1e-9)
    return 0.0
