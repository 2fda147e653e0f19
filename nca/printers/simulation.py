"""A physics with its materials and weights, traced into the graphs that every target prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nca.model import Model
from solvers.conversion.plan import Plan, plan_for
from solvers.conversion.planes import NAMES
from solvers.conversion.step import step as convert
from solvers.materials import Material, Materials
from solvers.process import Physics
from solvers.properties import properties_of
from solvers.state import Fields, State, Terrain, terrain_table
from solvers.trace.nodes import NARROW, WIDE, Node, Tracer
from solvers.trace.step import trace

# The planes of a cell, in order: these two, the channels, the physics' own, and the energy.
# The rows of the solid table are numbered on from those.
SOLID, MASS, FIRST_CHANNEL = 0, 1, 2


class Dense(NamedTuple):
    """One layer in integers: (weight @ x + bias) >> shift, held from 0 to top."""

    weight: np.ndarray
    bias: np.ndarray
    shift: int
    top: int


@dataclass(frozen=True, eq=False)
class Simulation:
    """All that decides what a step computes."""

    physics: Physics
    model: Model | None  # the weights of its networks
    materials: Materials
    heat_speed: float
    plan: Plan  # its channels, and the conversions among them

    @classmethod
    def of(
        cls, physics: Physics, model: Model | None, state: State, extra: Iterable[Material] = ()
    ) -> "Simulation":
        """With the state's channels, the extra ones, and all that they or any solid can become."""
        table = state.materials
        solids = (material for material in table.values() if material.phase == "solid")
        names = frozenset(material.name for material in (*state.channels, *extra, *solids))
        return cls(physics, model, table, state.heat_speed, plan_for(table, names))

    @property
    def channels(self) -> tuple[Material, ...]:
        """The mobile materials, in channel order."""
        return self.plan.channels

    @property
    def converts(self) -> bool:
        """Whether a step of conversions follows each tick."""
        return bool(self.materials.conversions)

    @property
    def solid_table(self) -> np.ndarray:
        """Each plane of `Terrain` after the mass, for each value of `State.solid`."""
        return np.array(terrain_table(self.materials))

    @property
    def hidden(self) -> range:
        """The planes of the processes."""
        first = FIRST_CHANNEL + len(self.channels)
        return range(first, first + len(self.physics.planes))

    @property
    def energy(self) -> int:
        """The energy's plane, which is the last, and the only wide one."""
        return self.hidden.stop

    @property
    def terrain(self) -> list[int]:
        """The planes of `Terrain`."""
        return [MASS, *range(self.energy + 1, self.energy + len(Terrain._fields))]

    def plane_of(self, channel: Material) -> int:
        """A channel's plane."""
        return FIRST_CHANNEL + self.channels.index(channel)

    @cached_property
    def layers(self) -> dict[int, Dense]:
        """The network's layers, by the offset at which a traced perceptron finds each."""
        model, found, offset = self.model, {}, 0
        for layer in model.layers() if model else []:
            assert model
            weight, bias = (x.astype(np.int64) for x in model.parts(layer))
            found[offset] = Dense(weight, bias, layer.shift, layer.output_top)
            offset += layer.words
        return found

    def layers_in(self, perceptron: Node) -> list[tuple[int, Dense]]:
        """A traced perceptron's layers, with their offsets."""
        start, shape = perceptron.detail
        return [item for item in self.layers.items() if item[0] >= start][: len(shape)]


class Step(NamedTuple):
    """What one kernel computes for each cell."""

    planes: dict[int, Node]  # the new value of each plane that it writes
    candidates: Node | None = None  # after a tick: where matter may convert
    lots: list[Node] | None = None  # for conversions: how many ran, of each of the plan's moves

    def outputs(self) -> list[Node]:
        """All of them."""
        flags = [] if self.candidates is None else [self.candidates]
        return [*self.planes.values(), *flags, *(self.lots or [])]


def traced_tick(simulation: Simulation, channels: Sequence[Material], fixed: bool) -> list[Step]:
    """Each stage of a substep of some of the channels. The others must be empty.

    The materials' properties become parameters, or if they are `fixed`, constants.
    """
    moving = [*map(simulation.plane_of, channels), *simulation.hidden, simulation.energy]
    properties, stages = properties_of(channels, simulation.heat_speed), simulation.physics.stages
    traced = [trace(stage, properties, simulation.terrain + moving, fixed) for stage in stages]
    flags = traced[-1].candidates if simulation.converts else None
    return [*(Step(x.planes) for x in traced[:-1]), Step(traced[-1].planes, flags)]


def traced_conversions(simulation: Simulation) -> Step:
    """The phase changes and the reactions."""
    tracer = Tracer()
    planes = [tracer.plane(i, NARROW) for i in range(simulation.hidden.start)]
    terrain = Terrain(*(tracer.plane(i, NARROW) for i in simulation.terrain))
    numbers = dict(zip(simulation.physics.defaults, simulation.hidden, strict=True))
    hidden = {name: tracer.plane(i, NARROW) for name, i in numbers.items() if name in NAMES}
    fields = Fields(tuple(planes[FIRST_CHANNEL:]), hidden, tracer.plane(simulation.energy, WIDE))
    after, written, lots, _ = convert(tracer, planes[SOLID], terrain, fields, simulation.plan)
    values = dict(enumerate([after.solid, after.mass, *after.amounts]))
    values |= {numbers[name]: node for name, node in written.items()}
    return Step(values | {simulation.energy: after.energy}, lots=lots)
