"""Writing a world's materials as a map that loads again."""

import codecs
import csv
import os
from pathlib import Path
from typing import IO

import numpy as np

from nca.levels.layer import tally
from nca.maps import VACUUM_SYMBOL
from solvers.errors import Error, within
from solvers.files import PathLike, replacing
from solvers.materials import VACUUM, Materials

SUFFIXES = (".png", ".bmp", ".gif", ".npy", ".txt", ".csv")
_VACUUM_COLOUR = "#0a0a12"
_MAX_GIF_SIDE = 65_535


def level_colours(materials: Materials) -> dict[str, str]:
    """A colour of its own for vacuum and for each material: the table's, or one just beside it.

    None is pure black or white, which stand for rock and air in a picture of two colours.
    """
    taken, colours = {0x000000, 0xFFFFFF}, {}
    for name, colour in [
        (VACUUM, _VACUUM_COLOUR),
        *((x.name, x.colour) for x in materials.values()),
    ]:
        wanted = int(colour[1:], 16)
        free = next(wanted ^ step for step in range(1 << 9) if wanted ^ step not in taken)
        taken.add(free)
        colours[name] = f"#{free:06x}"
    return colours


def check_map_path(path: PathLike) -> str:
    """The suffix of a file that a map can be written to."""
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in SUFFIXES:
        raise Error(f"cannot write a map to {path}: its name must end in {', '.join(SUFFIXES)}")
    if not os.path.isdir(Path(path).parent):
        raise Error(f"cannot write {path}: there is no such folder")
    return suffix


def write_map(path: PathLike, names: np.ndarray, materials: Materials) -> None:
    """From (H, W) names. An image has a pixel a cell, and the materials as its palette."""
    suffix = check_map_path(path)
    with replacing(path) as file, within(f"cannot write {path}"):
        if suffix == ".npy":
            np.save(file, names.astype(f"U{np.strings.str_len(names).max()}"), allow_pickle=False)
        elif suffix == ".csv":
            _write_csv(file, names)
        elif suffix == ".txt":
            _write_text(file, names, materials)
        else:
            _write_image(file, names, materials, suffix[1:])


def _write_csv(file: IO[bytes], names: np.ndarray) -> None:
    end = [""] if names.shape[1] == 1 else []  # with no comma, it would be read as a text map
    csv.writer(codecs.getwriter("utf-8")(file)).writerows(row.tolist() + end for row in names)


def _write_text(file: IO[bytes], names: np.ndarray, materials: Materials) -> None:
    places, found = tally(names)
    symbols = [VACUUM_SYMBOL if x == VACUUM else materials[x].symbol for x, _ in found]
    if "" in symbols:
        raise Error(f"{found[symbols.index('')][0]} has no symbol, so write a .png or a .npy")
    cells = np.array([*map(ord, symbols)], np.uint8)[places]
    file.write(np.pad(cells, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes())


def _write_image(file: IO[bytes], names: np.ndarray, materials: Materials, kind: str) -> None:
    from PIL import Image

    if kind == "gif" and max(names.shape) > _MAX_GIF_SIDE:
        raise Error(f"a GIF has at most {_MAX_GIF_SIDE:,} pixels a side")
    (places, found), colours = tally(names), level_colours(materials)
    indices = np.array([list(colours).index(name) for name, _ in found], np.uint8)
    image = Image.fromarray(indices[places])
    image.putpalette(bytes.fromhex("".join(colour[1:] for colour in colours.values())))
    image.save(file, kind, optimize=False)
