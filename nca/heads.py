"""The layout of an NCA: one small network, a *head*, for each process and direction of face.

In the inertial physics a cell's faces depend on each other, so one head on the cell has all four.
Seen from above no direction is special, so one head serves both.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any, ClassVar, NamedTuple

from nca.layers import MAX_WIDTH, OPERAND_TOP, Layer
from nca.rules.moves import Move, check_moves
from nca.rules.readings import Layout
from nca.rules.sparse import Net, check_net
from solvers.errors import Error, shown, unknown, within
from solvers.faces import DIRECTIONS
from solvers.files import canonical
from solvers.inertial import perception as of_cells
from solvers.ops import Array, Ops
from solvers.perception.curves import INPUT_BITS, INPUT_TOP
from solvers.perception.drives import MAX_VIEW
from solvers.perception.features import DIFFERENCES, OWN, VIEWS
from solvers.perception.sight import Drive, Perception, neighbours
from solvers.perception.steered import STIRRED
from solvers.process import Plane, Process
from solvers.rule import classic
from solvers.settings import between, checked
from solvers.top_down import perception as of_faces
from solvers.units import ONE, RATE_BITS

MAX_LAYERS = 4  # hidden ones
MAX_KINDS = 15
MAX_HIDDEN = 32
MAX_FIELDS = 32
MAX_SUBSTEPS = 32
_ACTIVATION_BITS = 9
_OF_CORRECTORS = ("own", "drives", "widths", "hidden")  # the fields that one has a use for
_OF_RULES = ("layout", "nets", "moves")
_NAMES = ("views", "differences", "own", "around", "drives", "trades")  # the fields that list names


@dataclass(frozen=True)
class Head:
    """What one network sees and gates, by the names in `solvers.perception`, and its size."""

    PHYSICS: ClassVar[str] = "classic"
    IDLE: ClassVar[float] = 0.05  # a new network's gates, which then do next to nothing

    process: str
    direction: str
    drives: tuple[str, ...]
    trades: tuple[str, ...] = ()
    widths: tuple[Annotated[int, between(1, MAX_WIDTH)], ...] = ()  # of its hidden layers
    # Values that it keeps on each face. The first is added to the flow, as its momentum.
    hidden: Annotated[int, between(0, MAX_HIDDEN)] = 0
    views: tuple[str, ...] = ()  # of the face's two cells
    differences: tuple[str, ...] = ()  # across the face
    own: tuple[str, ...] = ()  # of the face itself; "hidden" is each of its hidden values
    view: Annotated[int, between(0, MAX_VIEW)] = 0  # it sees this many steps past those two cells
    around: tuple[str, ...] = ()  # of those others, which also show the first of the differences
    # The densities that part its channels' materials, or else the conductivities that part cells.
    kinds: tuple[Annotated[int, between(0, 2**31 - 1)], ...] = ()
    lead: str = ""  # it sees a face from the cell with more of this field of `Cells`, or from `a`
    mirrored: bool = True  # whether a mirrored map gives exactly the mirrored result

    @property
    def name(self) -> str:
        """Such as `liquid_down`."""
        return f"{self.process}_{self.direction}"

    @property
    def declared(self) -> Process:
        """The process that it stands in for."""
        return _PROCESSES[self.process]

    @property
    def perception(self) -> Perception:
        """What that process offers a network."""
        assert self.declared.perception is not None
        return self.declared.perception

    @property
    def per_channel(self) -> bool:
        """Whether it runs once for each material, and not once for the whole phase."""
        return self.perception.drives[self.drives[0]].per_channel

    @property
    def displaces(self) -> bool:
        """Whether it also gates how much of a second phase the first pushes back."""
        return len(self.declared.moves) > 1 and not self.per_channel

    @property
    def symmetric(self) -> bool:
        """Whether it must not be able to tell the face's two cells apart by their places."""
        return self.mirrored and self.direction == "side"

    @property
    def plane_names(self) -> list[str]:
        """Those of its hidden values, such as `liquid.down`, `liquid.down.1`."""
        stem = f"{self.process}.{self.direction}"
        return [f"{stem}.{i}" if i else stem for i in range(self.hidden)]

    @property
    def planes(self) -> list[Plane]:
        """Their declarations."""
        return [Plane(name, face=self.direction) for name in self.plane_names]

    @property
    def inputs(self) -> int:
        """How many features the network takes. `nca.perceive` makes them."""
        own = sum([self.hidden if name == "hidden" else 1 for name in self.own])
        around = len(neighbours(self.view)) * (len(self.around) + 1)
        kinds = len(self.kinds) * (1 if self.per_channel else 2)
        facing = bool(self.lead) and not self.symmetric
        return 2 * len(self.views) + len(self.differences) + own + around + kinds + facing

    @property
    def outputs(self) -> int:
        """How many gates it gives. `nca.update` says what each does."""
        drives = len(self.drives)
        return drives + self.displaces + self.hidden * (drives + 1) + len(self.trades)

    @property
    def ports(self) -> Sequence[Any]:
        """What needs a torch module: each has a `name`, `inputs` and `outputs`."""
        return [self]

    @property
    def made(self) -> tuple[str, ...]:
        """The materials whose totals it may change, and "energy" if it may change that."""
        return ()

    def layers(self) -> Iterator[Layer]:
        """Each rounds its sums down, and clamps them from 0 to its top."""
        inputs, bits, top = self.inputs, INPUT_BITS, INPUT_TOP
        for index, outputs in enumerate((*self.widths, self.outputs)):
            last = index == len(self.widths)
            scales = (RATE_BITS, ONE) if last else (_ACTIVATION_BITS, OPERAND_TOP)
            name = f"{self.name}.{index}"
            yield Layer(name, inputs, outputs, bits, top, 9 if index else 8, *scales)
            inputs, (bits, top) = outputs, scales


