"""Legends as users give them: a mapping, a TOML file, or pairs on the command line."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nca.levels.layer import NO_TILE, TRANSPARENT, Layer, Value, counted
from solvers import files
from solvers.errors import Error, plain, shown, unknown, whole_number, within
from solvers.files import PathLike, canonical
from solvers.materials import VACUUM, Materials

LegendLike = Mapping[Any, str] | PathLike | None
FORMAT_VERSION = 1
OTHERS = "*"
_NUMBER = r"[+-]?[0-9]{1,18}"
_RANGE = re.compile(rf"({_NUMBER}) *(?:\.\.|-) *({_NUMBER})")
_COLOUR = re.compile(r"#([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})")
_BARE_COLOUR = re.compile(r"^[ \t]*(#[0-9a-fA-F]{3,8})[ \t]*=", re.M)
_PAIR = re.compile(r"(.[^=]*)=([^,=]*)(?:,|$)", re.S)


Keys = dict[int | str | range, str]  # a material's name for each


class Legend:
    """Checked pairs of a key and a material's name."""

    def __init__(self, given: LegendLike, materials: Materials) -> None:
        self._source, pairs = _pairs(given)
        self.pairs = []
        for key, name in pairs:
            with within(f"{self._source}, at {shown(key)}"):
                vacuum = isinstance(name, str) and canonical(name) == VACUUM
                self.pairs.append((key, VACUUM if vacuum else materials.named(name).name))

    def symbols(self) -> set[str]:
        """The keys that could be characters of a text map."""
        return {key for key, _ in self.pairs if isinstance(key, str)}

    def lookup(self, layer: Layer) -> list[str | None]:
        """What the legend makes of each of a layer's values, or None where it is silent."""
        owners = [layer.owner(value) for value in layer.values]
        with within(self._source):
            keys = {owner: self._keys(layer, owner) for owner in dict.fromkeys(["", *owners])}
        return [
            _material(keys[owner], value, layer) or _material(keys[""], value, layer)
            for value, owner in zip(layer.values, owners, strict=True)
        ]

    def _keys(self, layer: Layer, owner: str) -> Keys:
        """The keys for one layer alone, such as "Water/*", or with no owner those for all."""
        keys: Keys = {}
        names = {canonical(name) for name in layer.known}
        for given, material in self.pairs:
            scope, text = "", given
            if layer.name and isinstance(given, str) and canonical(given) not in names:
                scope, _, text = given.rpartition("/")
            if f"/{canonical(owner)}".endswith(f"/{canonical(scope)}"):
                key = _key(plain(text), layer, names)
                if keys.setdefault(key, material) != material and not isinstance(key, range):
                    raise Error(f"{given!r} stands for both {keys[key]} and {material}")
        return keys


def write_legend(path: PathLike, layer: Layer, meanings: Sequence[tuple[str, str]]) -> None:
    """A file to edit, with each value's material, its count, and the reason for that material."""
    lines = []
    for value, (material, reason) in zip(layer.values, meanings, strict=True):
        key = json.dumps(value.key, ensure_ascii=False)
        notes = [counted(value.cells), value.name, value.colour, reason]
        note = ", ".join(x for x in notes if x and x != value.raw)
        pair = f"{key} = {json.dumps(material, ensure_ascii=False)}"
        lines.append(f"{pair:<28} # {''.join(c if c.isprintable() else ' ' for c in note)}")
    head = '# Each value of the map, and the material that it stands for. "*" is every other value.'
    with files.replacing(path) as file:
        text = "\n".join([head, f"version = {FORMAT_VERSION}", "", "[legend]", *lines, ""])
        file.write(text.encode(errors="replace"))


