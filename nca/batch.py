"""`Batch`: many worlds that step as one."""

from collections.abc import Iterable, Iterator

from nca.world import World
from solvers.errors import Error, whole_number
from solvers.state import stack


class Batch:
    """Copies of worlds of one shape and setup. Each gives exactly what it would give alone."""

    def __init__(self, worlds: Iterable[World]) -> None:
        given = list(worlds) if isinstance(worlds, Iterable) else []
        if not given or not all(isinstance(world, World) for world in given):
            raise Error("a batch needs a list of one or more worlds")
        states = [world.state() for world in given]
        traits = [
            {
                "shape": state.shape,
                "materials": list(state.materials.values()),
                "heat_speed": state.heat_speed,
                "engine": world.engine,
                "device": world.setup.device,
                "model": world.setup.model,
                "constants": world.setup.rule(),
            }
            for world, state in zip(given, states, strict=True)
        ]
        for index, own in enumerate(traits):
            for name, value in own.items():
                if value != traits[0][name]:
                    raise Error(f"world {index} differs from world 0 in its {name}")
        self._setup = given[0].setup
        self._starts = [world.tick for world in given]
        self._ticks = 0
        # The far field's graph differs from map to map, so those worlds take turns.
        self._alone = [world.copy() for world in given] if self._setup.coarse else []
        self._engine = None if self._alone else self._setup.start(stack(states))

    def step(self, ticks: int = 1) -> None:
        """Advance every world."""
        for _ in range(whole_number("ticks", ticks, 0)):
            for stepper in [self._engine] if self._engine else self._alone:
                stepper.step(1)
            self._ticks += 1

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> World:
        """One world as it is now, as an independent copy."""
        index = whole_number("the index", index, -len(self), len(self) - 1)
        if self._engine is None:
            return self._alone[index].copy()
        state = stack([self._engine.state().world(index)])
        return World(state, self._setup, self._starts[index] + self._ticks)

    def __iter__(self) -> Iterator[World]:
        return (self[index] for index in range(len(self)))
