"""What the model learns from: a batch of scenes, and the teacher's states, tick by tick."""

import numpy as np
from scipy import ndimage

from nca.engines import Setup
from nca.ground import Ground
from nca.maps import state_from_grid
from solvers.build import assemble
from solvers.materials import Materials
from solvers.state import State, stack
from solvers.units import FULL
from training.finer.config import FinerConfig
from training.finer.teacher import Teacher
from training.scenes import caves, random_materials, scatter, smooth_noise

_MOBILE = {"inertial": ("sand", "water", "oil", "air"), "top_down": ("water", "oil")}
_VACUUM_SHARE = 0.08  # of scenes
_OLD_SHARE, _OLDEST = 0.2, 120  # of lessons, which start up to so many ticks into their scenes


def lesson(
    random: np.random.Generator, config: FinerConfig, table: Materials, rule: Setup
) -> list[State]:
    """The model's start, and the teacher's state after each later tick. All have whole cells."""
    table = random_materials(random, table) if random.random() < 0.5 else table
    table, scene = table.sized(*rule.cell), _from_above if rule.headroom else _from_the_side
    scenes = [scene(random, config.size, table, config.heat_speed) for _ in range(config.batch)]
    states = [rule.started(stack(scenes, [table[name] for name in _MOBILE[config.physics]]))]
    teacher = Teacher(states[0], rule)
    if random.random() < _OLD_SHARE:
        teacher.step(int(random.integers(config.lead, _OLDEST + config.lead)))
        states = [teacher.state()]
    for _ in range(config.lead + config.unroll):
        teacher.step(1)
        states.append(teacher.state())
    return states


def _from_the_side(
    random: np.random.Generator, size: int, table: Materials, heat_speed: float
) -> State:
    """Mostly caves with blobs out of place, and sometimes walls of water in an open basin."""
    basin = random.random() < 0.2
    rock = caves(
        random, size, 0.05 if basin else random.choice([0.25, 0.4, 0.4, 0.45]), random.uniform(3, 5)
    )
    shares = {"water": random.choice([0.25, 0.33, 0.33, 0.45]), "oil": 0.05, "sand": 0.05}
    grid = scatter(random, rock, {"oil": 0.02} if basin else shares, table, random.uniform(3, 5))
    if basin:
        sides = np.sort(random.integers(0, size, 5))
        heights = random.integers(0, size * 2 // 3, 6)[np.searchsorted(sides, np.arange(size))]
        grid[~rock & (np.arange(size)[::-1, None] < heights)] = table.number("water")
    if random.random() < _VACUUM_SHARE:
        grid[grid == table.number("air")] = 0
    kelvin = 323 + random.choice([2, 20, 20]) * smooth_noise(random, size, 8.0).clip(-2.4, 2.4)
    return state_from_grid(grid, kelvin, table, heat_speed)


def _from_above(
    random: np.random.Generator, size: int, table: Materials, heat_speed: float
) -> State:
    """Pools of many depths, between walls, on flat or hilly ground with steps of a metre in it.

    Liquid does not feel gas or heat, so there is none, and it takes powder for ground.
    """
    rock = caves(random, size, random.choice([0.02, 0.25, 0.4, 0.4]), random.uniform(3, 5))
    shares = {"water": random.choice([0.2, 0.33, 0.33, 0.6]), "oil": 0.05, "sand": 0.05}
    grid = scatter(random, rock, shares, table, random.uniform(3, 5))
    depth = random.choice([0.3, 1, 1, 1, 2.5])
    amounts = {
        table[name]: (grid == table.number(name)) * np.int32(FULL * depth / table.headroom)
        for name in _MOBILE["top_down"]
    }
    hills = random.choice([0, 0.3, 0.3, 0.6]) * smooth_noise(random, size, random.uniform(4, 8))
    heaps = ndimage.gaussian_filter(1.0 * (grid == table.number("sand")), 0.4)
    solid = rock * np.uint8(table.number("granite"))
    state = assemble(solid, amounts, None, table, heat_speed)
    manning = random.choice([0.01, 0.03, 0.03, 0.08])
    return Ground(hills + heaps, roughness=manning).under(state)
