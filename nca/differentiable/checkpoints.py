"""Many steps as one torch operation, which keeps few of their states and none of their graphs.

torch's own checkpoints keep every graph's nodes, and a tick has thousands.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

KEPT_BYTES = 1 << 26  # if all the states fit in so many, none is computed twice

Tensors = Sequence[Tensor]


class Stepper(Protocol):
    """The next planes, from the planes and what stays the same in every step."""

    def step(self, number: int, planes: Tensors, constants: Tensors) -> Tensors:
        """With no gradient."""

    def linearised(self, number: int, planes: Tensors, constants: Tensors) -> Tensors:
        """With the gradient."""


def unrolled(stepper: Stepper, steps: int, planes: Tensors, constants: Tensors) -> Tensors:
    """The planes after so many steps."""
    return _Unrolled.apply(stepper, steps, len(planes), *planes, *constants) if steps else planes


class _Unrolled(torch.autograd.Function):
    """Of n states it keeps every √n-th. On the way back it computes those between them again."""

    @staticmethod
    def forward(ctx: Any, stepper: Stepper, steps: int, count: int, *tensors: Tensor) -> Any:
        planes, constants = tensors[:count], tensors[count:]
        size = steps * sum(8 * plane.numel() for plane in planes)
        ctx.stride, kept = 1 if size <= KEPT_BYTES else math.isqrt(steps), list[Tensor]()
        for number in range(steps):
            if number % ctx.stride == 0 and any(ctx.needs_input_grad):
                kept.append(torch.stack(planes))
            planes = tuple(stepper.step(number, planes, constants))
        ctx.stepper, ctx.steps, ctx.constants = stepper, steps, len(constants)
        ctx.save_for_backward(*constants, *kept)
        return tuple(plane.clone() for plane in planes)  # one that no step changes is an input

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        saved, wanted = ctx.saved_tensors, ctx.needs_input_grad[3 + len(slopes) :]
        constants = [x.detach().requires_grad_(own) for x, own in zip(saved, wanted, strict=False)]
        varying = [x for x in constants if x.requires_grad]
        sums = [torch.zeros_like(x) for x in varying]
        for first in reversed(range(0, ctx.steps, ctx.stride)):
            states = [saved[ctx.constants + first // ctx.stride].unbind()]
            for number in range(first, min(first + ctx.stride, ctx.steps) - 1):
                states.append(ctx.stepper.step(number, states[-1], constants))
            while states:
                planes = [x.detach().requires_grad_() for x in states.pop()]
                with torch.enable_grad():
                    after = ctx.stepper.linearised(first + len(states), planes, constants)
                    total = torch.stack([x * y for x, y in zip(after, slopes, strict=True)]).sum()
                found = torch.autograd.grad(total, [*planes, *varying], materialize_grads=True)
                slopes = found[: len(planes)]
                sums = [x + more for x, more in zip(sums, found[len(planes) :], strict=True)]
        return None, None, None, *slopes, *(sums.pop(0) if own else None for own in wanted)
