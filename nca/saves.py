"""Saves: one file with the cells, the books, the material table and the model."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from nca.engines import COARSE, Setup
from nca.game.core import Snapshot
from nca.game.ledger_format import books_from, books_table
from nca.model import Model
from solvers import readings, units
from solvers.archive import InMemory, read_archive, write_archive
from solvers.circles import checked_circles
from solvers.errors import Error, real_number
from solvers.files import PathLike
from solvers.materials import Materials
from solvers.rule import Constants
from solvers.state import ARRAYS, State
from solvers.stored import checked_state, converted

FORMAT, FORMAT_VERSION = "nca-world save", 1
MAX_SAVE_BYTES = 24 << 30  # the largest map with every channel
_MEMORY, _STRESS = "memory.", "stress."


def is_save(path: PathLike) -> bool:
    """Whether a file starts as every zip does, which no map can."""
    try:
        with open(path, "rb") as file:
            return file.read(4) in (b"P", b"PK", b"PK\3", b"PK\3\4")
    except (OSError, TypeError, ValueError):
        return False


def write_save(path: PathLike, world: Snapshot) -> None:
    """Write atomically: if this fails, an old file of that name is still whole."""
    setup, state = world.setup, world.state
    arrays = {name: getattr(state, name)[0] for name in ARRAYS}
    arrays |= {_MEMORY + name: x for name, x in (world.memory or {}).items()}
    if world.inspector:
        arrays |= {_STRESS + name: x for name, x in world.inspector.memory().items()}
    # A researcher's own module is code, and a save never holds any.
    model: Any = setup.model
    own_module = getattr(model, "custom", False)
    if model is not None and not own_module:
        arrays["model"] = _packed(model)
    if setup.screen:
        arrays["screen"] = _packed(setup.screen)
    header = {
        "engine": setup.engine,
        "collapse": setup.collapse,
        "own_module": own_module,
        "constants": asdict(setup.constants or Constants()),
        "heat_speed": state.heat_speed,
        "materials": state.materials.rows,
        "channels": [material.name for material in state.channels],
        "focus": [list(circle) for circle in world.circles],
        "books": books_table(world.books),
    }
    write_archive(path, FORMAT, FORMAT_VERSION, header, arrays, compress=True)


def read_save(
    path: PathLike,
    materials: Materials | PathLike | None = None,
    heat_speed: float | None = None,
    **options: Any,
) -> Snapshot:
    """A saved world, with any options that are given in place of its own."""
    if options.pop("temperature", None) is not None:
        raise Error(f"{path} is a save, which has its own temperatures: leave temperature out")
    header, arrays = read_archive(path, FORMAT, FORMAT_VERSION, MAX_SAVE_BYTES)
    try:
        table = Materials(header["materials"], "its table")
        channels = tuple(table.named(name) for name in header["channels"])
        planes = (arrays[name][None] for name in ARRAYS)
        state = checked_state(State(table, header["heat_speed"], channels, *planes))
        books = books_from(header["books"], state)
        circles = checked_circles(header["focus"], state.shape[1:])
        saved = {"engine": header["engine"], "constants": Constants(**header["constants"])}
        saved["collapse"] = header.get("collapse", False)
        if not isinstance(saved["collapse"], bool):
            raise Error("its collapse is neither true nor false")
        inspector, saved["screen"] = _inspector_in(arrays, state), _screen_in(arrays)
        own_module, model = header["own_module"], _model_in(arrays, header["engine"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        detail = error if isinstance(error, Error) else "a part is missing or of the wrong kind"
        raise Error(f"{path} is damaged: {detail}") from None

    given = {name: value for name, value in options.items() if value is not None}
    engine = str(given.get("engine", saved["engine"])).lower()
    if (engine in COARSE) == (saved["engine"] in COARSE):
        saved["model"] = model
    if own_module and engine == "nca" and "model" not in given:
        raise Error(f"{path} ran on your own module, which a save cannot hold: pass it as model=")
    setup = Setup.checked(**(saved | given))
    memory = _named(arrays, _MEMORY)
    world = Snapshot(setup, state, books, circles if engine == "hybrid" else ())
    if heat_speed is not None:
        speed = real_number("heat_speed", heat_speed, 0, units.MAX_HEAT_SPEED)
        world = world._replace(state=replace(state, heat_speed=speed))
    if materials is not None and (wanted := table.under(materials)) != table:
        return _with_materials(world, wanted)
    world = world._replace(inspector=inspector)
    same_far_field = memory and engine == header["engine"] and setup.model == model
    return world._replace(memory=memory) if same_far_field else world


def _packed(model: Any) -> np.ndarray:
    model.save(file := InMemory("the model"))
    return np.frombuffer(file.getvalue(), np.uint8)


def _screen_in(arrays: dict[str, np.ndarray]) -> Any:
    if "screen" not in arrays:
        return None
    from nca.stress.model import StressModel

    return StressModel.load(InMemory("its screen", arrays["screen"].tobytes()))


def _named(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): x for k, x in arrays.items() if k.startswith(prefix)}


def _inspector_in(arrays: dict[str, np.ndarray], state: State) -> Any:
    if not (memory := _named(arrays, _STRESS)):
        return None
    from solvers.stress.inspector import Inspector

    return Inspector(state, memory)


def _model_in(arrays: dict[str, np.ndarray], engine: str) -> Any:
    if "model" not in arrays:
        return None
    file = InMemory("its model", arrays["model"].tobytes())
    if engine not in COARSE:
        return Model.load(file)
    from nca.far.model import FarModel

    return FarModel.load(file)


def _with_materials(world: Snapshot, table: Materials) -> Snapshot:
    """The same kilograms and temperatures in another table's quanta, noted in the ledger."""
    books, old = world.books, world.state.materials
    state = converted(world.state, table)

    def counted(cells: State) -> list[dict[str, int]]:
        return [readings.totals(cells), *books.doors.values()]

    for totals in counted(world.state):
        books.enter("materials", totals, -1)
    books.convert(old, table)
    for totals in counted(state):
        books.enter("materials", totals)
    return world._replace(state=state)
