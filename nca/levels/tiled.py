"""Tiled maps: tile layers in any groups, finite or infinite, and the names of their tiles."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from nca.levels import parsing
from nca.levels.layer import Document, Layer, LayerEntry, LevelEntry, reading
from nca.levels.parsing import Table
from nca.levels.stack import pasted
from nca.levels.tile_data import tile_ids
from solvers import units
from solvers.errors import Error
from solvers.files import PathLike


def read_tiled(root: Table, path: PathLike) -> Document:
    """From a parsed .tmj, or a .tmx in the same shape."""
    if root.get("type") == "tileset":
        raise Error("it is a Tiled tileset, not a map")
    orientation = str(root.get("orientation", "orthogonal")).lower()
    if orientation != "orthogonal":
        kind = "staggered (isometric)" if orientation == "staggered" else orientation
        raise Error(f"the map is {kind}, and only orthogonal maps have square cells to simulate")
    infinite = root.get("infinite") in (True, "1", "true")
    names = cache(lambda: _tile_names(root.get("tilesets", []), path))
    tile = np.array([float(root.get(f"tile{side}", 0)) or 1 for side in ("width", "height")])
    entries = []
    for name, layer, offset in _ungrouped(root["layers"], "", np.zeros(2)):
        entry = LayerEntry(name, layer["type"])
        if entry.kind == "tilelayer":
            if infinite and not layer.get("data"):
                layer.setdefault("chunks", [])
            cells = sum(int(x["width"]) * int(x["height"]) for x in layer.get("chunks", [layer]))
            read = partial(_layer, layer, offset / tile, names)
            entry = entry._replace(cells=abs(cells), read=read)
        entries.append(entry)
    return Document("a Tiled map", [LevelEntry(None, lambda: entries)])


def _ungrouped(
    layers: list[Table], groups: str, start: np.ndarray
) -> Iterator[tuple[str, Table, np.ndarray]]:
    """Each layer and group, with its whole name and its whole offset in pixels."""
    for layer in layers:
        name = groups + str(layer.get("name") or "unnamed")
        offset = start + np.array([float(layer.get(f"offset{axis}", 0)) for axis in "xy"])
        yield name, layer, offset
        if layer["type"] == "group":
            yield from _ungrouped(layer.get("layers", []), name + "/", offset)


def _layer(layer: Table, offset: np.ndarray, tile_names: Callable[[], dict[int, str]]) -> Layer:
    packing = layer.get("encoding"), layer.get("compression")
    if "chunks" in layer:
        grid, (x, y) = _joined(layer["chunks"], packing)
    else:
        grid, x, y = tile_ids(layer["data"], parsing.size_of(layer), *packing), 0, 0
    tiles = Layer.of(grid, tile_names(), origin=(x + round(offset[0]), y + round(offset[1])))
    shared = _name_of(layer)
    values = [x._replace(name=x.name or shared) if x.raw else x for x in tiles.values]
    return replace(tiles, values=values, known=(*tiles.known, shared))


def _joined(chunks: list[Table], packing: tuple[Any, Any]) -> tuple[np.ndarray, tuple[int, int]]:
    """The bounding box of the tiles in an infinite layer, and its corner."""
    shapes = [parsing.size_of(chunk) for chunk in chunks]
    # Chunks reach a little past the tiles that they hold.
    if sum(height * width for height, width in shapes) > units.MAX_CELLS * 9 // 8:
        raise Error(f"its chunks are over the limit of {units.MAX_CELLS:,} cells (8192²)")
    parts = []
    for chunk, shape in zip(chunks, shapes, strict=True):
        ids = tile_ids(chunk["data"], shape, *packing)
        ys, xs = np.flatnonzero(ids.any(axis=1)), np.flatnonzero(ids.any(axis=0))
        if len(ys):
            tiles = ids[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1]
            parts.append((int(chunk["x"]) + int(xs[0]), int(chunk["y"]) + int(ys[0]), tiles))
    return pasted(parts)


def _tile_names(tilesets: list[Table], path: PathLike) -> dict[int, str]:
    """By global id. A tileset whose file is missing names nothing."""
    names: dict[int, str] = {}
    for tileset in sorted(tilesets, key=lambda tileset: int(tileset["firstgid"])):
        first = int(tileset["firstgid"])
        names = {gid: name for gid, name in names.items() if gid < first}
        file = parsing.beside(path, tileset["source"]) if tileset.get("source") else None
        with reading(file or "a tileset"):
            tiles = _tiles(parsing.read_table(file) if file else tileset)
            names |= {first + int(tile["id"]): name for tile in tiles if (name := _name_of(tile))}
    return names


def _tiles(tileset: Table) -> list[Table]:
    """Before Tiled 1.2, JSON kept the tiles by id, and their properties in a table beside them."""
    tiles, properties = tileset.get("tiles", []), tileset.get("tileproperties") or {}
    by_id = tiles if isinstance(tiles, dict) else {str(tile["id"]): tile for tile in tiles}
    return [
        {"properties": properties.get(n), **by_id.get(n, {}), "id": n} for n in by_id | properties
    ]


def _name_of(table: Table) -> str:
    """The property `material` of a tile or a layer if that is text, or else its class.

    Of an enum that is saved as a number, only the editor's project knows the names.
    """
    given = table.get("properties") or []
    if isinstance(given, dict):  # before Tiled 1.2
        given = [{"name": name, "value": value} for name, value in given.items()]
    for field in given:
        text = field.get("value") if field.get("type", "string") == "string" else None
        if field["name"].lower() == "material" and isinstance(text, str) and text.strip():
            return text
    # A tile's class is stored as "type", except by Tiled 1.9.
    kind = table.get("class") or (table.get("type") if table.get("type") != "tilelayer" else None)
    return str(kind or "")
