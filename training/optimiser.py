"""Adam in the eigenbasis of each layer's gradients, after SOAP (Vyas et al. 2024).

A gate must be right to a part in a thousand, and its inputs are strongly correlated, which is where
plain Adam crawls. The layers are tiny, so the rotations cost next to nothing.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch

from training.replicas import backward

_MOMENTUM, _SMOOTHING = 0.9, 0.99
_REFRESH = 20  # updates between eigendecompositions
_WIDEST = 256  # a side longer than this is left unrotated
_WARM_UP = 0.02  # the share of a run over which the learning rate rises
_LAST_RATE = 0.003  # the share of it that is left at the end


class Whitened(torch.optim.Optimizer):
    """Its state is plain tensors, so a checkpoint needs no pickle."""

    def __init__(self, parameters: Iterable[Any], lr: float = 0.01) -> None:
        """`parameters` may be groups. A `joined` one is a weight and bias, to rotate together."""
        super().__init__(parameters, {"lr": lr})
        self.norms: list[float] = []  # of the gradients that `clip` has seen, for whoever logs them

    def schedule(self, step: int, steps: int, peak: float) -> float:
        """Set and return the learning rate: a short rise, then a cosine fall."""
        done = step / steps
        share = min(1.0, (done + 1 / steps) / _WARM_UP)
        share *= _LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * done)) / 2
        for group in self.param_groups:
            group["lr"] = peak * share
        return peak * share

    def clip(self, most: float) -> torch.Tensor:
        """Hold the gradient's norm to `most`. Returns what it was."""
        parameters = [x for group in self.param_groups for x in group["params"]]
        length = torch.nn.utils.clip_grad_norm_(parameters, most)
        self.norms.append(length.item())
        return length

    def descend(self, loss: torch.Tensor, evenly: bool = False) -> None:
        """One update. A gradient that is not finite is passed over.

        `evenly` gives every gradient one length, where chaos would let a few drown the rest.
        """
        self.zero_grad()
        backward(loss, self)
        parameters = [x for group in self.param_groups for x in group["params"]]
        if (length := self.clip(1.0)).isfinite():
            for parameter in parameters if evenly and length > 0 else ():
                if parameter.grad is not None:
                    parameter.grad /= length.clamp(max=1)
            self.step()

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if group.get("joined"):
                weight, bias = group["params"]
                self._step_layer(weight, bias, group["lr"])
                continue
            for parameter in group["params"]:
                if parameter.grad is not None:
                    gradient = parameter.grad.reshape(len(parameter) if parameter.ndim else 1, -1)
                    change = _direction(self.state[parameter], gradient)
                    parameter.sub_(change.view_as(parameter), alpha=group["lr"])

    def _step_layer(self, weight: torch.Tensor, bias: torch.Tensor, rate: float) -> None:
        if weight.grad is not None and bias.grad is not None:
            change = _direction(self.state[weight], torch.cat([weight.grad, bias.grad[:, None]], 1))
            weight.sub_(change[:, :-1], alpha=rate)
            bias.sub_(change[:, -1], alpha=rate)


def _direction(state: dict[str, torch.Tensor], gradient: torch.Tensor) -> torch.Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=gradient * 0, square=gradient * 0)
        for side, length in zip(("rows", "columns"), gradient.shape, strict=True):
            if 1 < length <= _WIDEST:
                state[f"{side}_spread"] = gradient.new_zeros(length, length)
                state[side] = torch.eye(length).to(gradient)
    count = int(state["step"].add_(1))
    for side, matrix in (("rows", gradient), ("columns", gradient.T)):
        if side in state:
            state[f"{side}_spread"].addmm_(matrix, matrix.T, beta=_SMOOTHING, alpha=1 - _SMOOTHING)
            if count % _REFRESH == 0:
                _turn(state, side)

    def rotated(x: torch.Tensor, back: bool = False) -> torch.Tensor:
        if "rows" in state:
            x = (state["rows"] if back else state["rows"].T) @ x
        if "columns" in state:
            x = x @ (state["columns"].T if back else state["columns"])
        return x

    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_(rotated(gradient).square_(), 1 - _SMOOTHING)
    size = (state["square"] / (1 - _SMOOTHING**count)).sqrt_().add_(1e-8)
    return rotated(rotated(state["mean"]) / size, back=True) / (1 - _MOMENTUM**count)


def _turn(state: dict[str, torch.Tensor], side: str) -> None:
    """Move to the newest eigenbasis, and carry the squared gradients over to it."""
    basis = torch.linalg.eigh(state[f"{side}_spread"].double())[1].to(state[side]).contiguous()
    overlap = (basis.T @ state[side]).square_()
    state["square"] = overlap @ state["square"] if side == "rows" else state["square"] @ overlap.T
    state[side] = basis
