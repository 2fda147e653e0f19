"""What every target's folder has in common: its test vectors."""

import json
from collections.abc import Callable
from typing import NamedTuple

from nca.game.core import Snapshot
from nca.printers.simulation import Simulation
from nca.printers.template import FORMAT_VERSION
from nca.world import World
from solvers.materials import Material

Files = dict[str, str | bytes]  # by name


class Vectors(NamedTuple):
    """What Python made of the exported world."""

    checksums: dict[int, str]  # by ticks from its start
    channels: tuple[Material, ...]  # those that it held on the way

    @classmethod
    def of(cls, start: Snapshot, ticks: int, progress: Callable[[int], None]) -> "Vectors":
        """Run a world, and note its checksum at the start, at each power of ten and at the end."""
        world, checksums = World.from_snapshot(start), {}
        for stop in sorted({0, ticks, *(10**n for n in range(len(str(ticks))) if 10**n < ticks)}):
            while world.tick < start.tick + stop:
                world.step()
                progress(1)
            checksums[stop] = world.checksum()
        return cls(checksums, world.state().channels)

    def summary(self, simulation: Simulation) -> dict[str, object]:
        """What a README says of the export. It holds none of the user's text."""
        ticks, checksum = max(self.checksums.items())
        rule = "a trained neural cellular automaton"
        return {
            "engine": rule if simulation.model else "the hand-written rule",
            "ticks": f"{ticks:,}",
            "checksum": checksum,
        }

    def as_json(self) -> str:
        """vectors.json."""
        rows = [{"ticks": ticks, "checksum": found} for ticks, found in self.checksums.items()]
        return json.dumps({"version": FORMAT_VERSION, "vectors": rows}, indent=1) + "\n"
