"""The one function that traces a physics. Every compiled back end starts from its graph."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from solvers.conversion.candidates import candidates
from solvers.errors import Error
from solvers.materials import Materials, shipped_materials
from solvers.process import HEAT, Physics, Process
from solvers.properties import Properties, channel_order, mapped, properties_of
from solvers.state import Fields, Terrain
from solvers.tick import run_stage
from solvers.trace.nodes import NARROW, WIDE, Node, Tracer
from solvers.trace.schedule import Schedule, schedule
from solvers.units import DEFAULT_HEAT_SPEED

MAX_REACH = 8  # cells in one stage: what the kernels' margins allow for


class Traced(NamedTuple):
    """One stage as a graph."""

    planes: dict[int, Node]  # the next value of each plane that it writes, by the plane's number
    candidates: Node  # where matter may then convert


def trace(
    physics: Physics, properties: Properties, numbers: Sequence[int] = (), fixed: bool = False
) -> Traced:
    """Trace one stage of a physics.

    `numbers` are those of the planes, by default from 0 up: the terrain's, the channels', the
    physics' own and the energy's. The properties become parameters, numbered as `parameters_of`
    lists them, or if they are `fixed`, constants.
    """
    tracer, slots, places = Tracer(), count(), iter(numbers or count())

    def plane(kind: str = NARROW) -> Node:
        return tracer.plane(next(places), kind)

    terrain = Terrain(*(plane() for _ in Terrain._fields))
    amounts = tuple(plane() for _ in properties.channels)
    fields = Fields(amounts, {name: plane() for name in physics.defaults}, plane(WIDE))
    tracer.restless = {x.detail for x in _restless(physics, fields, properties)}
    known = mapped(tracer.narrow if fixed else lambda _: tracer.parameter(next(slots)), properties)
    after = run_stage(tracer, physics, terrain, fields, known).fields
    planes = {old.detail: new for old, new in zip(fields.planes(), after.planes(), strict=True)}
    return Traced(planes, candidates(tracer, terrain, after, known))


def parameters_of(properties: Properties) -> list[int]:
    """The values of a trace's parameters."""
    values: list[int] = []
    mapped(values.append, properties)
    return values


def trace_any(physics: Physics, materials: Materials) -> list[list[Node]]:
    """Each stage's outputs for any world of these materials. Two of a phase do all that more do."""
    mobile = sorted(materials.values(), key=channel_order)
    phases = ([m for m in mobile if m.phase == phase] for phase in ("powder", "liquid", "gas"))
    channels = [material for own in phases for material in own[:1] + own[1:][-1:]]
    properties = properties_of(channels, DEFAULT_HEAT_SPEED)
    return [list(trace(stage, properties).planes.values()) for stage in physics.stages]


def check_processes(processes: Sequence[Process], physics: Physics) -> None:
    """Refuse those of a physics' processes that no kernel could run as numpy does."""
    silent = Physics(tuple(Process(x.name, x.planes, stage=x.stage) for x in physics.processes))
    for process in Physics(tuple(processes)).processes:
        try:
            trace_any(silent.including([process]), shipped_materials())
        except Exception as error:  # it is the user's code that ran
            cause = error if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            raise Error(f"the process {process.name} cannot be compiled: {cause}") from error
    for outputs in trace_any(physics, shipped_materials()):
        scheduled(outputs)


def scheduled(outputs: Sequence[Node]) -> Schedule:
    """The stages of a kernel, if they fit within its margins."""
    plan = schedule(outputs)
    plan = plan if plan.reach <= MAX_REACH else schedule(outputs, head_start=1)
    if plan.reach > MAX_REACH:
        raise Error(f"these processes need a halo of {plan.reach} cells, and may have {MAX_REACH}")
    return plan


def _restless(physics: Physics, fields: Fields, properties: Properties) -> list[Node]:
    """The planes that may change while every process that settles is at rest."""
    if physics.carried:  # another stage may change any of them
        return fields.planes()
    planes = [fields.energy]
    for process in physics.processes:
        own = [plane for plane in process.planes if not (process.settles and plane.face)]
        planes += [fields.hidden[plane.name] for plane in own]
        if not process.settles:
            planes += [fields.amounts[i] for i in process.moved(properties) if i != HEAT]
    return planes
