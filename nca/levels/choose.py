"""Choosing a level and a layer, and saying what there is to choose from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from nca.levels.layer import Ambiguous, Document, Layer, LayerEntry, LevelEntry, counted, reading
from nca.levels.stack import stacked
from solvers.errors import Error, shown, whole_number
from solvers.files import canonical

Choice = str | int | None
Choices = Choice | Sequence[str | int]  # of several layers, later ones lie over earlier ones
SURVEY_CELLS = 1 << 24  # how many are unpacked just to list them
_SHOWN = 24  # choices in one message


class Found(NamedTuple):
    """A layer in a list of them. One that was not unpacked has a note that says why."""

    level: str | None
    name: str | None
    layer: Layer | None
    note: str = ""

    def filled(self) -> list[int]:
        """The number of cells of each value but the empty one."""
        layer = self.layer
        return [x.cells for x in layer.values if not layer.is_empty(x)] if layer else []

    def summary(self) -> str:
        """Its size and counts, in a few words."""
        if self.layer is None:
            return self.note
        (height, width), filled = self.layer.shape, self.filled()
        return f"{width}x{height}, {counted(sum(filled))} filled, {counted(len(filled), 'value')}"


def refuse_choices(subject: str, **choices: object) -> None:
    """Refuse the choices that were made, for a file that offers none."""
    for name, value in choices.items():
        if value is not None:
            raise Error(f"{subject}, which takes no {name}: leave out {name}= (--{name})")


def choose(document: Document, layer: Choices, level: Choice) -> Layer:
    """The layers that were asked for, as one, or else the only one that holds anything."""
    chosen = choose_level(document, level)
    if any(not entry.name for entry in _layers(chosen)):
        refuse_choices(f"it is {document.kind}", layer=layer)
    wanted = layer if isinstance(layer, list | tuple) else [layer]
    if not wanted:
        raise Error("the list of layers is empty")
    layers = [_choose_layer(chosen, name) for name in wanted]
    found = layers[0] if len(layers) == 1 else stacked(layers)
    if not found.values:
        raise Error(f"layer {found.name!r} is empty, and in an infinite map that leaves no size")
    return found


def _choose_layer(level: LevelEntry, wanted: object) -> Layer:
    entries = _layers(level)
    # Unless it is asked for, a layer of tiles is passed over where LDtk has an IntGrid.
    usual = {x.name for x in entries if x.kind == "IntGrid"} or {x.name for x in entries}
    index = 0 if wanted is None and len(usual) == 1 else _index([x.name for x in entries], wanted)
    if index is not None:
        return _read(level, entries[index])
    for other in level.layers():
        if not other.read and isinstance(wanted, str) and _named([other.name], wanted):
            raise Error(f"layer {other.name!r} is of the kind {other.kind}, which is no grid")
    if not entries and level.name:
        raise Error(f"level {level.name!r} has no IntGrid layer, and no tile layer")
    if not entries:
        raise Error("it has no tile layer")
    found = list(survey([level]))
    used = [x for x in found if x.name in usual and (x.filled() or not x.layer)]
    if wanted is None and len(used) == 1 and used[0].layer:
        return used[0].layer
    fullest = max(used or found, key=lambda x: sum(x.filled())).name
    raise _question("layer", wanted, [f"{x.name!r} ({x.summary()})" for x in found], fullest)


def choose_level(document: Document, level: Choice) -> LevelEntry:
    """The level that was asked for, or else the only one."""
    if not document.levels:
        raise Error("it has no level")
    if document.levels[0].name is None:
        refuse_choices(f"it is {document.kind}", level=level)
    levels = named_levels(document)
    if level is None and len(levels) == 1:
        return levels[0]
    if (index := _index([str(x.name) for x in levels], level)) is not None:
        return levels[index]
    found = list(survey(levels[:_SHOWN]))
    items = []
    for entry in levels:
        own = [f"{x.name or ''} {x.summary()}".strip() for x in found if x.level == entry.name]
        items.append(f"{entry.name!r} ({'; '.join(own)})")
    raise _question("level", level, items, levels[0].name)


def named_levels(document: Document) -> list[LevelEntry]:
    """The levels, each with a name that no other has."""
    names = _distinct([level.name or "" for level in document.levels])
    return [x._replace(name=name or None) for x, name in zip(document.levels, names, strict=True)]


def survey(levels: Sequence[LevelEntry]) -> Iterator[Found]:
    """Every layer of these levels. One that is damaged does not hide the others."""
    budget = SURVEY_CELLS
    for level in levels:
        try:
            entries = _layers(level)
        except Error as error:
            yield Found(level.name, None, None, str(error))
            continue
        if not entries:
            yield Found(level.name, None, None, "no layer to read")
        for entry in entries:
            if entry.cells > budget:
                yield Found(level.name, entry.name, None, f"{counted(entry.cells)}, not unpacked")
                continue
            budget -= entry.cells
            try:
                layer = _read(level, entry)
                budget -= max(layer.places.size - entry.cells, 0)  # chunks may lie far apart
                yield Found(level.name, entry.name, layer)
            except Error as error:
                yield Found(level.name, entry.name, None, str(error))


def _layers(level: LevelEntry) -> list[LayerEntry]:
    """Those that are grids, each with a name that no other has."""
    with reading(f"level {level.name!r}"):
        entries = [entry for entry in level.layers() if entry.read]
    names = _distinct([entry.name for entry in entries])
    return [entry._replace(name=name) for entry, name in zip(entries, names, strict=True)]


def _read(level: LevelEntry, entry: LayerEntry) -> Layer:
    assert entry.read
    with reading(f"layer {entry.name!r}"):
        return replace(entry.read(), name=entry.name or None, level=level.name)


def _distinct(names: list[str]) -> list[str]:
    """Editors allow one name twice. Those become "Rock#1" and "Rock#2"."""
    total, seen, distinct = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name}#{seen[name]}" if total[name] > 1 else name)
    return distinct


def _named(names: list[str], wanted: str) -> list[int]:
    """Those that fit by the whole name, or else by its part after the groups, or in any case."""
    for form in (str, canonical):
        whole = [i for i, name in enumerate(names) if form(name) == form(wanted)]
        last = [i for i, name in enumerate(names) if form(name).endswith(f"/{form(wanted)}")]
        if whole or last:
            return whole or last
    return []


def _index(names: list[str], wanted: object) -> int | None:
    """The one place that is meant, by a name or else by its number."""
    if isinstance(wanted, str):
        if hits := _named(names, wanted):
            return hits[0] if len(hits) == 1 else None
        wanted = int(wanted) if wanted.isdecimal() and len(wanted) < 9 else None
    with suppress(Error):
        return whole_number("a place", wanted, 0, len(names) - 1)
    return None


def _question(kind: str, asked: object, items: list[str], example: str | None) -> Error:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    text = (
        f"{counted(len(items), kind)}: {', '.join(items[:_SHOWN])}{more}. "
        f'Choose one, as in --{kind} "{example}" or {kind}="{example}"'
    )
    if asked is None:
        return Ambiguous(f"it has {text}")
    return Error(f"{shown(asked)} does not name one {kind}. It has {text}")
