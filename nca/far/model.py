"""A trained far field: its layout, its integer weights, and the file that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from nca.far.message_passing import Layout
from nca.far.update import Proposer
from nca.heads import MAX_WIDTH
from nca.model import MAX_MODEL_BYTES, Layer, check_exact
from solvers.archive import Target, read_archive, write_archive
from solvers.errors import Error, whole_number
from solvers.files import ASSETS
from solvers.graph.loops import packed
from solvers.graph.ops import GraphOps
from solvers.ops import Array

FORMAT, FORMAT_VERSION = "nca-world far model", 1
# A step gives one tick to moving matter and one to heat, and needs at least one for the network.
MIN_STRIDE, MAX_STRIDE = 3, 32


def layout_from(table: object) -> Layout:
    """A checked layout, from a table of its fields by name."""
    if not isinstance(table, Mapping):
        raise Error(f"the layout must be a table, not {table!r}")
    widths = [whole_number(name, table.get(name), 1, MAX_WIDTH) for name in Layout._fields[1:]]
    return Layout(whole_number("stride", table.get("stride"), MIN_STRIDE, MAX_STRIDE), *widths)


@dataclass(frozen=True, eq=False)
class FarModel:
    """Integer weights, proved on creation to give exact sums in float32, in any order."""

    layout: Layout
    arrays: Mapping[str, np.ndarray]  # "<layer>.weight" (out, in), and "<layer>.bias" (out,)
    about: Mapping[str, Any] = field(default_factory=dict)  # config, seed, command, metrics

    def __post_init__(self) -> None:
        for layer in self.layout.layers().values():
            check_exact(layer, self.arrays)

    def __eq__(self, other: object) -> bool:
        """Whether two models compute the same."""
        if not isinstance(other, FarModel) or self.layout != other.layout:
            return False
        return np.array_equal(self.on_kernel()[1], other.on_kernel()[1])

    @classmethod
    def load(cls, path: Target) -> "FarModel":
        """Read a file that `nca train` wrote from a far config."""
        header, arrays = read_archive(path, FORMAT, FORMAT_VERSION, MAX_MODEL_BYTES)
        try:
            return cls(layout_from(header.get("layout")), arrays, header.get("about", {}))
        except Error as error:
            raise Error(f"{path} does not match its own description: {error}") from None

    def save(self, path: Target) -> None:
        """Write the model, atomically."""
        header = {"layout": self.layout._asdict(), "about": self.about}
        write_archive(path, FORMAT, FORMAT_VERSION, header, self.arrays)

    def parts(self, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and bias."""
        return self.arrays[f"{layer.name}.weight"], self.arrays[f"{layer.name}.bias"]

    def on_numpy(self) -> Proposer:
        """The network for `NumpyGraphOps`, in true integer arithmetic."""

        def dense(ops: GraphOps, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array]:
            weight, bias = self.parts(layer)
            sums = weight.astype(np.int64) @ np.stack(inputs) + bias[:, None]
            return list((sums >> layer.shift).clip(0, layer.output_top))

        return Proposer(self.layout, dense)

    def on_kernel(self) -> tuple[Proposer, np.ndarray]:
        """The network for the kernel compiler, and the weights that its kernel reads."""
        weights = np.concatenate([packed(*self.parts(x)) for x in self.layout.layers().values()])
        return Proposer(self.layout, _TracedDense(self.layout)), weights


@dataclass(frozen=True)
class _TracedDense:
    """Equal for equal layouts, so that their models share a kernel."""

    layout: Layout

    def __call__(self, ops: Any, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array]:
        layers = list(self.layout.layers().values())
        offset = sum((1 + (x.inputs + 1) // 2) * x.outputs for x in layers[: layers.index(layer)])
        return ops.dense(inputs, offset, layer.outputs, layer.shift, layer.output_top)


@cache
def shipped_far_model(name: str = "far") -> FarModel:
    """A model in assets/models: "far", or "far-constants", the same graph with no network."""
    return FarModel.load(ASSETS / "models" / f"{name}.npz")
