"""A pool of scenes that the model itself runs forward, so that it learns to mend its own errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solvers import units
from solvers.materials import as_materials
from solvers.readings import heat_capacity
from solvers.state import State, stack
from training.config import Config
from training.scenes import generator, random_materials, training_world

_MOBILE = ("sand", "water", "oil", "air", "carbon_dioxide")
_LONGEST_HOP = 120  # ticks
_STORED = ("amounts", "hidden", "energy")


@dataclass
class _Group:
    """A batch of scenes that share a material table."""

    born: int  # the training step, which seeds it
    lifetime: int
    age: int
    state: State


class Pool:
    """Young and old scenes: a busy world's first ticks are nothing like its last."""

    def __init__(self, config: Config, lane: tuple[int, ...] = ()) -> None:
        """`lane` ends each seed, so that every rank has scenes of its own."""
        self._config, self._lane = config, lane
        # The network learns flows alone, so nothing in a scene may melt or boil.
        self._materials = as_materials(config.materials or None).inert()
        self._groups: dict[int, _Group] = {}

    def draw(
        self, step: int, random: np.random.Generator, advance: Callable[[State, int], State]
    ) -> State:
        """The next group, run on by `advance`, with noise on it."""
        slot = step % self._config.pool
        group = self._groups.get(slot)
        if group is None or group.age >= group.lifetime:
            group = self._groups[slot] = self._born(step)
        ticks = int(min(random.random() * (8 + 2 * group.age), _LONGEST_HOP))
        group.state, group.age = advance(group.state, ticks), group.age + ticks
        return _noisy(group.state, self._config.noise * random.random() ** 2, random)

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""
        arrays = {}
        for slot, group in self._groups.items():
            arrays[f"{slot}.clock"] = np.array([group.born, group.age])
            arrays |= {f"{slot}.{name}": getattr(group.state, name) for name in _STORED}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray], planes: tuple[str, ...]) -> None:
        """Go on from a checkpoint of a model with these planes."""
        for slot in range(self._config.pool):
            if f"{slot}.clock" in arrays:
                born, age = arrays[f"{slot}.clock"].tolist()
                group = self._born(born)
                stored: dict[str, Any] = {name: arrays[f"{slot}.{name}"] for name in _STORED}
                state = replace(group.state, plane_names=planes, **stored)
                self._groups[slot] = replace(group, age=age, state=state)

    def _born(self, step: int) -> _Group:
        config = self._config
        random = generator("train", config.seed, step, 1, *self._lane)
        materials = random_materials(random, self._materials)
        worlds = [
            training_world(random, config.size, materials, config.heat_speed)
            for _ in range(config.batch)
        ]
        lifetime = int(np.exp(random.uniform(np.log(30), np.log(config.oldest))))
        return _Group(step, lifetime, 0, stack(worlds, [materials[name] for name in _MOBILE]))


def _noisy(state: State, size: float, random: np.random.Generator) -> State:
    """Relative noise on every amount and hidden value, at unchanged temperatures."""
    if not size:
        return state

    def shaken(x: np.ndarray, most: float) -> np.ndarray:
        return np.rint(x * (1 + size * random.standard_normal(x.shape))).clip(-most, most)

    noisy = replace(
        state,
        amounts=shaken(state.amounts, units.MAX_GAS / 2).clip(0).astype(np.int32),
        hidden=shaken(state.hidden, units.MAX_GAS).astype(np.int32),
    )
    growth = heat_capacity(noisy) / np.maximum(heat_capacity(state), 1e-9)
    return replace(noisy, energy=np.rint(state.energy * growth).astype(np.int64))
