"""The worlds of a batch that cannot share an engine, each on its own."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from nca.batch.arguments import Entries
from nca.game.core import Snapshot
from nca.game.ledger import CAUSES
from nca.game.selectors import Selector
from nca.world import World
from solvers.errors import Error
from solvers.material import Material


class InTurns:
    """It has the methods of `Together`."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._worlds = [World.from_snapshot(snapshot) for snapshot in snapshots]

    def step(self) -> None:
        for world in self._worlds:
            world.step()

    def snapshot(self, index: int) -> Snapshot:
        return self._worlds[index].snapshot()

    def reset(self, indices: Sequence[int], snapshot: Snapshot) -> None:
        for index in indices:
            self._worlds[index] = World.from_snapshot(snapshot)

    def dig(self, at: Entries) -> np.ndarray:
        return np.array([self._worlds[i].dig(x, y).mass() for i, x, y in at.each()])

    def build(self, at: Entries, solid: Material, kelvins: np.ndarray) -> np.ndarray:
        built = np.zeros(len(kelvins), bool)
        for entry, (i, x, y) in enumerate(at.each()):
            with suppress(Error):
                self._worlds[i].build(x, y, solid.name, kelvins[entry])
                built[entry] = True
        return built

    def move(
        self, kind: int, at: Entries, material: Material | Selector | None, *values: np.ndarray
    ) -> np.ndarray:
        edit, named = getattr(World, CAUSES[kind]), [material.name] if material else []
        rows = zip(at.each(), *values, strict=True)
        return np.array([edit(self._worlds[i], x, y, *named, *own) for (i, x, y), *own in rows])

    def mass(self, material: Material) -> np.ndarray:
        return np.stack([world.mass(material.name) for world in self._worlds])

    def temperature(self) -> np.ndarray:
        return np.stack([world.temperature() for world in self._worlds])

    def velocity(self) -> np.ndarray:
        return np.stack([world.velocity() for world in self._worlds])

    def solid(self) -> np.ndarray:
        return np.stack([world.solid() for world in self._worlds])
