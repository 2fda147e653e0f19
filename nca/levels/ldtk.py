"""LDtk projects: the IntGrid and tile layers of each level, in the project's file or their own."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from nca.levels import parsing
from nca.levels.layer import NO_TILE, Document, Layer, LayerEntry, LevelEntry
from nca.levels.parsing import Table
from solvers.errors import Error, whole_number
from solvers.files import PathLike

Names = dict[int, dict[int, str]]  # by the uid of a layer's definition or a tileset, then by value
_TILES = {"Tiles": "gridTiles", "AutoLayer": "autoLayerTiles"}  # where each kind lists them


def read_ldtk(root: Table, path: PathLike) -> Document:
    """From a parsed project, or from one of its .ldtkl level files."""
    if "layerInstances" in root:
        levels = [(root["identifier"], root)]
        # Level files lie in a folder that is named after their project.
        project = parsing.beside(path, f"../{Path(path).resolve().parent.name}.ldtk")
        names = _value_names(parsing.read_table(project)) if project else {}
    else:
        levels = [(level["identifier"], level) for level in root.get("levels") or []]
        for world in root.get("worlds") or []:
            levels += [(f"{world['identifier']}/{x['identifier']}", x) for x in world["levels"]]
        names = _value_names(root)
    entries = [LevelEntry(str(name), cache(partial(_layers, x, names, path))) for name, x in levels]
    return Document("an LDtk project", entries)


def _value_names(project: Table) -> Names:
    """An IntGrid value's identifier, and the first enum value that a tile is tagged with."""
    names: Names = {}
    for tileset in project.get("defs", {}).get("tilesets", []):
        tags = reversed(tileset.get("enumTags") or [])
        names[tileset["uid"]] = {t: str(x["enumValueId"]) for x in tags for t in x["tileIds"]}
    for layer in project.get("defs", {}).get("layers", []):
        values = enumerate(layer.get("intGridValues") or [], 1)
        names[layer["uid"]] = {x.get("value", n): str(x.get("identifier") or "") for n, x in values}
    return names


def _layers(level: Table, names: Names, path: PathLike) -> list[LayerEntry]:
    """IntGrid layers come first: they say what a cell is, and tiles mostly say how it looks."""
    if level.get("layerInstances") is None:
        file = parsing.beside(path, level["externalRelPath"])
        if file is None:
            raise Error(f"its file is missing: {Path(path).parent / level['externalRelPath']}")
        level = parsing.read_table(file)
    entries = []
    for layer in sorted(level["layerInstances"], key=lambda x: x["__type"] != "IntGrid"):
        entry = LayerEntry(str(layer["__identifier"]), layer["__type"])
        if entry.kind in ("IntGrid", *_TILES):
            cells = abs(int(layer["__cWid"]) * int(layer["__cHei"]))
            entry = entry._replace(cells=cells, read=partial(_layer, layer, names))
        entries.append(entry)
    return entries


def _layer(layer: Table, names: Names) -> Layer:
    shape, pixels = parsing.size_of(layer, "__cWid", "__cHei"), layer.get("__gridSize") or 1
    if layer["__type"] in _TILES:
        grid, empty, uid = _tiles(layer, shape, pixels), NO_TILE, layer.get("__tilesetDefUid", -1)
    else:
        grid, empty, uid = _int_grid(layer, shape), 0, layer.get("layerDefUid", -1)
    origin = tuple(round(layer.get(f"__pxTotalOffset{axis}", 0) / pixels) for axis in "XY")
    return Layer.of(grid, names.get(uid, {}), origin=origin, empty=empty, pixels=pixels)


def _int_grid(layer: Table, shape: tuple[int, int]) -> np.ndarray:
    if "intGridCsv" in layer or "intGrid" not in layer:
        return parsing.whole_numbers(layer["intGridCsv"], shape)
    # Before LDtk 0.8, only the filled cells were listed, and values began at 0.
    cells = np.zeros(shape[0] * shape[1], np.int64)
    for cell in layer["intGrid"]:
        cells[whole_number("coordId", cell["coordId"], 0, len(cells) - 1)] = cell["v"] + 1
    return parsing.whole_numbers(cells, shape)


def _tiles(layer: Table, shape: tuple[int, int], pixels: int) -> np.ndarray:
    """The top tile of each cell. They are listed from the bottom up, and some lie off the level."""
    grid = np.full(shape, NO_TILE, np.int32)
    for tile in layer[_TILES[layer["__type"]]]:
        x, y = (round(place / pixels) for place in tile["px"])
        if 0 <= y < shape[0] and 0 <= x < shape[1]:
            grid[y, x] = whole_number("a tile's id", tile["t"], 0, 2**31 - 1)
    return grid
