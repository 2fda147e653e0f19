"""Cut a traced graph into stages that stream down the rows.

A stage ends where a value is read from a neighbouring cell. Later stages run a few rows behind
earlier ones, so a value that passes between stages needs only a short ring of rows, which stays in
the cache. No whole-map temporary is ever made.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from solvers.trace.nodes import Node

# These cost one load or less, so each stage makes them again.
LEAVES = ("constant", "parameter", "plane", "shift", "lively")


@dataclass
class Stage:
    """One loop along a row."""

    stored: list[Node] = field(default_factory=list)  # what later stages read
    lag: int = 0  # rows behind the first stage
    above: int = 0  # rows that it must also compute above the window,
    below: int = 0  # below it,
    left: int = 0  # and columns to each side
    right: int = 0

    @property
    def beside(self) -> int:
        """The more of those."""
        return max(self.left, self.right)


@dataclass
class Schedule:
    """The stages in order. The last one computes the outputs."""

    stages: list[Stage]
    outputs: Sequence[Node]
    stage_of: dict[int, int]  # by node number
    ring_rows: dict[int, int]  # for each stored node, a power of two

    @cached_property
    def busiest(self) -> int:
        """The stage with the most to compute."""
        return Counter(self.stage_of.values()).most_common(1)[0][0]

    @property
    def reach(self) -> int:
        """How many cells away a change can be felt in one tick."""
        return max(max(stage.above, stage.below, stage.beside) for stage in self.stages)


def schedule(outputs: Sequence[Node], head_start: int = 0) -> Schedule:
    """Compute each value as late as possible, so that little has to be stored.

    A stage's halo is the widest that any of its values needs. Planes that are read from a neighbour
    may be given a `head_start` of some stages, so that they widen no stage that has real work.
    """
    nodes = outputs[0].tracer.nodes
    # For each node: (stages before the last, dy, dx) of every use.
    uses: dict[int, set[tuple[int, int, int]]] = defaultdict(set)
    for node in outputs:
        uses[node.number].add((0, 0, 0))
    early: dict[int, int] = {}
    for node in reversed(nodes):
        wanted = uses.get(node.number)
        if not wanted:
            continue
        early[node.number] = max(s + bool(dy or dx) for s, dy, dx in wanted)
        if node.op == "plane" and any(dy or dx for _, dy, dx in wanted):
            early[node.number] += head_start
        if node.op == "shift":
            readers = {s for s, dy, dx in wanted if not (dy or dx)}
            if any(dy or dx for _, dy, dx in wanted):
                readers.add(early[node.number])
            dy, dx = node.detail
            uses[node.args[0].number] |= {(s, dy, dx) for s in readers}
        else:
            for arg in node.args:
                uses[arg.number].add((early[node.number], 0, 0))

    live = [node for node in nodes if node.number in early]
    last = max(early.values())
    stages = [Stage() for _ in range(last + 1)]
    stage_of: dict[int, int] = {}
    reads: list[tuple[Node, int, int, int]] = []  # (node, the stage that reads it, dy, dx)
    for node in live:
        # The results of one group are made together.
        home = last - early[(node.args[0] if node.op == "pick" else node).number]
        stage_of[node.number] = home
        later = [
            (node, last - s, dy, dx)
            for s, dy, dx in sorted(uses[node.number])
            if dy or dx or (last - s > home and node.op not in LEAVES)
        ]
        if later and node.op not in ("when", "perceptron"):
            stages[home].stored.append(node)
            reads += later

    reads.sort(key=lambda read: read[1])
    for node, reader, dy, _ in reads:
        stages[reader].lag = max(stages[reader].lag, stages[stage_of[node.number]].lag + dy)
    ring_rows: dict[int, int] = {}
    for node, reader, dy, dx in reversed(reads):
        source, user = stages[stage_of[node.number]], stages[reader]
        source.above = max(source.above, user.above - dy)
        source.below = max(source.below, user.below + dy)
        source.left = max(source.left, user.left - dx)
        source.right = max(source.right, user.right + dx)
        rows = 1 << (user.lag - source.lag - dy).bit_length()
        ring_rows[node.number] = max(ring_rows.get(node.number, 1), rows)

    return Schedule(stages, outputs, stage_of, ring_rows)
