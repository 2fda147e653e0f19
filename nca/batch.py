"""`Batch`: many worlds that step as one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nca.game.core import Snapshot
from nca.game.interrupts import Hold, uninterrupted
from nca.world import World
from solvers.errors import Error, whole_number
from solvers.rule import Constants
from solvers.state import stack


class Batch:
    """Copies of worlds of one shape and setup. Each gives exactly what it would give alone.

    `batch[i]` is a copy of one of them: editing it does not change the batch.
    """

    def __init__(self, worlds: Iterable[World]) -> None:
        given = list(worlds) if np.iterable(worlds) else []
        if not given or not all(isinstance(world, World) for world in given):
            raise Error("a batch needs a list of one or more worlds")
        snapshots = [world.snapshot() for world in given]
        states = [snapshot.state for snapshot in snapshots]
        traits = [
            {
                "shape": state.shape,
                "physics": world.physics,
                "cell_size": world.cell_size,
                "headroom": world.setup.headroom,
                "materials": state.materials,
                "heat_speed": state.heat_speed,
                "engine": world.engine,
                "device": world.setup.device,
                "model": world.setup.model,
                "collapse": world.setup.collapse,
                "constants": world.setup.constants or Constants(),
                "processes": world.setup.processes,
            }
            for world, state in zip(given, states, strict=True)
        ]
        for index, own in enumerate(traits):
            for name, value in own.items():
                if value != traits[0][name]:
                    raise Error(f"world {index} differs from world 0 in its {name}")
        setup, self._ticks = given[0].setup, 0
        # The far field's graph differs from map to map, and fixtures and collapse act between
        # ticks, so worlds with any of these take turns.
        busy = any(s.books.flows or s.books.edges or s.books.watches for s in snapshots)
        busy = busy or setup.coarse or setup.collapse
        self._alone = [World.from_snapshot(s) for s in snapshots] if busy else []
        self._engine = None if self._alone else setup.start(stack(states))
        self._records = [snapshot.books for snapshot in snapshots]
        self._setup = setup

    def step(self, ticks: int = 1) -> None:
        """Advance every world."""
        with Hold() as hold:
            for _ in range(whole_number("ticks", ticks, 0)):
                hold.release()
                for stepper in [self._engine] if self._engine else self._alone:
                    stepper.step(1)
                self._ticks += 1

    def __len__(self) -> int:
        return len(self._records)

    @uninterrupted
    def __getitem__(self, index: int) -> World:
        """A copy of one world as it is now. Editing or stepping it does not change the batch.

        To go on with edited worlds, make a new `Batch` of them.
        """
        index = whole_number("the index", index, -len(self), len(self) - 1)
        if self._engine is None:
            return self._alone[index].copy()
        state = stack([self._engine.state().world(index)])
        self._records[index].enter_conversions(self._engine.report(index % len(self)))
        records = replace(self._records[index], tick=self._records[index].tick + self._ticks)
        return World.from_snapshot(Snapshot(self._setup, state, records))

    def __iter__(self) -> Iterator[World]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)
