"""`StripWorld`: a `World` whose rows lie on several processes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from nca import levels, maps, render, saves
from nca.distributed import posts, shards
from nca.distributed.core import StripCore
from nca.distributed.layout import check_local, rows_for
from nca.distributed.packing import in_rows, joined, packed, unpacked
from nca.distributed.posts import Posted
from nca.distributed.ranks import Ranks
from nca.engines import Setup
from nca.game.core import Snapshot
from nca.game.ledger import Books
from nca.game.rewinding import checked_snapshot
from nca.model import table_for
from nca.world import World
from solvers import units
from solvers.build import check_size, checked_temperature
from solvers.errors import Error, whole_number
from solvers.files import PathLike, canonical
from solvers.state import State, stack


class StripWorld(World):
    """One world on the processes that `torchrun` started, with the bits of a single process.

    Every rank makes the same calls in the same order, in the whole map's coordinates, and gets the
    same answers. Only `post`, `strip` and the properties are for one rank alone. Without `torchrun`
    there is one strip. What would return the whole map, such as `mass`, raises an `Error`.

    `from_rows` and `load` build only each rank's own rows. `from_text`, `from_arrays` and
    `from_state` are for maps that each rank can hold for a moment.
    """

    _core: StripCore

    def __init__(self, state: State, setup: Setup | None = None, tick: int = 0) -> None:
        """A world from the whole of a state, which every rank has."""
        if not isinstance(state, State) or state.shape[0] != 1:
            raise Error("make a world with StripWorld.from_rows, from_text or load")
        self._adopt(_cut(Snapshot(setup or Setup.checked(), state, Books({}, tick))))

    @classmethod
    def from_rows(
        cls,
        make: Callable[[int, int], World | State],
        height: int,
        engine: str | None = "nca",
        **options: Any,
    ) -> "StripWorld":
        """A world of which each rank builds only its own part.

        `make(top, bottom)` returns those rows, without `bottom`, as a plain `World`. Its cells,
        materials and heat speed are taken. `options` are those of `nca.engines.Setup`.
        """
        ranks = Ranks(options.get("device") or "cpu")
        with ranks.together("building strips"):
            for name in options.keys() & {"temperature", "materials", "heat_speed"}:
                raise Error(f"from_rows takes {name} from the worlds that make returns")
            check_local(setup := Setup.checked(engine=engine, **options))
            height = whole_number("height", height, 1, units.MAX_SIDE)
            rows = rows_for(ranks.rank, ranks.size, height)
            if not callable(make):
                raise Error(f"make must be a function of (top, bottom), not {type(make).__name__}")
            own, call = make(rows.start, rows.stop), f"make({rows.start}, {rows.stop})"
            own = own.state() if isinstance(own, World) else own
            if not isinstance(own, State):
                raise Error(f"{call} must return a World, not {type(own).__name__}")
            if own.shape[:2] != (1, len(rows)):
                raise Error(f"{call} must return {len(rows)} rows, not {own.shape[1]}")
        if len(widths := set(ranks.share("comparing strips", own.shape[2]))) > 1:
            raise Error(f"the strips must be equally wide, not {min(widths)} and {max(widths)}")
        return cls._of(StripCore(own, height, setup, Books({}), ranks))

    @classmethod
    def load(cls, path: PathLike, engine: str | None = None, **options: Any) -> "StripWorld":
        """A world from the folder that `save` wrote, at any rank count, or as `World.load` reads.

        Each rank builds only its own rows of a map. A plain save is read whole.
        """
        ranks = Ranks(options.get("device") or "cpu")
        choices = {name: options.pop(name, None) for name in ("layer", "level", "legend")}
        if any(ranks.share("looking for a checkpoint", shards.is_checkpoint(path))):
            levels.refuse_choices(f"{path} is a checkpoint", **choices)
            table = options.pop("materials", None)
            return cls._of(shards.read_shards(path, ranks, table, engine=engine, **options))
        with ranks.together("reading the map"):
            if saves.is_save(path):
                levels.refuse_choices(f"{path} is a save", **choices)
                start = saves.read_save(path, engine=engine, **options)
                height = start.state.shape[1]
                start = start._replace(state=_own_rows(start.state, ranks))
            else:
                start, height = _from_map(path, ranks, choices, engine=engine, **options)
        return cls._of(StripCore(start.state, height, start.setup, start.books, ranks))

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "StripWorld":
        """A world that goes on from a plain `World`'s snapshot, which every rank has."""
        return cls._of(_cut(checked_snapshot(snapshot)))

    @property
    def rank(self) -> int:
        """This process's number, from 0 at the top of the map."""
        return self._core.ranks.rank

    @property
    def ranks(self) -> int:
        """How many processes there are."""
        return self._core.ranks.size

    @property
    def rows(self) -> range:
        """The rows that this rank owns."""
        return self._core.strip.owned

    @property
    def halo_bytes(self) -> int:
        """What this rank sent its neighbours after the last tick."""
        return self._core.strip.bytes_sent

    def step(self, ticks: int = 1) -> None:
        """Deliver what has been posted, and advance."""
        self._deliver(f"starting {whole_number('ticks', ticks, 0)} ticks from tick {self.tick}")
        super().step(ticks)
        self._core.settle()

    def post(self, method: str, *args: Any, **options: Any) -> Posted:
        """On one rank alone: have every rank make an edit, at the next `step` or `deliver`."""
        self._posts.append(Posted(method, args, options))
        return self._posts[-1]

    def deliver(self) -> None:
        """Make the edits that any rank has posted: rank 0's first, and each rank's in order."""
        self._deliver("delivering edits")

    def checksum(self) -> str:
        """That of the same world in one process."""
        return self._core.checksum()

    def picture(
        self, scale: int | None = None, overlay: str | None = None, legend: bool | None = None
    ) -> np.ndarray:
        """As `World.picture`, on every rank. Of a large map, only the cells that show are sent."""
        stride = render.stride_for(self.shape)
        if (scale and stride > 1) or canonical(str(overlay)) == "stress":
            self._core.state()
        ys, xs = np.mgrid[: self.shape[0] : stride, : self.shape[1] : stride]
        few = in_rows(self._core.read(ys.ravel(), xs.ravel()), xs.shape[1])
        return World(few, self.setup).picture(scale, overlay, legend)

    def strip(self) -> World:
        """A plain world with a copy of this rank's `rows`, to read and to draw."""
        return World(stack([self._core.strip.state()]), self.setup, self.tick)

    def gathered(self) -> World | None:
        """On rank 0, a plain world that goes on bit for bit. The other ranks get None."""
        check_size(*self.shape)
        core, own = self._core, self._core.strip.state()
        parts = core.ranks.collect("gathering the map", packed(own).tobytes())
        if not parts:
            return None
        state = joined([unpacked(part, own, own.channels, self.shape[1]) for part in parts], -2)
        return World.from_snapshot(Snapshot(self.setup, state, core.books))

    def save(self, path: PathLike) -> None:
        """Write a checkpoint into a folder that all ranks share. A kill leaves the last whole."""
        shards.write_shards(path, self._core)

    def restore(self, snapshot: Snapshot) -> None:
        """Refused: go back by loading a checkpoint."""
        raise Error("a world in strips has no snapshots: use save, and StripWorld.load")

    def __repr__(self) -> str:
        own = f"rows {self.rows[0]} to {self.rows[-1]} on rank {self.rank} of {self.ranks}"
        return f"<Strip{super().__repr__()[1:-1]}, {own}>"

    @classmethod
    def _of(cls, core: StripCore) -> "StripWorld":
        world = cls.__new__(cls)
        world._adopt(core)
        return world

    def _adopt(self, core: StripCore) -> None:
        self._core = core
        self._posts: list[Posted] = []

    def _deliver(self, doing: str) -> None:
        own, self._posts = self._posts, []
        posts.deliver(self, self._core.ranks, doing, own)


