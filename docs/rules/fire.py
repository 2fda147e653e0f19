"""A grass fire. Hot fuel burns, and its heat spreads through every cell and leaks to the sky."""

import numpy as np

IGNITION, SKY = 500.0, 300.0  # K
BURN = 0.05  # of a full cell of fuel, in a tick
WARMING = 3000.0  # K from a full cell of fuel
SPREAD, LEAK = 0.15, 0.02  # shares of a difference in temperature, in a tick


def step(cells):
    kelvin, fuel = cells["T"], cells["fuel"]
    burnt, spread = np.minimum(fuel, BURN) * (kelvin > IGNITION), kelvin.copy()
    for a, b in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        passed = SPREAD * (kelvin[a] - kelvin[b])
        spread[a] -= passed
        spread[b] += passed
    return {"fuel": fuel - burnt, "T": spread + WARMING * burnt + LEAK * (SKY - spread)}


def scene(side, random):
    """Grass among stones, lit in a few places."""
    rock, kelvin = random.random((side, side)) < 0.15, np.full((side, side), SKY)
    for y, x in random.integers(side - 3, size=(max(side // 24, 1), 2)):
        kelvin[y : y + 3, x : x + 3] = 1200
    return {
        "rock": rock.astype(int),
        "fuel": random.uniform(0.3, 1, rock.shape) * ~rock,
        "T": kelvin,
    }
