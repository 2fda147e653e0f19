"""Print a traced graph as statements. C and the shaders differ only in what they override."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager

from nca.printers.simulation import Simulation, Step
from solvers.trace.facts import exponent_of, is_magnitude, never_negative
from solvers.trace.nodes import NARROW, WIDE, Node
from solvers.trace.schedule import LEAVES
from solvers.trace.step import scheduled

INDENT = "    "


class Printer(ABC):
    """Each operation becomes a call, such as `add_wide(n1, n2)`, that the target defines.

    A value is printed where it is first needed, so what only a branch needs lies inside it.
    """

    def __init__(self, simulation: Simulation, step: Step) -> None:
        plan = scheduled(step.outputs())
        self.simulation, self.step, self.plan = simulation, step, plan
        self.lines: list[str] = []
        self.stage = 0
        self.unsigned = never_negative(plan.outputs[0].tracer.nodes, simulation.hidden)
        self._names: ChainMap[int, str] = ChainMap()
        self._results: ChainMap[int, dict[int, str]] = ChainMap()  # of groups, by position
        self._picks: dict[int, list[Node]] = {}
        for node in plan.outputs[0].tracer.nodes:
            if node.op == "pick" and node.number in plan.stage_of:
                self._picks.setdefault(node.args[0].number, []).append(node)
        self._depth = 0

    @abstractmethod
    def declare(self, kind: str, name: str, value: str, changes: bool = False) -> None:
        """Print a new variable."""

    @abstractmethod
    def leaf(self, node: Node) -> str:
        """The expression for a constant, a parameter, a plane, or `lively`."""

    @abstractmethod
    def recall(self, node: Node, dy: int, dx: int) -> str:
        """The expression for what an earlier stage made, at a cell nearby."""

    @abstractmethod
    def perceptron(self, node: Node, inputs: list[str]) -> list[str]:
        """Print a network, and return an expression for each gate."""

    @abstractmethod
    def anywhere(self, mask: str) -> str:
        """The condition on which a branch has to be taken."""

    @abstractmethod
    def stir(self, mask: Node) -> None:
        """Print what notes that liquid or powder is not at rest."""

    def say(self, line: str) -> None:
        """Print one line."""
        self.lines.append(INDENT * self._depth + line if line else "")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        """Print a block in braces. The values that are made in it end with it."""
        self.say(f"{head} {{".lstrip())
        outer = self._names, self._results
        self._names, self._results = self._names.new_child(), self._results.new_child()
        self._depth += 1
        yield
        self._depth -= 1
        self._names, self._results = outer
        self.say("}")

    def value(self, node: Node) -> str:
        """What stands for a node here, once all that it needs has been printed."""
        if node.op == "constant":
            return self.leaf(node)
        if node.number not in self._names:
            earlier = node.op not in LEAVES and self.plan.stage_of[node.number] < self.stage
            text = self.recall(node, 0, 0) if earlier else self._made(node)
            if not text.isidentifier():
                self.declare(node.kind, f"n{node.number}", text)
                text = f"n{node.number}"
            self._names[node.number] = text
        return self._names[node.number]

    def call(self, name: str, *args: object) -> str:
        """The expression for one operation."""
        return f"{name}({', '.join(map(str, args))})"

    def narrowed(self, node: Node) -> str:
        """The expression for a wide node that fits in 32 bits."""
        fresh = self.plan.stage_of[node.number] == self.stage and node.number not in self._names
        if node.op == "shrink" and fresh:
            (whole,), (factor, bits) = node.args, node.detail
            return self.call("shrink_to_narrow", self.value(whole), self._wide(factor), bits)
        return self.call("narrowed", self.value(node))

    def _made(self, node: Node) -> str:
        match node.op:
            case "shift":
                return self.recall(node.args[0], *node.detail)
            case "stir":
                self.stir(node.args[0])
                return self.value(node.args[1])
            case "pick":
                return self._group(node.args[0])[node.detail]
            case _ if not node.args:
                return self.leaf(node)
            case "maximum" if is_magnitude(node):
                return self.call(f"magnitude_{node.kind}", self.value(node.args[0]))
            case "cast" if node.kind == NARROW:
                return self.narrowed(node.args[0])
        return self._operation(node, [self.value(arg) for arg in node.args])

    def _operation(self, node: Node, args: list[str]) -> str:
        unsigned = all(arg.number in self.unsigned for arg in node.args)
        match node.op:
            case "add" | "sub" | "mul" | "minimum" | "maximum" | "where":
                return self.call(f"{node.op}_{node.kind}", *args)
            case "and" | "or":
                return self.call("both" if node.op == "and" else "either", *args)
            case "compare":
                name = {"<": "less", ">": "more", ">=": "at_least", "==": "equal"}[node.detail]
                return self.call(f"{name}_{node.args[0].kind}", *args)
            case "cast":
                return self.call("widened", *args)
            case "shrink" if node.kind == WIDE:
                return self.call("shrink_wide", *args, self._wide(node.detail[0]), node.detail[1])
            case "shrink":
                name = "shrink_unsigned" if unsigned else "shrink_narrow"
                return self.call(name, *args, node.detail[1])
            case "scale":
                name = "scale_unsigned" if unsigned else "scale_narrow"
                return self.call(name, *args, node.detail)
            case "portion" if bits := exponent_of(node.args[2]):
                return self.call("portion_of_power", *args[:2], bits)
            case "divide" | "portion" | "root":
                return self.call(node.op, *args)
        raise NotImplementedError(node.op)

    def _group(self, group: Node) -> dict[int, str]:
        """The results of a branch or a network, which are made together."""
        if group.number not in self._results:
            if group.op == "perceptron":
                gates = self.perceptron(group, [self.value(arg) for arg in group.args])
                self._results[group.number] = dict(enumerate(gates))
            else:
                self._results[group.number] = self._branch(group)
        return self._results[group.number]

    def _branch(self, group: Node) -> dict[int, str]:
        condition, *values = group.args
        picks, count = self._picks[group.number], len(values) // 2
        if condition.op == "lively" and self.leaf(condition) == "true":
            return {pick.detail: self.value(values[pick.detail]) for pick in picks}
        mask = self.value(condition)
        for pick in picks:
            default = self.value(values[count + pick.detail])
            self.declare(pick.kind, f"n{pick.number}", default, changes=True)
        with self.block(f"if ({self.anywhere(mask)})"):
            for pick in picks:
                self.say(f"n{pick.number} = {self.value(values[pick.detail])};")
        return {pick.detail: f"n{pick.number}" for pick in picks}

    def _wide(self, number: int) -> str:
        return self.leaf(self.plan.outputs[0].tracer.wide(number))
