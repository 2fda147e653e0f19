"""The one description of a step: the physics, traced into a graph that every target prints."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nca.engines import Setup
from nca.model import Model
from solvers.conversion.candidates import candidates
from solvers.conversion.plan import Plan, plan_for
from solvers.conversion.step import step as convert
from solvers.materials import Material, Materials
from solvers.properties import mapped, properties_of
from solvers.proposal import Process, substeps_of
from solvers.state import HIDDEN, Fields, State, Terrain, terrain_table
from solvers.tick import tick
from solvers.trace.nodes import NARROW, WIDE, Node, Tracer

# The planes of a cell, in order: these two, the channels, the hidden values, and the energy.
SOLID, MASS, FIRST_CHANNEL = 0, 1, 2


class Dense(NamedTuple):
    """One layer in integers: (weight @ x + bias) >> shift, held from 0 to top."""

    weight: np.ndarray
    bias: np.ndarray
    shift: int
    top: int


@dataclass(frozen=True, eq=False)
class Physics:
    """All that decides what a step computes."""

    setup: Setup
    materials: Materials
    heat_speed: float
    plan: Plan  # its channels, and the conversions among them

    @classmethod
    def of(cls, setup: Setup, state: State, extra: Iterable[Material] = ()) -> "Physics":
        """With the state's channels, the extra ones, and all that they or any solid can become."""
        table = state.materials
        solids = (material for material in table.values() if material.phase == "solid")
        names = frozenset(material.name for material in (*state.channels, *extra, *solids))
        return cls(setup, table, state.heat_speed, plan_for(table, names))

    @property
    def channels(self) -> tuple[Material, ...]:
        """The mobile materials, in channel order."""
        return self.plan.channels

    @property
    def converts(self) -> bool:
        """Whether a step of conversions follows each tick."""
        return bool(self.materials.conversions)

    @property
    def substeps(self) -> int:
        """How often the flows run in one tick."""
        return substeps_of(self.process())

    @property
    def solid_table(self) -> np.ndarray:
        """Each plane of `Terrain` after the mass, for each value of `State.solid`."""
        return np.array(terrain_table(self.materials))

    @property
    def hidden(self) -> range:
        """The hidden planes."""
        first = FIRST_CHANNEL + len(self.channels)
        return range(first, first + len(HIDDEN))

    @property
    def energy(self) -> int:
        """The energy's plane, which is the last, and the only wide one."""
        return self.hidden.stop

    def plane_of(self, channel: Material) -> int:
        """A channel's plane."""
        return FIRST_CHANNEL + self.channels.index(channel)

    @cached_property
    def layers(self) -> dict[int, Dense]:
        """The network's layers, by the offset at which a traced perceptron finds each."""
        model, found, offset = self.setup.model, {}, 0
        if self.setup.engine == "nca" and isinstance(model, Model):
            for layer in model.layers():
                weight, bias = (x.astype(np.int64) for x in model.parts(layer))
                found[offset] = Dense(weight, bias, layer.shift, layer.output_top)
                offset += weight.size + bias.size
        return found

    def layers_in(self, perceptron: Node) -> list[tuple[int, Dense]]:
        """A traced perceptron's layers, with their offsets."""
        start, shape = perceptron.detail
        return [item for item in self.layers.items() if item[0] >= start][: len(shape)]

    def process(self) -> Process:
        """The rule or the network, in the form that can be traced."""
        if self.setup.engine != "nca":
            return self.setup.rule()
        assert isinstance(self.setup.model, Model)
        return self.setup.model.on_kernel()[0]


class Step(NamedTuple):
    """What one kernel computes for each cell."""

    planes: dict[int, Node]  # the new value of each plane that it writes
    candidates: Node | None = None  # after a tick: where matter may convert
    lots: list[Node] | None = None  # for conversions: how many ran, of each of the plan's moves

    def outputs(self) -> list[Node]:
        """All of them."""
        flags = [] if self.candidates is None else [self.candidates]
        return [*self.planes.values(), *flags, *(self.lots or [])]


def traced_tick(
    physics: Physics, channels: Sequence[Material], numbers: list[int] | None = None
) -> Step:
    """The flows of some of the channels. The others must be empty.

    The materials' properties become constants, or else parameters that are added to `numbers`.
    """
    tracer = Tracer()

    def number(value: int) -> Node:
        if numbers is None:
            return tracer.narrow(value)
        numbers.append(value)
        return tracer.parameter(len(numbers) - 1)

    planes, terrain = _inputs(tracer, physics)
    moving = [*map(physics.plane_of, channels), *physics.hidden, physics.energy]
    properties = mapped(number, properties_of(channels, physics.heat_speed))
    airy = [i for i, name in zip(physics.hidden, HIDDEN, strict=True) if name.startswith("gas")]
    tracer.restless = {*(moving[i] for i in properties.gases), *airy, physics.energy}
    amounts = tuple(planes[i] for i in moving[: len(channels)])
    fields = Fields(amounts, tuple(planes[i] for i in physics.hidden), planes[-1])
    after = tick(tracer, physics.process(), terrain, fields, properties).fields
    flags = candidates(tracer, terrain, after, properties) if physics.converts else None
    return Step(dict(zip(moving, after.planes(), strict=True)), flags)


def traced_conversions(physics: Physics) -> Step:
    """The phase changes and the reactions."""
    tracer = Tracer()
    planes, terrain = _inputs(tracer, physics)
    amounts = tuple(planes[FIRST_CHANNEL : physics.hidden.start])
    fields = Fields(amounts, (), planes[-1])
    after, lots = convert(tracer, planes[SOLID], terrain, fields, physics.plan)
    values = dict(enumerate([after.solid, after.mass, *after.amounts]))
    return Step(values | {physics.energy: after.energy}, lots=lots)


def _inputs(tracer: Tracer, physics: Physics) -> tuple[list[Node], Terrain]:
    """The planes of the state. The rows of the solid table are numbered on from those."""
    planes = [tracer.plane(i, NARROW) for i in range(physics.energy)]
    planes.append(tracer.plane(physics.energy, WIDE))
    rows = [tracer.plane(len(planes) + row, NARROW) for row in range(len(physics.solid_table))]
    return planes, Terrain(planes[MASS], *rows)


def never_negative(nodes: Sequence[Node], signed_planes: Collection[int]) -> set[int]:
    """The numbers of the nodes that are sure to be zero or more. They round by a plain shift."""
    sure: set[int] = set()
    for node in nodes:
        args = [arg.number in sure for arg in node.args]
        match node.op:
            case "constant":
                holds = node.detail >= 0
            case "plane":
                holds = node.detail not in signed_planes
            case "portion" | "parameter":
                holds = True
            case "maximum":
                holds = any(args) or is_magnitude(node)
            case "where" | "stir":
                holds = all(args[1:])
            case "shrink":
                holds = args[0] and node.detail[0] >= 0
            case "pick" if node.args[0].op == "when":
                values = node.args[0].args[1:]
                holds = all(x.number in sure for x in values[node.detail :: len(values) // 2])
            case "pick":
                holds = node.args[0].op == "perceptron"
            case "add" | "mul" | "minimum" | "scale" | "divide" | "cast" | "shift":
                holds = all(args)
            case _:
                holds = False
        if holds:
            sure.add(node.number)
    return sure


def is_magnitude(node: Node) -> bool:
    """Whether this is what `abs` traces to: the larger of x and 0 − x."""
    if node.op != "maximum" or node.args[1].op != "sub":
        return False
    zero, value = node.args[1].args
    return zero.is_zero and value is node.args[0]
