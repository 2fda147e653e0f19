"""A task as one environment, and as many that step in one `Batch`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from nca.batch import Batch
from nca.game.places import array_of, one_of
from nca.gym.task import Task
from solvers.errors import Error, shown, unknown, whole_number
from solvers.units import TICKS_PER_SECOND

_RENDER_MODES = ["rgb_array"]
_SCALE = 24  # pixels a cell
_MOST_WORLDS = 1 << 16


class _Episodes:
    """A task and its batch."""

    def __init__(
        self, task: type[Task] | str, count: int, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        maker: Any = load_env_creator(task) if isinstance(task, str) else task
        self.task: Task = maker(count, **options)
        self._count = count
        self._batch: Batch | None = None
        self.action_space = batch_space(self.task.action_space, count)
        self.render_mode = render_mode and one_of("render_mode", render_mode, _RENDER_MODES)
        self.metadata = {
            "render_modes": _RENDER_MODES,
            "render_fps": TICKS_PER_SECOND / maker.ticks,
        }

    @property
    def batch(self) -> Batch:
        if self._batch is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._batch

    def begin(self, chosen: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        """Start the episodes under a mask."""
        worlds = {i: self.task.start(i, randoms[i]) for i in np.flatnonzero(chosen).tolist()}
        if self._batch is None and chosen.all():
            self._batch = Batch(worlds.values())
            return
        for index, world in worlds.items():
            self.batch.reset(index, world)

    def advance(self, actions: Any, randoms: Sequence[np.random.Generator]) -> np.ndarray:
        """Act and step. Returns the actions as they were taken."""
        actions = self._checked(actions)
        self.task.act(self.batch, actions, randoms)
        self.batch.step(self.task.ticks)
        return actions

    def observe(self) -> np.ndarray:
        return self.task.observe(self.batch)

    def pictures(self) -> tuple[np.ndarray, ...] | None:
        if not self.render_mode:
            return None
        return tuple(world.picture(_SCALE, self.task.overlay) for world in self.batch)

    def _checked(self, given: Any) -> np.ndarray:
        """A continuous action is held to its range, as most agents expect."""
        actions, space = array_of("the action", given), self.task.action_space
        if actions.shape == (self._count, *(space.shape or ())) and actions.dtype.kind in "iuf":
            if isinstance(space, spaces.Box):
                actions = actions.clip(space.low, space.high).astype(space.dtype)
            if self.action_space.contains(actions):
                return actions
        each = f" for each of {self._count} worlds" * (self._count > 1)
        raise Error(f"expected an action from {space}{each}, not {shown(actions.tolist())}")


class Env(gymnasium.Env[np.ndarray, Any]):
    """One world. The `options` are those of `World`, such as `physics` and `engine`."""

    metadata = {"render_modes": _RENDER_MODES}  # noqa: RUF012

    def __init__(
        self, task: type[Task] | str, render_mode: str | None = None, **options: Any
    ) -> None:
        self._episodes = episodes = _Episodes(task, 1, render_mode, options)
        self.metadata, self.render_mode = episodes.metadata, episodes.render_mode
        self.action_space = episodes.task.action_space
        self.observation_space = episodes.task.observation_space

    @property
    def batch(self) -> Batch:
        """Its world, as a batch of one."""
        return self._episodes.batch

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.begin(np.ones(1, bool), [self.np_random])
        return self._episodes.observe()[0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        actions = self._episodes.advance([action], [self.np_random])
        observations = self._episodes.observe()
        rewards, ended = self._episodes.task.judge(observations, actions)
        return observations[0], float(rewards[0]), bool(ended[0]), False, {}

    def render(self) -> Any:
        pictures = self._episodes.pictures()
        return pictures[0] if pictures else None


class VectorEnv(gymnasium.vector.VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Many worlds. It returns just what Gymnasium's `SyncVectorEnv` of so many `Env` would."""

    def __init__(
        self,
        task: type[Task] | str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = count = whole_number("num_envs", num_envs, 1, _MOST_WORLDS)
        endless = max_episode_steps in (None, -1)  # as in `gymnasium.make`
        self._limit = np.inf if endless else whole_number("max_episode_steps", max_episode_steps, 1)
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            known = [mode.value for mode in AutoresetMode]
            raise unknown("autoreset_mode", autoreset_mode, known) from None
        self._episodes = episodes = _Episodes(task, count, render_mode, options)
        self.metadata = episodes.metadata | {"autoreset_mode": self._mode}
        self.render_mode = episodes.render_mode
        self.single_action_space = episodes.task.action_space
        self.single_observation_space = episodes.task.observation_space
        self.action_space = episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, count)
        self._randoms = [np_random()[0] for _ in range(count)]
        self._steps, self._over = np.zeros(count, int), np.zeros(count, bool)

    @property
    def batch(self) -> Batch:
        """Its worlds."""
        return self._episodes.batch

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """World i is seeded with `seed` + i, or from a list. The option "reset_mask" picks some."""
        count = self.num_envs
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(count, bool)))
        if chosen.dtype != bool or chosen.shape != (count,):
            raise Error(f"reset_mask needs a bool for each of {count} worlds, not {shown(chosen)}")
        if not np.iterable(seed):
            seed = None if seed is None else whole_number("seed", seed, 0)
            super().reset(seed=seed)
            seed = [None if seed is None else seed + index for index in range(count)]
        if len(seeds := list(seed)) != count:
            raise Error(f"there are {len(seeds)} seeds for {count} worlds")
        for index in np.flatnonzero(chosen):
            if seeds[index] is not None:
                self._randoms[index] = np_random(whole_number("seed", seeds[index], 0))[0]
        self._begin(chosen)
        return self._episodes.observe(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        episodes, over, infos = self._episodes, self._over.copy(), dict[str, Any]()
        if over.any() and self._mode == AutoresetMode.DISABLED:
            raise gymnasium.error.ResetNeeded(f"the episode of world {over.argmax()} is over")
        # A world whose episode is over steps with the rest, but may not use up its random numbers.
        randoms = [self.np_random if x else own for x, own in zip(over, self._randoms, strict=True)]
        actions = episodes.advance(actions, randoms)
        self._steps += 1
        self._begin(over)
        observations = episodes.observe()
        rewards, ended = episodes.task.judge(observations, actions)
        rewards, ended, cut = (
            np.where(over, 0.0, rewards),
            ended & ~over,
            self._steps >= self._limit,
        )
        self._over = ended | cut
        if self._mode == AutoresetMode.SAME_STEP and self._over.any():
            for index in np.flatnonzero(self._over).tolist():
                last = {"final_obs": observations[index], "final_info": {}}
                infos = self._add_info(infos, last, index)
            self._begin(ended | cut)
            observations = episodes.observe()
        return observations, rewards, ended, cut, infos

    def render(self) -> Any:
        return self._episodes.pictures()

    def _begin(self, chosen: np.ndarray) -> None:
        self._episodes.begin(chosen, self._randoms)
        self._steps[chosen], self._over[chosen] = 0, False
