"""Models of a user's rule, with random weights."""

import numpy as np

import nca
from nca.heads import RuleHead
from nca.rules.description import Description
from nca.rules.frames import write_frame
from nca.rules.moves import Ban, Move
from nca.rules.sparse import BOUNDS, Net, Unit
from training.rules.check import Findings
from training.rules.design import heads_for
from training.rules.scenes import scene
from training.rules.sparse.graph import sum_of
from training.rules.sparse.search import layout_of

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


# Between them, these use every part of a sparse model.
SPARSE = {
    "sources": {
        "terrain": EVERYTHING["terrain"],
        "mass": {"water": {"array": "water", "conserved": False}, "air": {"array": "air"}},
        "given": ["bed"],
        "other": ["Age!"],
        "quantum": {"Age!": 1e-3},
    },
    "heat": EVERYTHING,
    "grains": {
        "terrain": {"array": "ids", "values": {"vacuum": 0, "granite": 1, "sand": 2, "water": 3}},
        "mass": {"sand": {"whole": True}, "water": {"whole": True}},
        "temperature": {"array": "kelvin", "conserved": False},
    },
}


def random_sparse_model(seed, kind):
    """With wild nets on random inputs, wherever its description allows one, and random moves."""
    description, random = Description(SPARSE[kind]), np.random.default_rng(seed)
    layout, nets, moves = layout_of(description), [], []
    places = {f"mass{i}": ["face"] for i, mass in enumerate(layout.masses) if not mass.whole}
    for material in description.unconserved:
        places[f"mass{description.mobile.index(material)}"].append("cell")
    if layout.temperature:
        places["kelvin"] = ["face" if description.heat_conserved else "cell"]
    places |= {f"kept{i}": ["cell"] for i in range(len(description.given), len(description.kept))}
    for field, place in ((field, place) for field, own in places.items() for place in own):
        known = layout.inputs(place, field)
        inputs, units = ["one", *map(str, random.choice(list(known)[1:], 3, replace=False))], []
        bounds = [known[name] for name in inputs]
        for unit in ("hinge", "ramp", "product", "sum"):
            sizes = [2.0**19 if bound < 99 else 0.3 for bound in bounds]
            sums = [
                sum_of(range(len(bounds)), random.normal(0, sizes).tolist(), bounds)
                for _ in range(1 + (unit == "product"))
            ]
            units, bounds = [*units, Unit(unit, tuple(sums))], [*bounds, BOUNDS.get(unit)]
        nets.append(Net(field, place, tuple(inputs), tuple(units)))
    for dy, dx in [(1, 0), (1, -1), (0, 1), (-1, 1), (1, 1)] * bool(description.whole):
        mover, ban = int(random.integers(2, 4)), Ban(0, -1, (int(random.integers(4)),))
        chance, again = int(random.choice([4, 8])), bool(random.integers(2))
        moves.append(Move(mover, dy, dx, (1, 5 - mover), (ban,), again, chance))
    head = RuleHead("rule", "cell", (), layout=layout, nets=tuple(nets), moves=tuple(moves))
    return nca.Model((head,), {}, {}, 1, description)


def sparse_world(model, seed=0, size=19, **options):
    """A generated scene, in which matter meets the map's edge."""
    contents = scene(model.description, np.random.default_rng(seed), size + 2, varied=False)
    frame = write_frame(model.description, contents.cropped(slice(1, -1), slice(1, -1)))
    return nca.world_from(frame, model, **options)
