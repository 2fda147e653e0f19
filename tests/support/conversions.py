"""Worlds in which every kind of conversion happens."""

import numpy as np

from solvers import units
from solvers.build import assemble
from solvers.conversion import planes
from solvers.conversion.plan import whole_plan
from solvers.materials import shipped_materials
from solvers.state import stack
from tests.support.layouts import random_map, world_of

BURNS = {"ignition_temperature": 400, "heat": 16e6, "rate": 300}
TABLE = shipped_materials().changed(
    {
        "reactions": {
            "wood_fire": {
                "inputs": {"wood": 1, "oxygen": 1.185},
                "outputs": {"carbon_dioxide": 1.6, "steam": 0.555, "sand": 0.03},
                **BURNS,
            },
            "setting": {
                "inputs": {"sand": 5, "water": 1},
                "outputs": {"concrete": 6},
                **BURNS | {"heat": -2e5, "ignition_temperature": 280},
            },
        }
    }
)
MOBILE = (
    "sand",
    "wood_rubble",
    "snow",
    "lava",
    "water",
    "oil",
    "oxygen",
    "carbon_dioxide",
    "steam",
)
SOLIDS = ("ice", "basalt", "granite", "wood", "concrete", "airflow_tile")

LIQUID = {"phase": "liquid", "specific_heat": 4000, "conductivity": 0.6, "viscosity": 0.002}
SOLID = {"phase": "solid", "specific_heat": 900, "conductivity": 1}
# The changes that games ask for.
FREER = {
    "dirty_water": LIQUID
    | {"density": 1010, "heated_becomes": {"steam": 0.95, "dirt": 0.05}, "cooled_becomes": "ice"}
    | {"transition_temperature": 375, "latent_heat": 2.14e6, "cooled_temperature": 270},
    "milk": LIQUID | {"density": 1030, "cooled_becomes": "ice"},
    "sand": {"heated_becomes": "glass", "transition_temperature": 1950, "latent_heat": 150e3},
    "clay": SOLID
    | {"density": 1800, "heated_becomes": "brick"}
    | {"transition_temperature": 1200, "latent_heat": 100e3},
    "charcoal": SOLID | {"density": 200},
    "reactions": {
        "charring": {"inputs": {"wood": 1}, "outputs": {"charcoal": 0.4, "carbon_dioxide": 0.6}}
        | {"ignition_temperature": 700, "heat": 0, "rate": 300}
    },
}
RICH = TABLE.changed(FREER).featuring(fire=True, evaporation=True)
RICH_MOBILE = (*MOBILE, "air", "methane", "hydrogen", "dirty_water", "milk", "clay_rubble")


def rich_state(random, shape, headroom=0):
    """A wild state with flames at every stage, pressures of every size, and the freer changes."""
    state = wild_state(random, shape, RICH, RICH_MOBILE, (*SOLIDS, "wood", "clay", "glass"))
    state.amounts[:] *= random.random(state.amounts.shape) < 0.6
    keeps = state.amounts * (random.random((1, 1, *shape)) < 0.5)  # or else plain gas
    for i, material in enumerate(state.channels):
        plain = units.GAS_FULL * (material.name in ("air", "oxygen")) + 9000 * (
            material.phase == "gas"
        )
        state.amounts[:, i] = np.where(keeps.any(axis=1), keeps[:, i], plain * (state.solid == 0))
    kelvin = random.choice([1, 200, 269, 293, 293, 350, 380, 600, 1400, 2000, 6000], shape)
    amounts = dict(zip(state.channels, state.amounts[0], strict=True))
    state = assemble(state.solid[0], amounts, kelvin, RICH, 0, state.solid_mass[0])
    state = stack([state], whole_plan(RICH, amounts).channels).sized(1, headroom)
    state = state.with_planes(dict.fromkeys(planes.NAMES, 0))
    flame, power, ambient = state.hidden[0]
    flame[:] = random.choice(
        [0, 0, 5, planes.ALIGHT - 1, planes.ALIGHT, planes.ALIGHT + 9000], shape
    )
    power[:] = random.choice([0, 0, 0, -3, 700], shape)
    ambient[:] = random.choice([0, 1, units.GAS_FULL, -units.GAS_FULL, units.MAX_PLANE], shape)
    return state


def wild_state(random, shape, table=TABLE, mobile=MOBILE, solids=SOLIDS):
    """Part-melted solids, and cells from one quantum to the limits, at and between thresholds."""
    solid = random.choice([0] * 6 + [table.number(name) for name in solids], shape).astype(np.uint8)
    mass = random.choice([1, 30, units.FULL // 2, units.FULL], shape) * (solid > 0)
    amounts = {}
    for material in map(table.named, mobile):
        most = units.MAX_GAS // 3 if material.phase == "gas" else units.FULL // 2
        most = most if mobile is MOBILE else most * 2 // 5
        some = random.choice([0, 0, 0, 0, 1, 3, 700, most // 30, most, most], shape)
        amounts[material] = some.astype(np.int32)
    kelvin = random.choice([1, 200, 273, 273.15, 273.3, 373.12, 380, 600, 1400, 1500, 6000], shape)
    return stack([assemble(solid, amounts, kelvin, table, 0, mass.astype(np.int32))], list(amounts))


def thawing(seed, engine, **options):
    random = np.random.default_rng(seed)
    grid = random_map(random, 20, 45, "##..~~*L")
    kelvin = random.choice([230, 300, 500, 1600], grid.shape)
    return world_of(grid, engine, temperature=kelvin, **options)
