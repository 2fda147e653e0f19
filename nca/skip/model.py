"""A trained skipping operator: its layout, its weights, and the file that holds them."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Self

import numpy as np

from nca.model_file import Arrays, ModelFile, Table, check_arrays
from solvers.settings import between, checked

BELLS = 6  # in each radial kernel
Size = Annotated[int, between(1, 128)]


@dataclass(frozen=True)
class Layout:
    """The sizes of a `HeatOperator`."""

    width: Size  # channels in the layers that read the materials
    layers: Size  # how many of those there are
    heads: Size  # kernels in the layers that carry the temperature
    carries: Size  # and how many of those

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of each array of weights, so that a file can be checked without torch."""
        width, heads = self.width, self.heads
        maps = {"lift": (width, 4), "widen": (width, width), "project": (2 * heads + 1, width)}
        shapes: dict[str, tuple[int, ...]] = {"spread": (heads,), "doses": (self.carries,)}
        shapes["gains"] = self.carries, heads, 1, 1
        for layer in range(self.layers):
            maps[f"points.{layer}"] = width, width
            shapes[f"materials.kernels.{layer}.spread"] = (BELLS,)
            shapes[f"materials.kernels.{layer}.weight"] = width, BELLS
        for name, shape in maps.items():
            shapes |= {f"materials.{name}.weight": shape, f"materials.{name}.bias": shape[:1]}
        return shapes


@dataclass(frozen=True, eq=False)
class SkipModel(ModelFile):
    """float32 weights, checked on creation against the layout."""

    FORMAT, SHIPPED = "nca-world skip model", "skip"

    layout: Layout
    arrays: Arrays
    about: Table = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_arrays(self.arrays, self.layout.shapes(), np.float32)

    def header(self) -> dict[str, Any]:
        return {"layout": asdict(self.layout)}

    @classmethod
    def from_header(cls, header: Table, arrays: Arrays, about: Table) -> Self:
        return cls(checked(header.get("layout"), Layout, "layout"), arrays, about)
