"""The kernels of the C export: one function for each stage, which runs along a row."""

import re
from collections.abc import Sequence

import numpy as np

from nca.printers.printer import Printer
from nca.printers.simulation import Simulation, Step, traced_conversions, traced_tick
from solvers.materials import Material
from solvers.trace.nodes import BOOL, NARROW, WIDE, Node
from solvers.trace.schedule import Stage

_TYPES = {BOOL: "mask", NARROW: "narrow", WIDE: "wide"}
_ROW = "(const window *at, int y, int from, int to)"
_BLOCKS = {
    "solids": "const solid_block",
    "common": "const common_block",
    "rare": "const rare_block",
    "next_solids": "converted_block",
    "next_common": "common_block",
    "next_rare": "rare_block",
}


class Weights:
    """The network as two flat tables. Inputs and hidden units are padded to whole pairs."""

    def __init__(self, simulation: Simulation) -> None:
        self.weights: list[int] = []
        self.biases: list[int] = []
        self.starts: dict[int, tuple[int, int]] = {}
        for offset, layer in simulation.layers.items():
            self.starts[offset] = len(self.weights), len(self.biases)
            padding = [(0, side % 2) for side in layer.weight.shape]
            self.weights += np.pad(layer.weight, padding).ravel().tolist()
            self.biases += np.pad(layer.bias, padding[0]).tolist()


def tick_kernels(
    stem: str, simulation: Simulation, channels: Sequence[Material], slots: Sequence[int]
) -> dict[str, str]:
    """Each stage of a tick of these channels. `slots` says where each of the physics' lies."""
    steps = enumerate(traced_tick(simulation, channels, fixed=True), 1)
    return {f"{stem}{n}": _Kernel(f"{stem}{n}", simulation, slots, x).text() for n, x in steps}


def conversion_kernel(name: str, simulation: Simulation, slots: Sequence[int]) -> str:
    """The phase changes and the reactions."""
    return _Kernel(name, simulation, slots, traced_conversions(simulation)).text()


