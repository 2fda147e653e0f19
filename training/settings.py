"""Training settings: shipped defaults, under a user's TOML file, under `--set KEY=VALUE`."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from solvers import units
from solvers.errors import Error, plain, shown
from solvers.files import ASSETS, PathLike, canonical, check_version, read_toml
from solvers.settings import between, checked

FORMAT_VERSION = 1
_DEEPEST = 16  # tables and lists within each other: far more than any setting has
# These change how long a run goes and what it records, so a resumed run may alter them.
_FREE = ("steps", "device", "threads", "checkpoint_every", "evaluate_every", "caution")

Steps = Annotated[int, between(1, 10**8)]
Ticks = Annotated[int, between(1, 10**6)]
Side = Annotated[int, between(16, 1024)]  # of a scene, in cells
HeldOutSide = Annotated[int, between(16, 2048)]
Batch = Annotated[int, between(1, 1024)]
Share = Annotated[float, between(0, 1)]
Noise = Annotated[float, between(0, 0.1)]
Weight = Annotated[float, between(0, 1e6)]  # of a term in the loss
HeatSpeed = Annotated[float, between(1, units.MAX_HEAT_SPEED)]


@dataclass(frozen=True)
class Settings:
    """What every trainer is told. Each adds its own fields, whose types give their bounds."""

    DEFAULTS: ClassVar[str]  # the file in assets/configs that holds the defaults and explains each

    seed: Annotated[int, between(0, 2**32 - 1)]
    steps: Steps
    device: str
    threads: Annotated[int, between(1, 256)]
    if (
        TYPE_CHECKING
    ):  # each declares these itself, as `Config` takes its fields in a released order
        learning_rate: Share
        checkpoint_every: Steps
        evaluate_every: Steps

    @classmethod
    def of(cls, *tables: Mapping[str, Any], **settings: Any) -> Self:
        """The defaults, with these tables and then these settings on top, checked."""
        table: dict[str, Any] = {}
        for change in (read_settings(ASSETS / "configs" / cls.DEFAULTS), *tables, settings):
            table = merged(table, cls.normalised(change))
        table = {key: plain(value) for key, value in table.items()}
        # So that `steps = 1e4` is a whole number. A field of floats takes those too.
        table |= {key: int(x) for key, x in table.items() if type(x) is float and x.is_integer()}
        return checked(table, cls)

    @classmethod
    def normalised(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """A table as people write it, in the form that the fields declare."""
        return table

    def check_resumes(self, saved: Mapping[str, Any]) -> None:
        """Refuse to go on from a checkpoint whose `saved` settings would train differently."""
        for key, value in asdict(self).items():
            if key not in _FREE and saved.get(key, value) != value:
                raise Error(f"cannot resume: {key} was {saved[key]!r}, and is now {value!r}")


def read_settings(path: PathLike) -> dict[str, Any]:
    """One config file."""
    table = _shallow(read_toml(path), path)
    check_version(path, table.pop("version", FORMAT_VERSION), FORMAT_VERSION)
    return table


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """A table from texts such as `rule.retention=0.97`. Text needs no quotes."""
    table: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise Error(f"--set takes KEY=VALUE, such as noise=0, not {assignment!r}")
        try:
            value = tomllib.loads(f"x = {text}")["x"]
        except (ValueError, RecursionError):
            value = {"true": True, "false": False}.get(text.lower(), text)
        for part in reversed(key.split(".")):
            value = {canonical(part): value}
        table = merged(table, _shallow(value, f"--set {shown(key)}"))
    return table


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """One table on top of another, nested tables included."""
    table = dict(under)
    for key, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(table.get(key), Mapping)
        table[key] = merged(table[key], value) if nested else value
    return table


def _shallow(table: dict[str, Any], source: object) -> dict[str, Any]:
    """Refuse a table that is too deep for what copies, merges or stores it."""
    parts: list[Any] = [table]
    for _ in range(_DEEPEST):
        lists = (x.values() if isinstance(x, dict) else x for x in parts if type(x) in (dict, list))
        parts = [part for own in lists for part in own]
    if parts:
        raise Error(f"{source} is nested too deeply")
    return table
