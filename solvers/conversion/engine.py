"""Any per-cell engine, with the conversions run after each of its ticks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from solvers.conversion.plan import Outcome, Plan
from solvers.conversion.scattered import Scattered, converted
from solvers.engine import Stepping
from solvers.state import State, Worlds, stack


class Flagging(Stepping, Protocol):
    """An engine that moves matter and heat, and says which cells may then convert."""

    def candidates(self) -> np.ndarray:
        """Just after a tick: flat indices into (batch, height, width), in order."""

    def read(self, ys: np.ndarray, xs: np.ndarray, worlds: Worlds = 0) -> State:
        """A copy of some cells, as a map one row high."""

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State, worlds: Worlds = 0) -> None:
        """Replace distinct cells."""


class Report(NamedTuple):
    """What has converted in one world."""

    accounts: dict[str, dict[str, int]]  # by cause, as in the ledger
    reshaped: set[tuple[int, int]]  # (x, y) of each cell where a solid came or went

    def add(self, plan: Plan, lots: Sequence[int]) -> None:
        """Count so many lots of each of a plan's moves."""
        for move, count in zip(plan.moves, lots, strict=True):
            if count:
                account = self.accounts.setdefault(move.conversion.cause, {})
                for name, each in (*move.conversion.lot, ("energy", move.conversion.booked)):
                    account[name] = account.get(name, 0) + count * each

    def net(self) -> dict[str, int]:
        """The sum of the accounts."""
        names = {name for account in self.accounts.values() for name in account}
        return {k: sum(account.get(k, 0) for account in self.accounts.values()) for k in names}


class Converting:
    """A product that has no channel yet gets one when it first appears, by starting again."""

    def __init__(self, start: Callable[[State], Flagging], state: State) -> None:
        self.inner, self._start, self.channels = start(state), start, state.channels
        self._shape, self._inert = state.shape, not state.materials.conversions
        self._reports: dict[int, Report] = {}

    def step(self, ticks: int) -> None:
        if self._inert:
            return self.inner.step(ticks)
        for _ in range(ticks):
            self.inner.step(1)
            if len(candidates := self.inner.candidates()):
                outcome = getattr(self.inner, "convert", lambda _: None)(candidates)
                self._enter(outcome or self._convert(Scattered(candidates, self._shape)))
        return None

    def state(self) -> State:
        return self.inner.state()

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        return self.inner.read(ys, xs)

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        self.inner.write(ys, xs, cells)

    def report(self, world: int = 0) -> Report | None:
        """What has converted in one world since this was last asked, if anything has."""
        return self._reports.pop(world, None)

    def _convert(self, near: Scattered) -> Outcome:
        """The step in numpy, through the engine's `read` and `write`."""
        result = converted(near, self.inner.read(near.ys, near.xs, near.worlds))
        if result.cells.channels != self.channels:
            self.inner = self._start(stack([self.state()], result.cells.channels))
            self.channels = result.cells.channels
        places = np.stack([near.worlds, near.ys, near.xs], axis=1)
        (chosen,) = np.nonzero(result.changed)
        if len(chosen):
            worlds, ys, xs = places[chosen].T
            self.inner.write(ys, xs, result.cells.columns(chosen), worlds)
        lots = np.zeros((self._shape[0], len(result.lots)), np.int64)
        for move, counts in enumerate(result.lots):
            lots[:, move] = np.bincount(near.worlds, counts, self._shape[0])
        return Outcome(result.plan, lots, places[result.reshaped])

    def _enter(self, outcome: Outcome) -> None:
        for world in np.flatnonzero(outcome.lots.any(axis=1)).tolist():
            report = self._reports.setdefault(world, Report({}, set()))
            report.add(outcome.plan, outcome.lots[world].tolist())
        for world, y, x in outcome.reshaped.tolist():
            self._reports[world].reshaped.add((x, y))

    def __getattr__(self, name: str) -> Any:
        """What only some engines offer, such as `touched`."""
        return getattr(object.__getattribute__(self, "inner"), name)
