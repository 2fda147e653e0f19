"""Gymnasium environments. Importing this registers them: `gymnasium.make("nca.gym:Flood-v0")`."""

from solvers.errors import Error

try:
    import gymnasium
except ImportError:
    raise Error("nca.gym needs an extra: pip install '.[gym]' in a checkout") from None

from nca.gym.cooling import Cooling
from nca.gym.environments import Env, VectorEnv
from nca.gym.flood import Flood
from nca.gym.task import Task

__all__ = ["Cooling", "Env", "Flood", "Task", "VectorEnv", "register"]


def register(name: str, task: type[Task] | str, max_episode_steps: int | None = 100) -> None:
    """Let `gymnasium.make` and `make_vec` know a task by a name such as "Flood-v0".

    The task is a class, or its "module:name", with which a spec can be written as JSON.
    """
    gymnasium.register(
        name,
        entry_point="nca.gym:Env",
        vector_entry_point="nca.gym:VectorEnv",
        max_episode_steps=max_episode_steps,
        kwargs={"task": task},
    )


register("Flood-v0", "nca.gym:Flood")
register("Cooling-v0", "nca.gym:Cooling")