@dataclass(frozen=True)
class Corrector(Head):
    """The one head of a physics that keeps its hand-written rule. Its gates are signed."""

    IDLE = 0.5
    OFFERED: ClassVar[Any]  # the module whose `FEATURES` and `DRIVES` its `own` and `drives` name
    SEEN: ClassVar[int]  # the features that it makes of each hidden value

    @property
    def per_channel(self) -> bool:
        return False

    @property
    def planes(self) -> list[Plane]:
        return [*(Plane(name, -INPUT_TOP, INPUT_TOP) for name in self.plane_names), STIRRED]

    @property
    def inputs(self) -> int:
        return sum([self.OFFERED.FEATURES[name][0] for name in self.own]) + self.SEEN * self.hidden


@dataclass(frozen=True)
class CellHead(Corrector):
    """It runs on each cell, and has a gate for each drive on each of four faces."""

    PHYSICS, SEEN = "inertial", 2
    OFFERED: ClassVar[Any] = of_cells

    @property
    def outputs(self) -> int:
        return 4 * len(self.drives) + self.hidden


@dataclass(frozen=True)
class FaceHead(Corrector):
    """It runs on the faces of both directions."""

    PHYSICS, SEEN = "top_down", 3
    OFFERED: ClassVar[Any] = of_faces

    @property
    def plane_names(self) -> list[str]:
        return [f"{self.process}.{i}.{face}" for face in DIRECTIONS for i in range(self.hidden)]

    @property
    def outputs(self) -> int:
        return len(self.drives) + self.hidden


class Port(NamedTuple):
    """Where a user's own module stands in a `RuleHead`."""

    name: str
    inputs: int
    outputs: int


@dataclass(frozen=True)
class RuleHead(Head):
    """The one head of a sparse model of a user's rule. It holds its own weights."""

    layout: Layout = field(default_factory=Layout)
    nets: tuple[Net, ...] = ()
    moves: tuple[Move, ...] = ()

    @property
    def per_channel(self) -> bool:
        return True

    @property
    def ports(self) -> Sequence[Any]:
        return [self.port(net) for net in self.nets if net.gated]

    @property
    def made(self) -> tuple[str, ...]:
        changed = {net.field for net in self.nets if net.place == "cell"}
        names = [x.name for i, x in enumerate(self.layout.masses) if f"mass{i}" in changed]
        return (*names, *["energy"] * bool(names or self.layout.temperature == "free"))

    def port(self, net: Net) -> Any:
        """A gated net's module sees each of its sums, and has a gate for and a gate against it."""
        return Port(f"{net.field}_{net.place}", len(net.units), 2 * len(net.units))

    def layers(self) -> Iterator[Layer]:
        return iter(())


_CORRECTORS: dict[str, type[Corrector]] = {"transport_cell": CellHead, "liquid_face": FaceHead}
Heads = tuple[Head, ...]
# (ops, head, features) -> gates from 0 to ONE
Gates = Callable[[Ops, Head, Sequence[Array]], Sequence[Array]]
_PROCESSES = {process.name: process for process in classic().processes}


def heads_from(table: object) -> Heads:
    """Both heads of each process that a model runs, from a table of their fields by name."""
    places = {f"{name}_{way}": (name, way) for name in _PROCESSES for way in DIRECTIONS}
    if not isinstance(table, Mapping) or not table:
        raise Error(f"heads must be a table of one or more, not {shown(table)}")
    if len(table) == 1 and (name := next(iter(table))) in _CORRECTORS:
        with within(f"head {name}"):
            return (_corrector(name, table[name]),)
    if list(table) == ["rule_cell"]:
        with within("head rule_cell"):
            return (_rule_head(table["rule_cell"]),)
    for name in table.keys() - places.keys():
        raise unknown("head", name, places)
    heads, processes = [], {places[name][0] for name in table}
    for name, (process, direction) in places.items():
        if process in processes:
            with within(f"head {name}"):
                heads.append(_head(_PROCESSES[process], direction, table.get(name)))
    return tuple(heads)


