"""Generated worlds: the busy world that the figures are measured on, and wider ones to train on.

Seeds fall into separate streams, so a scene that is evaluated on was never trained or tuned on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from nca.ground import Ground
from nca.maps import state_from_grid
from solvers import units
from solvers.build import assemble, check_size
from solvers.errors import whole_number
from solvers.kinds import Kind, TopDown
from solvers.materials import Materials, shipped_materials
from solvers.state import State

STREAMS = {"train": 0, "validation": 1, "test": 2}
MIN_SIZE = 8
_HILLS = 0.3  # m: the standard deviation of a busy world's ground


def generator(stream: str, *seed: int) -> np.random.Generator:
    """The random numbers for one seed of one stream."""
    return np.random.default_rng([STREAMS[stream], *seed])


def busy_world(
    size: int,
    seed: int = 0,
    stream: str = "test",
    materials: Materials | None = None,
    heat_speed: float = units.DEFAULT_HEAT_SPEED,
    without: Sequence[str] = (),
    rock: np.ndarray | None = None,
) -> State:
    """Caves with thin-walled rooms, in rock whose temperature varies by tens of kelvin.

    A third of the open cells start as water out of place, 5% as oil, 5% as sand, and the rest as
    air and carbon dioxide. Air takes the place of any material in `without`, and `rock`, a
    (size, size) mask, that of the caves.
    """
    size = whole_number("size", size, MIN_SIZE)
    check_size(size, size)
    table = materials or shipped_materials()
    random = generator(stream, whole_number("seed", seed, 0))
    shares = {"water": 1 / 3, "oil": 0.05, "sand": 0.05, "carbon_dioxide": 0.15}
    rock = caves(random, size, 0.4, 4.0) if rock is None else rock
    grid = scatter(random, rock, shares, table, 4.0)
    grid[np.isin(grid, [table.number(name) for name in without])] = table.number("air")
    # 275 to 371 K, so that all the water starts as a liquid.
    kelvin = 323 + 20 * smooth_noise(random, size, 8.0).clip(-2.4, 2.4)
    return state_from_grid(grid, kelvin, table, heat_speed)


def busy_in(kind: Kind, size: int, seed: int = 0, stream: str = "test", **options: Any) -> State:
    """`busy_world` for a kind of physics. Seen from above, it lies on rolling ground."""
    state = busy_world(size, seed, stream, **options)
    if not isinstance(kind, TopDown):
        return state
    metres = _HILLS * smooth_noise(generator(stream, seed, 1), size, 6.0)
    return Ground(metres).under(kind.mapped(state, range(size), size))


def resting_world(
    size: int, materials: Materials | None = None, heat_speed: float = units.DEFAULT_HEAT_SPEED
) -> State:
    """Caves full of air at one temperature, over ponds on flat floors, which soon lie still."""
    size = whole_number("size", size, MIN_SIZE)
    check_size(size, size)
    table = materials or shipped_materials()
    grid = np.where(caves(generator("test", 0), size, 0.4, 4.0), table.number("granite"), 0)
    grid[grid == 0] = table.number("air")
    depth = (size - 1 - np.arange(size)) % 64
    grid[depth < 6] = table.number("granite")
    grid[(depth >= 1) & (depth < 5)] = table.number("water")
    return state_from_grid(grid.astype(np.uint8), None, table, heat_speed)


def random_materials(random: np.random.Generator, base: Materials | None = None) -> Materials:
    """Half of the time the table itself; else its oil, sand and second gas become other stuff."""
    table = base or shipped_materials()
    if random.random() < 0.5:
        return table

    def spread(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    density, molar_mass = spread(500, 3500), spread(0.002, 0.08)
    return table.changed(
        {
            "oil": {
                "density": density,
                "specific_heat": spread(1e6, 4e6) / density,
                "conductivity": spread(0.1, 10),
                "viscosity": spread(1e-3, 1) if random.random() < 0.3 else spread(1, 500),
            },
            "sand": {"angle_of_repose": random.uniform(15, 55)},
            "carbon_dioxide": {
                "molar_mass": molar_mass,
                "specific_heat": 25 / molar_mass,
                "conductivity": spread(0.01, 0.2),
            },
        }
    )


def training_world(
    random: np.random.Generator,
    size: int,
    materials: Materials,
    heat_speed: float = units.DEFAULT_HEAT_SPEED,
) -> State:
    """Anything from an open box to tight caves, with other solids, vacuum and deep pressure."""
    rock = caves(random, size, random.choice([0.02, 0.2, 0.4, 0.5]), random.uniform(2, 5))
    shares = {
        "water": random.choice([0.05, 0.2, 0.33, 0.55]),
        "oil": random.choice([0.02, 0.05, 0.2]),
        "sand": random.choice([0.01, 0.05, 0.15]),
        "carbon_dioxide": random.choice([0.03, 0.1]),
    }
    grid = scatter(random, rock, shares, materials, random.uniform(2, 8))
    if random.random() < 0.2:
        grid[(grid == materials.number("air")) & (smooth_noise(random, size, 6.0) > -0.5)] = 0
    solids = [name for name, material in materials.items() if material.phase == "solid"]
    for name in random.choice(solids, 2):
        grid[rock & (smooth_noise(random, size, 3.0) > 1)] = materials.number(name)
    swing = random.choice([0.003, 0.07, 0.07, 0.4])
    kelvin = units.ROOM_TEMPERATURE * np.exp(swing * smooth_noise(random, size, 4.0).clip(-3, 3))
    state = state_from_grid(grid, kelvin, materials, heat_speed)

    # Large maps hold lakes far deeper than a training scene, and gas squeezed far harder.
    amounts = {}
    for index, material in enumerate(state.channels):
        most = {"powder": 0.0, "liquid": 0.4, "gas": 5.0}[material.phase]
        squeeze = 1 + most * random.random() * (random.random() < 0.25)
        amounts[material] = (state.amounts[0, index] * squeeze).astype(np.int32)
    return assemble(state.solid[0], amounts, kelvin, materials, heat_speed)


def smooth_noise(random: np.random.Generator, size: int, scale: float) -> np.ndarray:
    """Smooth noise with a mean of 0 and a deviation of 1."""
    field = ndimage.gaussian_filter(random.standard_normal((size, size)), scale, mode="wrap")
    return (field - field.mean()) / field.std()


def caves(random: np.random.Generator, size: int, rock_share: float, scale: float) -> np.ndarray:
    """Where the rock is: smooth caves, and some thin-walled rooms."""
    field = smooth_noise(random, size, scale)
    rock = field < np.quantile(field, rock_share)
    for _ in range(random.poisson(size * size / 2500)):
        height, width = np.minimum(random.integers(6, 18, 2), size)
        y, x = random.integers(size - height + 1), random.integers(size - width + 1)
        rock[y : y + height, x : x + width] = True
        rock[y + 1 : y + height - 1, x + 1 : x + width - 1] = False
        if random.random() < 0.6:
            rock[y + random.integers(1, height - 1), x + random.choice([0, width - 1])] = False
    return rock


def scatter(
    random: np.random.Generator,
    rock: np.ndarray,
    shares: dict[str, float],
    materials: Materials,
    scale: float,
) -> np.ndarray:
    """Material numbers: blobs that take these shares of the open cells, and air between them."""
    grid = np.where(rock, materials.number("granite"), materials.number("air")).astype(np.uint8)
    free = ~rock
    for name, share in shares.items():
        field = np.where(free, smooth_noise(random, len(rock), scale), np.inf).ravel()
        count = min(max(round(share * (~rock).sum()), 1), int(free.sum()) - 1)
        chosen = np.argpartition(field, count)[:count]
        grid.flat[chosen], free.flat[chosen] = materials.number(name), False
    return grid
