"""A sparse model's nets as ONNX operators on doubles, which hold all of their integers exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nca.heads import RuleHead
from nca.rules.moves import Move
from nca.rules.sparse import Net, Sum, Unit, sums_of


class Node(NamedTuple):
    """One operator. A "Constant" has its number for an input."""

    operator: str
    inputs: tuple[str | float, ...]
    output: str


def nets_of(head: RuleHead) -> Iterator[tuple[str, Net, list[int]]]:
    """Each net's name, the net, and a bound on each of its inputs. Each move is one too."""
    for index, move in enumerate(head.moves):
        net = _net_of(move)
        yield f"move{index}", net, [1] * len(net.inputs)
    for net in head.nets:
        bounds = head.layout.inputs(net.place, net.field)
        yield f"{net.field}_{net.place}", net, [bounds[name] for name in net.inputs]


def _net_of(move: Move) -> Net:
    """1 where the kinds of the cells allow it."""
    weights = {"one": -1, f"{move.mover} at 0,0": 1}
    weights |= {f"{kind} at {move.dy},{move.dx}": 1 for kind in move.into}
    weights |= {f"{kind} at {ban.dy},{ban.dx}": -1 for ban in move.bans for kind in ban.kinds}
    allowed = Unit("hinge", (Sum(tuple(range(len(weights))), tuple(weights.values()), 0),))
    return Net("", "cell", tuple(weights), (allowed, Unit("sum", (Sum((len(weights),), (1,), 0),))))


def nodes_of(name: str, net: Net) -> list[Node]:
    """From `<name>_features` to `<name>_result`."""
    ops = _Writer(name)
    features = {x: ops.node("Channel", f"{name}_features", i) for i, x in enumerate(net.inputs)}
    (result,) = sums_of(ops, net, features.__getitem__, features[net.inputs[0]] * 0)  # type: ignore[arg-type]
    return [*ops.nodes, Node("Identity", (result.name,), f"{name}_result")]


@dataclass
class _Value:
    ops: "_Writer"
    name: str

    def __add__(self, other: object) -> "_Value":
        return self.ops.node("Add", self, other)

    def __mul__(self, other: object) -> "_Value":
        return self.ops.node("Mul", self, other)


class _Writer:
    """As much of `Ops` as a net uses."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self.nodes: list[Node] = []

    def node(self, operator: str, *args: object) -> _Value:
        inputs = tuple(x.name if isinstance(x, _Value) else x for x in args)
        self.nodes.append(Node(operator, inputs, f"{self._stem}.{len(self.nodes)}"))  # type: ignore[arg-type]
        return _Value(self, self.nodes[-1].output)

    def wide(self, x: _Value) -> _Value:
        return x

    def minimum(self, x: _Value, y: int) -> _Value:
        return self.node("Min", x, y)

    def maximum(self, x: _Value, y: int) -> _Value:
        return self.node("Max", x, y)

    def scale(self, x: _Value, factor: int, bits: int) -> _Value:
        size = self.node("Floor", self.node("Abs", x) * (factor * 2.0**-bits))
        return size * self.node("Sign", x)
