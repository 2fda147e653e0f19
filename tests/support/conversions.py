"""Worlds in which every kind of conversion happens."""

import numpy as np

from solvers import units
from solvers.build import assemble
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


def wild_state(random, shape):
    """Part-melted solids, and cells from one quantum to the limits, at and between thresholds."""
    solid = random.choice([0] * 6 + [TABLE.number(name) for name in SOLIDS], shape).astype(np.uint8)
    mass = random.choice([1, 30, units.FULL // 2, units.FULL], shape) * (solid > 0)
    amounts = {}
    for material in map(TABLE.named, MOBILE):
        most = units.MAX_GAS // 3 if material.phase == "gas" else units.FULL // 2
        some = random.choice([0, 0, 0, 0, 1, 3, 700, most // 30, most, most], shape)
        amounts[material] = some.astype(np.int32)
    kelvin = random.choice([1, 200, 273, 273.15, 273.3, 373.12, 380, 600, 1400, 1500, 6000], shape)
    return stack([assemble(solid, amounts, kelvin, TABLE, 0, mass.astype(np.int32))], list(amounts))


def thawing(seed, engine, **options):
    random = np.random.default_rng(seed)
    grid = random_map(random, 20, 45, "##..~~*L")
    kelvin = random.choice([230, 300, 500, 1600], grid.shape)
    return world_of(grid, engine, temperature=kelvin, **options)
