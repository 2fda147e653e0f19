"""Keep a cellar dry, under a lake whose bed keeps giving way."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces

from nca.batch import Batch
from nca.gym.task import Task
from nca.world import World
from solvers.errors import Error

_MAP = """
................
~~~~~~~~~~~~~~~~
~~~~~~~~~~~~~~~~
~~~~~~~~~~~~~~~~
~~~~~~~~~~~~~~~~
################
#..............#
#..............#
#..............#
#..............#
#..............#
################
"""
_CEILING, _FLOOR, _COLUMNS = 5, 10, 14
_CELLAR = np.s_[_CEILING + 1 : _FLOOR + 1, 1 : 1 + _COLUMNS]
_BREACHES = 0.25  # in each step
_BUCKET = 0.5  # cells of water
_FLOODED = 1.5  # cells of mean depth


class Flood(Task):
    """Actions 0 to 13 wall up the ceiling over a column, and 14 to 27 bail at its foot.

    It sees (2, H, W): how full of water each cell is, and whether it is solid. A step's reward
    falls from 1 in a dry cellar to 0 in a flooded one, which ends the episode.
    """

    ticks: ClassVar[int] = 3

    def __init__(self, count: int, **options: Any) -> None:
        self._start = World.from_text(_MAP, **options)
        if self._start.physics == "top_down":
            raise Error('Flood needs a side view: physics="classic" or "inertial"')
        water = self._start.materials.named("water")
        self._full = water.full * water.quantum  # kg
        self.action_space: Space[Any] = spaces.Discrete(2 * _COLUMNS)
        self.observation_space: Space[Any] = spaces.Box(0, 1, (2, *self._start.shape), np.float32)

    def start(self, index: int, random: np.random.Generator) -> World:
        world = self._start.copy()
        world.dig(1 + random.integers(_COLUMNS), _CEILING)
        return world

    def act(
        self, batch: Batch, actions: np.ndarray, randoms: Sequence[np.random.Generator]
    ) -> None:
        bails, columns = actions >= _COLUMNS, 1 + actions % _COLUMNS
        batch.build(columns, _CEILING, "granite", where=~bails)
        batch.remove(columns, _FLOOR, "water", _BUCKET * self._full, where=bails)
        chance, place = np.array([random.random(2) for random in randoms]).T
        breaches = 1 + (place * _COLUMNS).astype(int)
        is_whole = batch.solid()[np.arange(len(batch)), _CEILING, breaches]
        batch.dig(breaches, _CEILING, where=(chance < _BREACHES) & is_whole)

    def observe(self, batch: Batch) -> np.ndarray:
        fill = np.minimum(batch.mass("water") / self._full, 1)
        return np.stack([fill, batch.solid()], axis=1, dtype=np.float32)

    def judge(self, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        depth = observations[:, 0, *_CELLAR].sum((1, 2), dtype=float) / _COLUMNS
        return np.maximum(1 - depth / _FLOODED, 0), depth >= _FLOODED
