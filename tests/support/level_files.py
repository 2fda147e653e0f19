"""Level files in each format, written from the formats' documentation."""

import base64
import gzip
import io
import json
import struct
import zlib

import numpy as np
import pytest
import zstandard
from PIL import Image

GRID = [[0, 1, 2], [3, 0, 70_000]]
CAVE = np.array([[0, 0, 1, 0, 1], [1, 1, 1, 0, 0]], np.uint8)
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstandard.compress}


def packed(grid, compression):
    return base64.b64encode(PACKERS[compression](np.array(grid, "<u4").tobytes())).decode()


def xml_tiles(grid, form):
    """`form` is "xml", "csv", or the compression under base64."""
    if form == "xml":
        return "".join(f'<tile gid="{x}"/>' if x else "<tile/>" for x in np.ravel(grid))
    if form == "csv":
        return "\n" + ",\n".join(",".join(map(str, row)) for row in grid) + "\n"
    return f"\n   {packed(grid, form)}\n  "


def xml_layer(grid, form="csv", name="Ground", chunks=None):
    height, width = np.shape(grid)
    plain = {"xml": "", "csv": ' encoding="csv"', "": ' encoding="base64"'}
    attributes = plain.get(form, f' encoding="base64" compression="{form}"')
    body = xml_tiles(grid, form)
    if chunks is not None:
        body = "".join(
            f'<chunk x="{x}" y="{y}" width="{len(tiles[0])}" height="{len(tiles)}">'
            f"{xml_tiles(tiles, form)}</chunk>"
            for (x, y), tiles in chunks.items()
        )
    size = f'width="{width}" height="{height}"'
    return f'<layer name="{name}" {size}><data{attributes}>{body}</data></layer>'


def tmx(*parts, orientation="orthogonal", infinite=0):
    head = f'<map version="1.10" orientation="{orientation}" infinite="{infinite}">'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{head}{"".join(parts)}</map>'


def json_layer(grid, form="csv", name="Ground", chunks=None):
    def block(tiles):
        data = np.ravel(tiles).tolist() if form == "csv" else packed(tiles, form)
        return {"width": len(tiles[0]), "height": len(tiles), "data": data}

    layer = {"type": "tilelayer", "name": name, **block(grid)}
    if form != "csv":
        layer |= {"encoding": "base64", "compression": form}
    if chunks is not None:
        del layer["data"]
        layer["chunks"] = [{"x": x, "y": y, **block(tiles)} for (x, y), tiles in chunks.items()]
    return layer


def tmj(*layers, **fields):
    return json.dumps({"type": "map", "orientation": "orthogonal", "layers": layers, **fields})


def ldtk_level(name, **grids):
    layers = [{"__identifier": "Things", "__type": "Entities", "intGridCsv": []}]
    for layer, grid in grids.items():
        size = {"__cWid": len(grid[0]), "__cHei": len(grid), "__gridSize": 8, "layerDefUid": 7}
        cells = np.ravel(grid).tolist()
        layers.append({"__identifier": layer, "__type": "IntGrid", **size, "intGridCsv": cells})
    return {"identifier": name, "layerInstances": layers}


def ldtk(*levels, names=(), **fields):
    values = [{"value": value, "identifier": name} for value, name in dict(names).items()]
    definitions = {"layers": [{"uid": 7, "intGridValues": values}]}
    return json.dumps({"jsonVersion": "1.5.3", "defs": definitions, "levels": levels, **fields})


def bmp(indices, palette, bits):
    """A palette BMP, with its rows bottom up and padded to four bytes."""
    rows = b""
    for row in reversed(indices):
        digits = "".join(f"{index:0{bits}b}" for index in row)
        digits += "0" * (-len(digits) % 32)
        rows += int(digits, 2).to_bytes(len(digits) // 8)
    colours = b"".join(bytes([b, g, r, 0]) for r, g, b in palette)
    size = len(indices[0]), len(indices)
    info = struct.pack("<IiiHHIIiiII", 40, *size, 1, bits, 0, len(rows), 0, 0, len(palette), 0)
    start = 54 + len(colours)
    return b"BM" + struct.pack("<IHHI", start + len(rows), 0, 0, start) + info + colours + rows


@pytest.fixture(name="saved")
def saving(tmp_path):
    """Writes a file whose name says nothing of its format."""

    def save(content, name="level"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def encoded(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def paletted(indices, *colours):
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette([x for colour in colours for x in colour])
    return image


BLACK, WHITE = (0, 0, 0), (255, 255, 255)
GREY = Image.fromarray(255 - 255 * CAVE)
INK = Image.fromarray(np.stack([200 + 0 * CAVE, 9 * CAVE, 9 * CAVE, 255 * CAVE], -1))
CAVES = {
    **{f"png {mode}": encoded(GREY.convert(mode)) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    **{f"bmp {mode}": encoded(GREY.convert(mode), "bmp") for mode in ("1", "L", "P", "RGB")},
    **{f"bmp of {bits} bits": bmp(1 - CAVE, [BLACK, WHITE], bits) for bits in (1, 4, 8)},
    "gif": encoded(GREY, "gif"),
    "16-bit grey": encoded(Image.fromarray((1 - CAVE.astype(np.uint16)) * 40_000 + 300)),
    "16-bit ids": encoded(Image.fromarray(CAVE.astype(np.uint16))),
    "brown and blue": encoded(paletted(1 - CAVE, (90, 60, 20), (150, 200, 255))),
    "one colour on transparent": encoded(INK),
    "index 1 transparent": encoded(paletted(1 - CAVE, WHITE, BLACK), transparency=1),
    "transparent gif": encoded(paletted(1 - CAVE, WHITE, BLACK), "gif", transparency=1),
    "colour key": encoded(Image.fromarray(255 * CAVE).convert("RGB"), transparency=BLACK),
    **{f"npy {kind}": npy(CAVE.astype(kind)) for kind in ("bool", "int64", ">i2", "float32")},
    "npy by columns": npy(np.asfortranarray(CAVE)),
    "npy names": npy(np.where(CAVE, "Granite", "")),
    "npy bytes": npy(np.where(CAVE, b"granite", b"air")),
    "npy pixels": npy(np.asarray(INK)),
}
