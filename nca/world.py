"""`World`: what a game holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from nca import levels, maps, overlays, saves
from nca.engines import Setup
from nca.game.asking import Asking
from nca.game.calls import shared_input
from nca.game.core import Core, Snapshot
from nca.game.editing import Editing
from nca.game.fixtures import Fixtures
from nca.game.ledger import Books
from nca.game.rewinding import Rewinding, checked_snapshot
from nca.game.skipping import Skipping
from nca.model import table_for
from solvers import readings, units
from solvers.build import state_from_arrays
from solvers.checksum import checksum
from solvers.circles import checked_circles
from solvers.errors import Error, whole_number
from solvers.files import PathLike, canonical
from solvers.materials import Materials
from solvers.state import State, stack


class World(Editing, Fixtures, Asking, Rewinding, Skipping):
    """A side view of 1 m³ cells. Arrays are indexed [y, x], with row 0 on top.

    Make one with `from_text`, `from_arrays` or `load`. Each takes these options:

    engine: "nca" (the learned automaton), "reference" or "compiled" (the hand-written rule), "far"
        (the learned graph network on coarse regions) or "hybrid" (`compiled` around each `focus`).
    device: "cpu", "cuda", or "wgpu" for compute shaders on any GPU.
    temperature: kelvin, as a number or an (H, W) array. Default: each material's own.
    model: a model file, a `Model`, a `FarModel` or a `nca.network.Network`. Default: shipped.
    materials: a TOML file or a `Materials`. Default: the shipped table.
    heat_speed: how many times faster than in nature heat conducts.
    collapse: whether overloaded and unsupported solids break. Default: False.
    screen: what picks the places where stress is solved finely: "coarse" (the default), or also
        the mesh network, as "network" or a model's file.
    backend, threads, constants: see `nca.engines.Setup`.

    Reading never changes what happens next, and each array that is returned is the caller's own.
    """

    def __init__(self, state: State, setup: Setup | None = None, tick: int = 0) -> None:
        """A world that starts from a state, such as one from `training.scenes`."""
        if not isinstance(state, State) or state.shape[0] != 1:
            raise Error("make a world with World.from_text, World.from_arrays or World.load")
        books = Books(readings.totals(state), tick)
        self._core = Core(Snapshot(setup or Setup.checked(), state, books))

    @classmethod
    def from_text(
        cls,
        text: str,
        engine: str | None = "nca",
        device: str = "cpu",
        temperature: Any = None,
        model: Any = None,
        materials: Materials | PathLike | None = None,
        heat_speed: float = units.DEFAULT_HEAT_SPEED,
        **options: Any,
    ) -> "World":
        """A world from a text map: one character a cell, one line a row."""
        setup = Setup.checked(engine=engine, device=device, model=model, **options)
        table = table_for(setup.model, materials)
        grid = maps.parse_map(text, table)
        return cls(maps.state_from_grid(grid, temperature, table, heat_speed), setup)

    @classmethod
    def from_arrays(
        cls,
        solid: Any,
        masses: Mapping[str, Any] | None = None,
        engine: str | None = "nca",
        device: str = "cpu",
        temperature: Any = None,
        model: Any = None,
        materials: Materials | PathLike | None = None,
        heat_speed: float = units.DEFAULT_HEAT_SPEED,
        **options: Any,
    ) -> "World":
        """A world from (H, W) names of solids, "" where open, and each mobile material's kg.

        A plain number of kilograms goes into every open cell. What is given nothing is vacuum.
        """
        setup = Setup.checked(engine=engine, device=device, model=model, **options)
        masses = {} if masses is None else masses
        table = table_for(setup.model, materials)
        return cls(state_from_arrays(solid, masses, temperature, table, heat_speed), setup)

    @classmethod
    def load(
        cls,
        path: PathLike,
        engine: str | None = None,
        *,
        layer: str | int | None = None,
        level: str | int | None = None,
        legend: levels.LegendLike = None,
        **options: Any,
    ) -> "World":
        """A world from a save, a shipped scene such as "valley", or a map: text, an image, a .npy
        array, or a Tiled or LDtk file. They are told apart by their content.

        layer, level: which one to read, where a file has several: a name, or a place from 0.
        legend: raw value -> material, or a TOML file of that. "*" stands for every other value.

        A save goes on bit for bit with its own engine, model and materials, unless others are
        given.
        """
        if saves.is_save(path):
            levels.refuse_choices(f"{path} is a save", layer=layer, level=level, legend=legend)
            snapshot = saves.read_save(path, engine=engine, **options)
            try:
                return cls.from_snapshot(snapshot)
            except Error as error:
                raise Error(f"{path} is damaged: {error}") from None
        materials, temperature = options.pop("materials", None), options.pop("temperature", None)
        heat_speed = options.pop("heat_speed", units.DEFAULT_HEAT_SPEED)
        setup = Setup.checked(engine=engine, **options)
        table = table_for(setup.model, materials)
        grid = levels.read_grid(path, table, layer, level, legend)
        return cls(maps.state_from_grid(grid, temperature, table, heat_speed), setup)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "World":
        """A world that goes on from a snapshot, bit for bit."""
        world = cls.__new__(cls)
        world._core = Core(checked_snapshot(snapshot))
        return world

    @classmethod
    def from_state(cls, state: State, engine: str | None = "nca", **options: Any) -> Self:
        """A world from a state, such as another world's or one from `training.scenes`."""
        return cls(state, Setup.checked(engine=engine, **options))

    def step(self, ticks: int = 1) -> None:
        """Advance. `step(10)` gives exactly what ten calls of `step()` give."""
        for _ in range(whole_number("ticks", ticks, 0)):
            self._core.advance()
            if self._log:
                self._log.end = self.tick

    @shared_input
    def focus(self, circles: Iterable[Sequence[float]]) -> None:
        """From the next tick on, simulate exactly within each (x, y, radius), and nowhere else.

        Only "hybrid" does so. The other engines check the circles, and ignore them.
        """
        self._core.focus(checked_circles(circles, self.shape))

    def exact(self) -> np.ndarray:
        """(H, W) bool: the cells that the next tick simulates one by one."""
        if not self.setup.coarse:
            return np.ones(self.shape, bool)
        from solvers.graph.focus import cells_under

        return cells_under(self._core.circles, self.shape)

    @property
    def tick(self) -> int:
        """Ticks so far. Fifteen make a game second."""
        return self._core.books.tick

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width)."""
        return self._core.shape

    @property
    def setup(self) -> Setup:
        """The options that it runs with."""
        return self._core.setup

    @property
    def engine(self) -> str:
        """The engine's name."""
        return self.setup.engine

    @property
    def materials(self) -> Materials:
        """The material table."""
        return self._core.materials

    def mass(self, material: str) -> np.ndarray:
        """(H, W) kilograms; zeros for a known material that is absent."""
        return readings.mass(self._state, self.materials.named(material))[0]

    def temperature(self) -> np.ndarray:
        """(H, W) kelvin. Vacuum reads as the mean temperature of the world's matter."""
        return readings.temperature(self._state, self._core.mean_temperature())[0]

    def pressure(self) -> np.ndarray:
        """(H, W) gas pressure in pascals."""
        return readings.pressure(self._state)[0]

    def solid(self) -> np.ndarray:
        """(H, W) bool."""
        return self._state.solid[0] > 0

    def material(self) -> np.ndarray:
        """(H, W) names: the solid, else what fills most of the cell, else "vacuum"."""
        return readings.dominant(self._state)[0]

    def totals(self) -> dict[str, int]:
        """The exact quanta of each material that the world has ever held, and of "energy"."""
        return self._core.totals()

    def quantum(self, material: str) -> float:
        """The kilograms in one quantum, or the joules for "energy"."""
        if isinstance(material, str) and canonical(material) == "energy":
            return 2.0**-units.ENERGY_BITS
        return self.materials.named(material).quantum

    def checksum(self) -> str:
        """Sixteen hex digits over all that decides the future, hidden channels included."""
        return checksum(self._state, self._core.words())

    def correction(self) -> float:
        """The share of the matter that the engine wants to move next and may not.

        A share that stays above a few per cent warns that a model is out of its depth.
        """
        return self._core.correction()

    def picture(
        self, scale: int | None = None, overlay: str | None = None, legend: bool | None = None
    ) -> np.ndarray:
        """An RGB uint8 image at `scale` pixels a cell, or else fitted to about 960 pixels.

        `overlay` is "temperature", "pressure" or "stress". `legend` adds the overlay's colour bar,
        or else the materials' colours, under the picture. By default only an overlay has one.
        """
        return overlays.picture(self, scale, overlay, legend)

    def state(self) -> State:
        """A copy of the integer state."""
        return stack([self._state])

    def save(self, path: PathLike) -> None:
        """Write one file with all that the world needs. If this fails, an old file stays whole."""
        saves.write_save(path, self._core.snapshot())

    def save_map(self, path: PathLike) -> None:
        """Write `material()` as a map that `load` reads: a .png, .bmp, .gif, .npy or .txt."""
        levels.write_map(path, self.material(), self.materials)

    def copy(self) -> "World":
        """An independent world that goes on bit for bit."""
        return World.from_snapshot(self._core.snapshot())

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "World":
        return self.copy()

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<World {width}×{height}, engine {self.engine!r}, tick {self.tick}>"

    @property
    def _state(self) -> State:
        return self._core.state()
