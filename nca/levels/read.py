"""Telling the formats apart by their content, and the way from a file to a grid of materials."""

import re

import numpy as np

from nca import maps
from nca.levels import array, image
from nca.levels.choose import Choice, Choices, choose, refuse_choices
from nca.levels.csv import read_csv, separator_of
from nca.levels.layer import Document, Layer, reading
from nca.levels.ldtk import read_ldtk
from nca.levels.legend import Legend, LegendLike
from nca.levels.meaning import grid_of, meanings
from nca.levels.parsing import MAX_LEVEL_BYTES, parse_table
from nca.levels.text import read_characters
from nca.levels.tiled import read_tiled
from solvers.errors import Error
from solvers.files import PathLike, decoded, read_bytes
from solvers.materials import Materials, as_materials

_XML = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|\w+\s+\w+=|map\b)", re.I)
_JSON = re.compile(r'\s*(//.*\n\s*)?(\{\s*("|\}\s*$)|\[\s*[\[{"0-9])')
_FORMATS = "a text map, CSV, a PNG, BMP or GIF, a .npy array, a Tiled or LDtk file, or a save"


def read_layer(path: PathLike, layer: Choices = None, level: Choice = None) -> Layer:
    """The raw values of a map in any format, as a legend sees them."""
    table = as_materials(None)
    document = read_document(path, table, Legend(None, table))
    with reading(path):
        return choose(document, layer, level)


def read_document(path: PathLike, materials: Materials, legend: Legend) -> Document:
    """A file's levels and layers."""
    content = _content(path, materials, legend)
    with reading(path):
        return _document(content, materials, legend)


def read_grid(
    path: PathLike, materials: Materials, layer: Choices, level: Choice, legend: LegendLike
) -> np.ndarray:
    """(H, W) uint8: the number of each cell's material, or 0 for vacuum."""
    checked = Legend(legend, materials)
    content = _content(path, materials, checked)
    with reading(path):
        if isinstance(content, str) and not checked.pairs:
            refuse_choices("it is a text map", layer=layer, level=level)
            return maps.parse_map(content, materials)
        chosen = choose(_document(content, materials, checked), layer, level)
        return grid_of(chosen, meanings(chosen, checked, materials), materials)


def read_heights(path: PathLike) -> tuple[np.ndarray, bool]:
    """A .npy array as it is, or an image's greys from 0 to 1; and whether it was an image."""
    data = read_bytes(path, MAX_LEVEL_BYTES)
    if data.startswith(array.MAGIC):
        return array.array_in(data), False
    if not image.is_image(data):
        raise Error("it is neither a .npy array nor a PNG, BMP or GIF")
    if (picture := image.image_in(data)).mode.startswith("I"):
        return np.asarray(picture) / 65535, True
    colours = np.asarray(picture.convert("RGB"))
    if (colours != colours[..., :1]).any():
        raise Error("it has colours, and heights must be greys")
    return colours[..., 0] / 255, True


def _document(content: Document | str, materials: Materials, legend: Legend) -> Document:
    if isinstance(content, Document):
        return content
    return read_characters(content, materials, " " in legend.symbols())


def _content(given: PathLike, materials: Materials, legend: Legend) -> Document | str:
    """What a reader makes of a file, or the text of a text map."""
    path = maps.find_map(given)
    with reading(given):
        if cells := array.mapped(path):
            return array.read_array(cells)
    data = read_bytes(path, MAX_LEVEL_BYTES)
    with reading(given):
        if image.is_image(data):
            return image.read_image(data)
        if data.startswith(array.MAGIC):  # from a pipe
            return array.read_array(data)
        if data.startswith(b"\xff\xd8\xff"):
            raise Error("it is a JPEG, which blurs the colours of cells: save it as a PNG")
        try:
            text = decoded(data, path)
        except Error:
            raise Error(f"{given} is not a text file, nor a known kind: give {_FORMATS}") from None
        if not (_XML.match(text) or _JSON.match(text)):
            separator = separator_of(text, path, {*materials.symbols, *legend.symbols()})
            return read_csv(text, separator, materials) if separator else text
        root = parse_table(text)
        root = root if isinstance(root, dict) else {}
        if root.keys() & {"levels", "worlds", "layerInstances"}:
            return read_ldtk(root, path)
        if "layers" in root or root.get("type") in ("map", "tileset"):
            return read_tiled(root, path)
        raise Error("it is JSON, but neither a Tiled map nor an LDtk project")
