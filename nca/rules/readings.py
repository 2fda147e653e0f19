"""What a sparse network can read of a state: any of a rule's fields, in any of a few ways.

An input is named `field.way`, such as `mass0.gap`. The list is the same for every rule, and
training picks from it. Each is an exact integer, in the state's own quanta.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Annotated, Literal

from solvers.cells import Cells, describe
from solvers.faces import DIRECTIONS
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.process import Plane
from solvers.properties import Properties, key_of
from solvers.settings import between
from solvers.state import Fields, Terrain
from solvers.units import CAPACITY_BITS, ENERGY_BITS, MAX_TEMPERATURE, ROOM_TEMPERATURE
from solvers.units import TEMPERATURE_BITS as _STATE_BITS

KEPT_TOP = 1 << 26  # the size of a value in a `given` or `other` array's plane
KELVIN_BITS = 15
# A temperature that the rule does not conserve. A cell with no matter has it nowhere else.
KELVIN = Plane(
    "rule.temperature",
    1 << KELVIN_BITS,
    round(MAX_TEMPERATURE) << KELVIN_BITS,
    round(ROOM_TEMPERATURE * (1 << KELVIN_BITS)),
)
_TOP = 1 << 28  # of any field
_LARGE, _SMALL = 1 << 31, 16  # bounds on an input: of an amount, and of a count of cells
_OFFSETS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_CORNERS = {"up_left": (-1, -1), "up_right": (-1, 1), "down_left": (1, -1), "down_right": (1, 1)}
# (along, across) of the cells round a face, whose own two are `a` and `b`.
_ROUND_FACE = {"a": (0, 0), "b": (1, 0), "before": (-1, 0), "after": (2, 0)}
_ROUND_FACE |= {"a_one": (0, -1), "a_other": (0, 1), "b_one": (1, -1), "b_other": (1, 1)}
# The difference across a face: of a field, of its Laplacian among open cells, of that one's...
GAPS = ("gap", "gap1", "gap2", "gap3")
# The ways that look no farther than they must. Training tries these in the most places.
NEAR = ("", "a", "b", "gap", "low", "high", "series", "here", "spread", "mix", "change")


@dataclass(frozen=True)
class Mass:
    """One of a rule's materials."""

    name: str
    phase: Literal["powder", "liquid", "gas"]
    whole: bool = False


@dataclass(frozen=True)
class Layout:
    """Where a rule's arrays lie in a state."""

    masses: tuple[Mass, ...] = ()
    kept: tuple[str, ...] = ()  # the planes of its `given` and `other` arrays
    temperature: Literal["", "conserved", "free"] = ""
    solids: tuple[Annotated[int, between(0, 2**31 - 1)], ...] = ()  # conductivities that part them
    capacity_bits: Annotated[int, between(0, 40)] = 0  # what is dropped from a heat capacity

    @property
    def planes(self) -> tuple[Plane, ...]:
        """Those that hold its arrays."""
        kept = [Plane(name, -KEPT_TOP, KEPT_TOP) for name in self.kept]
        return (*kept, *[KELVIN] * (self.temperature == "free"))

    @property
    def fields(self) -> list[str]:
        """The rule's own, in the order in which a tick changes them."""
        masses = [f"mass{i}" for i in range(len(self.masses))]
        kept = [f"kept{i}" for i in range(len(self.kept))]
        return [*masses, *["kelvin"] * bool(self.temperature), *kept]

    @property
    def sweeps(self) -> int:
        """How many of `GAPS` a net can read, and so how many sweeps one step can stand for.

        A tick with more to do has less of a kernel's margins left.
        """
        return 2 if self.temperature or self.kept else len(GAPS)

    def inputs(self, place: str, field: str) -> dict[str, int]:
        """All that a net for this field can read, with a bound on the size of each."""
        count, own = len(self.masses), self.fields
        amounts = [*own, "part"] + ["total", *(f"share{i}" for i in range(count))] * (count > 1)
        if self.temperature and any(mass.phase == "gas" for mass in self.masses):
            amounts.append("pressure")
        kinds = range(len(self.solids) + 2)
        counts = ["open", "ways", *(f"solid{kind}" for kind in kinds[1:] if self.solids)]
        small = {"one": 1}
        if place == "face":
            ways = [*_ROUND_FACE, "gap", "low", "high"]
            large = [f"{name}.{way}" for name in amounts for way in ways]
            large += [f"{name}.{way}" for name in own for way in GAPS[1 : self.sweeps]]
            small |= dict.fromkeys(DIRECTIONS, 1)
            if field == "kelvin":
                large += [f"capacity.{way}" for way in ("a", "b", "low", "high", "series")]
                small |= {f"pair{i}_{j}": 1 for i, j in combinations_with_replacement(kinds, 2)}
        else:
            ways = ["here", *_OFFSETS, *_CORNERS, "spread", "mix", "corners"]
            large = [f"{name}.{way}" for name in amounts for way in ways]
            large += [f"{name}.change" for name in own[: own.index(field)]]
            large += [f"{name}.to_{way}" for name in own[:count] for way in _OFFSETS]
        small |= {f"{name}.{way}": _SMALL for name in counts for way in ways}
        return small | dict.fromkeys(large, _LARGE)


