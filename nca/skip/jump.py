"""One skip of a running world: its heaters, its cells, its records and its watches."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nca.game import sources, watches
from nca.game.core import Core
from nca.game.ledger import Flow
from nca.skip.methods import Answer
from solvers import units
from solvers.skip.conduction import JOULE, Conduction, Faces, conduction_of, faces_of
from solvers.skip.residual import settle


def jump(core: Core, ticks: int, propose: Callable[[Conduction, Faces], Answer]) -> None:
    """Apply what is proposed. Nothing changes until all has been worked out."""
    state, records = core.state(), core.records
    problem = conduction_of(state)
    faces = faces_of(problem)
    heaters = [flow for flow in records.flows.values() if flow.kind == "heater"]
    dues = [_due(core, flow, ticks, problem.capacity[flow.y, flow.x]) for flow in heaters]
    cells = [flow.y * faces.width + flow.x for flow in heaters]
    asked = dict.fromkeys(sorted(cells), 0)
    for cell, (quanta, _) in zip(cells, dues, strict=True):
        asked[cell] += quanta
    asked = {cell: quanta for cell, quanta in asked.items() if quanta}
    problem.heating.flat[list(asked)] = [quanta / JOULE / ticks for quanta in asked.values()]

    answer = propose(problem, faces)
    offered = {
        cell: quanta if power == 1 else int(quanta * power)
        for (cell, quanta), power in zip(asked.items(), answer.powers.tolist(), strict=True)
    }
    energy, given = settle(state.energy[0], problem, faces, answer.temperature, offered)

    core.restart(replace(state, energy=energy[None]))
    # What a cell refused is put down to its oldest heaters first.
    refused = {cell: asked[cell] - given[cell] for cell in asked}
    for flow, cell, (quanta, carry) in zip(heaters, cells, dues, strict=True):
        part = sorted((0, quanta, refused.get(cell, 0)))[1]
        refused[cell] = refused.get(cell, 0) - part
        flow.moved, flow.carry = flow.moved + quanta - part, carry
    core.flow_table = None
    records.enter("heater", {"energy": sum(given.values())})
    records.tick += ticks
    if records.watches:
        watches.run_watches(core)


def _due(core: Core, flow: Flow, ticks: int, capacity: float) -> tuple[int, int]:
    """The quanta that a heater would give in so many ticks, and what it would then carry over."""
    due, carry = sources.owed(flow, core.materials, ticks)
    # No tick can take a cell further than from one limit to the other.
    due = min(due, ticks * int(capacity * units.MAX_TEMPERATURE * JOULE))
    return due * int(np.sign(flow.rate)), carry
