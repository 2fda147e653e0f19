"""Which material each raw value stands for: the legend's word first, and then the defaults."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nca.levels.layer import TRANSPARENT, Ambiguous, Layer, Value, listed
from nca.levels.legend import OTHERS, Legend
from nca.levels.write import level_colours
from solvers.files import canonical
from solvers.materials import VACUUM, Materials

ROCK, AIR = "granite", "air"
# What level designers call things that the table has under another name.
_SYNONYMS = {
    **dict.fromkeys(("wall", "rock", "stone", "solid", "ground", "floor", "collision"), ROCK),
    **dict.fromkeys(("empty", "sky", "background", "ladder"), AIR),
    "magma": "lava",
    "co2": "carbon_dioxide",
}
_LUMA = (299, 587, 114)  # the weights of red, green and blue in brightness


class Meaning(NamedTuple):
    """A material's name, or None where the user must say, and why."""

    material: str | None
    reason: str


def meanings(layer: Layer, legend: Legend, materials: Materials) -> list[Meaning]:
    """One for each of the layer's values."""
    painted = {colour: name for name, colour in level_colours(materials).items()}
    colours = {value.colour for value in layer.values}
    plain = len(colours) == min(len(layer.values), 2) and colours.isdisjoint(("", TRANSPARENT))
    shades = _shades(colours) if plain else {}
    filled = Counter(value.layer for value in layer.values if not layer.is_empty(value))

    def default(value: Value) -> Meaning:
        if named := _named(value.name, materials, _SYNONYMS):
            return Meaning(named, "by its symbol" if layer.symbols else "by its name")
        if value.colour in painted:
            return Meaning(painted[value.colour], "by its colour")
        if value.colour in shades:
            return shades[value.colour]
        if layer.is_empty(value):
            return Meaning(AIR, "empty")
        if whole_layer := _named(layer.owner(value).rpartition("/")[2], materials, {}):
            return Meaning(whole_layer, "by the layer's name")
        # A name in a text map or an array was meant as a material, so an unknown one is a slip.
        if filled[value.layer] == 1 and (value.colour or isinstance(value.raw, int)):
            return Meaning(ROCK, "the only value")
        return Meaning(None, "undecided")

    return [
        Meaning(given, "by the legend") if given else default(value)
        for value, given in zip(layer.values, legend.lookup(layer), strict=True)
    ]


def grid_of(layer: Layer, found: list[Meaning], materials: Materials) -> np.ndarray:
    """(H, W) uint8: the number of each cell's material, or 0 for vacuum."""
    undecided = [x for x, meaning in zip(layer.values, found, strict=True) if not meaning.material]
    if undecided:
        decided = [x for x, meaning in zip(layer.values, found, strict=True) if meaning.material]
        pairs = example_legend(layer, found)
        python = ", ".join(f"{key!r}: {name!r}" for key, name in pairs.items())
        raise Ambiguous(
            f"{f'layer {layer.name!r}' if layer.name else 'it'} has values that stand for no "
            f"material yet: {listed(undecided)}{f'; beside {listed(decided)}' if decided else ''}. "
            f"Say what they are, as in {legend_flag(pairs)} or legend={{{python}}}, or write a "
            "legend to edit with `nca inspect MAP --write-legend legend.toml`"
        )
    names = [str(meaning.material) for meaning in found]
    numbers = {x: 0 if x == VACUUM else materials.number(materials.named(x).name) for x in {*names}}
    return np.array([numbers[name] for name in names], np.uint8)[layer.places]


def example_legend(layer: Layer, found: list[Meaning]) -> dict[int | str, str]:
    """A legend that keeps what is decided, and makes rock of the rest."""
    pairs = list(zip(layer.values, found, strict=True))
    undecided = [value.key for value, meaning in pairs if not meaning.material]
    if len(undecided) <= 3 and not any(x.reason == "by the legend" for x in found):
        return dict.fromkeys(undecided, ROCK)
    kept = {x.key: m.material for x, m in pairs if m.material}
    return {**kept, OTHERS: ROCK}


def legend_flag(pairs: dict[int | str, str]) -> str:
    """A legend as it is typed in a shell."""
    return '--legend "' + ",".join(f"{key}={name}" for key, name in pairs.items()) + '"'


def _named(name: str, materials: Materials, synonyms: dict[str, str]) -> str | None:
    """The material that a name or its singular means."""
    forms = [canonical(name), canonical(name).removesuffix("s")]
    forms += [synonyms.get(form, "") for form in forms]
    # LDtk's identifiers hold no spaces, so "CarbonDioxide" counts too.
    known = {x.replace("_", ""): x for x in (VACUUM, *materials)}
    return next(filter(None, (known.get(form.replace("_", "")) for form in forms)), None)


def _shades(colours: set[str]) -> dict[str, Meaning]:
    """Of two colours, the darker is rock. A single one is rock if it is darker than mid grey."""
    brightness = {x: int(np.dot(list(bytes.fromhex(x[1:])), _LUMA)) for x in colours}
    middle = sum(brightness.values()) / 2 if len(colours) == 2 else 127.5 * sum(_LUMA)
    dark, light = Meaning(ROCK, "dark"), Meaning(AIR, "light")
    return {x: dark if luma < middle else light for x, luma in brightness.items() if luma != middle}
