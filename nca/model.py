"""A trained NCA: its heads, its integer weights, and the file that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from nca.heads import MAX_SUBSTEPS, Head, Heads, heads_from, heads_table
from nca.layers import Layer, check_exact, packed
from nca.model_file import Arrays, ModelFile, Table
from nca.rules.description import Description
from nca.update import learned
from solvers.errors import Error, whole_number
from solvers.files import PathLike
from solvers.materials import Materials, as_materials
from solvers.ops import Array, Ops
from solvers.process import Physics
from solvers.settings import checked

# In version 1, these drives of a model of a user's rule had names that meant something else too.
_OLD_DRIVES = {
    "level": "level_share",
    "excess": "excess_share",
    "room": "room_share",
    "mixing": "blend",
}


@dataclass(frozen=True, eq=False)
class Model(ModelFile):
    """Integer weights, proved on creation to give exact sums in float32, in any order."""

    FORMAT, FORMAT_VERSION, SHIPPED = "nca-world model", 2, "nca"

    heads: Heads
    arrays: Arrays  # "<head>.<layer>.weight" (out, in), and ".bias" (out,)
    about: Table = field(default_factory=dict)
    substeps: int = 1  # how many times the network runs in a tick
    description: Description | None = None  # if it learned a user's rule: its arrays and materials

    def __post_init__(self) -> None:
        self.__dict__["substeps"] = whole_number("substeps", self.substeps, 1, MAX_SUBSTEPS)
        for layer in self.layers():
            check_exact(layer, self.arrays)
        if any(head.ports and not any(head.layers()) for head in self.heads):
            raise Error("its nets are gated by a module, which it does not have")

    def header(self) -> dict[str, Any]:
        described = {"description": self.description.table} if self.description else {}
        return {"heads": heads_table(self.heads), "substeps": self.substeps, **described}

    @classmethod
    def from_header(cls, header: Table, arrays: Arrays, about: Table) -> Self:
        if header.get("network"):
            raise Error(
                "it holds weights for your own module: pass --network FILE.py:CLASS, "
                "or use nca.network.Network.load(path, factory)"
            )
        heads, substeps, description = layout_in(header)
        return cls(heads, arrays, about, substeps, description)

    @property
    def materials(self) -> Materials | None:
        """The table that a model of a user's rule was trained with. A world takes it by default."""
        return self.description.materials if self.description else None

    def layers(self) -> list[Layer]:
        """The layers of every head."""
        return [layer for head in self.heads for layer in head.layers()]

    def parts(self, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and bias."""
        return self.arrays[f"{layer.name}.weight"], self.arrays[f"{layer.name}.bias"]

    def gates(self, ops: Ops, head: Head, features: Sequence[Array]) -> Sequence[Array]:
        """A head's outputs for `NumpyOps`, in true integer arithmetic."""
        x = np.stack(features, axis=-1).astype(np.int32)
        for layer in head.layers():
            weight, bias = self.parts(layer)
            x = ((x @ weight.T.astype(np.int32) + bias) >> layer.shift).clip(0, layer.output_top)
        return list(np.moveaxis(x.astype(np.int32), -1, 0))

    def on_numpy(self, cell_size: float = 1.0, headroom: float = 0.0) -> Physics:
        """The learned physics for `NumpyOps`."""
        return learned(self.heads, self.gates, self.substeps, cell_size, headroom)

    def on_kernel(
        self, cell_size: float = 1.0, headroom: float = 0.0
    ) -> tuple[Physics, np.ndarray]:
        """The learned physics for the tracer, and the weights that its kernel reads."""
        blocks = [packed(*self.parts(layer)) for layer in self.layers()]
        traced = learned(self.heads, _TracedGates(self.heads), self.substeps, cell_size, headroom)
        return traced, np.concatenate(blocks or [np.zeros(1, np.int32)])


@dataclass(frozen=True)
class _TracedGates:
    """Equal for equal heads, so that models of one layout share a kernel."""

    heads: Heads

    def __call__(self, ops: Any, head: Head, features: Sequence[Array]) -> Sequence[Array]:
        earlier = [x for h in self.heads[: self.heads.index(head)] for x in h.layers()]
        offset = sum(layer.words for layer in earlier)
        shape = [(layer.outputs, layer.shift, layer.output_top) for layer in head.layers()]
        return list(ops.perceptron(features, offset, shape))


def layout_in(header: Table) -> tuple[Heads, int, Description | None]:
    """The heads, the substeps and the description in a file's header, of any version."""
    heads, description = header.get("heads"), None
    if "description" in header:
        description = Description(header["description"])
        if header["version"] == 1:
            rows = checked(heads, dict[str, dict[str, Any]], "heads")
            heads = {name: _upgraded(name, row) for name, row in rows.items()}
    substeps = whole_number("substeps", header.get("substeps", 1), 1, MAX_SUBSTEPS)
    return heads_from(heads), substeps, description


def _upgraded(name: str, row: dict[str, Any]) -> dict[str, Any]:
    """A head of a version 1 model of a user's rule, with all that it left unsaid."""
    process, _, direction = name.partition("_")
    drives = checked(row.get("drives"), list[str], f"heads.{name}.drives")
    unsaid = {"differences": ["amount", "trace"], "lead": process * (direction == "side")}
    if process == "heat":
        unsaid = {"differences": ["temperature_coarse", "temperature_fine"], "lead": "temperature"}
    return row | unsaid | {"hidden": 0, "drives": [_OLD_DRIVES.get(x, x) for x in drives]}


def table_for(model: object, materials: Materials | PathLike | None) -> Materials:
    """The table that a `materials=` option stands for, given that a model may bring its own."""
    described = getattr(model, "description", None)  # a user's own module may have one too
    own: Materials | None = described.materials if described else None
    if own is None or isinstance(materials, Materials):
        return as_materials(materials)
    return own if materials is None else own.under(materials)


def shipped_model() -> Model:
    """The model in assets/models."""
    return Model.shipped()
