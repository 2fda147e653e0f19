"""Checkpoints: all that a run needs to go on exactly, as plain arrays in one atomic file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from solvers.archive import Target, read_archive, write_archive
from solvers.errors import Error, whole_number, within
from solvers.settings import checked

FORMAT, FORMAT_VERSION = "nca-world checkpoint", 1
NAME = "checkpoint.npz"
_MAX_BYTES = 4 << 30

Arrays = Mapping[str, np.ndarray]


class Checkpoint(NamedTuple):
    """A run after `step` steps."""

    step: int
    settings: dict[str, Any]
    parts: Mapping[str, Arrays]

    def save(self, folder: Path) -> None:
        """Replace the folder's checkpoint. A kill leaves the old one whole."""
        write_parts(folder / NAME, {"step": self.step, "settings": self.settings}, self.parts)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        """The folder's checkpoint."""
        header, parts = read_parts(folder / NAME)
        with within(f"{folder / NAME} is damaged"):
            step = whole_number("step", header.get("step"), 0)
            return cls(step, checked(header.get("settings"), dict[str, Any], "settings"), parts)


def write_parts(file: Target, header: Mapping[str, Any], parts: Mapping[str, Arrays]) -> None:
    """Write named groups of arrays."""
    arrays = {f"{group}/{name}": x for group, part in parts.items() for name, x in part.items()}
    write_archive(file, FORMAT, FORMAT_VERSION, header, arrays)


def read_parts(file: Target) -> tuple[dict[str, Any], Mapping[str, Arrays]]:
    """The reverse of `write_parts`."""
    header, arrays = read_archive(file, FORMAT, FORMAT_VERSION, _MAX_BYTES)
    parts: dict[str, dict[str, np.ndarray]] = {}
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        parts.setdefault(group, {})[name] = array
    return header, parts


def learner_parts(module: torch.nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Arrays]:
    """The weights and the optimiser's state."""
    moments = optimiser.state_dict()["state"]
    return {
        "weights": {name: x.cpu().numpy() for name, x in module.state_dict().items()},
        "optimiser": {
            f"{index}.{name}": x.cpu().numpy()
            for index, own in moments.items()
            for name, x in own.items()
        },
    }


def restore_learner(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer, parts: Mapping[str, Arrays]
) -> None:
    """The reverse of `learner_parts`."""
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        module.load_state_dict({name: torch.tensor(x) for name, x in parts["weights"].items()})
        for key, array in parts.get("optimiser", {}).items():
            index, _, name = key.partition(".")
            moments.setdefault(int(index), {})[name] = torch.tensor(array)
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise Error("the checkpoint's weights do not fit this network") from None
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
