"""What is sure of a traced value, so that a back end can choose cheaper instructions for it."""

from collections.abc import Collection, Sequence

from solvers.trace.nodes import Node


def never_negative(nodes: Sequence[Node], signed_planes: Collection[int]) -> set[int]:
    """The numbers of the nodes that are sure to be zero or more. They round by a plain shift."""
    sure: set[int] = set()
    for node in nodes:
        args = [arg.number in sure for arg in node.args]
        match node.op:
            case "constant":
                holds = node.detail >= 0
            case "plane":
                holds = node.detail not in signed_planes
            case "portion" | "parameter" | "root":
                holds = True
            case "maximum":
                holds = any(args) or is_magnitude(node)
            case "where" | "stir":
                holds = all(args[1:])
            case "shrink":
                holds = args[0] and node.detail[0] >= 0
            case "pick" if node.args[0].op == "when":
                values = node.args[0].args[1:]
                holds = all(x.number in sure for x in values[node.detail :: len(values) // 2])
            case "pick":
                holds = node.args[0].op == "perceptron"
            case "divide":
                holds = args[0]
            case "sub":
                holds = _takes_part(node)
            case "add" | "mul" | "minimum" | "scale" | "cast" | "shift":
                holds = all(args)
            case _:
                holds = False
        if holds:
            sure.add(node.number)
    return sure


def _takes_part(node: Node) -> bool:
    """Whether this is x less the smaller of x and something else."""
    whole, part = node.args
    return part.op == "minimum" and any(arg is whole for arg in part.args)


def is_magnitude(node: Node) -> bool:
    """Whether this is what `abs` traces to: the larger of x and 0 − x."""
    if node.op != "maximum" or node.args[1].op != "sub":
        return False
    zero, value = node.args[1].args
    return zero.is_zero and value is node.args[0]


def exponent_of(node: Node) -> int:
    """n, if the node is the constant 2^n and n is from 1 to 31; else 0."""
    fits = node.op == "constant" and 1 < node.detail < 1 << 32 and node.detail.bit_count() == 1
    return node.detail.bit_length() - 1 if fits else 0
