"""The worlds behind the window. One thread at a time calls this, and none of it needs pygame."""

import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.process import BaseProcess
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from nca import render, saves
from nca.game.draft import MOBILE
from nca.view import sight
from nca.view.brushes import Stroke
from nca.view.camera import Area
from nca.world import World
from solvers.errors import Error
from solvers.files import PathLike
from solvers.materials import Materials

FOCUS_RADIUS = 24  # cells
_SAVE_SUFFIX = ".view.save"
_TICK_SECONDS = 0.03  # in one turn; more ticks than fit in this are dropped
_STRESS_PAUSE = 4  # stress is solved for the whole map, so it rests this many times as long
_SMALL_MAP, _SPARE_CHANNELS = 1 << 16, 5  # cells, and channels of each phase
_OF_THE_MAP = ("layer", "level", "legend", "ground", "ground_range", "roughness")

Order = Stroke | Callable[["Session"], str | None]  # a function may return news to show


class Request(NamedTuple):
    """What the window wants of one turn."""

    orders: list[Order]
    ticks: int
    area: Area
    overlay: str | None = None
    cursor: tuple[int, int] | None = None  # a cell of the map
    pane: int = 0  # the one that the cursor is in
    hurried: bool = False  # whether to drop the ticks that there is no time for


class Pane(NamedTuple):
    """One engine's picture, or the difference."""

    title: str
    image: np.ndarray
    exact: frozenset[tuple[int, int]] = frozenset()  # the first cell of each block in the focus
    note: str = ""


class Frame(NamedTuple):
    """All that the window shows of the worlds. It shares nothing with them."""

    source: str
    shape: tuple[int, int]
    materials: Materials
    tick: int
    collapse: bool
    area: Area
    overlay: str | None
    panes: list[Pane]
    totals: dict[str, float]  # kg, and J for "energy"
    tick_seconds: list[float]  # of each engine; 0 before its first tick
    under_cursor: str
    news: list[str]


