"""Run a traced graph on a short list of cells, with no compiling for each new graph.

One compiled loop reads the graph as a list of instructions. Each instruction fills a row of
numbers, one for each cell, so the cost of reading it is shared. The list holds its *own* cells
first, and then their neighbours, for which only the values that are needed there are computed.
"""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from solvers.jit import inner
from solvers.trace.nodes import Node

WAYS = ((-1, 0), (1, 0), (0, -1), (0, 1))  # (dy, dx) of each row of links; opposites are paired
NO_CELL = -1  # a link to beyond the map's edge

_OPS = (
    *("plane", "when", "pick", "constant", "shift", "add", "sub", "mul", "minimum", "maximum"),
    *("<", ">", ">=", "==", "and", "or", "where", "shrink", "portion"),
)
_PLANE, _WHEN, _PICK, _CONSTANT, _SHIFT, _ADD, _SUB, _MUL, _MINIMUM, _MAXIMUM = range(10)
_LESS, _MORE, _AT_LEAST, _EQUAL, _AND, _OR, _WHERE, _SHRINK, _PORTION = range(10, len(_OPS))
# The columns of an instruction. Its number is a constant, a way, a count of bits, or where to jump.
_OP, _EVERYWHERE, _ROW, _NUMBER, _X, _Y, _Z = range(7)


class Program(NamedTuple):
    """A graph as instructions. A value is known by the index of the instruction that makes it."""

    code: np.ndarray  # (instructions, columns)
    rows: int  # the first ones hold the planes, which it never changes
    own: np.ndarray  # the outputs that are computed for the list's own cells
    shared: np.ndarray  # and those for all of them


def program_of(planes: Sequence[Node], own: Sequence[Node], shared: Sequence[Node]) -> Program:
    """What only a `when` needs is made inside it, so that it skips as much as it can."""
    nodes = planes[0].tracer.nodes
    always, everywhere = {x.number for x in (*own, *shared)}, {x.number for x in shared}
    for node in reversed(nodes):
        if node.number in always:
            args = (node.args[0], *node.defaults) if node.op == "when" else node.args
            always.update(arg.number for arg in args)
        if node.number in everywhere or node.op == "shift":
            everywhere.update(arg.number for arg in node.args)
    code = [[_PLANE, 0, 0, 0, 0, 0, 0] for _ in planes]
    made = ChainMap({node.number: i for i, node in enumerate(planes)})

    def add(node: Node, op: str, args: Sequence[int], number: int = 0) -> int:
        x, y, z, *_ = *args, 0, 0, 0
        code.append([_OPS.index(op), node.number in everywhere, 0, number, x, y, z])
        return len(code) - 1

    def value(node: Node) -> int:
        if node.number not in made:
            made[node.number] = make(node)
        return made[node.number]

    def make(node: Node) -> int:
        if node.op == "when":
            return branch(node)
        args = [value(arg) for arg in node.args]
        match node.op, node.detail:
            case "cast", _:
                return args[0]
            case "pick", index:
                return args[0] + index
            case "compare", relation:
                return add(node, relation, args)
            case "shift", way:
                return add(node, "shift", args, WAYS.index(way))
            case "shrink", (1, bits):
                return add(node, "shrink", args, bits)
        return add(node, node.op, args, node.detail or 0)

    def branch(node: Node) -> int:
        """A jump, what it jumps over, and a pick for each result. Returns the first pick."""
        jump = add(node, "when", [value(node.args[0])])
        made.maps.insert(0, {})
        computed = [value(result) for result in node.results]
        del made.maps[0]
        code[jump][_NUMBER] = len(code)
        for result, default in zip(computed, node.defaults, strict=True):
            add(node, "pick", [jump, result, value(default)])
        return code[jump][_NUMBER]

    for number in sorted(always):
        value(nodes[number])
    for_own, for_all = ([value(node) for node in outputs] for outputs in (own, shared))
    table = np.array(code, np.int64)
    table[:, _ROW] = rows = _rows(code, [*range(len(planes)), *for_own, *for_all])
    return Program(table, max(rows) + 1, np.array(for_own), np.array(for_all))


