"""Models of a user's rule, with random weights."""

import numpy as np

import nca
from nca.rules.description import Description
from training.rules.check import Findings
from training.rules.design import heads_for

EVERYTHING = {
    "terrain": {"array": "wall", "values": {"vacuum": 0, "granite": 1, "copper": 2}},
    "mass": {name: {"array": name} for name in ("water", "oxygen", "carbon_dioxide")},
    "temperature": {"array": "kelvin"},
}
WATER = {"terrain": {"array": "wall"}, "mass": {"water": {"array": "mass", "full": 1}}}


def random_rule_model(seed, table=EVERYTHING, view=1, substeps=2, mirrored=False):
    """Weights that leave gates anywhere from shut to fully open."""
    description, random = Description(table), np.random.default_rng(seed)
    phases = {material.phase for material in description.mobile}
    processes = [p for p in ("powder", "liquid", "gas") if p in phases]
    processes += ["heat"] * bool(description.temperature)
    findings = Findings(True, mirrored, view, 1, 1, description, [], processes, {}, 0, 1, True, 1)
    heads, arrays = heads_for(findings, [3]), {}
    for layer in (layer for head in heads for layer in head.layers()):
        one, shape = 1 << layer.weight_bits, (layer.outputs, layer.inputs)
        size = int(1.5 * one / layer.inputs**0.5)
        arrays[f"{layer.name}.weight"] = random.integers(-size, size, shape, np.int32)
        arrays[f"{layer.name}.bias"] = random.integers(0, one << layer.input_bits, shape[0]) // 2
    return nca.Model(heads, arrays, {}, substeps, description)