class _Kernel(Printer):
    def __init__(self, name: str, simulation: Simulation, slots: Sequence[int], step: Step) -> None:
        super().__init__(simulation, step)
        self._name, self._weights = name, Weights(simulation)
        self._rows: dict[str, str] = {}  # the rows of rings that the present stage uses
        self._places = [  # of each plane, in a block
            *("solids->solid", "solids->mass"),
            *(
                f"common->plane[{len(simulation.hidden) + slot}]"
                if slot >= 0
                else f"rare->plane[{~slot}]"
                for slot in slots
            ),
            *(f"common->plane[{index}]" for index in range(len(simulation.hidden))),
            "common->energy",
            *(f"solids->property[{row}]" for row in range(len(simulation.solid_table))),
        ]

    def text(self) -> str:
        name, stages = self._name, self.plan.stages
        self._print_rings()
        for self.stage, stage in enumerate(stages):
            self._print_row(f"{name}_stage_{self.stage}", stage, clear=False)
            self._print_row(f"{name}_clear_{self.stage}", stage, clear=True)
        self.say(f"static const stage {name}_stages[] = {{")
        for index, s in enumerate(stages):
            functions = f"{name}_stage_{index}, {name}_clear_{index}"
            self.say(f"    {{{s.lag}, {s.above}, {s.below}, {s.beside}, {functions}}},")
        self.say("};")
        fields = f"{name}_stages, {len(stages)}, sizeof({name}_rings)"
        self.say(f"#define {name.upper()}_KERNEL {{{fields}}}")
        return "\n".join(self.lines)

    def _print_rings(self) -> None:
        """Rings of one size are interleaved, so that a row of all of them has one pointer."""
        stored = [node for stage in self.plan.stages for node in stage.stored]
        sizes = sorted(set(self.plan.ring_rows.values()))
        for size in sizes:
            self.say("typedef struct {")
            for node in stored:
                if self.plan.ring_rows[node.number] == size:
                    word = "wide_word" if node.kind == WIDE else "int32_t"
                    self.say(f"    {word} n{node.number}[RING_LENGTH];")
            self.say(f"}} {self._name}_row_{size};")
        rings = " ".join(f"{self._name}_row_{size} of_{size}[{size}];" for size in sizes)
        self.say(f"typedef struct {{ {rings or 'char unused;'} }} {self._name}_rings;")
        self.say("")

    def _print_row(self, function: str, stage: Stage, clear: bool) -> None:
        self._rows = {}
        with self.block(f"static void {function}{_ROW}"):
            start = len(self.lines)
            with self.block("for (ptrdiff_t x = from; x < to; x += LANES)"):
                if self.stage == self.plan.busiest and self.step.lots is None and not clear:
                    self.say(f"look_ahead(at, (int)x, y, {stage.lag});")
                for node in stage.stored:
                    value = f"{_word(node)}_of(0)" if clear else self.value(node)
                    self.say(f"store_{_word(node)}({self._slot(node, 0, 0)}, {value});")
                if stage is self.plan.stages[-1] and not clear:
                    self._print_outputs()
            self._print_pointers(start)
        self.say("")

    def _print_outputs(self) -> None:
        step = self.step
        if step.lots is not None:
            for plane, node in step.planes.items():
                self.say(f"store_{node.kind}(next_{self._places[plane]}, {self.value(node)});")
            for move, node in enumerate(step.lots):
                self.say(f"count_lots(at, (int)x, {move}, {self.value(node)});")
            return
        self.declare(BOOL, "differs", "mask_of(0)", changes=True)
        for plane, node in step.planes.items():
            place = self._places[plane]
            renewed = f"renew_{node.kind}(next_{place}, {place}, {self.value(node)})"
            self.say(f"differs = either(differs, {renewed});")
        self.say("if (on_the_map(at, (int)x, differs)) tile_of(at, (int)x, y)->changed = 1;")
        if step.candidates is not None:
            self.say(f"candidate(at, (int)x, y, {self.value(step.candidates)});")

    def _print_pointers(self, start: int) -> None:
        """Before the loop that begins at line `start`, declare the pointers that it uses."""
        body = "\n".join(self.lines[start:])
        blocks = [name for name in _BLOCKS if re.search(rf"\b{name}->", body)]
        first = "(size_t)y * at->pitch + (size_t)from / LANES"
        lines = [f"{_BLOCKS[name]} *{name} = at->{name} + {first};" for name in blocks]
        if self._rows:
            lines.append(f"{self._name}_rings *const rings = ({self._name}_rings *)at->rings;")
            lines += ["const ptrdiff_t origin = MARGIN - at->left;", *self._rows.values()]
        steps = "".join(f", {name}++" for name in blocks)
        self.lines[start] = self.lines[start].replace("x += LANES", f"x += LANES{steps}")
        if not lines:
            lines = ["(void)at, (void)y;"]
        self.lines[start:start] = [f"    {line}" for line in lines]

    def _slot(self, node: Node, dy: int, dx: int) -> str:
        size = self.plan.ring_rows[node.number]
        row = f"row_{size}_{dy % size}"
        index = f"(unsigned)(y + {dy % size}) % {size}"
        self._rows[row] = f"{self._name}_row_{size} *const {row} = &rings->of_{size}[{index}];"
        return f"&{row}->n{node.number}[origin + x{f' {dx:+}' if dx else ''}]"

    def declare(self, kind: str, name: str, value: str, changes: bool = False) -> None:
        self.say(f"{'MAYBE_UNUSED' if changes else 'const'} {_TYPES[kind]} {name} = {value};")

    def call(self, name: str, *args: object) -> str:
        seldom = name == "portion" and self.step.lots is not None
        return super().call("seldom_portion" if seldom else name, *args)

    def narrowed(self, node: Node) -> str:
        """Most wide values are short sums of products, which need no trip through doubles."""
        return self._low_word(node) if self._is_short(node) else super().narrowed(node)

    def _is_narrow(self, node: Node) -> bool:
        """Whether a wide node is a narrow value, which this stage has, with room to grow."""
        if node.op == "constant":
            return abs(node.detail) < 1 << 31
        return node.op == "cast" and self.plan.stage_of[node.number] == self.stage

    def _is_short(self, node: Node) -> bool:
        if self._is_narrow(node):
            return True
        if self.plan.stage_of[node.number] != self.stage:
            return False
        if node.op == "shrink":
            factor, bits = node.detail
            return factor == 1 and 0 < bits <= 32 and self._is_products(node.args[0])
        return node.op in ("add", "sub") and all(map(self._is_short, node.args))

    def _is_products(self, node: Node) -> bool:
        if self._is_narrow(node):
            return True
        check = {"add": self._is_products, "mul": self._is_narrow}.get(node.op)
        return (
            check is not None
            and self.plan.stage_of[node.number] == self.stage
            and all(map(check, node.args))
        )

    def _low_word(self, node: Node) -> str:
        if self._is_narrow(node):
            return self.value(node.tracer.narrow(node))
        if node.op != "shrink":
            return self.call(f"{node.op}_narrow", *map(self._low_word, node.args))
        sign = "_unsigned" if node.args[0].number in self.unsigned else ""
        return self.call(f"shrink{sign}_products", self._products(node.args[0]), node.detail[1])

    def _products(self, node: Node) -> str:
        if node.op == "add":
            return self.call("add_products", *map(self._products, node.args))
        if node.op == "mul":
            return self.call("product", *map(self._low_word, node.args))
        return self.call("product", self._low_word(node), "narrow_of(1)")

    def leaf(self, node: Node) -> str:
        if node.op == "constant":
            return f"{node.kind}_of({node.detail})"
        if node.op == "lively":
            return "mask_of(tile_of(at, (int)x, y)->lively)"
        return f"load_{node.kind}({self._places[node.detail]})"

    def recall(self, node: Node, dy: int, dx: int) -> str:
        return f"load_{_word(node)}({self._slot(node, dy, dx)})"

    def anywhere(self, mask: str) -> str:
        return f"anywhere({mask})"

    def stir(self, mask: Node) -> None:
        self.say(f"stir(at, (int)x, y, {self.value(mask)});")

    def perceptron(self, node: Node, inputs: list[str]) -> list[str]:
        layers, name = self.simulation.layers_in(node), f"net{node.number}"
        pairs = zip(inputs[::2], [*inputs[1::2], "narrow_of(0)"], strict=False)
        self.say(f"const pair {name}_0[] = {{{', '.join(f'paired({a}, {b})' for a, b in pairs)}}};")
        for depth, (offset, layer) in enumerate(layers, 1):
            units, width = layer.weight.shape
            last = depth == len(layers)
            count, (weights, biases) = (
                units if last else -(-units // 2),
                self._weights.starts[offset],
            )
            self.say(f"{'narrow' if last else 'pair'} {name}_{depth}[{count}];")
            self.say(
                f"{'last' if last else 'hidden'}_layer({name}_{depth}, {count}, "
                f"{name}_{depth - 1}, {-(-width // 2)}, at->weights + {weights}, "
                f"at->biases + {biases}, {layer.shift}, {layer.top});"
            )
        return [f"{name}_{len(layers)}[{unit}]" for unit in range(count)]


def _word(node: Node) -> str:
    """What a node is stored as."""
    return WIDE if node.kind == WIDE else NARROW
