"""The search for a sparse model: its moves, and then each field's nets in turn."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from nca.heads import RuleHead
from nca.model import Model
from nca.rules.description import Description
from nca.rules.frames import state_of
from nca.rules.moves import FIRST, Move, kinds_in
from nca.rules.readings import GAPS, Layout, Mass, Readings
from nca.rules.sparse import Net, Unit
from solvers.ops import NumpyOps
from solvers.properties import conductivity_of
from solvers.settings import checked
from solvers.state import stack
from solvers.units import CAPACITY_BITS
from training.rules.check import Findings, Teacher
from training.rules.config import RuleConfig
from training.rules.sparse.examples import examples_of
from training.rules.sparse.graph import OUT, in_integers, sum_of
from training.rules.sparse.passes import Boards, with_another
from training.rules.sparse.restarts import Tries, continued
from training.rules.sparse.tables import Maps, Table, Target
from training.scenes import generator

_POOL = 40_000  # cells in a field's table
_ADDITIONS = 4  # in each step
_MOST_STEPS = 40  # for one field
_BOARDS = 64  # examples that moves are tried on
_MOVES = "moves"


@dataclass(frozen=True)
class Progress:
    """All that a search has found so far."""

    moves: tuple[Move, ...] = ()
    nets: tuple[Net, ...] = ()
    done: int = 0  # tasks. The rest are of the one in hand.
    tries: Tries = field(default_factory=Tries)
    steps: int = 0
    errors: dict[str, float] = field(default_factory=dict)  # by task, against the change in a tick

    def packed(self) -> np.ndarray:
        """For a checkpoint."""
        return np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)

    @classmethod
    def unpacked(cls, data: np.ndarray) -> "Progress":
        """The reverse of `packed`."""
        return checked(msgspec.json.decode(data.tobytes()), cls, "the search")


def layout_of(description: Description) -> Layout:
    """Where a description's arrays lie in a state."""
    solids = sorted({conductivity_of(m) for m in description.fillers if m.phase == "solid"})
    mobile, kind = description.mobile, "conserved" if description.heat_conserved else "free"
    gases = bool(mobile) and all(m.phase == "gas" for m in mobile)
    largest = max(
        m.density * m.specific_heat for m in (mobile if gases else description.fillers + mobile)
    )
    return Layout(
        tuple(Mass(m.name, m.phase, m in description.whole) for m in mobile),  # type: ignore[arg-type]
        tuple(description.planes.values()),
        kind if description.temperature else "",  # type: ignore[arg-type]
        tuple(math.isqrt(low * high) for low, high in pairwise(solids)),
        # So that the field's top is a thousand cells of gas, or else 16 full ones.
        int(math.log2(largest)) + CAPACITY_BITS - (16 if gases else 22),
    )


def tasks_of(findings: Findings) -> dict[str, list[str]]:
    """Each field that the rule changes, with the places of its nets."""
    description, tasks = findings.description, {}
    for index, material in enumerate(description.mobile):
        if material.name in findings.moving and material not in description.whole:
            tasks[f"mass{index}"] = ["face", *["cell"] * (material in description.unconserved)]
    if "heat" in findings.processes:
        tasks["kelvin"] = ["face" if description.heat_conserved else "cell"]
    kept = enumerate(description.kept)
    return tasks | {f"kept{index}": ["cell"] for index, name in kept if name in findings.memory}


