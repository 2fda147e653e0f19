"""What `nca run` and `nca strips` share: stepping a world, timed, and the account of its totals."""

import heapq
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from nca import World
from training.cli.output import print_table, progress

_HOP = 10  # ticks between reports of progress


class Simulation(NamedTuple):
    """A run that has ended."""

    summary: dict[str, Any]  # as in JSON
    due: dict[str, int]  # the totals that its start and its ledger add up to

    def show(self, source: str, footer: str, written: Sequence[Path | None]) -> None:
        """Print it for a person."""
        summary = self.summary
        (height, width), ticks, rate = (summary[x] for x in ("shape", "ticks", "ticks_per_second"))
        speed = f", {rate:,.0f} a second" if rate else ""
        size = f"{width}x{height} cells"
        print(f"{source}: {size}, engine {summary['engine']}, {ticks:,} ticks{speed}")
        rows = [["", "total", "quanta gained or lost"]]
        for name in self.due | summary["totals"]:
            count = summary["totals"].get(name, 0)
            amount = count * summary["quanta"].get(name, 0)
            shown = f"{amount:.6e} J " if name == "energy" else f"{amount:,.1f} kg"
            rows.append([name, shown, str(count - self.due.get(name, 0))])
        print_table(rows)
        print(footer, *(f"wrote {path}" for path in written if path), sep="\n")


def simulate(
    world: World, ticks: int, stops: Sequence[int] = (), pause: Callable[[], None] = lambda: None
) -> Simulation:
    """Step so many ticks. It calls `pause` after each number of them in `stops`, which rise."""
    # A save's fixtures may bring matter in or take it out.
    start, entered, done, seconds = world.totals(), world.ledger(), 0, 0.0
    with progress("ticks", ticks) as advance:
        # The first tick compiles, so it goes alone and is not timed.
        for stop, _ in groupby(heapq.merge(range(1, ticks, _HOP), stops, [ticks])):
            if stop > done:
                began = time.perf_counter()
                world.step(stop - done)
                seconds += time.perf_counter() - began if done else 0.0
                advance(stop - done)
                done = stop
            if stop in stops:
                pause()
    totals = world.totals()
    due = {k: start.get(k, 0) + n - entered.get(k, 0) for k, n in world.ledger().items()}
    summary = {
        "engine": world.engine,
        "ticks": ticks,
        "shape": list(world.shape),
        "totals": totals,
        "quanta": {name: world.quantum(name) for name in totals},
        "conserved": totals == due,
        "checksum": world.checksum(),
        "ticks_per_second": (ticks - 1) / seconds if seconds else None,
    }
    return Simulation(summary, due)
