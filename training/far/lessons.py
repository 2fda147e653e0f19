"""Scenes as graphs, with what the reference does in each region at each coarse step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nca.engines import Setup
from nca.far.step import aged
from solvers import readings, units
from solvers.build import assemble
from solvers.cells import describe
from solvers.faces import conductance
from solvers.graph import cells
from solvers.graph.coarse import Coarse
from solvers.graph.geometry import Arrays
from solvers.graph.levels import HEAT_BITS
from solvers.graph.ops import NumpyGraphOps
from solvers.materials import as_materials
from solvers.ops import NumpyOps
from solvers.state import State, stack
from training.far.built import built_world
from training.far.config import FarConfig
from training.scenes import busy_world, generator, random_materials, training_world

SPARSE = 4  # coarse steps between the labels that only a restart, or the slow rock, needs
_SETTLING = 600  # ticks before a scene is turned upside down


class Lesson(NamedTuple):
    """A group of scenes of one material table, joined into one graph."""

    first: State  # for its materials
    graph: Arrays  # with `region.scene` and so on; each contact has a cell of its own
    labels: Arrays  # by name, (steps, rows, entries) float32


def scenes_of(config: FarConfig, group: int) -> list[State]:
    """Busy worlds, some of them upside down, and wider scenes with other materials."""
    random = generator("train", config.seed, group, 2)
    table = as_materials(config.materials or None)
    table = random_materials(random, table) if group % 3 == 2 else table
    scenes = []
    for index in range(config.batch):
        if config.kind_of(group) == "built":
            scenes.append(built_world(random, config.size, table, config.heat_speed))
            continue
        if index % 6 == 5:
            scene = training_world(random, config.size, table, config.heat_speed)
        else:
            seed = int(random.integers(2**32))
            scene = busy_world(config.size, seed, "train", table, config.heat_speed)
        scene = _enriched(scene, config, random) if config.kind_of(group) == "rich" else scene
        scenes.append(_overturned(scene, config) if index % 3 == 1 else scene)
    whole = stack(scenes)
    return [whole.world(index) for index in range(config.batch)]


def _enriched(scene: State, config: FarConfig, random: np.random.Generator) -> State:
    """More sand and oil, where there was gas: those of two more busy worlds, laid over it."""
    amounts = dict(zip(scene.channels, scene.amounts[0].copy(), strict=True))
    for _ in range(2):
        other = busy_world(config.size, int(random.integers(2**32)), "train", scene.materials)
        for name in ("sand", "oil"):
            material = scene.materials[name]
            dense = sum(x for m, x in amounts.items() if m.phase != "gas")
            free = (readings.quanta(other, material)[0] > 0) & (dense == 0) & (scene.solid[0] == 0)
            for plane in amounts.values():
                plane[free] = 0
            amounts[material][free] = units.FULL
    kelvin = readings.temperature(scene)[0]
    return assemble(scene.solid[0], amounts, kelvin, scene.materials, config.heat_speed)


def _overturned(scene: State, config: FarConfig) -> State:
    """Its lakes on top: a flood as long and as heavy as those of a far larger map."""
    engine = Setup.checked(engine="compiled", threads=config.threads).start(scene)
    engine.step(min(_SETTLING, config.ticks))
    settled = engine.state()
    names = ("solid", "solid_mass", "amounts", "energy")
    turned = {name: getattr(settled, name)[..., ::-1, :].copy() for name in names}
    return replace(settled, hidden=np.zeros_like(settled.hidden), **turned)


def label(scenes: Sequence[State], steps: int, config: FarConfig) -> Arrays:
    """Run the rule on a group's scenes."""
    each = [_label(scene, steps, config) for scene in scenes]
    return {name: np.concatenate([own[name] for own in each], axis=-1) for name in each[0]}


def lesson_of(scenes: Sequence[State], labels: Arrays) -> Lesson:
    """Join a group's graphs."""
    graphs, regions = [], 0
    for index, scene in enumerate(scenes):
        graph = dict(Coarse(scene).graph.arrays)
        for domain in ("port", "contact"):
            graph[f"{domain}.region"] = graph[f"{domain}.region"] + regions
            graph[f"{domain}.scene"] = np.full(len(graph[f"{domain}.region"]), index)
        graph["region.scene"] = np.full(len(graph["region.volume"]), index)
        regions += len(graph["region.volume"])
        graphs.append(graph)
    joined = {name: np.concatenate([own[name] for own in graphs], axis=-1) for name in graphs[0]}
    joined["contact.cell"] = np.arange(len(joined["contact.cell"]))
    return Lesson(scenes[0], joined, labels | {"ages": _ages(scenes[0], joined, labels)})


def _ages(scene: State, graph: Arrays, labels: Arrays) -> np.ndarray:
    """About what the far field would have counted, had its liquid moved as the reference's did."""
    liquid = labels["held"][:, list(scene.properties().liquids)].sum(axis=1).astype(np.int64)
    ops, ages = NumpyGraphOps(graph), [liquid[0] * 0]
    for step in range(len(liquid) - 1):
        passing = np.bincount(graph["port.region"], abs(labels["flows"][step // SPARSE, 0]))
        passing = passing + abs(liquid[step + 1] - liquid[step])
        ages.append(aged(ops, ages[-1], liquid[step], passing))
    return np.array(ages[::SPARSE], np.float32)[:, None]


def _label(scene: State, steps: int, config: FarConfig) -> Arrays:
    coarse, stride = Coarse(scene), config.network_layout().stride
    engine = Setup.checked(engine="compiled", threads=config.threads).start(scene)
    walls = _Walls(scene, coarse)
    rows: dict[str, list[np.ndarray]] = {name: [] for name in ("held", "lost", "flows", "rock")}
    for step in range(steps + 1):
        state = engine.state()
        planes = coarse.planes_of(state)
        cells.gather(coarse.regions, coarse.all, planes)
        rows["held"].append(coarse.held.astype(np.float32))
        rows["lost"].append(stride * walls.heat_lost(state)[None])
        if step % SPARSE == 0:
            rows["flows"].append(coarse.flows_of(state, stride))
            rows["rock"].append(planes.energy.ravel()[coarse.graph.arrays["contact.cell"]][None])
        engine.step(stride)
    return {name: np.array(values, np.float32) for name, values in rows.items()}


class _Walls:
    """The faces between a scene's open cells and its solids."""

    def __init__(self, scene: State, coarse: Coarse) -> None:
        self._terrain, self._properties = scene.terrain(), scene.properties()
        labels, self._regions = coarse.graph.labels, coarse.held.shape[1]
        index = np.arange(labels.size).reshape(labels.shape)
        first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
        second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
        ends = np.stack([np.concatenate([first, second]), np.concatenate([second, first])])
        self._ends = ends[:, (labels.ravel()[ends[0]] >= 0) & (labels.ravel()[ends[1]] < 0)]
        self._region = labels.ravel()[self._ends[0]]

    def heat_lost(self, state: State) -> np.ndarray:
        """What each region loses to its walls in one tick of the rule, in a region's units."""
        ops = NumpyOps()
        described = describe(ops, self._terrain, state.fields(), self._properties)
        inner, outer = described.conductivity.ravel()[self._ends].astype(np.int64)
        mean = 2 * inner * outer // np.maximum(inner + outer, 1)
        passed = conductance(ops, mean, self._properties.heat_speed) / (1 << HEAT_BITS)
        kelvin = described.temperature.ravel()[self._ends] / units.KELVIN
        return np.bincount(self._region, passed * (kelvin[0] - kelvin[1]), self._regions)
