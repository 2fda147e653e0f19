"""Worlds to skip ahead, with their heaters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nca.maps import state_from_grid
from solvers import units
from solvers.materials import Materials
from solvers.skip import explicit
from solvers.skip.conduction import Conduction, conduction_of, faces_of
from solvers.state import ARRAYS, State
from training.scenes import caves, scatter, smooth_noise

_FLUIDS = {"water": 1 / 3, "oil": 0.05, "sand": 0.05, "carbon_dioxide": 0.15}
_STRONGEST = 5000.0  # J/K a tick: a heater in copper is no stronger than one in a cell of this


class Scene(NamedTuple):
    """One world, and the watts in each of its cells."""

    state: State
    watts: np.ndarray

    def problem(self) -> Conduction:
        """As the solvers and the operator take it."""
        return conduction_of(self.state)._replace(heating=self.watts / units.TICKS_PER_SECOND)

    def error(self, found: np.ndarray, right: np.ndarray) -> float:
        """The RMS difference over solid cells, in K. It is never quite zero, so it can divide."""
        wrong = (found - right)[self.state.solid[0] > 0]
        return max(float(np.sqrt(np.square(wrong).sum() / max(len(wrong), 1))), 1e-12)

    def finer(self, times: int) -> "Scene":
        """The same terrain, with each cell drawn as times × times. It takes times² as long."""

        def drawn(array: np.ndarray) -> np.ndarray:
            return array.repeat(times, -1).repeat(times, -2)

        arrays = {name: drawn(getattr(self.state, name)) for name in ARRAYS}
        return Scene(replace(self.state, **arrays), drawn(self.watts) / times**2)  # type: ignore[arg-type]


def answer(problem: Conduction, ticks: int, tolerance: float = 5e-4) -> np.ndarray:
    """The later temperatures by conduction alone, far more exactly than a skip gives them."""
    return explicit.solve(problem, faces_of(problem), ticks, tolerance)


def flooded(random: np.random.Generator, size: int, materials: Materials, speed: float) -> Scene:
    """The busy world's recipe: rock, water, oil, sand and two gases."""
    grid = scatter(random, caves(random, size, 0.4, 4.0), _FLUIDS, materials, 4.0)
    kelvin = 323 + 20 * smooth_noise(random, size, 8.0).clip(-2.4, 2.4)
    return Scene(state_from_grid(grid, kelvin, materials, speed), np.zeros(grid.shape))


def ground(random: np.random.Generator, size: int, materials: Materials, speed: float) -> Scene:
    """Granite with caves of vacuum, other solids, copper bars, insulated rooms and heaters.

    Its temperature varies by tens of kelvin, and it has hot and cold patches. Nothing in it moves.
    """
    grid = np.where(caves(random, size, 0.75, 4.0), materials.number("granite"), 0)
    grid = _furnished(random, grid.astype(np.uint8), materials)
    kelvin = _patched(random, 350 + 20 * smooth_noise(random, size, 8.0).clip(-3, 3), 60)
    return _heated(random, state_from_grid(grid, kelvin, materials, speed), 4)


KINDS = {"ground": ground, "flooded": flooded}  # what the figures are measured on


def varied(random: np.random.Generator, size: int, materials: Materials, speed: float) -> Scene:
    """Anything from one block of rock to tight caves, empty or flooded, bare or built up."""
    rock = caves(
        random, size, random.choice([0.25, 0.4, 0.4, 0.75, 0.75, 0.98]), random.uniform(2, 6)
    )
    grid = rock * np.uint8(materials.number("granite"))
    if random.random() < 0.55 and not rock.all():
        grid = scatter(random, rock, _FLUIDS, materials, random.uniform(2, 8))
    if random.random() < 0.65:
        grid = _furnished(random, grid, materials)
    swing = random.choice([20, 20, 20, 20, 2])
    scale = random.choice([2.0, 4.0, 8.0, 8.0])
    kelvin = 450 + swing * smooth_noise(random, size, scale).clip(-3, 3)
    if random.random() < 0.5:
        kelvin = _patched(random, kelvin, 3 * swing)
    return _heated(random, state_from_grid(grid, kelvin, materials, speed), random.choice([0, 4]))


def _box(random: np.random.Generator, size: int, height: int, width: int) -> tuple[slice, slice]:
    y, x = (random.integers(max(size - side, 0) + 1) for side in (height, width))
    return slice(y, y + height), slice(x, x + width)


def _count(random: np.random.Generator, size: int, each: float) -> range:
    """So many, on average, to an area of 64²."""
    return range(random.poisson(each * size * size / 64**2))


def _furnished(random: np.random.Generator, grid: np.ndarray, materials: Materials) -> np.ndarray:
    size, rock = len(grid), grid == materials.number("granite")
    solids = [n for n, m in materials.items() if m.phase == "solid" and m.passes == "nothing"]
    for name in random.choice(solids, 3):
        grid[rock & (smooth_noise(random, size, 4.0) > 1.3)] = materials.number(name)
    for _ in _count(random, size, 1.5):
        room = grid[_box(random, size, *random.integers(8, 24, 2))]
        thick = random.integers(1, 3)
        room[:thick] = room[-thick:] = room[:, :thick] = materials.number("insulation")
        room[:, -thick:] = materials.number("insulation")
    for _ in _count(random, size, 2):
        sides = random.permutation([random.integers(1, 5), random.integers(6, 32)])
        grid[_box(random, size, *sides)] = materials.number("copper")
    return grid


def _patched(random: np.random.Generator, kelvin: np.ndarray, most: float) -> np.ndarray:
    for _ in _count(random, len(kelvin), 3):
        kelvin[_box(random, len(kelvin), *random.integers(3, 20, 2))] += (
            random.uniform(-1, 1) * most
        )
    return kelvin.clip(100)


def _heated(random: np.random.Generator, state: State, each: float) -> Scene:
    """Heaters, and fewer coolers, that each move their own cell by some tens of kelvin."""
    problem = conduction_of(state)
    watts = np.zeros(problem.capacity.shape)
    for _ in _count(random, len(watts), each):
        place = tuple(random.integers(len(watts), size=2))
        passes = min(problem.conductivity[place], _STRONGEST)
        watts[place] = random.uniform(-60, 150) * passes * units.TICKS_PER_SECOND
    return Scene(state, watts)
