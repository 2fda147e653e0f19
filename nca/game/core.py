"""A running world: its engine, its records, and the one way to read and write its cells."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nca.engines import Setup
from nca.game.ledger import Records
from nca.game.parcel import Parcel
from solvers import readings
from solvers.checksum import Words
from solvers.circles import Circles
from solvers.engine import Engine
from solvers.errors import Error
from solvers.material import Material
from solvers.state import ARRAYS, State, stack

if TYPE_CHECKING:
    from nca.far.engine import FarEngine
    from solvers.stress.inspector import Inspector


class Snapshot(NamedTuple):
    """All that decides a world's future, and its accounts. Nothing ever changes one."""

    setup: Setup
    state: State
    books: Records
    circles: Circles = ()
    memory: dict[str, np.ndarray] | None = None  # the far field's, once it has started
    inspector: "Inspector | None" = None  # with collapse on, once it has started
    # If the world was recording: the log, its length and its last entry.
    logged: tuple[Any, ...] = ()

    @property
    def tick(self) -> int:
        """The tick at which it was taken."""
        return self.books.tick

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the stress solver's factors, which are a cache many times the world's size."""
        stress = self.inspector.memory() if self.inspector else None
        return with_stress, (tuple(self._replace(inspector=None)), stress)


def with_stress(fields: tuple[Any, ...], memory: dict[str, np.ndarray] | None) -> Snapshot:
    """A snapshot whose inspector goes on from what `Inspector.memory` gave."""
    snapshot = Snapshot(*fields)
    if not memory:
        return snapshot
    from solvers.stress.inspector import Inspector

    return snapshot._replace(inspector=Inspector(snapshot.state, memory))


def checked_snapshot(snapshot: Snapshot) -> Snapshot:
    """What a user gave as one."""
    if not isinstance(snapshot, Snapshot):
        raise Error(f"expected what World.snapshot returns, not {type(snapshot).__name__}")
    return snapshot


class Core:
    """The engine starts with the first step, so a world that is only read compiles nothing."""

    def __init__(self, start: Snapshot) -> None:
        self.setup, self.circles, self.records = start.setup, start.circles, start.books.copy()
        state = self.setup.started(start.state)
        self.shape, self.materials = state.shape[1:], state.materials
        self.inspector = start.inspector.copy() if start.inspector and self.setup.collapse else None
        self.started = False  # whether it has ever had an engine
        self.planes = {plane.name: plane for plane in self.setup.automaton().planes}
        self._holder: State | Engine = state
        self._far: FarEngine | None = None  # the holder, if it is the far field
        self._borrowed = True  # whether the holder is a state that others may have too
        self._unseen: dict[str, np.ndarray | None] = {}  # touched tiles, by reader
        if start.memory is not None:
            self._start(state, start.memory)

    def engine(self) -> Engine:
        """The engine, which starts now if it has not yet."""
        return self._start(self._holder) if isinstance(self._holder, State) else self._holder

    def end_tick(self) -> None:
        """Count the tick that the engine has run, and note what converted in it."""
        if report := self.engine().report():
            self.records.enter_conversions(report)
            if self.inspector and report.reshaped:
                xs, ys = np.array(sorted(report.reshaped)).T
                self.inspector.note(ys, xs, self.read(ys, xs))
        self.records.tick += 1

    def state(self) -> State:
        """The cells. It may be a view: read it before the next change, and never write."""
        return self._holder if isinstance(self._holder, State) else self._holder.state()

    def read(self, ys: np.ndarray, xs: np.ndarray) -> State:
        """A copy of some cells, as a map one row high."""
        if isinstance(self._holder, State):
            return self._holder.at(ys, xs)
        return self._holder.read(ys, xs)

    def region(self, rows: slice, columns: slice = slice(None)) -> State:
        """Part of `state`, at a cost that follows the size of that part."""
        ys, xs = np.arange(self.shape[0])[rows], np.arange(self.shape[1])[columns]
        if self._can_crop(whole=(len(ys), len(xs)) == self.shape):
            return self.state().cropped(rows, columns)
        row = self.read(ys.repeat(len(xs)), np.tile(xs, len(ys)))
        planes = {name: getattr(row, name) for name in ARRAYS}
        planes = {name: x.reshape(*x.shape[:-2], len(ys), len(xs)) for name, x in planes.items()}
        return replace(row, **planes)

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
        if any(material not in self._holder.channels for material in materials):
            state = stack([self.state()], list(materials))
            if isinstance(self._holder, State):
                self._holder = state
            else:
                self._start(state, self._memory())

    def restart(self, state: State) -> None:
        """Go on from a state with the same matter, as a new engine would. It becomes the core's."""
        self._holder, self._far, self._borrowed = state, None, True

    def focus(self, circles: Circles) -> None:
        """Move the exact zones, on the engine that has them."""
        if self.setup.engine == "hybrid":
            self.circles = circles
            if self._far:
                self._far.focus(circles)

    def touched(self, reader: str) -> np.ndarray | None:
        """The tiles that may have changed since this reader last asked, if that is known."""
        tiles = None if isinstance(self._holder, State) else self._holder.touched()
        for name, old in self._unseen.items():
            self._unseen[name] = None if old is None or tiles is None else old | tiles
        own = self._unseen.get(reader)
        self._unseen[reader] = None if tiles is None else tiles & False
        return own

    def totals(self) -> dict[str, int]:
        """Counted cell by cell, with the leaves of open doors."""
        return self.records.totals([readings.totals(self.state())])

    def mean_temperature(self) -> float:
        """What vacuum reads as. It comes from the ledger, so it costs the same on any map."""
        return Parcel.of(self.records.expected(), self.materials).temperature

    def words(self) -> list[Words]:
        """For the checksum: the fixtures, and what the engine keeps besides the cells."""
        far, words = self._far, list(self.records.words())
        words += far.words() if far else []
        if self.setup.engine == "hybrid":
            from solvers.graph.focus import changes

            words.append(changes(far.blocks if far else None, self.circles, self.shape))
        return words

    def correction(self) -> float:
        """The share of the matter that the engine wants to move next and may not."""
        if self.setup.coarse:
            return (self._far or self.setup.start_coarse(self.state(), self.circles)).correction()
        return self.setup.correction(self.state())

    def snapshot(self) -> Snapshot:
        """A copy that later changes do not reach."""
        state, inspector = stack([self.state()]), self.inspector and self.inspector.copy()
        records = self.records.copy()
        return Snapshot(self.setup, state, records, self.circles, self._memory(), inspector)

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine holds addresses and devices, so it starts again from a snapshot."""
        return Core, (self.snapshot(),)

    def _can_crop(self, whole: bool) -> bool:
        """Whether `state` is the cheaper way to some cells. The CPU's engines hand out a view."""
        is_view = self.setup.backend == "fused" and not self._far
        return whole or is_view or isinstance(self._holder, State)

    def _memory(self) -> dict[str, np.ndarray] | None:
        return self._far.memory() if self._far else None

    def _start(self, state: State, memory: dict[str, np.ndarray] | None = None) -> Engine:
        if self.setup.coarse:
            self._far = self.setup.start_coarse(state, self.circles, memory)
        engine = self._holder = self._far or self.setup.start(state)
        self.started = True
        return engine