def _own_rows(whole: State, ranks: Ranks) -> State:
    rows = rows_for(ranks.rank, ranks.size, whole.shape[1])
    return stack([whole.cropped(slice(rows.start, rows.stop), slice(None))])


def _cut(whole: Snapshot) -> StripCore:
    check_local(whole.setup)
    ranks, height = Ranks(whole.setup.device), whole.state.shape[1]
    return StripCore(_own_rows(whole.state, ranks), height, whole.setup, whole.books, ranks)


def _from_map(
    path: PathLike,
    ranks: Ranks,
    choices: dict[str, Any],
    materials: Any = None,
    temperature: Any = None,
    heat_speed: float = units.DEFAULT_HEAT_SPEED,
    **options: Any,
) -> tuple[Snapshot, int]:
    """This rank's rows of a map, and the map's height."""
    check_local(setup := Setup.checked(**options))
    if isinstance(path, str | os.PathLike) and os.path.isdir(maps.find_map(path)):
        raise Error(f"{path} is a folder, but holds no checkpoint: it has no {shards.INDEX}")
    table = table_for(setup.model, materials)
    grid = levels.read_grid(path, table, **choices)
    rows = rows_for(ranks.rank, ranks.size, len(grid))
    if temperature is not None:
        temperature = checked_temperature(temperature, grid.shape)[rows.start : rows.stop]
    own = maps.state_from_grid(grid[rows.start : rows.stop], temperature, table, heat_speed)
    return Snapshot(setup, own, Books({})), len(grid)
