"""What an environment needs to know of a task."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
from gymnasium import Space

from nca.batch import Batch
from nca.world import World


class Task(Protocol):
    """The rules of a game, for a batch of worlds. Each array has a leading axis of worlds."""

    ticks: ClassVar[int]  # in each step
    overlay: ClassVar[str | None] = None  # of its pictures
    action_space: Space[Any]  # of one world
    observation_space: Space[Any]

    def __init__(self, count: int, **options: Any) -> None:
        """For so many worlds, with these options of `World`."""

    def start(self, index: int, random: np.random.Generator) -> World:
        """A new episode's world, for one place in the batch."""

    def act(
        self, batch: Batch, actions: np.ndarray, randoms: Sequence[np.random.Generator]
    ) -> None:
        """Make the agents' edits, and those of chance. Each world has its own random numbers."""

    def observe(self, batch: Batch) -> np.ndarray:
        """What the agents see."""

    def judge(self, observations: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards for a step, and whether it has ended each episode."""