class Readings:
    """The inputs at the start of a tick. A cell's also include what the tick has done so far."""

    def __init__(
        self, ops: Ops, layout: Layout, terrain: Terrain, fields: Fields, properties: Properties
    ) -> None:
        self.ops, self.layout, self.terrain = ops, layout, terrain
        self.fields, self.properties, self.zero = fields, properties, terrain.mass * 0
        self.flows: dict[str, list[Array]] = {}  # the legal ones, by field and then by face
        self.changes: dict[str, Array] = {}
        self._known: dict[str, Array] = {}

    @cached_property
    def cells(self) -> Cells:
        """What the residual pass needs."""
        return describe(self.ops, self.terrain, self.fields, self.properties)

    def channels(self, index: int) -> Mapping[int, Array]:
        """The channels that could hold one of the masses, each with whether it does.

        A kernel serves any materials of the same phases, so it learns which only as it runs.
        """
        mass, known = self.layout.masses[index], self.properties
        key = key_of(mass.name)
        return {i: self.zero + known.channels[i].key == key for i in known.phases()[mass.phase]}

    def amount(self, index: int, amounts: tuple[Array, ...]) -> Array:
        """One mass, among the channels'."""
        own = self.channels(index).items()
        return total([self.ops.where(holds, amounts[i], 0) for i, holds in own], self.zero)

    def energy_at(self, capacity: Array, kelvin: Array) -> Array:
        """Of cells with this heat capacity and this value of the field `kelvin`."""
        return self.ops.portion(capacity, kelvin, 1 << (CAPACITY_BITS + KELVIN_BITS - ENERGY_BITS))

    def field(self, name: str) -> Array:
        """Its value in each cell."""
        return self._once(name, lambda: self._field(name))

    def on_face(self, direction: str, name: str) -> Array:
        """An input on every lower face, or on every right one."""
        ops, (field, _, way) = self.ops, name.partition(".")

        def at(x: Array, along: int, across: int = 0) -> Array:
            return self._at(x, *((along, across) if direction == "down" else (across, along)))

        if name.startswith("pair"):
            # Their sum and their product tell two numbers, but not their order.
            kind, (i, j) = self.field("kind"), map(int, name[4:].split("_"))
            code = kind * at(kind, 1) + (kind + at(kind, 1)) * 2048
            return ops.where(code == i * j + (i + j) * 2048, 1, 0)
        if not way:
            return int(name in ("one", direction))
        if way in _ROUND_FACE:
            return at(self.field(field), *_ROUND_FACE[way])
        a = self._mixed(field, GAPS.index(way) if way in GAPS else 0)
        b = at(a, 1)
        if way == "series":  # ab / (a + b)
            return ops.divide(ops.wide(a) * b, ops.maximum(a + b, 1))
        if way in ("low", "high"):
            return ops.minimum(a, b) if way == "low" else ops.maximum(a, b)
        return a - b

    def in_cell(self, name: str) -> Array:
        """An input in every cell."""
        field, _, way = name.partition(".")
        if not way:
            return 1
        if way == "change":
            return self.changes.get(field, self.zero)
        if way.startswith("to_"):
            dy, dx = _OFFSETS[way[3:]]
            flow = self.flows[field][abs(dx)] if field in self.flows else self.zero
            return flow if dy + dx > 0 else -self._at(flow, dy, dx)
        if way == "mix":
            return self._mixed(field, 1)
        x = self.field(field)
        if way in ("spread", "corners"):
            return self._pull(x, self.zero + 1, _OFFSETS if way == "spread" else _CORNERS)
        return self._at(x, *(_OFFSETS | _CORNERS).get(way, (0, 0)))

    def _field(self, name: str) -> Array:
        ops, layout, stem = self.ops, self.layout, name.rstrip("0123456789")
        index = int(name[len(stem) :] or 0)
        masses = range(len(layout.masses))
        match stem:
            case "mass":
                return self.amount(index, self.fields.amounts)
            case "kept":
                return self.fields.hidden[layout.kept[index]]
            case "total":
                return ops.minimum(total([self.field(f"mass{i}") for i in masses], self.zero), _TOP)
            case "share":
                whole = ops.maximum(self.field("total"), 1)
                return ops.divide(ops.wide(self.field(f"mass{index}")) * (1 << 20), whole)
            case "kelvin":
                return self._kelvin()
            case "pressure":  # in quanta of gas at 512 K
                gases = [self.field(f"mass{i}") for i in masses if layout.masses[i].phase == "gas"]
                coarse = ops.scale(self.field("kelvin"), 1, 4)
                hot = ops.scale(ops.wide(total(gases, self.zero)), coarse, KELVIN_BITS + 5)
                return ops.narrow(ops.minimum(hot, _TOP))
            case "capacity":
                held = ops.scale(self.cells.capacity, 1, layout.capacity_bits)
                return ops.narrow(ops.minimum(held, KEPT_TOP))
            case "open":
                return ops.where(self.terrain.admits >= ADMITS["powder"], 1, 0)
            case "ways":
                near = [self._at(self.field("open"), *step) for step in _OFFSETS.values()]
                return total(near, self.zero)
            case "part":  # 2^24 over the number of open cells, among an open one and its neighbours
                part = self.zero + (1 << 24)
                for ways in range(1, len(_OFFSETS) + 1):
                    part = ops.where(self.field("ways") == ways, (1 << 24) // (ways + 1), part)
                return self.ops.where(self.field("open") > 0, part, 0)
            case "kind":
                above = [ops.where(self.terrain.conductivity > x, 1, 0) for x in layout.solids]
                return ops.where(self.terrain.mass > 0, total(above, self.zero) + 1, 0)
        return ops.where(self.field("kind") == index, 1, 0)

    def _kelvin(self) -> Array:
        ops, cells = self.ops, self.cells
        felt = ops.scale(cells.temperature, 1, _STATE_BITS - KELVIN_BITS)
        if self.layout.temperature != "free":
            return felt
        # The plane holds, unless the cell has been edited since the last tick.
        kept = self.fields.hidden[KELVIN.name]
        edited = abs(self.fields.energy - self.energy_at(cells.capacity, kept)) > 0
        return ops.when(edited & (cells.capacity > 0), lambda: [felt], [kept])[0]

    def _mixed(self, field: str, times: int) -> Array:
        """How far the open neighbours lie above each open cell, in all; and so on, many times."""

        def compute() -> Array:
            pull = self._pull(self._mixed(field, times - 1), self.field("open"), _OFFSETS)
            return clip(
                self.ops, self.ops.where(self.field("open") > 0, pull, 0), -_TOP // 2, _TOP // 2
            )

        return self._once(f"{field}.{times}", compute) if times else self.field(field)

    def _pull(self, x: Array, counted: Array, steps: Mapping[str, tuple[int, int]]) -> Array:
        shown = self.ops.where(counted > 0, x, 0)
        near = total([self._at(shown, *step) for step in steps.values()], self.zero)
        return near - x * total([self._at(counted, *step) for step in steps.values()], self.zero)

    def _at(self, x: Array, dy: int, dx: int) -> Array:
        return self.ops.shift(x, dy, dx) if dy or dx else x

    def _once(self, name: str, compute: Callable[[], Array]) -> Array:
        if name not in self._known:
            self._known[name] = compute()
        return self._known[name]
