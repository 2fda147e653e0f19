"""Trace a physics in floats that are never rounded, and trace its gradient from that."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from solvers.trace.nodes import REAL, Node, Tracer


class SmoothTracer(Tracer):
    """It records what `nca.torch_ops.SmoothOps` would compute."""

    rounds = False
    condition: Node  # of the last `when` that was entered

    def parameter(self, index: int) -> Node:
        return self.node("parameter", REAL, detail=index)

    def scale(self, x: Node, factor: Any, bits: int) -> Node:
        factor = factor * 2.0**-bits
        return x if isinstance(factor, float) and factor == 1 else x * factor

    def divide(self, x: Node, y: Any) -> Node:
        return x if x.is_zero else self.node("quotient", REAL, x, self.wide(y))

    def root(self, x: Node) -> Node:
        return self.node("root", REAL, x + 1)

    def portion(self, x: Node, part: Any, whole: Any) -> Node:
        return x * self.divide(self.wide(part), whole)

    def when(
        self, condition: Node, compute: Callable[[], Sequence[Node]], otherwise: Sequence[Node]
    ) -> list[Node]:
        self.condition = condition
        return [self.where(condition, x, y) for x, y in zip(compute(), otherwise, strict=True)]

    def shortcut(
        self, condition: Node, compute: Callable[[], Sequence[Node]], otherwise: Sequence[Node]
    ) -> list[Node]:
        return list(compute())

    def _as(self, kind: str, x: Any) -> Node:
        return x if isinstance(x, Node) else self.node("constant", REAL, detail=float(x))


def gradients(slopes: Iterable[tuple[Node, Node]], inputs: Sequence[Node]) -> list[Node]:
    """Reverse-mode differentiation: from the slope of a loss in some values, that in the inputs."""
    ops = inputs[0].tracer
    varying = {x.number for x in inputs}
    for node in ops.nodes:
        if node.kind == REAL and any(arg.number in varying for arg in node.args):
            varying.add(node.number)
    found: dict[int, Node] = {}

    def add(parts: Iterable[tuple[Node, Node]]) -> None:
        for node, slope in parts:
            if node.number in varying:
                found[node.number] = found.get(node.number, 0) + slope

    add(slopes)
    for node in reversed(list(ops.nodes)):
        if node.args and node.number in found:
            add(zip(node.args, _passed_back(ops, node, found[node.number]), strict=True))
    return [found.get(x.number, ops.wide(0)) for x in inputs]


def _passed_back(ops: Tracer, node: Node, slope: Node) -> list[Node]:
    """The slope in each of a node's arguments."""
    x, y = node.args[0], node.args[-1]
    match node.op:
        case "add":
            return [slope, slope]
        case "sub":
            return [slope, -slope]
        case "mul":
            return [slope * y, slope * x]
        case "quotient":
            return [ops.divide(slope, y), -ops.divide(slope, y) * node]
        case "root":
            return [ops.divide(slope, 2 * node)]
        case "shift":
            return [ops.shift(slope, -node.detail[0], -node.detail[1])]
        case "where":
            return [slope, ops.where(x, slope, 0), ops.where(x, 0, slope)]
        case "minimum" | "maximum":
            first = x >= y if node.op == "maximum" else y >= x
            return [ops.where(first, slope, 0), ops.where(first, 0, slope)]
    raise NotImplementedError(node.op)
