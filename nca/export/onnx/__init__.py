"""The network alone, as an ONNX model of opset 15 with float operators only.

A model is a few nested Protocol Buffers messages, so they are written here, with no library.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nca.engines import Setup
from nca.export.onnx.sparse import nets_of, nodes_of
from nca.export.text import Files
from nca.heads import Head, RuleHead
from nca.layers import Layer
from nca.model import Model
from nca.printers.template import FORMAT_VERSION
from nca.rules.sparse import Net, sums_of
from solvers.errors import Error
from solvers.ops import NumpyOps
from solvers.perception.curves import INPUT_TOP
from solvers.units import ONE

OPSET, _IR_VERSION = 15, 8
_HERE = Path(__file__).parent
_FLOAT, _INT64, _DOUBLE = 1, 7, 11  # of TensorProto.DataType
_INTS = 7  # of AttributeProto.AttributeType
_SAMPLES = (1, 4, 8)  # the batch, height and width of the test vectors

Field = tuple[int, int | str | bytes]  # its number in the message, and its value


def files(setup: Setup) -> Files:
    """The model, with test vectors and a self-test."""
    model = setup.integer_model
    if model is None:
        raise Error("the hand-written rule has no network to export as onnx: choose the nca engine")
    random = np.random.default_rng(0)
    vectors = {
        "version": FORMAT_VERSION,
        "inputs": (inputs := {}),
        "outputs": (outputs := {}),
    }
    sparse = {name: (net, bounds) for name, net, bounds in _sparse_nets(model)}
    for name, (net, bounds) in sparse.items():
        maps = [random.integers(0, min(bound, 1 << 22) + 1, _SAMPLES) for bound in bounds]
        read = dict(zip(net.inputs, maps, strict=True)).__getitem__
        inputs[f"{name}_features"] = np.stack(maps, 1).tolist()
        outputs[f"{name}_result"] = np.stack(
            sums_of(NumpyOps(), net, read, maps[0] * 0), 1
        ).tolist()
    for head in (head for head in model.heads if head.ports):
        features = random.integers(-INPUT_TOP, INPUT_TOP + 1, (head.inputs, *_SAMPLES))
        gates = np.array(model.gates(NumpyOps(), head, list(features)))
        inputs[f"{head.name}_features"] = (features.swapaxes(0, 1) / INPUT_TOP).tolist()
        outputs[f"{head.name}_gates"] = (gates.swapaxes(0, 1) / ONE).tolist()
    layout = {"version": FORMAT_VERSION, "heads": {h.name: asdict(h) for h in model.heads}}
    layout |= (
        {"features": {name: net.inputs for name, (net, _) in sparse.items()}} if sparse else {}
    )
    return {
        "nca.onnx": encoded(model),
        "layout.json": json.dumps(layout, indent=1) + "\n",
        "vectors.json": json.dumps(vectors) + "\n",
        "selftest.py": (_HERE / "selftest.py").read_text(encoding="utf-8"),
        "README.md": (_HERE / "README.md").read_text(encoding="utf-8"),
    }


def encoded(model: Model) -> bytes:
    """One graph, with an input and an output for each head."""
    graph: list[Field] = [(2, "nca")]
    for head in (head for head in model.heads if head.ports):
        graph += _head(model, head)
    for name, net, _ in _sparse_nets(model):
        graph += _sparse_net(name, net)
    return _message(
        (1, _IR_VERSION),
        (2, "nca-world"),
        (7, _message(*graph)),
        (8, _message((1, ""), (2, OPSET))),
    )


def _sparse_nets(model: Model) -> list[tuple[str, Net, list[int]]]:
    return [x for head in model.heads if isinstance(head, RuleHead) for x in nets_of(head)]


def _sparse_net(name: str, net: Net) -> Iterator[Field]:
    yield 11, _port(f"{name}_features", len(net.inputs), _DOUBLE)
    for operator, given, output in nodes_of(name, net):
        picks = operator == "Channel"
        names = [x if isinstance(x, str) else f"{output}.number" for x in given]
        for x in (x for x in given if not isinstance(x, str)):
            data = np.array(x, "<i8" if picks else "<f8").tobytes()
            yield (
                5,
                _message(
                    (1, 1), (2, _INT64 if picks else _DOUBLE), (8, f"{output}.number"), (9, data)
                ),
            )
        axis: list[Field] = [(5, _message((1, "axis"), (3, 1), (20, 2)))] * picks
        kind = "Gather" if picks else operator
        yield 1, _message(*((1, x) for x in names), (2, output), (3, output), (4, kind), *axis)
    yield 12, _port(f"{name}_result", 1, _DOUBLE)


def _head(model: Model, head: Head) -> Iterator[Field]:
    value, layers = f"{head.name}_features", list(head.layers())
    yield 11, _port(value, head.inputs)
    for layer in layers:
        result = f"{head.name}_gates" if layer is layers[-1] else f"{layer.name}.out"
        yield from _layer(model, layer, value, result, layer is layers[0], layer is layers[-1])
        value = result
    yield 12, _port(value, head.outputs)


def _layer(
    model: Model, layer: Layer, value: str, result: str, first: bool, last: bool
) -> Iterator[Field]:
    """Hidden values are whole numbers. Every factor is a power of two, so nothing rounds."""
    weight, bias = (part * 2.0**-layer.shift for part in model.parts(layer))
    constants = {
        "weight": weight[..., None, None] * (INPUT_TOP if first else 1),
        "bias": bias,
        "low": np.array(0),
        "high": np.array(layer.output_top),
    }
    steps = {"Conv": ("weight", "bias"), "Floor": (), "Clip": ("low", "high")}
    if last:
        constants["step"], steps["Mul"] = np.array(1 / ONE), ("step",)
    for name, array in constants.items():
        data = array.astype("<f4").tobytes()
        dimensions = ((1, side) for side in array.shape)
        yield 5, _message(*dimensions, (2, _FLOAT), (8, f"{layer.name}.{name}"), (9, data))
    for operator, operands in steps.items():
        name = f"{layer.name}.{operator.lower()}"
        output = result if operator == list(steps)[-1] else name
        inputs = ((1, x) for x in (value, *(f"{layer.name}.{x}" for x in operands)))
        attributes = _ints({"kernel_shape": (1, 1)} if operator == "Conv" else {})
        yield 1, _message(*inputs, (2, output), (3, name), (4, operator), *attributes)
        value = output


def _ints(attributes: Mapping[str, tuple[int, ...]]) -> Iterator[Field]:
    for name, values in attributes.items():
        yield 5, _message((1, name), *((8, x) for x in values), (20, _INTS))


def _port(name: str, channels: int, kind: int = _FLOAT) -> bytes:
    sides = ((2, "batch"), (1, channels), (2, "height"), (2, "width"))
    shape = _message(*((1, _message(side)) for side in sides))
    return _message((1, name), (2, _message((1, _message((1, kind), (2, shape))))))


def _message(*fields: Field) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    """Seven bits a byte, the lowest first."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
