"""`Ops` on torch tensors: exact integers to run, and smooth floats to train."""

from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from solvers.ops import Array
from solvers.state import Fields, State, Terrain

_DIGIT = 26  # bits: half of a wide value's


class _TensorOps:
    """What the two share. Nothing here reads a value on the host."""

    number: torch.dtype
    dead_zones = True

    def shift(self, x: Array, dy: int, dx: int) -> Array:
        return functional.pad(x, (-dx, dx, -dy, dy))

    def where(self, condition: Array, yes: Array, no: Array) -> Array:
        if isinstance(yes, int) and isinstance(no, int):
            yes = torch.full_like(condition, yes, dtype=self.number)
        return torch.where(condition, yes, no)

    def minimum(self, x: Array, y: Array) -> Array:
        return x.clamp(max=y)

    def maximum(self, x: Array, y: Array) -> Array:
        return x.clamp(min=y)

    def when(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        return [torch.where(condition, x, y) for x, y in zip(compute(), otherwise, strict=True)]

    def shortcut(
        self, condition: Array, compute: Callable[[], Sequence[Array]], otherwise: Sequence[Array]
    ) -> list[Array]:
        return list(compute())

    def unless_resting(
        self, compute: Callable[[], Sequence[Array]], resting: Sequence[Array]
    ) -> list[Array]:
        return list(compute())


class IntegerOps(_TensorOps):
    """The same bits as `NumpyOps`, on any device."""

    number, rounds = torch.int32, True

    def wide(self, x: Array) -> Array:
        return x.long()

    def narrow(self, x: Array) -> Array:
        return x.int()

    def scale(self, x: Array, factor: Array, bits: int) -> Array:
        if isinstance(factor, int):
            return (x.double() * (factor * 2.0**-bits)).to(x.dtype)
        return (x.double() * factor * 2.0**-bits).to(x.dtype)

    def divide(self, x: Array, y: Array) -> Array:
        return (x.double() / y).int()

    def root(self, x: Array) -> Array:
        return x.double().sqrt().int()

    def portion(self, x: Array, part: Array, whole: Array) -> Array:
        guess = (x.double() * part / whole).long()
        rest = x * part - guess * whole
        return guess + (rest >= whole).long() - (rest < 0).long()


class GpuOps(IntegerOps):
    """The same bits without float64, which a CPU is quick at and most GPUs are not.

    `when` computes cells whose result it drops, so a divisor may be zero. It is held at one.
    """

    def scale(self, x: Array, factor: Array, bits: int) -> Array:
        product = x.long() * factor
        return ((product + ((product >> 63) & ((1 << bits) - 1))) >> bits).to(x.dtype)

    def divide(self, x: Array, y: Array) -> Array:
        return torch.div(x.long(), _divisor(y), rounding_mode="trunc").int()

    def root(self, x: Array) -> Array:
        """One step of Newton's from a float's guess is at most one over."""
        x = x.long().clamp(min=0)
        guess = x.float().sqrt().long() + 1
        found = (guess + x // guess) >> 1
        return (found - (found * found > x).long()).int()

    def portion(self, x: Array, part: Array, whole: Array) -> Array:
        """Long division in two digits, each guessed in float32.

        The products may wrap. But a guess has 21 good bits, so each `rest` is under 2^62.
        """
        zero = torch.zeros_like(x, dtype=torch.int64)
        x, part, whole = zero + x, zero + part, zero + _divisor(whole)
        times = part // whole
        part, high, low = part - times * whole, x >> _DIGIT, x & ((1 << _DIGIT) - 1)
        per = whole.float().reciprocal()
        ratio = part.float() * per
        first = (high.float() * ratio).long()
        rest = high * part - first * whole
        second = (rest.float() * per * (1 << _DIGIT) + low.float() * ratio).long()
        rest = rest * (1 << _DIGIT) + low * part - second * whole
        return x * times + first * (1 << _DIGIT) + second + rest // whole


def _divisor(y: Array) -> Array:
    return y if isinstance(y, int) else y.clamp(min=1)


class SmoothOps(_TensorOps):
    """Floats that are never rounded to quanta, so gradients pass through a whole tick."""

    number, rounds = torch.float32, False

    def wide(self, x: Array) -> Array:
        return x

    def narrow(self, x: Array) -> Array:
        return x

    def scale(self, x: Array, factor: Array, bits: int) -> Array:
        return x * (factor * 2.0**-bits)

    def divide(self, x: Array, y: Array) -> Array:
        return x / y

    def root(self, x: Array) -> Array:
        return (x + 1).sqrt()  # its slope at zero would be infinite

    def portion(self, x: Array, part: Array, whole: Array) -> Array:
        return x * (part / whole)


def tensors_of(
    state: State, device: str | torch.device = "cpu", dtype: torch.dtype | None = None
) -> tuple[Terrain, Fields]:
    """A state's planes as tensors: integers as they are, or floats of `dtype` for `SmoothOps`."""

    def tensor(plane: Array) -> torch.Tensor:
        return torch.from_numpy(plane.copy()).to(device, dtype)

    return Terrain(*map(tensor, state.terrain())), state.fields().mapped(tensor)