def heads_table(heads: Heads) -> dict[str, dict[str, Any]]:
    """The reverse of `heads_from`."""
    rows = {head.name: asdict(head) for head in heads}
    for name, row in rows.items():
        del row["process"], row["direction"]
        keys = _OF_CORRECTORS if name in _CORRECTORS else _OF_RULES if "nets" in row else row
        rows[name] = {x: row[x] for x in keys}
    return rows


def _rule_head(row: object) -> RuleHead:
    table = checked(row, dict[str, Any], "its table")
    for key in table.keys() - set(_OF_RULES):
        raise unknown("key", key, _OF_RULES)
    head = checked({**table, "process": "rule", "direction": "cell", "drives": ()}, RuleHead)
    layout = head.layout
    if max(len(layout.masses), len(layout.solids) + 1, len(layout.kept)) > MAX_FIELDS:
        raise Error(f"it may have {MAX_FIELDS} each of masses, solids and other arrays")
    masses, conducts = layout.fields[: len(layout.masses)], layout.temperature == "conserved"
    free = {(x, "cell") for x in layout.fields if x != "kelvin" or not conducts}
    free |= {(x, "face") for x in (*masses, *["kelvin"] * conducts)}
    for net in head.nets:
        if (net.field, net.place) not in free:
            raise Error(f"{shown(net.field)} cannot have this net in each {net.place}")
        free.remove((net.field, net.place))
        known = layout.inputs(net.place, net.field)
        for name in set(net.inputs) - known.keys():
            raise unknown("input", name, known)
        check_net(net, [known[name] for name in net.inputs])
    if len({x.name for x in layout.masses}) + len(set(layout.planes)) < len(
        [*masses, *layout.planes]
    ):
        raise Error("it names a material or a plane twice")
    check_moves(head.moves)
    return head


def _corrector(name: str, row: object) -> Corrector:
    kind, (process, direction) = _CORRECTORS[name], name.split("_")
    if not isinstance(row, Mapping):
        raise Error("its table is missing")
    for key in row.keys() - set(_OF_CORRECTORS):
        raise unknown("key", key, _OF_CORRECTORS)
    head = checked({**row, "process": process, "direction": direction}, kind)
    _check_names(head, {"own": kind.OFFERED.FEATURES, "drives": kind.OFFERED.DRIVES})
    if not (head.own and head.drives) or len(head.widths) > MAX_LAYERS:
        raise Error(
            f"it needs something to see and to steer, and may have {MAX_LAYERS} hidden layers"
        )
    return head


def _check_names(head: Head, allowed: Mapping[str, Collection[str]]) -> None:
    for key, known in allowed.items():
        for name in (chosen := getattr(head, key)):
            if name not in known:
                raise unknown(f"entry in {key},", name, known or ["none"])
            if chosen.count(name) > 1:
                raise Error(f"{key} lists {name!r} twice")


def _head(process: Process, direction: str, row: object) -> Head:
    if not isinstance(row, Mapping):
        raise Error("its table is missing")
    assert process.perception
    lead = process.perception.lead
    defaults = {"hidden": len(process.planes_on(direction)), "lead": lead * (direction == "side")}
    head = checked({**defaults, **row, "process": process.name, "direction": direction}, Head)
    names: dict[str, Any] = {key: _renamed(getattr(head, key)) for key in _NAMES}
    head = replace(head, **names)
    _check(head, process.perception)
    return head


def _renamed(names: Iterable[str]) -> tuple[str, ...]:
    """Version 1 of configs and models called the viscosity thickness."""
    return tuple("viscosity" if name == "thickness" else name for name in map(canonical, names))


def _check(head: Head, offered: Perception) -> None:
    def usable(drives: Mapping[str, Drive]) -> list[str]:
        return [name for name, x in drives.items() if x.sideways or head.direction == "down"]

    allowed: dict[str, Collection[str]] = {
        **{"views": VIEWS, "around": VIEWS, "differences": DIFFERENCES},
        **{"drives": usable(offered.drives), "trades": usable(offered.trades)},
        "own": [*OWN, *["hidden"] * bool(head.hidden)],
    }
    _check_names(head, allowed)
    if head.lead not in (leads := {offered.lead, offered.amount, *[""] * (not head.symmetric)}):
        raise unknown("lead", head.lead, sorted(leads))
    if len({offered.drives[name].per_channel for name in head.drives}) != 1:
        raise Error("it needs drives, either all on its whole phase or all on single channels")
    seen = head.views + head.around
    faults = {
        "it needs something to see": not head.inputs,
        f"it may have {MAX_LAYERS} hidden layers": len(head.widths) > MAX_LAYERS,
        f"it may have {MAX_KINDS} kinds": len(head.kinds) > MAX_KINDS,
        f"{head.process} keeps no hidden values": head.hidden and not offered.hidden_bits,
        "a wider view needs a difference to show": head.view and not head.differences,
        "trades need drives on the whole phase": head.trades and head.per_channel,
        "share needs drives on single channels": "share" in seen and not head.per_channel,
        "to tell materials apart, its views must include share": head.per_channel
        and "share" not in head.views
        and ("share" in seen or head.kinds),
    }
    for fault, holds in faults.items():
        if holds:
            raise Error(fault)