class Session:
    """One world, or two under the same edits."""

    def __init__(
        self,
        source: PathLike,
        engine: str | None = None,
        compare: str | None = None,
        save: PathLike | None = None,
        focus_radius: float = FOCUS_RADIUS,
        **options: Any,
    ) -> None:
        """`options` are those of `World.load`."""
        stem = Path(str(source).removesuffix(_SAVE_SUFFIX)).stem
        self.source, self.save_path = source, save or Path(stem + _SAVE_SUFFIX)
        self._engine, self._compare, self._radius = engine, compare, focus_radius
        self._options = options
        self.worlds: list[World] = []
        self._look_seconds = 0.0
        self._seen: object = None  # what the panes show
        self._panes: list[Pane] = []
        self._open(source, options)
        self._engine = self.worlds[0].engine

    def restart(self) -> str:
        """Read the map again, so that what was changed in an editor shows."""
        self._open(self.source, self._options)
        return f"Started {Path(self.source).name} again"

    def save(self) -> str:
        """Save the first world."""
        self.worlds[0].save(self.save_path)
        return f"Saved {self.save_path}"

    def load(self, path: PathLike | None = None) -> str:
        """Go back to the save, or open another file. If that fails, nothing has changed."""
        if path is None and not saves.is_save(self.save_path):
            raise Error(f"there is no save in {self.save_path} yet: press S to make one")
        options = {name: x for name, x in self._options.items() if name not in _OF_THE_MAP}
        self._open(path or self.save_path, options)
        if path is not None:
            self.source, self._options = path, options
        return f"Loaded {path or self.save_path}"

    def collapse(self) -> str:
        """Switch whether solids break."""
        on = not self.worlds[0].setup.collapse
        self.worlds = [_with_collapse(world, on) for world in self.worlds]
        self._options["collapse"] = on
        return "Solids now break and fall" if on else "Solids now stay where they are"

    def compile_ahead(self) -> BaseProcess:
        """Start a process that fills the cache with what paint, heat and collapse will need.

        A thread would slow the worlds down, and could not be stopped when the window closes.
        """
        worlds = [world for world in self.worlds if _has_room(world)]
        process = multiprocessing.get_context("spawn").Process(None, _prepare, args=(worlds,))
        process.daemon = True
        process.start()
        return process

    def step(self) -> None:
        """One tick on each engine."""
        for world, times in zip(self.worlds, self._times, strict=True):
            began = time.perf_counter()
            world.step()
            times.append(time.perf_counter() - began)
        self._changes += 1

    def turn(self, request: Request) -> Frame:
        """Carry out the orders, advance, and look."""
        shape, news = self.worlds[0].shape, []
        if request.cursor is not None:
            self._focus(*request.cursor)
        for order in request.orders:
            self._changes += 1
            try:
                if isinstance(order, Stroke):
                    for world in self.worlds:
                        order.apply(world)
                elif said := order(self):
                    news.append(said)
            except Error as error:
                news.append(str(error))
        first = self.worlds[0]
        if first.shape != shape:  # the camera has yet to learn of the new map
            request = Request([], 0, Area(0, 0, 1, 1, 1, 1), request.overlay)
        # Where looking is slow, the ticks get as long as it takes, so they never starve.
        deadline = time.perf_counter() + max(_TICK_SECONDS, self._look_seconds)
        for _ in range(request.ticks):
            self.step()
            if request.hurried and time.perf_counter() > deadline:
                break
        stress = self._stresses(request.overlay)
        wanted = self._changes, self._stress_age, request.area, request.overlay
        if wanted != self._seen:
            began = time.perf_counter()
            self._seen, self._panes = wanted, self._look(request, stress)
            self._look_seconds = min(time.perf_counter() - began, 0.25)
        read = request.pane % len(self.worlds)
        cursor, ledger = request.cursor, first.ledger()
        return Frame(
            Path(self.source).name,
            first.shape,
            first.materials,
            first.tick,
            first.setup.collapse,
            request.area,
            request.overlay,
            self._panes,
            {x: (self._start.get(x, 0) + ledger[x]) * first.quantum(x) for x in ledger},
            [median(times or [0.0]) for times in self._times],
            sight.describe(self.worlds[read], *cursor, stress[read]) if cursor else "",
            news,
        )

    def _open(self, path: PathLike, options: dict[str, Any]) -> None:
        first = World.load(path, self._engine, **options)
        self.worlds = [first, *([self._twin(first, path, options)] if self._compare else [])]
        for world in self.worlds:
            _make_room(world)
        # The ledger gives the totals from here on, at no cost for the size of the map.
        self._start = {x: n - first.ledger().get(x, 0) for x, n in first.totals().items()}
        self._times = [deque[float](maxlen=30) for _ in self.worlds]
        self._stress: list[np.ndarray | None] = []
        self._changes, self._stress_age, self._stress_due, self._seen = 0, -1, 0.0, None
        if not any(world.circles for world in self.worlds):
            self._focus(first.shape[1] // 2, first.shape[0] // 2)
        for world in self.worlds:
            _exact_blocks(world)  # it compiles, and the first look is on the window's own thread

    def _twin(self, first: World, path: PathLike, options: dict[str, Any]) -> World:
        shared = {k: x for k, x in options.items() if k not in ("model", "device", "backend")}
        return World.load(path, self._compare, **{**shared, "materials": first.materials})

    def _focus(self, x: int, y: int) -> None:
        for world in self.worlds:
            if world.engine == "hybrid" and world.circles != ((x, y, self._radius),):
                world.focus([(x, y, self._radius)])
                self._changes += 1

    def _stresses(self, overlay: str | None) -> list[np.ndarray | None]:
        if overlay != "stress":
            return [None] * len(self.worlds)
        began = time.perf_counter()
        if self._stress_age != self._changes and began >= self._stress_due:
            self._stress = [world.stress_overlay() for world in self.worlds]
            self._stress_age = self._changes
            self._stress_due = began + (1 + _STRESS_PAUSE) * (time.perf_counter() - began)
        return self._stress

    def _look(self, request: Request, stress: list[np.ndarray | None]) -> list[Pane]:
        area, panes = request.area, []
        states = [sight.cells_in(world, area) for world in self.worlds]
        for world, cells, field in zip(self.worlds, states, stress, strict=True):
            image = sight.picture(world, cells, area, request.overlay, field)
            panes.append(Pane(world.engine, image, _exact_blocks(world)))
        if len(states) == 2:
            image = render.difference(states[1], states[0], 1)
            title = f"red: more in {panes[0].title};  blue: less"
            panes.append(Pane(title, image, note=f"in view: {sight.gap(*states)}"))
        return panes


def _with_collapse(world: World, on: bool) -> World:
    now = world.snapshot()
    return World.from_snapshot(now._replace(setup=replace(now.setup, collapse=on)))


def _prepare(worlds: list[World]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the window, whose end is its own
    for world in [*worlds, *(_with_collapse(world, True) for world in worlds)]:
        with suppress(Error):  # it has too many materials for all their products
            world.prepare()


def _has_room(world: World) -> bool:
    setup, (height, width) = world.setup, world.shape
    compiles = setup.engine in ("nca", "compiled") and setup.backend == "fused"
    own_rule = getattr(setup.model, "materials", None) is not None
    return compiles and not own_rule and height * width <= _SMALL_MAP


def _make_room(world: World) -> None:
    """Give a small world empty channels, which change no bit of it.

    A world of few materials has a kernel for just that mix, so each new paint would stop it to
    compile another. One of many uses a few standard sizes, the same on every map.
    """
    if _has_room(world):
        phases = ([x for x in world.materials.values() if x.phase == phase] for phase in MOBILE)
        with suppress(Error):  # it has nearly as many as a world may hold already
            world.reserve([x.name for own in phases for x in own[:_SPARE_CHANNELS]])


def _exact_blocks(world: World) -> frozenset[tuple[int, int]]:
    if world.engine != "hybrid":
        return frozenset()
    from solvers.graph.focus import blocks_under, corners_of

    ys, xs = corners_of(blocks_under(world.circles, world.shape), world.shape)
    return frozenset(zip(xs.tolist(), ys.tolist(), strict=True))
