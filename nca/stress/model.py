"""A trained mesh network: its integer weights, and the file that holds them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from nca.model import MAX_MODEL_BYTES, sizes_from
from nca.stress.message_passing import Layout
from nca.stress.perceive import TOP, UNIT
from solvers.archive import Target, read_archive, write_archive
from solvers.errors import Error, real_number
from solvers.files import ASSETS, canonical

FORMAT, FORMAT_VERSION = "nca-world stress model", 1
HEAVIEST = (1 << 24) // (TOP + 1)  # the sum of an output's weights' sizes that float32 keeps exact
_LARGEST = {"width": 256, "message": 128, "rounds": 8}


def layout_from(table: object) -> Layout:
    """A checked layout, from a table of its fields by name."""
    return Layout(**sizes_from(table, _LARGEST))


@dataclass(frozen=True, eq=False)
class StressModel:
    """Each layer is int16, in `UNIT`s: a row for each input, and a last one of biases."""

    layout: Layout
    layers: Mapping[str, np.ndarray]
    caution: float  # a node is flagged if its estimate and so many times its doubt would break it
    about: Mapping[str, Any] = field(default_factory=dict)  # config, seed, command, metrics

    def __post_init__(self) -> None:
        real_number("caution", self.caution, 0, 100)
        sizes = self.layout.layers()
        for name in sorted(sizes.keys() | self.layers.keys()):
            if name not in sizes or name not in self.layers:
                raise Error(f"the layer {name!r} is {'missing' if name in sizes else 'unknown'}")
            layer, shape = self.layers[name], (sizes[name][0] + 1, sizes[name][1])
            if (layer.shape, layer.dtype) != (shape, np.int16):
                raise Error(f"the layer {name!r} must be int16, of shape {shape}")
            if abs(layer.astype(np.int64)).sum(axis=0).max() > HEAVIEST:
                raise Error(f"the layer {name!r} has weights too large to add up exactly")

    @cached_property
    def floats(self) -> dict[str, np.ndarray]:
        """The layers in float32, counted in ones."""
        return {name: x.astype(np.float32) / UNIT for name, x in self.layers.items()}

    @classmethod
    def load(cls, path: Target) -> "StressModel":
        """Read a file that `nca train --set engine=stress` wrote."""
        header, arrays = read_archive(path, FORMAT, FORMAT_VERSION, MAX_MODEL_BYTES)
        try:
            layout, caution = layout_from(header.get("layout")), header.get("caution", "none")
            return cls(layout, arrays, caution, header.get("about", {}))
        except Error as error:
            raise Error(f"{path} does not match its own description: {error}") from None

    def save(self, path: Target) -> None:
        """Write the model, atomically."""
        header = {"layout": self.layout._asdict(), "caution": self.caution, "about": self.about}
        write_archive(path, FORMAT, FORMAT_VERSION, header, self.layers)


def screen_from(given: object) -> StressModel | None:
    """What a world's `screen` stands for. None is the coarse solve."""
    if isinstance(given, str) and canonical(given) in ("coarse", "network"):
        return shipped_stress_model() if canonical(given) == "network" else None
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):
        return StressModel.load(given)
    if not isinstance(given, StressModel):
        raise Error(f'screen must be "coarse", "network" or a stress model\'s file, not {given!r}')
    return given


@cache
def shipped_stress_model() -> StressModel:
    """assets/models/stress.npz."""
    return StressModel.load(ASSETS / "models" / "stress.npz")
