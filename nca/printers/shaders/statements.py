"""How a shader spells each traced value, in the part of WGSL that `languages` translates."""

from collections.abc import Iterable

from nca.printers.printer import Printer
from nca.printers.shaders.buffers import PLANE_LOOKS, SOLID_PROPERTIES, plane_names
from nca.printers.simulation import Simulation, Step
from solvers.trace.nodes import BOOL, NARROW, WIDE, Node

Offset = tuple[int, int]  # (dy, dx)

TYPES = {BOOL: "bool", NARROW: "i32", WIDE: "vec2u"}
ZEROS = {BOOL: "false", NARROW: "0i", WIDE: "vec2u(0u, 0u)"}
_ONE = "vec2u(1u, 0u)"
# What the languages have already. wide.wgsl and division.wgsl define the rest.
_FORMS = {
    **{"add_narrow": "{} + {}", "sub_narrow": "{} - {}", "mul_narrow": "{} * {}"},
    **{"less_narrow": "{} < {}", "more_narrow": "{} > {}", "at_least_narrow": "{} >= {}"},
    **{"equal_narrow": "{} == {}", "both": "{} && {}", "either": "{} || {}"},
    **{"minimum_narrow": "min({}, {})", "maximum_narrow": "max({}, {})"},
    **{"magnitude_narrow": "abs({})", "shrink_unsigned": "{} >> {}u"},
    **{f"where_{kind}": "select({2}, {1}, {0})" for kind in TYPES},
}


class ShaderPrinter(Printer):
    """It notes what the pass that is being printed reads of earlier stages."""

    def __init__(self, simulation: Simulation, step: Step) -> None:
        super().__init__(simulation, step)
        self.first = 0  # the pass's first stage
        self.in_place = False  # whether it writes the state, which it must then not read
        self.reads: dict[int, tuple[Node, set[Offset]]] = {}  # of the pass's own stages
        self.offsets: set[Offset] = set()  # the neighbours that it reads
        self.slots: dict[int, tuple[Node, int]] = {}  # what passes read of earlier ones, and where
        self.scratch_planes = 1  # the first holds the candidates

    def new_slots(self, count: int) -> int:
        """The first of some planes of `scratch` that nothing else uses."""
        self.scratch_planes += count
        return self.scratch_planes - count

    def declare(self, kind: str, name: str, value: str, changes: bool = False) -> None:
        self.say(f"{'var' if changes else 'let'} {name}: {TYPES[kind]} = {value};")

    def call(self, name: str, *args: object) -> str:
        if name in _FORMS:
            return _FORMS[name].format(*args)
        texts = [f"{arg}i" if isinstance(arg, int) else str(arg) for arg in args]
        if name in ("shrink_wide", "shrink_to_narrow"):
            value, factor, bits = texts
            shrunk = (
                f"shrunk({value if factor == _ONE else f'mul_wide({value}, {factor})'}, {bits})"
            )
            return shrunk if name == "shrink_wide" else f"narrowed({shrunk})"
        return super().call(name, *texts)

    def leaf(self, node: Node) -> str:
        number = node.detail
        match node.op:
            case "lively":
                return "true"
            case "constant" if node.kind == WIDE:
                return f"vec2u({number & 0xFFFFFFFF}u, {number >> 32 & 0xFFFFFFFF}u)"
            case "constant":
                return f"{number}i" if number >= 0 else f"({number}i)"
            case "parameter":
                row = PLANE_LOOKS + len(plane_names(self.simulation)) + number // 4
                return f"numbers[{row}].{'xyzw'[number % 4]}"
        return self._stored(node, "cell")

    def recall(self, node: Node, dy: int, dx: int) -> str:
        if dy or dx:
            self.offsets.add((dy, dx))
        if self.plan.stage_of[node.number] >= self.first:
            self.reads.setdefault(node.number, (node, set()))[1].add((dy, dx))
            return name_of(node, (dy, dx))
        if not (dy or dx):
            return self._stored(node, "cell")
        live = name_of("live", (dy, dx))
        cell = f"select(cell, cell_at(x + {dx}i, y + {dy}i, world), {live})"
        return f"select({ZEROS[node.kind]}, {self._stored(node, cell)}, {live})"

    def anywhere(self, mask: str) -> str:
        return mask

    def stir(self, mask: Node) -> None:
        """No tile sleeps on a GPU."""

    def perceptron(self, node: Node, inputs: list[str]) -> list[str]:
        """In floats, which GPUs multiply fastest. The model's loader has proved each sum exact."""
        names = [f"net{node.number}_0_{i}" for i in range(len(inputs))]
        for name, value in zip(names, inputs, strict=True):
            self.say(f"let {name}: f32 = f32({value});")
        for depth, (_, layer) in enumerate(self.simulation.layers_in(node), 1):
            below, names = names, [f"net{node.number}_{depth}_{i}" for i in range(len(layer.bias))]
            for name, row, bias in zip(names, layer.weight, layer.bias, strict=True):
                terms = (f"{w:+}.0f * {x}" for w, x in zip(row, below, strict=True) if w)
                total = " ".join([f"{bias}.0f", *(f"{term[0]} {term[1:]}" for term in terms)])
                scaled = f"({total}) * {2.0**-layer.shift:.{layer.shift + 1}f}f"
                self.say(f"let {name}: f32 = floor(clamp({scaled}, 0.0f, {layer.top}.0f));")
        return [f"i32({name})" for name in names]

    def _stored(self, node: Node, cell: str) -> str:
        """A value from one of the buffers."""
        if node.op == "plane" and node.detail > self.simulation.energy:
            part = "xyzw"[node.detail - self.simulation.energy - 1]
            return f"numbers[{SOLID_PROPERTIES}u + state[{cell}]].{part}"
        if node.op == "plane" and not (self.in_place and node.detail in self.step.planes):
            return load(node, (f"state[word_at({node.detail + i}u, {cell})]" for i in range(2)))
        if node.number not in self.slots:
            self.slots[node.number] = node, self.new_slots(len(words(node, "")))
        slot = self.slots[node.number][1]
        return load(node, (f"scratch[word_at({slot + i}u, {cell})]" for i in range(2)))


def name_of(what: Node | str, offset: Offset = (0, 0)) -> str:
    """The variable that carries a value from stage to stage, such as `v12_u1` for the one above."""
    name = what if isinstance(what, str) else f"v{what.number}"
    steps = zip(offset, ("ud", "lr"), strict=True)
    return name + "".join(f"_{ways[n > 0]}{abs(n)}" for n, ways in steps if n)


def words(node: Node, value: str) -> list[str]:
    """A value as the words that store it."""
    return [f"{value}.x", f"{value}.y"] if node.kind == WIDE else [f"u32({value})"]


def load(node: Node, stored: Iterable[str]) -> str:
    """The reverse of `words`. Only a wide value uses the second word."""
    forms = {BOOL: "({} != 0u)", NARROW: "i32({})", WIDE: "vec2u({}, {})"}
    return forms[node.kind].format(*stored)
