"""`Ops` that compute nothing, and record the computation as a graph instead."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

BOOL, NARROW, WIDE = "bool", "narrow", "wide"
REAL = "real"  # float32, which only training uses


@dataclass(frozen=True, eq=False)
class Node:
    """One value for every cell. Equal computations are the same node."""

    tracer: "Tracer"
    number: int
    op: str
    kind: str
    args: tuple["Node", ...]
    detail: Any

    def __add__(self, other: "Value") -> "Node":
        return self.tracer.arithmetic("add", self, other)

    def __sub__(self, other: "Value") -> "Node":
        return self.tracer.arithmetic("sub", self, other)

    def __rsub__(self, other: "Value") -> "Node":
        return self.tracer.arithmetic("sub", other, self)

    def __mul__(self, other: "Value") -> "Node":
        return self.tracer.arithmetic("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Node":
        return 0 - self

    def __abs__(self) -> "Node":
        return self.tracer.maximum(self, -self)

    def __lt__(self, other: "Value") -> "Node":
        return self.tracer.compare("<", self, other)

    def __gt__(self, other: "Value") -> "Node":
        return self.tracer.compare(">", self, other)

    def __ge__(self, other: "Value") -> "Node":
        return self.tracer.compare(">=", self, other)

    def __eq__(self, other: "Value") -> "Node":  # type: ignore[override]
        return self.tracer.compare("==", self, other)

    def __and__(self, other: "Node") -> "Node":
        return self.tracer.node("and", BOOL, self, other)

    def __or__(self, other: "Node") -> "Node":
        return self.tracer.node("or", BOOL, self, other)

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on a value: use ops.where or ops.when")

    @property
    def is_zero(self) -> bool:
        """Whether this is the constant 0."""
        return self.op == "constant" and self.detail == 0

    @property
    def results(self) -> tuple["Node", ...]:
        """What a `when` gives where its first argument holds."""
        return self.args[1 : 1 + len(self.args) // 2]

    @property
    def defaults(self) -> tuple["Node", ...]:
        """And what it gives elsewhere."""
        return self.args[1 + len(self.args) // 2 :]


Value = Node | int


class Tracer:
    """`Ops` on nodes."""

    rounds = dead_zones = True

    def __init__(self) -> None:
        self.nodes: list[Node] = []  # each comes after its arguments
        self.restless: set[int] = set()  # planes that change while liquid and powder lie still
        self._known: dict[tuple[Any, ...], Node] = {}

    def node(self, op: str, kind: str, *args: Node, detail: Any = None) -> Node:
        """The node for one operation."""
        key = (op, kind, tuple(arg.number for arg in args), detail)
        if key not in self._known:
            self._known[key] = Node(self, len(self.nodes), op, kind, args, detail)
            self.nodes.append(self._known[key])
        return self._known[key]

    def plane(self, index: int, kind: str) -> Node:
        """One of the arrays that the kernel reads."""
        return self.node("plane", kind, detail=index)

    def parameter(self, index: int) -> Node:
        """A narrow number that can change without compiling again."""
        return self.node("parameter", NARROW, detail=index)

    def arithmetic(self, op: str, x: Value, y: Value) -> Node:
        """An operation on two numbers. Zeros fold away, so absent phases cost nothing."""
        x, y = self._alike(x, y)
        if op == "mul" and (x.is_zero or y.is_zero):
            return x if x.is_zero else y
        if op in ("add", "sub") and y.is_zero:
            return x
        if (op == "add" and x.is_zero) or (op in ("minimum", "maximum") and x is y):
            return y
        return self.node(op, x.kind, x, y)

    def compare(self, relation: str, x: Value, y: Value) -> Node:
        """A comparison of two numbers."""
        return self.node("compare", BOOL, *self._alike(x, y), detail=relation)

    def shift(self, x: Node, dy: int, dx: int) -> Node:
        return x if x.is_zero else self.node("shift", x.kind, x, detail=(dy, dx))

    def where(self, condition: Node, yes: Value, no: Value) -> Node:
        yes, no = self._alike(yes, no)
        return yes if yes is no else self.node("where", yes.kind, condition, yes, no)

    def minimum(self, x: Value, y: Value) -> Node:
        return self.arithmetic("minimum", x, y)

    def maximum(self, x: Value, y: Value) -> Node:
        return self.arithmetic("maximum", x, y)

    def wide(self, x: Value) -> Node:
        return self._as(WIDE, x)

    def narrow(self, x: Value) -> Node:
        return self._as(NARROW, x)

    def scale(self, x: Node, factor: Value, bits: int) -> Node:
        if x.is_zero:
            return x
        if x.kind == NARROW and bits > 31:  # no back end shifts a narrow value so far
            return self.narrow(self.scale(self.wide(x), factor, bits))
        if isinstance(factor, int) and (factor == 1 or x.kind == WIDE):
            return self.node("shrink", x.kind, x, detail=(factor, bits))
        if x.kind == NARROW and (isinstance(factor, int) or factor.kind == NARROW):
            return self.node("scale", NARROW, x, self.narrow(factor), detail=bits)
        return self._as(x.kind, self.scale(self.wide(x) * factor, 1, bits))

    def divide(self, x: Node, y: Value) -> Node:
        return self.node("divide", NARROW, self.wide(x), self.wide(y))

    def root(self, x: Node) -> Node:
        return self.node("root", NARROW, self.wide(x))

    def portion(self, x: Node, part: Value, whole: Value) -> Node:
        return self.node("portion", WIDE, self.wide(x), self.wide(part), self.wide(whole))

    def when(
        self, condition: Node, compute: Callable[[], Sequence[Node]], otherwise: Sequence[Node]
    ) -> list[Node]:
        chosen = [self.where(condition, x, y) for x, y in zip(compute(), otherwise, strict=True)]
        return self.shortcut(condition, lambda: chosen, otherwise)

    def shortcut(
        self, condition: Node, compute: Callable[[], Sequence[Node]], otherwise: Sequence[Node]
    ) -> list[Node]:
        pairs = [self._alike(x, y) for x, y in zip(compute(), otherwise, strict=True)]
        group = self.node("when", BOOL, condition, *[x for x, _ in pairs], *[y for _, y in pairs])
        return [
            x if x is y else self.node("pick", x.kind, group, detail=i)
            for i, (x, y) in enumerate(pairs)
        ]

    def unless_resting(
        self, compute: Callable[[], Sequence[Node]], resting: Sequence[Node]
    ) -> list[Node]:
        values = list(compute())
        gaps = [abs(x - y) for x, y in zip(values, resting, strict=True)]
        values[0] = self.node("stir", NARROW, reduce(self.maximum, gaps) > 0, values[0])
        if self._reads(values) & self.restless:
            return values
        return self.shortcut(self.node("lively", BOOL), lambda: values, resting)

    def perceptron(
        self, inputs: Sequence[Node], offset: int, layers: Sequence[tuple[int, int, int]]
    ) -> list[Node]:
        """Dense layers, each a (width, shift, top): sums drop some bits, and are clamped.

        Inputs and weights must fit 16 bits, and sums 25. The kernel's weights start at `offset`.
        """
        group = self.node("perceptron", NARROW, *inputs, detail=(offset, tuple(layers)))
        return [self.node("pick", NARROW, group, detail=i) for i in range(layers[-1][0])]

    def digest(self, outputs: Iterable[Node]) -> str:
        """A text that differs whenever the computation of some outputs does."""
        text = repr([list(self._known), [node.number for node in outputs]])
        return hashlib.sha256(text.encode()).hexdigest()

    def _reads(self, values: Sequence[Node]) -> set[int]:
        """The planes that some values depend on."""
        needed = {value.number for value in values}
        for node in reversed(self.nodes):
            if node.number in needed:
                needed.update(arg.number for arg in node.args)
        return {n.detail for n in self.nodes if n.op == "plane" and n.number in needed}

    def _as(self, kind: str, x: Value) -> Node:
        if not isinstance(x, Node):
            if isinstance(x, float):
                raise TypeError(f"{x} is no integer: use ops.scale for a fraction")
            return self.node("constant", kind, detail=int(x))
        if x.kind == kind:
            return x
        if x.op == "cast":  # there and back again
            return x.args[0]
        return self._as(kind, x.detail) if x.op == "constant" else self.node("cast", kind, x)

    def _alike(self, x: Value, y: Value) -> tuple[Node, Node]:
        kind = WIDE if any(isinstance(v, Node) and v.kind == WIDE for v in (x, y)) else NARROW
        return self._as(kind, x), self._as(kind, y)
