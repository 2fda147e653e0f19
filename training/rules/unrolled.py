"""The loss on whole ticks, through every substep and the residual pass."""

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from nca.network import Network
from nca.rules.frames import state_of
from nca.torch_ops import SmoothOps, tensors_of
from solvers import units
from solvers.cells import describe
from training.rules.calibrate import capacity
from training.rules.dataset import Example

_LEAST_MATTER = 2e-4  # of a full cell: errors are not magnified past this scale
_LEAST_KELVIN = 3e-3  # the same for heat; float32 rounds at a hundredth of it
_KNEE = 0.02  # errors above this share of the scale count in proportion, not squared


def tick_loss(network: Network, example: Example) -> dict[str, torch.Tensor]:
    """How far the model's tick is from the rule's, against how much changed nearby."""
    assert network.description
    before, after, whole, ticks = example
    state = state_of(network.description, before, strict=False)
    terrain, fields = tensors_of(state, dtype=torch.float32)
    properties = state.properties()
    found = fields
    for _ in range(ticks):
        found = network.tick(terrain, found, properties).fields
    losses: dict[str, torch.Tensor] = {}

    def add(process: str, change: torch.Tensor, wanted: np.ndarray, least: np.ndarray) -> None:
        size = ndimage.uniform_filter(np.abs(wanted), 3) + 0.2 * np.abs(wanted).mean() + least
        errors, knee = change[0] - _tensor(wanted), _KNEE
        if ticks > 1:  # squared errors, which the mean of many outcomes suits best
            errors, knee = functional.avg_pool2d(errors[None], 3, 1, 1)[0], 1.0
            size = np.sqrt(np.mean(wanted**2)) + least
        errors = errors * _tensor(whole / np.maximum(size, 1e-30))
        loss = functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=knee)
        losses[process] = losses.get(process, 0) + loss

    for material, start, end in zip(state.channels, fields.amounts, found.amounts, strict=True):
        if end.requires_grad:
            wanted = (after.kilograms[material] - before.kilograms[material]) / material.quantum
            add(material.phase, end - start, wanted, np.array(_LEAST_MATTER * material.full))
    if any(head.process == "heat" for head in network.heads):
        first, last = (describe(SmoothOps(), terrain, x, properties) for x in (fields, found))
        held = np.minimum(capacity(before), capacity(after))
        warming = (last.temperature - first.temperature) * _tensor(held / units.KELVIN)
        add("heat", warming, (after.kelvin - before.kelvin) * held, held * _LEAST_KELVIN)
    return losses


def _tensor(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x.astype(np.float32))
