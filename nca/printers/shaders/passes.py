"""Print a traced step as a few compute kernels, or *passes*.

A workgroup has one thread for each cell of a tile and of a thin halo round it. Within a pass,
values stay in registers, and neighbours hand them over through workgroup memory, a few at a time,
so a tile fits however many materials there are. A pass ends where its halo would grow too thick,
and what the next one needs goes through the `scratch` buffer.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from nca.printers.shaders.buffers import SIDE
from nca.printers.shaders.statements import (
    TYPES,
    ZEROS,
    Offset,
    ShaderPrinter,
    load,
    name_of,
    words,
)
from nca.printers.simulation import Simulation, Step
from solvers.trace.nodes import Node
from solvers.trace.schedule import LEAVES, Schedule

_LEAST_OWN = 190  # of a workgroup's 256 threads: the rest may be halo
_SLOTS = 16  # words that a thread hands over at a time: 16 KiB, which is all that WebGPU promises

Offsets = dict[int, set[Offset]]  # by node: where round a cell its value is needed


class Halo(NamedTuple):
    """Threads on each side of a tile's own cells."""

    left: int
    right: int
    above: int
    below: int

    @classmethod
    def around(cls, offsets: Iterable[set[Offset]]) -> "Halo":
        """The thinnest that holds them all."""
        ys, xs = zip(*{(0, 0)}.union(*offsets), strict=True)
        return cls(-min(xs), max(xs), -min(ys), max(ys))

    def own(self, threads: tuple[int, int]) -> tuple[int, int]:
        """The width and height that are left."""
        return threads[0] - self.left - self.right, threads[1] - self.above - self.below


def offsets_of(plan: Schedule, wanted: Collection[Node], first: int) -> Offsets:
    """For all that a pass computes, if it begins at a stage."""
    offsets: Offsets = defaultdict(set, {n.number: {(0, 0)} for n in wanted})
    computed: Offsets = {}
    for node in reversed(plan.outputs[0].tracer.nodes):
        if node.number not in offsets:
            continue
        if plan.stage_of[node.number] < first and node.op not in LEAVES:
            continue
        own = computed[node.number] = offsets[node.number]
        if node.op != "shift":
            for arg in node.args:
                offsets[arg.number] |= own
        elif plan.stage_of[node.args[0].number] >= first:
            dy, dx = node.detail
            offsets[node.args[0].number] |= {(y + dy, x + dx) for y, x in own}
    return computed


class Pass(NamedTuple):
    """One kernel's `run`, and the cells that each of its workgroups computes."""

    text: str
    own: tuple[int, int]
    shelf: int = 0  # words of workgroup memory
    threads: tuple[int, int] = (SIDE, SIDE)  # across and down