class Search:
    """Each step adds to one task, and depends only on the progress and on its random numbers."""

    def __init__(self, teacher: Teacher, findings: Findings, config: RuleConfig) -> None:
        self._teacher, self._findings, self._config = teacher, findings, config
        self._layout = layout_of(findings.description)
        self.places = tasks_of(findings)
        self._tasks = [*[_MOVES] * bool(findings.description.whole), *self.places]
        # A rule of plain sweeps needs no search. One step stands for several of them.
        self._sweeps = findings.sweeps * (findings.sweeps > 1 and len(self.places) > 0)
        self._sweeps *= all(self.places[x] == ["face"] and x != "kelvin" for x in self.places)
        self._substeps = -(-self._sweeps // self._layout.sweeps) or 1
        self._table: tuple[str, Table] | None = None

    def is_done(self, progress: Progress) -> bool:
        """Whether more steps would change nothing."""
        return progress.done >= len(self._tasks)

    def model(self, progress: Progress, about: Any = None) -> Model:
        """As far as it has come."""
        return Model(
            (self._head(progress),), {}, about or {}, self._substeps, self._findings.description
        )

    def step(self, progress: Progress, random: np.random.Generator, left: int) -> Progress:
        """One more addition. With this one, so many steps are `left` for all the tasks."""
        if self.is_done(progress):
            return progress
        if self._sweeps:
            return replace(progress, nets=self._swept(), done=len(self._tasks))
        task = self._tasks[progress.done]
        after = (
            self._with_a_move(progress) if task == _MOVES else self._grown(progress, task, random)
        )
        share = min((left + progress.steps) // (len(self._tasks) - progress.done), _MOST_STEPS)
        if not after.tries.over and progress.steps + 1 < share:
            return replace(after, steps=progress.steps + 1)
        return Progress(after.moves, after.nets, progress.done + 1, errors=after.errors)

    def head_of_moves(self) -> RuleHead:
        """With all of its moves, and no nets."""
        progress = Progress()
        while _MOVES in self._tasks and not progress.tries.over:
            progress = self._with_a_move(progress)
        return self._head(progress)

    @cached_property
    def maps(self) -> Maps:
        """The examples."""
        return Maps(
            self._findings.description, examples_of(self._teacher, self._findings, self._config)
        )

    @cached_property
    def _boards(self) -> Boards:
        maps, description = self.maps, self._findings.description
        some = maps.examples[:: -(-len(maps.examples) // _BOARDS)]
        kinds = []
        for frames in ([x.before for x in some], [x.after for x in some]):
            state = stack([state_of(description, x, strict=False) for x in frames])
            planes = state.terrain(), state.fields(), state.properties()
            kinds.append(kinds_in(Readings(NumpyOps(), self._layout, *planes)))
        whole, count = np.array([x.whole for x in some]), FIRST + len(description.whole)
        return Boards(kinds[0], kinds[1], whole, count, not self._findings.certain)

    def _head(self, progress: Progress) -> RuleHead:
        nets, moves = progress.nets, progress.moves
        return RuleHead("rule", "cell", (), layout=self._layout, nets=nets, moves=moves)

    def _with_a_move(self, progress: Progress) -> Progress:
        boards, moves = self._boards, with_another(self._boards, progress.moves)
        gained = boards.score(moves) < boards.score(progress.moves)
        moves = moves if gained else progress.moves
        errors = progress.errors | {_MOVES: boards.errors(moves) / boards.frozen}
        return replace(progress, moves=moves, tries=Tries(over=not gained), errors=errors)

    def _grown(self, progress: Progress, task: str, random: np.random.Generator) -> Progress:
        earlier = tuple(net for net in progress.nets if net.field != task)
        if not self._table or self._table[0] != task:
            head = self._head(replace(progress, nets=earlier))
            target = Target(self.maps, head, task, self.places[task])
            cells = target.picked(_POOL, generator("train", self._config.seed, progress.done, 3))
            self._table = task, Table(target, cells)
        table, tries = self._table[1], progress.tries
        for _ in range(_ADDITIONS):
            tries, best = continued(table, tries, random)
            if tries.over:
                break
        nets = []
        for place, graph in (x for x in best.graphs.items() if x[1].inputs()):
            scales, bounds = table.scales[place] | {OUT: table.gain}, table.target.inputs[place]
            nets.append(in_integers(graph, task, place, best.passes[place], scales, bounds))
        errors = progress.errors | {task: math.sqrt(best.loss)}
        return replace(progress, nets=(*earlier, *nets), tries=tries, errors=errors)

    def _swept(self) -> tuple[Net, ...]:
        """The rate that the check fitted, as the terms of (1 + rate × Laplacian)^n."""
        rate, each = self._findings.sweep_rate, self._sweeps / self._substeps
        weights, nets = [each * rate], []
        for power in range(1, math.ceil(each)):
            weights.append(weights[-1] * rate * (each - power) / (power + 1))
        for task in self.places:
            inputs = tuple(f"{task}.{way}" for way in GAPS[: len(weights)])
            bounds = [self._layout.inputs("face", task)[x] for x in inputs]
            flow = Unit("sum", (sum_of(range(len(inputs)), weights, bounds),))
            nets.append(Net(task, "face", inputs, (flow,)))
        return tuple(nets)
