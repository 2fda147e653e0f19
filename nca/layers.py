"""Dense layers of integers, whose sums float32 gives exactly, in any order."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from solvers.errors import Error

# Weights and activations have 11 significant bits, which even TF32 multiplies exactly.
OPERAND_TOP = 2047
EXACT_SUM = 1 << 24  # float32 holds every integer up to here
MAX_WIDTH = 64  # the kernels unroll every layer


class Layer(NamedTuple):
    """The shape and the fixed-point scales of one dense layer."""

    name: str
    inputs: int
    outputs: int
    input_bits: int
    input_top: int
    weight_bits: int
    output_bits: int
    output_top: int

    @property
    def shift(self) -> int:
        """The bits that are dropped from each sum."""
        return self.input_bits + self.weight_bits - self.output_bits

    @property
    def words(self) -> int:
        """How many it takes once it is `packed`."""
        return (1 + (self.inputs + 1) // 2) * self.outputs


def packed(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """int32 for a kernel: the biases, and then for each pair of inputs, each unit's two weights."""
    even = np.pad(weight, ((0, 0), (0, weight.shape[1] % 2))).astype(np.int32)
    return np.concatenate(
        [bias, (even[:, ::2] & 0xFFFF | even[:, 1::2] << 16).T.ravel()], dtype=np.int32
    )


def check_exact(layer: Layer, arrays: Mapping[str, np.ndarray]) -> None:
    """Refuse weights that do not fit a layer, or whose sums float32 might round."""
    shapes = {"weight": (layer.outputs, layer.inputs), "bias": (layer.outputs,)}
    for part, shape in shapes.items():
        array = arrays.get(f"{layer.name}.{part}")
        if array is None or array.shape != shape or array.dtype.kind != "i":
            raise Error(f"{layer.name}.{part} must be integers of shape {shape}")
    weight, bias = (np.abs(arrays[f"{layer.name}.{x}"].astype(np.float64)) for x in shapes)
    worst = weight.sum(axis=1) * layer.input_top + bias
    if weight.max() > OPERAND_TOP or worst.max() >= EXACT_SUM:
        raise Error(f"the weights of {layer.name} are too large to give exact sums")
