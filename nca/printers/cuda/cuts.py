"""Where to cut a step into kernels, and how large to make their blocks.

A long kernel moves few bytes, but its halo is thick, and its blocks compute that again. So each way
to cut is given a cost in instructions for each cell, and the cheapest that fits is taken.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nca.printers.shaders.passes import Halo, offsets_of
from nca.printers.simulation import Simulation
from solvers.trace.nodes import BOOL, WIDE, Node
from solvers.trace.schedule import LEAVES, Schedule

# Threads across and down. A row is one warp, so a stage can leave out rows that it does not need.
_BLOCKS = [(32, rows) for rows in range(32, 0, -4)]
_REGISTERS = 1 << 16  # that a block's threads share
_SPARE_REGISTERS = 24  # that a thread needs beside a network's sums
_OPENING = 60  # instructions in which a thread finds its cell
_WORD = 40  # an H100 issues about so many instructions in the time that a word takes from memory
_INSTRUCTIONS = {"divide": 20, "portion": 30, "root": 30, "scale": 3, "constant": 0, "pick": 0}


class Cut(NamedTuple):
    """One kernel."""

    first: int  # stage
    threads: tuple[int, int]
    slots: dict[int, list[int]]  # by node: the planes of shared memory that hold its words
    words: int  # for each cell: what it reads from the GPU's memory, and writes there
    overlap: float  # how many times over it computes each cell, with the halos
    cost: float

    @property
    def depth(self) -> int:
        """How many planes of shared memory it takes."""
        return 1 + max((slot for own in self.slots.values() for slot in own), default=-1)


class Cuts:
    """The kernels of one step."""

    def __init__(self, simulation: Simulation, plan: Schedule, shared_bytes: int) -> None:
        self._plan, self._simulation = plan, simulation
        self._nodes = [x for x in plan.outputs[0].tracer.nodes if x.number in plan.stage_of]
        self._reads = self._readers()
        self._shifted = {x.args[0].number for x in self._nodes if x.op == "shift"}
        self._work, self._registers = [1] * len(plan.stages), [0] * len(plan.stages)
        for node in self._nodes:
            self._count(node, plan.stage_of[node.number])
        # The furthest that one read reaches.
        self.reach = max([1, *(abs(n) for x in self._nodes if x.op == "shift" for n in x.detail)])

        self.ending_with: dict[int, Cut] = {}  # by stage: the last of the best cuts up to there
        costs = {-1: 0.0}
        for last in range(len(plan.stages)):
            fitting = (x for x in self._choices(last) if 4 * self.shelf(x) <= shared_bytes)
            best = self.ending_with[last] = min(fitting, key=lambda x: costs[x.first - 1] + x.cost)
            costs[last] = costs[best.first - 1] + best.cost

    def rim(self, cut: Cut) -> int:
        """Spare words before and after the planes, where a block's outermost threads read."""
        return self.reach * (cut.threads[0] + 1)

    def shelf(self, cut: Cut) -> int:
        """Words of shared memory."""
        return cut.depth * math.prod(cut.threads) + 2 * self.rim(cut)

    def _readers(self) -> dict[int, set[int]]:
        """By node: the stages that use it. The outputs are used by one past the last."""
        stage_of, end = self._plan.stage_of, len(self._plan.stages)
        reads: dict[int, set[int]] = defaultdict(set)
        stored = {node.number for stage in self._plan.stages for node in stage.stored}
        for node in self._plan.outputs:
            reads[node.number].add(end - 1)
        for node in reversed(self._nodes):
            again = node.op in LEAVES and node.number not in stored
            users = reads[node.number] if node.op in LEAVES else set()
            for arg in node.args:
                reads[arg.number] |= users if again else users | {stage_of[node.number]}
        return reads

    def _count(self, node: Node, stage: int) -> None:
        """Add its instructions to its stage's, and note the most sums that a network holds."""
        self._work[stage] += _INSTRUCTIONS.get(node.op, _words(node))
        if node.op == "perceptron":
            layers = [layer for _, layer in self._simulation.layers_in(node)]
            self._work[stage] += sum(x.weight.size + 3 * x.bias.size for x in layers)
            held = [len(node.args), *(x.bias.size for x in layers[1:]), 0]
            self._registers[stage] = max(self._registers[stage], *map(sum, pairwise(held)))

    def _choices(self, last: int) -> Iterator[Cut]:
        """Every kernel that ends with a stage."""
        plan, stage_of = self._plan, self._plan.stage_of
        results = list(plan.outputs)
        if last + 1 < len(plan.stages):
            stored = (x for stage in plan.stages[: last + 1] for x in stage.stored)
            results = [x for x in stored if x.op != "plane" and max(self._reads[x.number]) > last]
        offsets = offsets_of(plan, results, 0)
        halos: dict[int, Halo] = {}
        for first in range(last, -1, -1):
            halos[first] = Halo.around(x for n, x in offsets.items() if stage_of[n] >= first)
            given = [
                x for x in results if stage_of[x.number] >= first or last + 1 == len(plan.stages)
            ]
            words = sum(map(_words, given)) + self._words_read(first, last)
            slots = self._slots(first, last)
            registers = max(self._registers[first : last + 1]) + _SPARE_REGISTERS
            for threads in _BLOCKS:
                width, height = halos[first].own(threads)
                if min(width, height) > 0 and registers * math.prod(threads) <= _REGISTERS:
                    rows = {stage: height + x.above + x.below for stage, x in halos.items()}
                    by_rows = sum(self._work[stage] * count for stage, count in rows.items())
                    work = by_rows * threads[0] / (width * height)
                    overlap = work / sum(self._work[first : last + 1])
                    work += _OPENING * math.prod(threads) / (width * height)
                    yield Cut(first, threads, slots, words, overlap, work + _WORD * words)

    def _words_read(self, first: int, last: int) -> int:
        """The solids' properties all come of one word, and a small table."""
        stage_of, energy = self._plan.stage_of, self._simulation.energy
        stored = {x.number for stage in self._plan.stages[:first] for x in stage.stored}
        read = [
            node
            for node in self._nodes
            if node.op == "plane" or (node.number in stored and stage_of[node.number] < first)
            if any(first <= stage <= last for stage in self._reads[node.number])
        ]
        solid = [x for x in read if x.op == "plane" and x.detail > energy]
        return sum(map(_words, read)) - len(solid) + bool(solid)

    def _slots(self, first: int, last: int) -> dict[int, list[int]]:
        """A plane is used again once no stage will read it. A flag of one's own needs none."""
        slots: dict[int, list[int]] = {}
        busy_until: list[int] = []
        for stage in range(first, last):
            for node in self._plan.stages[stage].stored:
                until = max((x for x in self._reads[node.number] if x <= last), default=stage)
                if until > stage and (node.kind != BOOL or node.number in self._shifted):
                    free = [i for i, x in enumerate(busy_until) if x < stage]
                    own = [*free, len(busy_until), len(busy_until) + 1][: _words(node)]
                    for slot in own:
                        busy_until[slot : slot + 1] = [until]
                    slots[node.number] = own
        return slots


def _words(node: Node) -> int:
    return 1 + (node.kind == WIDE)
