"""Checkpoints: all that a run needs to go on exactly, as plain arrays in one atomic file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from solvers.archive import read_archive, write_archive
from solvers.errors import Error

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
        arrays = {f"{p}/{name}": x for p, part in self.parts.items() for name, x in part.items()}
        header = {"step": self.step, "settings": self.settings}
        write_archive(folder / NAME, FORMAT, FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        """The folder's checkpoint."""
        header, arrays = read_archive(folder / NAME, FORMAT, FORMAT_VERSION, _MAX_BYTES)
        if type(header.get("step")) is not int or not isinstance(header.get("settings"), dict):
            raise Error(f"{folder / NAME} is damaged: its header is incomplete")
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = array
        return cls(header["step"], header["settings"], parts)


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
