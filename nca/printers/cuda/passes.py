"""The passes of a step on CUDA, which read one copy of each plane and write the other."""

from nca.printers.shaders.passes import Passes
from nca.printers.simulation import Simulation, Step
from solvers.trace.nodes import WIDE, Node


class CudaPasses(Passes):
    """One pass, in the shaders' tiles. The conversions run so, since they hand over many values."""

    def __init__(self, simulation: Simulation, step: Step) -> None:
        self.written: list[int] = []  # the planes of words that the last pass gives
        super().__init__(simulation, step, sharing=True)

    def perceptron(self, node: Node, inputs: list[str]) -> list[str]:
        """As a shader's, with each layer's scale in its weights. A power of two rounds nothing.

        A unit is added into the next layer as soon as it is known, which frees its register.
        """
        layers = [layer for _, layer in self.simulation.layers_in(node)]
        steps = [1, *(1 << (layer.top - 1).bit_length() for layer in layers)]
        units = [2.0**-layer.shift / own for layer, own in zip(layers, steps[1:], strict=True)]

        def name(depth: int, unit: int) -> str:
            return f"net{node.number}_{depth}_{unit}"

        def add(depth: int, unit: int, source: int) -> None:
            row, total, x = layers[depth].weight[unit], name(depth + 1, unit), name(depth, source)
            weight = _float(row[source] * units[depth] * steps[depth])
            if source == len(row) - 1:
                self.say(f"{total} = saturated({total}, {weight}, {x});")
            elif row[source]:
                self.say(f"{total} += {weight} * {x};")

        for unit, value in enumerate(inputs):
            self.say(f"let {name(0, unit)}: f32 = f32({value});")
        for depth, layer in enumerate(layers):
            for unit, bias in enumerate(layer.bias):
                self.say(f"var {name(depth + 1, unit)}: f32 = {_float(bias * units[depth])};")
        gates = []
        for depth, layer in enumerate(layers, 1):
            for unit in range(len(layer.bias)):
                for source in range(len(inputs) if depth == 1 else 0):
                    add(0, unit, source)
                arguments = f"{name(depth, unit)}, {steps[depth]}, {layer.top}"
                if depth == len(layers):
                    gates.append(f"gate({arguments})")
                    continue
                self.say(f"{name(depth, unit)} = activation({arguments});")
                for user in range(len(layers[depth].bias)):
                    add(depth, user, unit)
        return gates

    def narrowed(self, node: Node) -> str:
        return self.call("narrowed", self.value(node))

    def _operation(self, node: Node, args: list[str]) -> str:
        """What cannot be negative needs no rounding toward zero."""
        signed = [
            x for x, arg in zip(args, node.args, strict=True) if arg.number not in self.unsigned
        ]
        if node.op == "scale" and len(signed) == 1:
            return self.call("scale_signed", *args, node.detail, *signed)
        if node.op == "mul" and node.kind == WIDE and all(map(_is_narrow, node.args)):
            return self.call("mul_narrows", *args)
        if node.op == "divide" and node.args[0].number in self.unsigned:
            return self.call("divide_unsigned", *args)
        text = super()._operation(node, args)
        return text.replace("shrunk(", "shrunk_unsigned(") if node.number in self.unsigned else text

    def _start(self, wanted: list[Node], last: int) -> int:
        return 0

    def _may_write_in_place(self) -> bool:
        return False

    def _place(self) -> list[str]:
        return ["const auto [x, y, world] = place_of(column, row);"]

    def _target(self, plane: int) -> str:
        self.written.append(plane)
        return f"next[word_at({plane}u, cell)]"

    def _flag(self, candidate: str) -> str:
        return f"if ({candidate}) list_tiles_round(column, row);"


def _is_narrow(node: Node) -> bool:
    return node.op == "cast" or (node.op == "constant" and abs(node.detail) < 1 << 31)


def _float(value: float) -> str:
    """A literal that is exact."""
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}f"