def _rows(code: Sequence[Sequence[int]], kept: Sequence[int]) -> list[int]:
    """A row for each value. It is used again after the value's last use, to stay in the cache."""
    last = dict.fromkeys(kept, len(code))
    for index in reversed(range(len(code))):
        # A pick copies nothing, so both of its choices must last as long as it does.
        until = last.get(index, index) if code[index][_OP] == _PICK else index
        for arg in code[index][_X:]:
            last[arg] = max(last.get(arg, 0), until)
    rows, free, ending = [0] * len(code), list(reversed(range(len(code)))), defaultdict(list)
    for index, instruction in enumerate(code):
        if instruction[_OP] not in (_WHEN, _PICK):
            rows[index] = free.pop()
            ending[last[index]].append(rows[index])
        free += ending[index]
    return rows


@inner
def interpret(
    code: np.ndarray, rows: np.ndarray, row_of: np.ndarray, links: np.ndarray, own: int, cells: int
) -> None:
    """Fill in `rows` for a list of `cells`, `own` of them its own, and the row of each value.

    `links` is (ways, cells): the place in the list of each cell's neighbour, or `NO_CELL`.
    """
    for index in range(len(code)):
        row_of[index] = code[index, _ROW]
    index = 0
    while index < len(code):
        op, number = code[index, _OP], code[index, _NUMBER]
        x, y, z = row_of[code[index, _X]], row_of[code[index, _Y]], row_of[code[index, _Z]]
        out, count = row_of[index], cells if code[index, _EVERYWHERE] else own
        if op == _WHEN:
            needed = 0
            for i in range(count):
                needed |= rows[x, i]
            row_of[index] = needed  # for its picks to read
            index = index if needed else number - 1
        elif op == _PICK:
            row_of[index] = y if x else z
        elif op == _SHIFT:
            for i in range(count):
                rows[out, i] = 0 if links[number, i] == NO_CELL else rows[x, links[number, i]]
        elif op == _PORTION:
            for i in range(count):
                rows[out, i] = portion(rows[x, i], rows[y, i], rows[z, i])
        elif op == _CONSTANT:
            for i in range(count):
                rows[out, i] = number
        elif op == _ADD:
            for i in range(count):
                rows[out, i] = rows[x, i] + rows[y, i]
        elif op == _SUB:
            for i in range(count):
                rows[out, i] = rows[x, i] - rows[y, i]
        elif op == _MUL:
            for i in range(count):
                rows[out, i] = rows[x, i] * rows[y, i]
        elif op in (_MINIMUM, _AND):
            for i in range(count):
                rows[out, i] = min(rows[x, i], rows[y, i])
        elif op in (_MAXIMUM, _OR):
            for i in range(count):
                rows[out, i] = max(rows[x, i], rows[y, i])
        elif op == _LESS:
            for i in range(count):
                rows[out, i] = rows[x, i] < rows[y, i]
        elif op == _MORE:
            for i in range(count):
                rows[out, i] = rows[x, i] > rows[y, i]
        elif op == _AT_LEAST:
            for i in range(count):
                rows[out, i] = rows[x, i] >= rows[y, i]
        elif op == _EQUAL:
            for i in range(count):
                rows[out, i] = rows[x, i] == rows[y, i]
        elif op == _WHERE:
            for i in range(count):
                yes, no = rows[y, i], rows[z, i]
                rows[out, i] = yes if rows[x, i] else no
        elif op == _SHRINK:
            for i in range(count):
                rows[out, i] = np.sign(rows[x, i]) * (abs(rows[x, i]) >> number)
        index += 1


@inner
def portion(x: int, part: int, whole: int) -> int:
    """As `NumpyOps.portion`, and a negative x rounds down."""
    guess = int64(np.floor(x * (part / whole)))
    rest = int64(uint64(x) * uint64(part) - uint64(guess) * uint64(whole))
    return int(guess + (rest >= whole) - (rest < 0))