class Passes(ShaderPrinter):
    """They are printed last to first, since each says what it needs of those before."""

    threads = SIDE, SIDE  # of the pass that is being printed

    def __init__(self, simulation: Simulation, step: Step, sharing: bool) -> None:
        """Without `sharing`, each stage is a pass of its own, and nothing is handed over."""
        super().__init__(simulation, step)
        self.passes: list[Pass] = []
        # Where the last pass drafts each word of the state, if it cannot write them in place.
        self.drafts: dict[int, int] = {}
        self._saved: set[int] = set()
        last = len(self.plan.stages) - 1
        while last >= 0:
            wanted = self._wanted() if self.passes else step.outputs()
            self.first = self._start(wanted, last) if sharing else last
            self.passes.insert(0, self._pass(wanted, last, final=not self.passes))
            last = self.first - 1

    def _wanted(self) -> list[Node]:
        """What later passes read, and none of them saves."""
        return [node for node, _ in self.slots.values() if node.number not in self._saved]

    def _start(self, wanted: list[Node], last: int) -> int:
        """The first stage of the pass that ends with `last`."""
        for first in range(last, 0, -1):
            halo = Halo.around(offsets_of(self.plan, wanted, first - 1).values())
            width, height = halo.own(self.threads)
            if width < 1 or width * height < _LEAST_OWN:
                return first
        return 0

    def _pass(self, wanted: list[Node], last: int, final: bool) -> Pass:
        offsets = offsets_of(self.plan, wanted, self.first)
        halo = Halo.around(offsets.values())
        self.in_place = final and self._may_write_in_place()
        self.reads, self.offsets, body = {}, set(), list[str]()
        for stage in range(last, self.first - 1, -1):
            self.stage = stage
            made = [n for n, _ in self.reads.values() if self._stage(n) == self.stage]
            held = [n for n in made if self._in_register(n)]
            self.lines = [f"var {name_of(n)}: {TYPES[n.kind]} = {ZEROS[n.kind]};" for n in held]
            needed = Halo.around(offsets[n.number] for n in made)
            rows = halo.own(self.threads)[1] + needed.above + needed.below  # the rest can idle
            with self.block(f"if (live && local.y - {halo.above - needed.above}u < {rows}u)"):
                for node in made:
                    self._keep(node)
                if final and self.stage == last:
                    self._print_outputs()
                elif not final:
                    self._print_saves(wanted, last)
            body = [*self.lines, *self._hand_over(made), *body]
        lines = "\n".join(f"    {line}" for line in [*self._opening(halo), *body])
        text = f"fn run(group: vec3u, local: vec3u) {{\n{lines}\n}}"
        return Pass(text, halo.own(self.threads), self._shelf() * ("shelf" in text), self.threads)

    def _stage(self, node: Node) -> int:
        return self.plan.stage_of[node.number]

    def _may_write_in_place(self) -> bool:
        return self.first > 0 and self.step.lots is None

    def _shelf(self) -> int:
        return _SLOTS * SIDE * SIDE

    def _in_register(self, node: Node) -> bool:
        """Whether a variable carries it to later stages."""
        return True

    def _keep(self, node: Node) -> None:
        self.say(f"{name_of(node)} = {self.value(node)};")

    def _opening(self, halo: Halo) -> Iterator[str]:
        (width, height), (left, _, above, _) = halo.own(self.threads), halo
        yield f"let column: i32 = i32(group.x * {width}u + local.x) - {left}i;"
        yield f"let row: i32 = i32(group.y * {height}u + local.y) - {above}i;"
        yield from self._place()
        yield "let cell: u32 = cell_at(x, y, world);"
        yield f"let lane: u32 = local.y * {self.threads[0]}u + local.x;"
        yield "let live: bool = is_live(x, y, world);"
        yield f"let own: bool = local.x - {left}u < {width}u && local.y - {above}u < {height}u;"
        for dy, dx in sorted(self.offsets):
            beside = f"is_live(x + {dx}i, y + {dy}i, world)"
            yield f"let {name_of('live', (dy, dx))}: bool = live && {beside};"

    def _place(self) -> list[str]:
        """The cell that a thread's column and row stand for."""
        return ["let x: i32 = column;", "let y: i32 = row;", "let world: u32 = group.z;"]

    def _print_saves(self, wanted: list[Node], last: int) -> None:
        """Any stage can save a plane, so the pass's last one does."""
        here = [n for n in wanted if self.stage == (last if n.op == "plane" else self._stage(n))]
        saved = [(node, self.value(node)) for node in here]
        self._saved.update(node.number for node in here)
        if saved:
            with self.block("if (own)"):
                for node, value in saved:
                    for slot, word in enumerate(words(node, value), self.slots[node.number][1]):
                        self.say(f"scratch[word_at({slot}u, cell)] = {word};")

    def _print_outputs(self) -> None:
        step, lines = self.step, []
        for plane, node in step.planes.items():
            for index, word in enumerate(words(node, self.value(node)), plane):
                lines.append(f"{self._target(index)} = {word};")
        if step.candidates is not None:
            lines.append(self._flag(self.value(step.candidates)))
        for move, node in enumerate(step.lots or []):
            lines.append(f"count_lots(world, {move}u, u32({self.value(node)}));")
        with self.block("if (own)"):
            for line in lines:
                self.say(line)

    def _target(self, plane: int) -> str:
        """Where a word of the next state goes."""
        if self.in_place:
            return f"state[word_at({plane}u, cell)]"
        self.drafts[plane] = self.new_slots(1)
        return f"scratch[word_at({self.drafts[plane]}u, cell)]"

    def _flag(self, candidate: str) -> str:
        return f"scratch[cell] = u32({candidate});"

    def _hand_over(self, made: list[Node]) -> Iterator[str]:
        """Each thread shelves what its neighbours need, waits, and takes what it needs."""
        rounds: list[list[tuple[Node, int]]] = []
        used = _SLOTS
        for node in made:
            if self.reads[node.number][1] - {(0, 0)}:
                if used + len(words(node, "")) > _SLOTS:
                    rounds, used = [*rounds, []], 0
                rounds[-1].append((node, used))
                used += len(words(node, ""))
        for shelved in rounds:
            taken = defaultdict(list)
            yield "workgroupBarrier();"
            yield "if (live) {"
            for node, first in shelved:
                for slot, word in enumerate(words(node, name_of(node)), first):
                    yield f"    shelf[{slot * SIDE * SIDE}u + lane] = {word};"
                for offset in self.reads[node.number][1] - {(0, 0)}:
                    taken[offset].append((node, first))
            yield "}"
            yield "workgroupBarrier();"
            for offset, nodes in sorted(taken.items()):
                yield from _taken(offset, nodes)


def _taken(offset: Offset, nodes: list[tuple[Node, int]]) -> Iterator[str]:
    """At the tile's rim this wraps round and takes scraps, which only the halo ever sees."""
    size = SIDE * SIDE
    lane = f"((lane + {(offset[0] * SIDE + offset[1]) % size}u) & {size - 1}u)"
    for node, _ in nodes:
        yield f"var {name_of(node, offset)}: {TYPES[node.kind]} = {ZEROS[node.kind]};"
    yield f"if ({name_of('live', offset)}) {{"
    for node, first in nodes:
        value = load(node, (f"shelf[{(first + i) * size}u + {lane}]" for i in range(2)))
        yield f"    {name_of(node, offset)} = {value};"
    yield "}"
