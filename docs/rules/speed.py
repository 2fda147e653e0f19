"""Time each example in numpy, the same rule in numba, and the model that learned it.

python speed.py [RUNS] [SIDE]

RUNS holds a folder from `nca train` for each example that is to be timed. All three take turns on
one thread, from the same busy scene at tick 100.
"""

import pipes
import sys
import time
from pathlib import Path

import fire
import numpy as np
import station
from baselines import rules

import nca
from training.rules.function import Function
from training.scenes import generator

TURNS, TICKS = 7, 10


def start(name, description, side):
    """An unseen scene."""
    if name == "station":
        return station.new_station(side, np.random.default_rng(1))
    scenes = {"fire": fire.scene, "pipes": pipes.scene}.get(name, "")
    return Function(rules()[name][0], scenes).start(description, generator("test", 0), side, False)


def times(name, plain, jitted, model, side):
    """The median seconds a tick of the two rules and the model, and the share of moving cells."""
    cells = start(name, model.description, side)
    for _ in range(100):
        last, cells = cells, cells | jitted({key: x.copy() for key, x in cells.items()})
    moving = np.any([last[key] != x for key, x in cells.items()], axis=0).mean()

    def of_rule(step):
        state, began = {key: x.copy() for key, x in cells.items()}, time.perf_counter()
        for _ in range(TICKS):
            state |= step(state)
        return (time.perf_counter() - began) / TICKS

    def of_model():
        world = nca.world_from(cells, model, threads=1)
        world.step(2)
        began = time.perf_counter()
        for _ in range(TICKS):
            world.step()
        return (time.perf_counter() - began) / TICKS

    turns = [(of_rule(plain), of_rule(jitted), of_model()) for _ in range(TURNS)]
    return np.median(turns, axis=0), moving


if __name__ == "__main__":
    folder, side = Path((*sys.argv[1:], "runs")[0]), int((*sys.argv[2:], 192)[0])
    print("| rule | cells moving | numpy | numba | model | against numpy | against numba |")
    for name, pair in rules().items():
        if (path := folder / name / "model.npz").exists():
            seconds, moving = times(name, *pair, nca.Model.load(path), side)
            plain, jitted, learned = seconds * 1e9 / side**2
            print(
                f"| {name} | {moving:.0%} | {plain:.1f} | {jitted:.1f} | {learned:.1f} "
                f"| {plain / learned:.2g}× | {jitted / learned:.2g}× |"
            )
