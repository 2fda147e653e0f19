"""Keep the rooms of a base comfortable, while the machines in them come and go."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space, spaces

from nca.batch import Batch
from nca.gym.task import Task
from nca.world import World
from solvers.units import ROOM_TEMPERATURE, TICKS_PER_SECOND

_MAP = """
||||||||||||||||
|......||......|
|......||......|
|......||......|
||||||||||||||||
|......||......|
|......||......|
|......||......|
||||||||||||||||
"""
_CORNERS = np.array([(1, 1), (9, 1), (1, 5), (9, 5)])  # each room's top left (x, y)
_WIDTH, _HEIGHT = 6, 3
_MACHINES, _COOLERS = _CORNERS + np.array([1, _HEIGHT - 1]), _CORNERS + np.array([4, 0])
_HEATING, _COOLING = 50e3, 70e3  # W for each m3 of a cell, at most
_CHANGES = 0.03  # of a machine's power, in each step
_HEAT_SPEED = 300_000  # it stands in for fans, which stir each room
_COMFORT, _UNBEARABLE = 10.0, 30.0  # K from a room's temperature
_BILL = 0.1  # off the reward, with every cooler at full power


class Cooling(Task):
    """An action sets the cooler under each of four rooms' ceilings, from -1 (off) to 1 (full).

    It sees (1, H, W): each cell's temperature, from -1 to 1 over 30 K either side of 20 °C. A
    step's reward is the rooms' mean comfort, which falls from 1 to 0 within 10 K, less the bill for
    the coolers. The episode ends when a room is nearly 30 K too hot or too cold.
    """

    ticks: ClassVar[int] = 4
    overlay: ClassVar[str | None] = "temperature"

    def __init__(self, count: int, **options: Any) -> None:
        self._start = World.from_text(_MAP, **{"heat_speed": _HEAT_SPEED, **options})
        self._powers = np.zeros((count, len(_CORNERS)))  # from 0 to 1
        self.action_space: Space[Any] = spaces.Box(-1, 1, (len(_CORNERS),), np.float32)
        self.observation_space: Space[Any] = spaces.Box(-1, 1, (1, *self._start.shape), np.float32)

    def start(self, index: int, random: np.random.Generator) -> World:
        self._powers[index] = random.random(len(_CORNERS))
        return self._start

    def act(
        self, batch: Batch, actions: np.ndarray, randoms: Sequence[np.random.Generator]
    ) -> None:
        draws = np.array([random.random(len(_CORNERS)) for random in randoms]) / _CHANGES
        self._powers = np.where(draws < 1, draws, self._powers)
        watts = np.hstack([self._powers * _HEATING, -_shares(actions) * _COOLING])
        xs, ys = np.vstack([_MACHINES, _COOLERS]).T[:, None]
        batch.add_heat(xs, ys, watts * self._start.materials.volume * self.ticks / TICKS_PER_SECOND)

    def observe(self, batch: Batch) -> np.ndarray:
        warmth = (batch.temperature()[:, None] - ROOM_TEMPERATURE) / _UNBEARABLE
        return warmth.clip(-1, 1).astype(np.float32)

    def judge(self, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rooms = [observations[:, 0, y : y + _HEIGHT, x : x + _WIDTH] for x, y in _CORNERS]
        off = abs(np.stack(rooms, axis=1).mean((2, 3), dtype=float))
        comfort = np.maximum(1 - off * _UNBEARABLE / _COMFORT, 0).mean(1)
        return comfort - _BILL * _shares(actions).mean(1), (off > 0.9).any(1)


def _shares(actions: np.ndarray) -> np.ndarray:
    """Of each cooler's full power."""
    return (actions.astype(float) + 1) / 2
