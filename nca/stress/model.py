"""A trained mesh network: its integer weights, and the file that holds them."""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from nca.layers import EXACT_SUM
from nca.model_file import Arrays, ModelFile, Table, check_arrays
from nca.stress.message_passing import Layout
from nca.stress.perceive import TOP, UNIT
from solvers.errors import Error
from solvers.files import canonical
from solvers.settings import between, checked

HEAVIEST = EXACT_SUM // (TOP + 1)  # the sum of an output's weights' sizes that float32 keeps exact
# A node is flagged if its estimate and so many times its doubt would break it.
Caution = Annotated[float, between(0, 100)]


@dataclass(frozen=True, eq=False)
class StressModel(ModelFile):
    """Integer weights, proved on creation to give exact sums in float32, in any order."""

    FORMAT, SHIPPED = "nca-world stress model", "stress"

    layout: Layout
    arrays: Arrays  # each layer, int16 in `UNIT`s: a row for each input, and a last one of biases
    caution: Caution
    about: Table = field(default_factory=dict)

    def __post_init__(self) -> None:
        checked(self.caution, Caution, "caution")
        shapes = {name: (rows + 1, width) for name, (rows, width) in self.layout.layers().items()}
        check_arrays(self.arrays, shapes, np.int16)
        for name, layer in self.arrays.items():
            if abs(layer.astype(np.int64)).sum(axis=0).max() > HEAVIEST:
                raise Error(f"the layer {name!r} has weights too large to add up exactly")

    def header(self) -> dict[str, Any]:
        return {"layout": asdict(self.layout), "caution": self.caution}

    @classmethod
    def from_header(cls, header: Table, arrays: Arrays, about: Table) -> Self:
        layout = checked(header.get("layout"), Layout, "layout")
        return cls(layout, arrays, header.get("caution", "missing"), about)

    @cached_property
    def floats(self) -> dict[str, np.ndarray]:
        """The layers in float32, counted in ones."""
        return {name: x.astype(np.float32) / UNIT for name, x in self.arrays.items()}


def screen_from(given: object) -> StressModel | None:
    """What a world's `screen` stands for. None is the coarse solve."""
    if isinstance(given, str) and canonical(given) in ("coarse", "network"):
        return StressModel.shipped() if canonical(given) == "network" else None
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):
        return StressModel.load(given)
    if not isinstance(given, StressModel):
        raise Error(f'screen must be "coarse", "network" or a stress model\'s file, not {given!r}')
    return given
