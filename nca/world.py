"""`World`: what a game holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from nca import maps, render
from nca.engines import Setup
from solvers import readings, units
from solvers.build import state_from_arrays
from solvers.checksum import checksum
from solvers.circles import Circles, checked_circles
from solvers.engine import Engine
from solvers.errors import Error, whole_number
from solvers.files import PathLike, canonical
from solvers.materials import Materials, as_materials
from solvers.state import State, stack

if TYPE_CHECKING:
    from nca.far.engine import FarEngine


class World:
    """A side view of 1 m³ cells. Arrays are indexed [y, x], with row 0 on top.

    Make one with `from_text`, `from_arrays` or `load`. Each takes these options:

    engine: "nca" (the learned automaton), "reference" or "compiled" (the hand-written rule), "far"
        (the learned graph network on coarse regions) or "hybrid" (`compiled` around each `focus`).
    device: "cpu" or "cuda".
    temperature: kelvin, as a number or an (H, W) array. Default: each material's own.
    model: a model file, a `Model`, a `FarModel` or a `nca.network.Network`. Default: shipped.
    materials: a TOML file or a `Materials`. Default: the shipped table.
    heat_speed: how many times faster than in nature heat conducts.
    backend, threads, constants: see `nca.engines.Setup`.

    Reading never changes what happens next, and each array that is returned is the caller's own.
    """

    def __init__(self, state: State, setup: Setup | None = None, tick: int = 0) -> None:
        """A world that starts from a state, such as one from `training.scenes`."""
        if not isinstance(state, State) or state.shape[0] != 1:
            raise Error("make a world with World.from_text, World.from_arrays or World.load")
        self.setup = setup or Setup.checked()
        self._tick, self._shape, self._materials = tick, state.shape[1:], state.materials
        # The engine starts with the first step, so a world that is only read compiles nothing.
        self._holder: State | Engine = state
        self._circles: Circles = ()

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
        table = as_materials(materials)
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
        table = as_materials(materials)
        return cls(state_from_arrays(solid, masses, temperature, table, heat_speed), setup)

    @classmethod
    def load(cls, path: PathLike, engine: str | None = None, **options: Any) -> "World":
        """A world from a map file, or from the name of a shipped scene such as "valley"."""
        return cls.from_text(maps.read_map(path), engine, **options)

    @classmethod
    def from_state(cls, state: State, engine: str | None = "nca", **options: Any) -> "World":
        """A world from a state, such as another world's or one from `training.scenes`."""
        return cls(state, Setup.checked(engine=engine, **options))

    def step(self, ticks: int = 1) -> None:
        """Advance. `step(10)` gives exactly what ten calls of `step()` give."""
        for _ in range(whole_number("ticks", ticks, 0)):
            if isinstance(self._holder, State):
                self._holder = self._started(self._holder)
            self._holder.step(1)
            self._tick += 1

    def focus(self, circles: Iterable[Sequence[float]]) -> None:
        """From the next tick on, simulate exactly within each (x, y, radius), and nowhere else.

        Only "hybrid" does so. The other engines check the circles, and ignore them.
        """
        checked = checked_circles(circles, self.shape)
        if self.engine == "hybrid":
            self._circles = checked
            if far := self._far:
                far.focus(checked)

    def exact(self) -> np.ndarray:
        """(H, W) bool: the cells that the next tick simulates one by one."""
        if not self.setup.coarse:
            return np.ones(self.shape, bool)
        from solvers.graph.focus import cells_under

        return cells_under(self._circles, self.shape)

    @property
    def tick(self) -> int:
        """Ticks so far. Fifteen make a game second."""
        return self._tick

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width)."""
        return self._shape

    @property
    def engine(self) -> str:
        """The engine's name."""
        return self.setup.engine

    @property
    def materials(self) -> Materials:
        """The material table."""
        return self._materials

    def mass(self, material: str) -> np.ndarray:
        """(H, W) kilograms; zeros for a known material that is absent."""
        return readings.mass(self._state, self.materials.named(material))[0]

    def temperature(self) -> np.ndarray:
        """(H, W) kelvin. Vacuum reads as the mean temperature of the world's matter."""
        return readings.temperature(self._state)[0]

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
        """The exact quanta of each material that is there, and of "energy"."""
        return readings.totals(self._state)

    def quantum(self, material: str) -> float:
        """The kilograms in one quantum, or the joules for "energy"."""
        if isinstance(material, str) and canonical(material) == "energy":
            return 2.0**-units.ENERGY_BITS
        return self.materials.named(material).quantum

    def checksum(self) -> str:
        """Sixteen hex digits over all that decides the future, hidden channels included."""
        far = self._far
        words = list(far.words()) if far else []
        if self.engine == "hybrid":
            from solvers.graph.focus import changes

            words.append(changes(far.blocks if far else None, self._circles, self.shape))
        return checksum(self._state, words)

    def correction(self) -> float:
        """The share of the matter that the engine wants to move next and may not.

        A share that stays above a few per cent warns that a model is out of its depth.
        """
        if self.setup.coarse:
            return (self._far or self.setup.start_coarse(self._state, self._circles)).correction()
        return self.setup.correction(self._state)

    def picture(self, scale: int | None = None) -> np.ndarray:
        """An RGB uint8 image at `scale` pixels a cell, or else fitted to about 960 pixels."""
        return render.picture(self._state, scale)

    def state(self) -> State:
        """A copy of the integer state."""
        return stack([self._state])

    def copy(self) -> "World":
        """An independent world that goes on bit for bit."""
        twin = World(self.state(), self.setup, self._tick)
        twin._circles = self._circles
        if far := self._far:
            twin._holder = self.setup.start_coarse(self._state, self._circles, far.memory())
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "World":
        return self.copy()

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<World {width}×{height}, engine {self.engine!r}, tick {self._tick}>"

    def _started(self, state: State) -> Engine:
        if self.setup.coarse:
            return self.setup.start_coarse(state, self._circles)
        return self.setup.start(state)

    @property
    def _far(self) -> "FarEngine | None":
        """The far field's engine, once it has started."""
        started = self.setup.coarse and not isinstance(self._holder, State)
        return cast("FarEngine", self._holder) if started else None

    @property
    def _state(self) -> State:
        return self._holder if isinstance(self._holder, State) else self._holder.state()
