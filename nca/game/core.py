"""A running world: its engine, its books, and the one way to read and write its cells."""

import copy
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from nca.engines import Setup
from nca.game import collapse, sources, watches
from nca.game.ledger import Books
from nca.game.parcel import Parcel
from solvers import readings
from solvers.checksum import Words
from solvers.circles import Circles
from solvers.engine import Engine
from solvers.materials import Material
from solvers.state import State, stack

if TYPE_CHECKING:
    from nca.far.engine import FarEngine
    from solvers.stress.inspector import Inspector


class Snapshot(NamedTuple):
    """All that decides a world's future, and its accounts. Nothing ever changes one."""

    setup: Setup
    state: State
    books: Books
    circles: Circles = ()
    memory: dict[str, np.ndarray] | None = None  # the far field's, once it has started
    inspector: "Inspector | None" = None  # with collapse on, once it has started
    # If the world was recording: the log, its length and its last entry.
    logged: tuple[Any, ...] = ()

    @property
    def tick(self) -> int:
        """The tick at which it was taken."""
        return self.books.tick


class Core:
    """The engine starts with the first step, so a world that is only read compiles nothing."""

    def __init__(self, start: Snapshot) -> None:
        self.setup, self.circles = start.setup, start.circles
        self.books = copy.deepcopy(start.books)
        self.shape, self.materials = start.state.shape[1:], start.state.materials
        self._channels = start.state.channels
        self._holder: State | Engine = start.state
        self._borrowed = True  # whether the holder is a state that others may have too
        self._unseen: dict[str, np.ndarray | None] = {}  # touched tiles, by reader
        self.inspector = start.inspector.copy() if start.inspector and self.setup.collapse else None
        if start.memory is not None:
            self._holder = self._started(start.state, start.memory)

    def advance(self) -> None:
        """One tick."""
        books = self.books
        if self.setup.collapse and not self.inspector:
            from solvers.stress.inspector import Inspector

            self.inspector = Inspector(self.state())
        if isinstance(self._holder, State):
            self._holder = self._started(self._holder)
        if books.flows:
            sources.run_flows(self)
        if books.edges:
            sources.run_edges(self)
        step = partial(cast(Engine, self._holder).step, 1)
        if self.inspector:
            collapse.step_beside(self, self.inspector, step)
        else:
            step()
        if report := getattr(self._holder, "report", lambda: None)():
            books.enter_conversions(report)
            self._channels = cast(Any, self._holder).channels
            if self.inspector and report.reshaped:
                xs, ys = np.array(sorted(report.reshaped)).T
                self.inspector.note(ys, xs, self.read(ys, xs))
        books.tick += 1
        if self.inspector:
            collapse.run_collapse(self, self.inspector)
        if books.watches:
            watches.run_watches(self)

    def state(self) -> State:
        """The cells. It may be a view: read it before the next change, and never write."""
        return self._holder if isinstance(self._holder, State) else self._holder.state()

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        """A copy of some cells, as a map one row high."""
        if isinstance(self._holder, State):
            return self._holder.at(ys, xs)
        return self._holder.read(ys, xs)

    def rows(self, rows: slice) -> State:
        """Some whole rows, to read before the next change. They may come as one long row."""
        if not self._far:
            return self.state().cropped(rows, slice(None))
        ys, xs = np.mgrid[rows, : self.shape[1]]
        return self.read(ys.ravel(), xs.ravel())

    def write(self, ys: np.ndarray, xs: np.ndarray, cells: State) -> None:
        """Replace distinct cells."""
        if self.inspector:
            self.inspector.note(ys, xs, cells)
        if not isinstance(self._holder, State):
            return self._holder.write(ys, xs, cells)
        if self._borrowed:
            self._holder, self._borrowed = stack([self._holder]), False
        return self._holder.overwrite(ys, xs, cells)

    def widen(self, materials: Collection[Material]) -> None:
        """Give each of these mobile materials a channel. A new one restarts the engine."""
        if any(material not in self._channels for material in materials):
            state = stack([self.state()], list(materials))
            waiting = isinstance(self._holder, State)
            self._holder = state if waiting else self._started(state, self._memory())
            self._channels = state.channels

    def restart(self, state: State) -> None:
        """Go on from a state with the same matter, as a new engine would. It becomes the core's."""
        self._holder, self._borrowed = state, True

    def focus(self, circles: Circles) -> None:
        """Move the exact zones, on the engine that has them."""
        if self.setup.engine == "hybrid":
            self.circles = circles
            if self._far:
                self._far.focus(circles)

    def touched(self, reader: str = "canvas") -> np.ndarray | None:
        """The tiles that may have changed since this reader last asked, if that is known."""
        tiles = getattr(self._holder, "touched", lambda: None)()
        for name, old in self._unseen.items():
            self._unseen[name] = None if old is None or tiles is None else old | tiles
        own, self._unseen[reader] = (
            self._unseen.get(reader),
            None if tiles is None else tiles & False,
        )
        return own

    def totals(self) -> dict[str, int]:
        """Counted cell by cell, with the leaves of open doors."""
        totals = dict.fromkeys(self.books.ledger(), 0)
        for counted in (readings.totals(self.state()), *self.books.doors.values()):
            for name, count in counted.items():
                totals[name] = totals.get(name, 0) + count
        return totals

    def mean_temperature(self) -> float:
        """What vacuum reads as. It comes from the books, so it costs the same on any map."""
        return Parcel.of(self.books.expected(), self.materials).temperature

    def words(self) -> list[Words]:
        """What decides the future besides the cells: fixtures, and what the engine keeps."""
        far, words = self._far, list(self.books.words())
        words += far.words() if far else []
        if self.setup.engine == "hybrid":
            from solvers.graph.focus import changes

            words.append(changes(far.blocks if far else None, self.circles, self.shape))
        return words + list(collapse.words_of(self) if self.setup.collapse else ())

    def correction(self) -> float:
        """The share of the matter that the engine wants to move next and may not."""
        if self.setup.coarse:
            return (self._far or self.setup.start_coarse(self.state(), self.circles)).correction()
        return self.setup.correction(self.state())

    def snapshot(self) -> Snapshot:
        """A copy that later changes do not reach."""
        state, books = stack([self.state()]), copy.deepcopy(self.books)
        inspector = self.inspector and self.inspector.copy()
        return Snapshot(self.setup, state, books, self.circles, self._memory(), inspector)

    def _memory(self) -> dict[str, np.ndarray] | None:
        return self._far.memory() if self._far else None

    def _started(self, state: State, memory: dict[str, np.ndarray] | None = None) -> Engine:
        if self.setup.coarse:
            return self.setup.start_coarse(state, self.circles, memory)
        return self.setup.start(state)

    @property
    def _far(self) -> "FarEngine | None":
        started = self.setup.coarse and not isinstance(self._holder, State)
        return cast("FarEngine", self._holder) if started else None
