"""The NCA as a torch module: 1×1 convolutions over the whole map, and a differentiable tick."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from einops import rearrange
from torch import nn
from torch.nn import functional

from nca.empty_cells import one_sided_tick
from nca.heads import Head, Heads, heads_table
from nca.layers import EXACT_SUM, OPERAND_TOP, Layer
from nca.model import Model, layout_in
from nca.rules.description import Description
from nca.torch_ops import IntegerOps, SmoothOps, tensors_of
from nca.update import learned
from solvers.archive import Target, write_archive
from solvers.errors import Error
from solvers.ops import Array, Ops
from solvers.perception.curves import INPUT_TOP
from solvers.process import Physics
from solvers.properties import Properties
from solvers.state import Fields, State, Terrain
from solvers.tick import Tick, tick
from solvers.units import ONE

# (inputs, outputs) -> a module from (B, inputs, H, W) features to (B, outputs, H, W) gates
Factory = Callable[[int, int], nn.Module]


class Dense(nn.Module):
    """A 1×1 convolution that always computes what its integer weights would."""

    def __init__(self, layer: Layer, last: bool, idle: float = Head.IDLE) -> None:
        super().__init__()
        self.layer, self.last = layer, last
        spread = (0.05 if last else 1.0) / layer.inputs**0.5
        self.weight = nn.Parameter(spread * torch.randn(layer.outputs, layer.inputs))
        # Gates start idle, and hidden units start alive.
        self.bias = nn.Parameter(torch.full((layer.outputs,), idle if last else 0.3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        weight = _on_grid(self.weight, layer.weight_bits, torch.round)
        bias = _on_grid(self.bias, layer.weight_bits + layer.input_bits, torch.round)
        y = functional.conv2d(x, rearrange(weight, "o i -> o i 1 1"), bias)
        if not self.last:
            y = y.clamp(0, layer.output_top * 2.0**-layer.output_bits)
        return _on_grid(y, layer.output_bits, torch.floor)

    def scales(self) -> dict[str, float]:
        """What turns each parameter into its integers."""
        bits = self.layer.weight_bits
        return {"weight": 2.0**bits, "bias": 2.0 ** (bits + self.layer.input_bits)}

    def integers(self) -> list[torch.Tensor]:
        """The integer weight and bias, as floats. The gradient passes straight through."""
        return [_on_grid(getattr(self, x) * y, 0, torch.round) for x, y in self.scales().items()]

    @torch.no_grad()
    def keep_exact(self) -> None:
        """Shrink any unit whose sum could pass what float32 holds exactly, even once rounded."""
        scales, top = self.scales(), self.layer.input_top
        self.weight.clamp_(-OPERAND_TOP / scales["weight"], OPERAND_TOP / scales["weight"])
        worst = self.weight.abs().sum(1) * scales["weight"] * top + self.bias.abs() * scales["bias"]
        shrink = ((EXACT_SUM - top * self.layer.inputs) / worst).clamp(max=1)
        self.weight.mul_(shrink[:, None])
        self.bias.mul_(shrink)


class Network(nn.Module):
    """One small network for each head, shared by all cells and all materials of a phase."""

    def __init__(
        self,
        heads: Heads,
        factory: Factory | None = None,
        substeps: int = 1,
        description: Description | None = None,
    ) -> None:
        """With a `factory`, the networks are the caller's own modules. See `Model` for the rest."""
        super().__init__()
        self.heads = heads
        self.custom, self.substeps, self.description = factory is not None, substeps, description
        ports = [port for head in heads for port in head.ports]
        self.nets = nn.ModuleDict(
            {x.name: factory(x.inputs, x.outputs) if factory else _perceptron(x) for x in ports}
        )

    def forward(self, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
        """One tick of flows and the residual pass, without phase changes or reactions.

        It is exact on integers. On floats it is differentiable, in the weights and in the state,
        and where an amount is exactly zero, its gradient is that of adding some.
        """
        if torch.is_grad_enabled() and any(x.requires_grad for x in fields.amounts):
            return one_sided_tick(self.physics(), terrain, fields, properties)
        return self.tick(terrain, fields, properties)

    def tick(self, terrain: Terrain, fields: Fields, properties: Properties) -> Tick:
        """The same, more cheaply, for those who need no gradient in the amounts of empty cells."""
        ops = SmoothOps() if fields.energy.is_floating_point() else IntegerOps()
        return tick(ops, self.physics(), terrain, fields, properties)

    def physics(self, cell_size: float = 1.0, headroom: float = 0.0) -> Physics:
        """The learned physics for torch's `Ops`."""
        return learned(self.heads, self.gates, self.substeps, cell_size, headroom)

    def frozen(self, device: torch.device) -> "Network":
        """A copy on a device, which learns nothing."""
        return copy.deepcopy(self).to(device).eval().requires_grad_(False)

    @torch.no_grad()
    def preview(self, state: State) -> Tick:
        """The tick that would follow a state."""
        device = next((x.device for x in self.parameters()), torch.device("cpu"))
        physics = self.physics(*state.materials.cell)
        return tick(IntegerOps(), physics, *tensors_of(state, device), state.properties())

    def gates(self, ops: Ops, head: Head, features: Sequence[Array]) -> Sequence[Array]:
        """A head's gates, from 0 to `ONE`, of the same type as the features."""
        return self.run(head, torch.stack(list(features), dim=1)).unbind(1)

    def run(self, head: Head, x: torch.Tensor) -> torch.Tensor:
        """The same, from (B, inputs, H, W) to (B, outputs, H, W)."""
        y = self.nets[head.name](x.float() * (1 / INPUT_TOP))
        if y.shape != (len(x), head.outputs, *x.shape[2:]):
            raise Error(
                f"the module for {head.name} must keep the map's size and give {head.outputs} "
                f"channels, but turned {tuple(x.shape)} into {tuple(y.shape)}"
            )
        learns = y.requires_grad and self.training  # any other gradient must be the true one
        y = Clamp.apply(y, 0, 1) if learns else y.nan_to_num(0.0).clamp(0, 1)
        return (y * ONE).to(x.dtype)

    def keep_exact(self) -> None:
        """Call this after each optimiser step, so that the weights can be saved as a `Model`."""
        for module in self.modules():
            if isinstance(module, Dense):
                module.keep_exact()

    @classmethod
    def from_model(cls, model: Model) -> "Network":
        """The module with a model's weights."""
        with torch.random.fork_rng(devices=[]):
            network = cls(model.heads, None, model.substeps, model.description)
        for name, parameter, scale in network._integer_parameters():
            parameter.data = torch.from_numpy((model.arrays[name] / scale).astype(np.float32))
        return network

    def to_model(self, about: Mapping[str, Any] | None = None) -> Model:
        """The integer model that computes exactly what this module does."""
        if self.custom:
            raise Error("your own module has no integer form: it runs on the torch backend alone")
        arrays = {
            name: (parameter.detach() * scale).round().int().cpu().numpy()
            for name, parameter, scale in self._integer_parameters()
        }
        return Model(self.heads, arrays, about or {}, self.substeps, self.description)

    def save(self, path: Target, about: Mapping[str, Any] | None = None) -> None:
        """Write a model file. For the caller's own modules it holds arrays, and no code."""
        if not self.custom:
            return self.to_model(about).save(path)
        layout = {"heads": heads_table(self.heads), "substeps": self.substeps}
        layout |= {"description": self.description.table} if self.description else {}
        header = {**layout, "network": "custom", "about": about or {}}
        arrays = {name: x.cpu().numpy() for name, x in self.state_dict().items()}
        return write_archive(path, Model.FORMAT, Model.FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: Target, factory: Factory | None = None) -> "Network":
        """Read what `save` wrote, with the same `factory`."""
        if factory is None:
            return cls.from_model(Model.load(path))
        header, arrays = Model.read(path)
        heads, substeps, description = layout_in(header)
        network = cls(heads, factory, substeps, description)
        try:
            network.load_state_dict({name: torch.tensor(x) for name, x in arrays.items()})
        except (RuntimeError, TypeError):
            raise Error(f"the weights in {path} do not fit that module") from None
        return network

    def _integer_parameters(self) -> list[tuple[str, nn.Parameter, float]]:
        return [
            (f"{module.layer.name}.{part}", getattr(module, part), scale)
            for module in self.modules()
            if isinstance(module, Dense)
            for part, scale in module.scales().items()
        ]


def _perceptron(head: Head) -> nn.Module:
    return nn.Sequential(
        *[Dense(x, i == len(head.widths), head.IDLE) for i, x in enumerate(head.layers())]
    )


def _on_grid(x: torch.Tensor, bits: int, rounding: Callable[..., torch.Tensor]) -> torch.Tensor:
    """x in whole steps of 2^-bits. The gradient passes straight through."""
    snapped = rounding(x.detach() * 2.0**bits) * 2.0**-bits
    return snapped + (x - x.detach()) if torch.is_grad_enabled() else snapped


class Clamp(torch.autograd.Function):
    """Clamps, but what is past a limit still feels a pull back, so a shut gate can never die."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, least: Any, most: Any) -> torch.Tensor:
        held = x.clamp(least, most)
        ctx.save_for_backward((x - held).sign_())
        return held

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        (overshoot,), (gradient,) = ctx.saved_tensors, gradients
        return gradient * (overshoot * gradient >= 0), None, None
