"""The gradient in the amount of an empty cell is that of adding some."""

import pytest
import torch

import nca
from nca.model import shipped_model
from nca.network import Network
from nca.torch_ops import tensors_of

# A dry shaft over a pool, and a sealed pocket beside it.
SHAFT = "{0}#{0}#o\n{0}####\n{0}####\n{0}####\n{1}####"


def rolled(fields, terrain, state, ticks, way="forward"):
    network = Network.from_model(shipped_model()).requires_grad_(False)
    for _ in range(ticks):
        fields = getattr(network, way)(terrain, fields, state.properties()).fields
    return fields


@pytest.mark.parametrize(
    ("empty", "symbol", "name"), [("_", "~", "water"), (".", "~", "water"), (".", ":", "sand")]
)
def test_all_that_is_added_high_in_a_shaft_arrives_at_its_foot(empty, symbol, name):
    state = nca.World.from_text(SHAFT.format(empty, symbol)).state()
    channel = [material.name for material in state.channels].index(name)
    terrain, fields = tensors_of(state, dtype=torch.float32)
    fields.amounts[channel][0, 4, 0] /= 2
    fields.energy[0, 4, 0] /= 2
    start = fields.amounts[channel].requires_grad_()
    end = rolled(fields, terrain, state, 14).amounts[channel]
    (gradient,) = torch.autograd.grad(end[0, 4, 0], start)
    assert gradient[0, :4, 0].tolist() == pytest.approx([1] * 4, abs=0.01)
    assert gradient[0, 0, 2] == 0


def test_the_values_stay_as_they_are_and_every_gradient_of_a_total_is_one():
    state = nca.World.from_text("~...\n_.#.\n:_o.").state()
    terrain, fields = tensors_of(state, dtype=torch.float32)
    plain = rolled(fields, terrain, state, 3, "tick")
    starts = [x.requires_grad_() for x in fields.amounts]
    ends = rolled(fields, terrain, state, 3)
    assert all(map(torch.equal, plain.planes(), ends.planes()))
    for start, end in zip(starts, ends.amounts, strict=True):
        (gradient,) = torch.autograd.grad(end.sum(), start, retain_graph=True)
        assert gradient.flatten().tolist() == pytest.approx([1] * 12, abs=1e-3)
