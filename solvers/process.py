"""A physics is a list of processes, and a process declares its planes.

The tick, saves, the checksum, sleeping, strips and the exports all work from these declarations.
docs/processes.md shows how to write one.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from solvers.cells import Cells
from solvers.errors import Error, shown, unknown, whole_number
from solvers.faces import DIRECTIONS, Face
from solvers.material import PHASES
from solvers.ops import Array, Ops
from solvers.perception.sight import Perception
from solvers.properties import Properties
from solvers.units import MAX_PLANE

HEAT = -1  # the key of a conductance among a face's flows
MOVABLE = (*PHASES[1:], "heat")

# By channel, the quanta that cross a face; by HEAT, its conductance; by name, a plane's next value.
Changes = Mapping[Any, Array]
FaceRule = Callable[[Ops, Face, Properties], Changes]
# (ops, the cells, every plane by name) -> the next value of each of its own planes, by name
CellRule = Callable[[Ops, Cells, Mapping[str, Array]], Mapping[str, Array]]
# The same, and by (direction of face, channel), the quanta that cross that face.
JointRule = Callable[[Ops, Cells, Mapping[str, Array], Properties], Changes]


@dataclass(frozen=True)
class Plane:
    """One integer for each cell, which lasts from tick to tick and is held within its bounds."""

    name: str
    low: int = -MAX_PLANE
    high: int = MAX_PLANE
    default: int = 0  # in a new world, and in a save that lacks the plane
    face: str = ""  # "down" or "side", if it belongs to that face of the cell

    def __post_init__(self) -> None:
        _check_name("plane", self.name)
        low, high = -MAX_PLANE, MAX_PLANE
        low = whole_number(f"the low bound of {self.name}", self.low, low, high)
        high = whole_number(f"the high bound of {self.name}", self.high, low, high)
        default = whole_number(f"the default of {self.name}", self.default, low, high)
        self.__dict__.update(low=low, high=high, default=default)
        if self.face not in ("", *DIRECTIONS):
            raise unknown("face", self.face, DIRECTIONS)


def face_planes(stem: str) -> tuple[Plane, ...]:
    """A signed plane for each direction of face, such as `liquid.down` and `liquid.side`."""
    return tuple(Plane(f"{stem}.{face}", face=face) for face in DIRECTIONS)


@dataclass(frozen=True)
class Process:
    """One part of a physics. Its rules are branch-free integer code over `solvers.ops.Ops`."""

    name: str
    planes: tuple[Plane, ...] = ()
    # The next values of its cell planes. One that it leaves out stays as it is.
    update: CellRule | None = None
    # What should cross each face, and the next values of its planes on that face. One that it
    # leaves out returns to its default. The residual pass makes any flows legal.
    flows: FaceRule | None = None
    # What those may move, of `MOVABLE`. In a world without the first of these, they are not run.
    moves: tuple[str, ...] = ()
    where: Callable[[Face], Array] | None = None  # the faces that have flows; by default, all
    # Whether its flows come to rest while heat and gas go on. It may then sleep on its own.
    settles: bool = False
    perception: Perception | None = None  # what a network that learns it can see and gate
    # In place of `update` and `flows`, where a cell's faces depend on each other. It is always run.
    joint: JointRule | None = None
    stage: int = 0  # processes of a lower stage run, and are applied, before it
    # For a learned rule, in place of all the rest: the whole of its stage, as `tick.run_stage`.
    advance: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        _check_name("process", self.name)
        for name, kind in (("planes", Plane), ("moves", str)):
            given = getattr(self, name)
            if not isinstance(given, list | tuple) or not all(isinstance(x, kind) for x in given):
                raise Error(f"the {name} of {self.name} must be a list, not {shown(given)}")
            self.__dict__[name] = tuple(given)
        self.__dict__["stage"] = whole_number(f"the stage of {self.name}", self.stage, -8, 8)
        if self.joint and (self.update or self.flows):
            raise Error(f"{self.name} has a joint rule, so it can have no update or flows")
        for moved in set(self.moves) - set(MOVABLE):
            raise unknown("thing to move,", moved, MOVABLE)

    def moved(self, properties: Properties) -> tuple[int, ...]:
        """The keys of its flows: none, if the world has nothing for it to move."""
        keys = [(properties.phases() | {"heat": (HEAT,)})[name] for name in self.moves]
        return sum(keys, ()) if keys and keys[0] else ()

    def planes_on(self, face: str) -> dict[str, Plane]:
        """Its planes on one direction of face, or with "", those of the cell itself."""
        return {plane.name: plane for plane in self.planes if plane.face == face}


@dataclass(frozen=True)
class Physics:
    """Processes. Those of one stage all start from the same state, and their flows add up."""

    processes: tuple[Process, ...]
    substeps: int = 1  # how many times they run in a tick
    carried: tuple[Plane, ...] = ()  # in one stage of a physics, the planes of all its stages

    def __post_init__(self) -> None:
        # Processes of different stages may declare the very same plane, and take turns to write it.
        groups: list[Any] = [("processes", self.processes), ("planes", self.planes)]
        for stage in {process.stage for process in self.processes}:
            own = [
                x for process in self.processes if process.stage == stage for x in process.planes
            ]
            groups.append(("planes", tuple(own)))
            sharing = [process for process in self.processes if process.stage == stage]
            if len(sharing) > 1 and any(process.advance for process in sharing):
                raise Error(f"stage {stage} is the model's own: give your process one from 0 up")
        for kind, things in groups:
            names = [thing.name for thing in things]
            for name in names:
                if names.count(name) > 1:
                    raise Error(f"two {kind} are named {name!r}")

    @property
    def planes(self) -> tuple[Plane, ...]:
        """Those of every process."""
        own = [plane for process in self.processes for plane in process.planes]
        return tuple(dict.fromkeys([*self.carried, *own]))

    @property
    def stages(self) -> tuple["Physics", ...]:
        """What a substep runs, one after another. Each is one kernel."""
        numbers = sorted({process.stage for process in self.processes})
        if len(numbers) < 2:
            return (self,)
        groups = [tuple([x for x in self.processes if x.stage == number]) for number in numbers]
        return tuple([Physics(group, 1, self.planes) for group in groups])

    @property
    def defaults(self) -> dict[str, int]:
        """Each plane's, by its name."""
        return {plane.name: plane.default for plane in self.planes}

    def named(self, name: str) -> Process:
        """One of the processes."""
        return {process.name: process for process in self.processes}[name]

    def including(self, others: Iterable[Process]) -> "Physics":
        """With more processes. Each takes the place of any that has its name."""
        merged = {process.name: process for process in (*self.processes, *others)}
        return replace(self, processes=tuple(merged.values()))


def _check_name(kind: str, name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_.]{0,63}", name)):
        raise Error(f"a {kind}'s name is up to 64 of a-z, 0-9, _ and ., not {shown(name)}")
