"""The tick of a sparse model: whole cells move, matter and heat flow, and then each cell changes.

Only the parts that its rule has are run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from nca.heads import Gates, RuleHead
from nca.rules import heat
from nca.rules.moves import CERTAIN, DICE, MOVED, PER_STAGE, Move, after_moves
from nca.rules.readings import KELVIN, KEPT_TOP, Layout, Readings
from nca.rules.sparse import UNIT_BITS, UNIT_TOP, Net, sums_of
from solvers import residual
from solvers.cells import heat_capacity, temperature_of
from solvers.faces import DIRECTIONS
from solvers.material import ADMITS
from solvers.ops import Array, Ops, clip, total
from solvers.perception.curves import linear
from solvers.process import Physics, Process
from solvers.properties import Properties
from solvers.proposal import Proposal
from solvers.state import Fields, Terrain
from solvers.tick import Tick
from solvers.units import MAX_CONDUCTANCE, MAX_FILL, MAX_GAS, RATE_BITS

_FIRST_STAGE = -8  # so that a user's own processes, at 0, come after


def physics_of(head: RuleHead, gates: Gates, substeps: int) -> Physics:
    """One process for each kernel that a tick takes."""
    groups = [head.moves[i : i + PER_STAGE] for i in range(0, len(head.moves), PER_STAGE)]
    planes = head.layout.planes + (MOVED,) * (len(groups) > 1)
    planes += (DICE,) * any(move.chance < CERTAIN for move in head.moves)
    steps: list[Passes | Changes] = [
        Passes(head.layout, group, index == len(groups) - 1) for index, group in enumerate(groups)
    ]
    steps += [Changes(head, gates)] if head.nets or not groups else []
    processes = [
        Process(f"rule.{index}", planes, stage=_FIRST_STAGE + index, advance=step)
        for index, step in enumerate(steps)
    ]
    return Physics(tuple(processes), substeps)


@dataclass(frozen=True)
class Passes:
    """Some of the moves of whole cells."""

    layout: Layout
    moves: tuple[Move, ...]
    last: bool

    def __call__(self, ops: Ops, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
        seen = Readings(ops, self.layout, terrain, fields, properties)
        proposal = _nothing(seen)
        return Tick(after_moves(seen, self.moves, self.last), proposal, proposal.flows)


@dataclass(frozen=True)
class Changes:
    """The nets on the faces, the residual pass, and the nets in the cells."""

    head: RuleHead
    gates: Gates

    def __call__(self, ops: Ops, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
        seen = Readings(ops, self.head.layout, terrain, fields, properties)
        result = self.flowed(seen)
        return result._replace(fields=self._changed(seen, result.fields))

    def flowed(self, seen: Readings) -> Tick:
        """The tick without the cells' own changes. It notes the legal flows in `seen`."""
        ops, layout, (flows, conductances, hidden) = seen.ops, seen.layout, _nothing(seen)
        wanted = [list(face) for face in flows]
        moving = [net for net in self.head.nets if net.place == "face" and net.field != "kelvin"]
        for net in self.head.nets:
            if net.place == "cell":
                continue
            values = [self._run(seen, net, direction) for direction in DIRECTIONS]
            if net.field == "kelvin":
                conductances = tuple([ops.minimum(x, MAX_CONDUCTANCE) for x in values])
                continue
            most = MAX_GAS // len(moving)  # so that no cell's sum of flows overflows
            for face, x in zip(wanted, values, strict=True):
                for i, holds in seen.channels(layout.fields.index(net.field)).items():
                    face[i] = face[i] + ops.where(holds, ops.narrow(clip(ops, x, -most, most)), 0)
        proposal = Proposal(tuple(map(tuple, wanted)), conductances, hidden)
        if not any(net.place == "face" for net in self.head.nets):
            return Tick(seen.fields, proposal, flows)
        legal: residual.FaceFlows = flows
        if moving:
            legal = residual.limit(ops, seen.cells, wanted, seen.properties, hold=False)
        for net in moving:
            index = layout.fields.index(net.field)
            seen.flows[net.field] = [seen.amount(index, tuple(face)) for face in legal]
        cells, energy, known = seen.cells, seen.fields.energy, seen.properties
        each = zip(cells.amounts, zip(*legal, strict=True), strict=True)
        amounts = tuple([x - residual.divergence(ops, own) for x, own in each])
        if layout.temperature == "conserved":
            moved = legal if moving else None
            energy = heat.with_temperature(ops, cells, energy, moved, conductances, known)
        elif not layout.temperature:
            energy = heat.without_temperature(ops, cells, energy, legal, amounts, known)
        return Tick(Fields(amounts, hidden, energy), proposal, legal)

    def _changed(self, seen: Readings, flowed: Fields) -> Fields:
        ops, layout, properties = seen.ops, seen.layout, seen.properties
        nets = {net.field: net for net in self.head.nets if net.place == "cell"}
        amounts, hidden, energy = flowed.amounts, dict(flowed.hidden), flowed.energy

        def capacity(amounts: Sequence[Array]) -> Array:
            return heat_capacity(ops, seen.terrain, amounts, properties)

        def plus_own(field: str, x: Array, low: Array, high: Array) -> Array:
            if field not in nets:
                return x
            change = ops.narrow(clip(ops, self._run(seen, nets[field]), -MAX_GAS, MAX_GAS))
            return clip(ops, x + change, low, high)

        def kept_warm() -> Array:
            before, after = capacity(flowed.amounts), capacity(amounts)
            kelvin = ops.scale(temperature_of(ops, flowed.energy, before), 1, 1)
            return ops.where(after == before, flowed.energy, seen.energy_at(after, kelvin))

        masses = layout.fields[: len(layout.masses)]
        for index, (field, mass) in enumerate(zip(masses, layout.masses, strict=True)):
            old = seen.amount(index, amounts)
            new = plus_own(field, old, 0, old + _space(seen, amounts, mass.phase))
            seen.changes[field], own = new - seen.field(field), seen.channels(index)
            if field in nets:
                amounts = tuple(
                    [ops.where(own[i], new, x) if i in own else x for i, x in enumerate(amounts)]
                )
        if layout.temperature == "free":
            hidden[KELVIN.name] = plus_own("kelvin", seen.field("kelvin"), KELVIN.low, KELVIN.high)
            seen.changes["kelvin"] = hidden[KELVIN.name] - seen.field("kelvin")
            energy = seen.energy_at(capacity(amounts), hidden[KELVIN.name])
        elif nets.keys() & masses and not layout.temperature:  # what is made is at room heat
            old, new = (
                heat.room_heat(ops, x, properties, seen.zero) for x in (flowed.amounts, amounts)
            )
            energy = ops.when(
                (abs(energy - old) > 0) & (abs(new - old) > 0),
                lambda: [kept_warm()],
                [energy - old + new],
            )[0]
        elif nets.keys() & masses:  # what is made or destroyed has its cell's temperature
            energy = kept_warm()
        for index, name in enumerate(layout.kept):
            field = f"kept{index}"
            hidden[name] = plus_own(field, hidden[name], -KEPT_TOP, KEPT_TOP)
            seen.changes[field] = hidden[name] - seen.field(field)
        return Fields(amounts, hidden, energy)

    def _run(self, seen: Readings, net: Net, direction: str = "") -> Array:
        """A net's result, wide."""
        ops, sums = seen.ops, sums_on(seen, net, direction)
        if not net.gated:
            return sums[0]
        drives = [ops.narrow(clip(ops, x, -UNIT_TOP, UNIT_TOP)) for x in sums]
        gates = self.gates(ops, self.head.port(net), [linear(ops, x, UNIT_BITS) for x in drives])
        pairs = zip(drives, gates[::2], gates[1::2], strict=True)
        gated = total([ops.scale(ops.wide(x), up - down, RATE_BITS) for x, up, down in pairs], None)
        cut = max(net.gated.bit_length() - 18, 0)  # so that the product is exact
        return ops.scale(gated, net.gated >> cut, UNIT_BITS - cut)


def sums_on(seen: Readings, net: Net, direction: str = "") -> list[Array]:
    """A net's plain sums, on one direction of face or in the cells."""

    def read(name: str) -> Array:
        return seen.on_face(direction, name) if direction else seen.in_cell(name)

    return sums_of(seen.ops, net, read, seen.zero)


def _nothing(seen: Readings) -> Proposal:
    flows, still = (seen.zero,) * len(seen.fields.amounts), seen.ops.wide(seen.zero)
    return Proposal((flows, flows), (still, still), seen.fields.hidden)


def _space(seen: Readings, amounts: Sequence[Array], phase: str) -> Array:
    """How much more of a phase each cell can take."""
    known = seen.properties
    rivals = known.gases if phase == "gas" else known.powders + known.liquids
    left = (MAX_GAS if phase == "gas" else MAX_FILL) - total(
        [amounts[i] for i in rivals], seen.zero
    )
    return seen.ops.where(seen.terrain.admits >= ADMITS[phase], seen.ops.maximum(left, 0), 0)