def _pairs(given: LegendLike) -> tuple[str, Iterable[tuple[Any, Any]]]:
    if given is None or isinstance(given, Mapping):
        return "the legend", (given or {}).items()
    if isinstance(given, str) and "=" in given and not os.path.exists(given):
        if _PAIR.sub("", given).strip():
            raise Error(f"a legend is a TOML file, or pairs as in '0=air,*=granite', not {given!r}")
        return "the legend", [(key.strip() or key, name) for key, name in _PAIR.findall(given)]
    if not isinstance(given, str | os.PathLike):
        raise Error(f"a legend must be a dict or a TOML file, not a {type(given).__name__}")
    text = files.read_text(given, files.MAX_TOML_BYTES)
    if bare := _BARE_COLOUR.search(text):
        line = text.count("\n", 0, bare.start()) + 1
        raise Error(f'{given}, line {line}: TOML reads {bare[1]} as a comment: write "{bare[1]}"')
    pairs: list[tuple[str, Any]] = []
    for key, value in files.parse_toml(text, given).items():
        if canonical(key) == "legend" and isinstance(value, dict):
            pairs += value.items()
        else:
            pairs.append((key, value))
    for pair in [pair for pair in pairs if canonical(pair[0]) == "version"]:
        files.check_version(given, pair[1], FORMAT_VERSION)
        pairs.remove(pair)
    if not pairs:
        raise Error(f'{given} names no value: write lines such as 1 = "granite"')
    return str(given), pairs


def _key(given: Any, layer: Layer, names: set[str]) -> int | str | range:
    """A key in the form that `_keys_of` gives, if it can apply to this kind of layer."""
    if isinstance(given, tuple) and len(given) in (3, 4):
        given = "#" + bytes(whole_number("a colour's part", x, 0, 255) for x in given).hex()
    whole = isinstance(given, int | float) and abs(given) < 1e18 and given % 1 == 0
    if not whole and not isinstance(given, str):
        raise Error(f"a key must be a whole number, a colour or a name, not {shown(given)}")
    text = str(int(given)) if whole else given
    if text == "**" or (len(text) == 1 and (layer.symbols or text in layer.counts())):
        return text
    text, image = text.strip().lower(), any(x.colour for x in layer.values[:1])
    if image and isinstance(given, str) and re.fullmatch("[0-9a-f]{6}", text):
        text = "#" + text
    if text == OTHERS or (image and text == TRANSPARENT):
        return text
    if image and (colour := _COLOUR.fullmatch(text)):
        digits = "".join(2 * x for x in colour[1]) if len(colour[1]) == 3 else colour[1]
        return TRANSPARENT if digits[6:] == "00" else f"#{digits[:6]}"
    if re.fullmatch(_NUMBER, text):
        return int(text)
    if span := _RANGE.fullmatch(text):
        low, high = sorted(map(int, span.groups()))
        return range(low, high + 1)
    if canonical(text) in names:
        return canonical(text)
    if any(names):
        raise unknown("name of a value", given, filter(None, sorted(names)))
    kinds = (
        "a number or a colour such as '#ff0000'" if image else "a number, as no value has a name"
    )
    raise Error(f"the key {shown(given)} fits no value here: it must be {kinds}")


def _material(keys: Keys, value: Value, layer: Layer) -> str | None:
    own = _keys_of(value, layer)
    whole = [key for key in own if isinstance(key, int)]
    hits = [keys[key] for key in own if key in keys]
    hits = hits or [
        x for k, x in keys.items() if isinstance(k, range) and any(n in k for n in whole)
    ]
    # A legend that was written with 0 for empty must not fill a map that has -1 for it.
    others = None if value.raw == layer.empty == NO_TILE else keys.get(OTHERS)
    return hits[0] if hits else others


def _keys_of(value: Value, layer: Layer) -> list[int | str]:
    """The keys that stand for a value, the closest first."""
    raw = value.raw
    keys = [value.key if raw == OTHERS else raw]
    if layer.symbols and raw != OTHERS:
        keys.append(str(raw).swapcase())
    elif raw in (TRANSPARENT, ""):
        keys.append(0)
    elif raw == value.colour == "#" + value.colour[1:3] * 3:
        # A grey answers to its level however it is stored, but 0 is transparent's if that is there.
        grey = int(value.colour[1:3], 16)
        keys += [grey] if grey or layer.values[-1].raw != TRANSPARENT else []
    return keys + [key for key in (value.colour, canonical(value.name)) if key]
