"""The two losses: on single faces, and on unrolled ticks."""

from collections.abc import Callable, Mapping

import torch

from nca.heads import Head
from nca.network import Network
from nca.torch_ops import SmoothOps, tensors_of
from nca.update import update
from solvers import units
from solvers.engine import NumpyEngine
from solvers.process import Physics
from solvers.properties import Properties
from solvers.readings import heat_capacity
from solvers.state import Fields, State, Terrain
from solvers.tick import Tick
from training.samples import Labelled

Stepper = Callable[[Terrain, Fields, Properties], Tick]

# Errors above this count in proportion, not squared: most of the harm is small, steady bias.
_KNEE = 0.001
_KELVIN_SCALE = 100.0  # an error of this many kelvin counts as much as a whole cell of matter
_LEAST_CAPACITY = 1e4  # J/K; the temperature of a wisp of gas matters little, and is noisy


def face_losses(network: Network, faces: Mapping[Head, Labelled]) -> dict[str, torch.Tensor]:
    """For each head, how far its flows and hidden state are from the reference's."""
    ops, losses = SmoothOps(), {}
    for head, (features, percept, wanted, weight) in faces.items():
        found = update(ops, head, percept, network.gates(ops, head, features))
        errors = torch.stack([found[key] - wanted[key] for key in wanted if key in found]) * weight
        losses[head.name] = _gentle(errors).sum() / (weight > 0).sum().clamp(min=1)
    return losses


def unrolled_losses(
    stepper: Stepper, start: State, rule: Physics, ticks: int, device: torch.device
) -> dict[str, torch.Tensor]:
    """How far the model is from the reference after each of several ticks from one state."""
    reference, properties = NumpyEngine(start, rule), start.properties()
    terrain, fields = tensors_of(start, device, torch.float32)
    matter, heat, corrections = [], [], []
    for _ in range(ticks):
        result = stepper(terrain, fields, properties)
        fields = result.fields
        reference.step(1)
        state = reference.state()
        _, wanted = tensors_of(state, device, torch.float32)
        for found, right, material in zip(
            fields.amounts, wanted.amounts, state.channels, strict=True
        ):
            matter.append(_gentle((found - right) / material.full).mean())
        capacity = torch.from_numpy(heat_capacity(state) + _LEAST_CAPACITY).to(fields.energy)
        kelvin = (fields.energy - wanted.energy) * 2.0**-units.ENERGY_BITS / capacity
        # Matter that is out of place also takes its heat along, which is not counted twice.
        heat.append(_gentle(kelvin * (terrain.mass > 0) / _KELVIN_SCALE).mean())
        taken, proposed = result.correction()
        corrections.append(taken / (proposed.detach() + 1))
    return {
        "matter": torch.stack(matter).sum() / ticks,
        "heat": torch.stack(heat).mean(),
        "correction": torch.stack(corrections).mean(),
    }


def _gentle(errors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.smooth_l1_loss(
        errors, torch.zeros_like(errors), reduction="none", beta=_KNEE
    )
