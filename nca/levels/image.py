"""PNG, BMP and GIF: one pixel a cell."""

import io
import struct
import warnings
import zlib
from typing import TYPE_CHECKING

import numpy as np

from nca.levels.layer import TRANSPARENT, Document, Layer, Value, tally
from solvers import units
from solvers.build import check_size
from solvers.errors import Error

if TYPE_CHECKING:
    from PIL.Image import Image

_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error, zlib.error)
_CLEAR = 1 << 24  # stands for every transparent pixel, beside the 24-bit colours
_BMP_FILE_HEADER, _BMP_CORE_HEADER = 14, 12  # bytes


def is_image(data: bytes) -> bool:
    """Whether a file starts as one. A text map could start with BM, but holds no null."""
    return data.startswith((b"\x89PNG", b"GIF87a", b"GIF89a")) or (
        data.startswith(b"BM") and b"\0" in data[:18]
    )


def read_image(data: bytes) -> Document:
    """Palette indices, grey levels or colours. Of an animation, the first frame."""
    image = image_in(data)
    return Document.flat(f"a {image.format} image", _layer(image))


def image_in(data: bytes) -> "Image":
    """Decoded, unless it is damaged or too large."""
    from PIL import Image

    formats = ("PNG", "BMP", "GIF")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data, nudged = _with_palette_kept(data)
            image = Image.open(io.BytesIO(data), formats=formats)
            check_size(image.height, image.width)
            image.verify()  # decoding alone passes over a PNG's checksums
            image = Image.open(io.BytesIO(data), formats=formats)
            image.load()
            if nudged:
                palette = image.getpalette() or []
                image.putpalette([*palette[:2], 0, *palette[3:]])
            return image
    except Error:
        raise
    except Image.DecompressionBombError:
        raise Error(f"the image is over the limit of {units.MAX_CELLS:,} cells (8192²)") from None
    except Image.UnidentifiedImageError:
        raise Error("the image is damaged: its header cannot be read") from None
    except _DAMAGE as error:
        raise Error(f"the image is damaged: {error}") from None


def layer_of_colours(pixels: np.ndarray) -> Layer:
    """From (H, W, 3) or (H, W, 4) bytes."""
    packed = np.zeros(pixels.shape[:2], np.uint32)
    for channel in range(3):
        packed = packed << 8 | pixels[..., channel]
    if pixels.shape[2] == 4:
        packed[pixels[..., 3] == 0] = _CLEAR
    places, found = tally(packed)
    colours = [TRANSPARENT if rgb == _CLEAR else f"#{rgb:06x}" for rgb, _ in found]
    values = [Value(c, n, colour=c) for c, (_, n) in zip(colours, found, strict=True)]
    return Layer(places, values, empty=TRANSPARENT)


def _layer(image: "Image") -> Layer:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to bytes
        places, found = tally(np.asarray(image))
        clear = image.info.get("transparency")
        colours = {v: TRANSPARENT if v == clear else "#" + f"{v >> 8:02x}" * 3 for v, _ in found}
        if len(set(colours.values())) < len(colours):  # so close that they are ids, not shades
            colours = dict.fromkeys(colours, "")
    elif image.mode in ("P", "L", "1"):
        image = image.convert("L") if image.mode == "1" else image
        places, found = tally(np.asarray(image))
        swatch = image.crop((0, 0, 256, 1))  # keeps the palette and what is transparent
        swatch.frombytes(bytes(range(256)))
        table = np.asarray(swatch.convert("RGBA"))[0]
        colours = {
            v: "#" + bytes(table[v, :3]).hex() if table[v, 3] else TRANSPARENT for v, _ in found
        }
    else:
        return layer_of_colours(np.asarray(image.convert("RGBA")))
    values = [Value(raw, cells, colour=colours[raw]) for raw, cells in found]
    # Where some pixels are transparent, they are what is empty, and index 0 is just a colour.
    return Layer(places, values, empty=TRANSPARENT if TRANSPARENT in colours.values() else 0)


def _with_palette_kept(data: bytes) -> tuple[bytes, bool]:
    """A BMP whose first colour is black, with a trace of blue in that, and whether it was one.

    Pillow drops a palette of black and white, or of rising greys, and then unpacks the pixels at
    the wrong depth.
    """
    if not data.startswith(b"BM"):
        return data, False
    (header,) = struct.unpack_from("<I", data, _BMP_FILE_HEADER)
    (bits,) = struct.unpack_from("<H", data, 24 if header == _BMP_CORE_HEADER else 28)
    first = _BMP_FILE_HEADER + header
    if bits > 8 or data[first : first + 3] != bytes(3):
        return data, False
    return data[:first] + b"\1" + data[first + 1 :], True
