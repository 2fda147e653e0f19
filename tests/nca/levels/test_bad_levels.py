"""Damaged, oversized and unsupported level files are refused, with the cause."""

import base64
import contextlib
import io
import struct
import zlib

import numpy as np
import pytest

import nca
from nca import World
from nca.levels import read_layer
from tests.support.level_files import (
    CAVE,
    CAVES,
    GREY,
    GRID,
    PACKERS,
    encoded,
    json_layer,
    ldtk,
    ldtk_level,
    npy,
    saving,  # noqa: F401
    tmj,
    tmx,
    xml_layer,
)


def png_of_size(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + CAVES["png L"][24:29]
    return (
        CAVES["png L"][:12] + header + struct.pack(">I", zlib.crc32(header)) + CAVES["png L"][33:]
    )


def with_data(data, compression, side=2):
    layer = json_layer([[0]], compression) | {"data": base64.b64encode(data).decode()}
    return tmj(layer | {"width": side, "height": side})


def npy_of_shape(shape):
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


LAUGHS = '?><!DOCTYPE map [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>'
OUTSIDE = '?><!DOCTYPE map [<!ENTITY a SYSTEM "other.txt">]>'
REFUSED = [
    *((tmx(orientation=kind), kind) for kind in ("isometric", "staggered", "hexagonal")),
    (tmj(orientation="isometric"), "isometric"),
    *((tmx(xml_layer(GRID)).replace("?>", dtd), "XML entity 'a'") for dtd in (LAUGHS, OUTSIDE)),
    *((with_data(PACKERS[x](bytes(1 << 20)), x), "unpacks past the limit") for x in PACKERS),
    *((with_data(PACKERS[x](bytes(range(16)))[:-3], x), "damaged") for x in PACKERS),
    (with_data(b"", "zlib", 9000), "over the limit"),
    (tmj(json_layer(GRID, chunks={(0, 0): [[1]], (10**9, 0): [[1]]})), "over the limit"),
    (tmj(json_layer(GRID, chunks={})), "'Ground' is empty"),
    (tmj(json_layer(GRID) | {"width": 4}), "layer 'Ground'.*6 values for 4x2 cells"),
    (tmj(json_layer([[-1]])), "whole numbers"),
    (tmj(json_layer([[0.5]])), "whole numbers"),
    (tmj(json_layer(GRID, "zlib") | {"compression": "lzma"}), "unknown compression"),
    (tmx(xml_layer(GRID)).replace("70000", "7x"), "CSV holds 'x'"),
    (tmx(xml_layer([[1 << 70]])), "whole numbers"),
    (tmx(xml_layer(GRID))[:-9], "not valid XML"),
    (tmx("<objectgroup/>"), "no tile layer"),
    (tmx("<group>" * 3000, "</group>" * 3000), "nested too deeply"),
    ('{"layers": ' + "[" * 2000 + "]" * 2000 + "}", "nested too deeply"),
    ('<?xml version="1.0"?><tileset name="t"/>', "a Tiled tileset, not a map"),
    ('<svg width="3"/>', "holds a <svg>"),
    ("// by hand\n" + tmj(json_layer(GRID)), "not valid JSON"),
    ('{"name": 1}', "neither a Tiled map nor"),
    ("[[0, 1]]", "neither a Tiled map nor"),
    (ldtk(ldtk_level("A", B=GRID))[:-9], "not valid JSON"),
    (ldtk(ldtk_level("A")), "level 'A' has no IntGrid layer"),
    (png_of_size(9000, 9000), "over the limit"),
    (png_of_size(60_000, 60_000), "over the limit"),
    (CAVES["png RGB"][:-20], "damaged"),
    (CAVES["bmp RGB"][:-9], "damaged"),
    (encoded(GREY, "jpeg"), "JPEG"),
    (npy(np.array([[None]])), "pickled"),
    (npy(np.zeros(3)), r"not \(3,\)"),
    (npy(np.array([[0, 0.5]])), "not 0.5 at x=1, y=0"),
    (npy(np.arange(70_000).reshape(2, -1)), "70,000 different values"),
    (npy_of_shape((9000, 9000)), "over the limit"),
    (npy_of_shape((8000, 8000)), "ends before"),
    (b"\1\0\2", "a Tiled or LDtk file"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(saved, content, cause):
    path = saved(content)
    with pytest.raises(nca.Error, match=cause) as refusal:
        World.load(path)
    assert str(refusal.value).count(str(path)) == 1


def test_a_choice_that_a_file_does_not_offer_is_refused(saved, tmp_path):
    World.from_text("#").save(tmp_path / "save")
    files = [saved("#", "text"), saved(CAVES["gif"], "gif"), tmp_path / "save"]
    for path in files:
        for choice in ("layer", "level"):
            with pytest.raises(nca.Error, match=f"takes no {choice}"):
                World.load(path, **{choice: "A"})
    with pytest.raises(nca.Error, match="takes no legend"):
        World.load(files[-1], legend={0: "air"})


def test_random_damage_gives_a_map_or_a_refusal_and_a_damaged_png_never_another_map(saved):
    random = np.random.default_rng(0)
    texts = [tmx(xml_layer(GRID, "zstd")), tmx(xml_layer(GRID, chunks={(0, 0): GRID}))]
    texts += [tmj(json_layer(GRID, "gzip")), ldtk(ldtk_level("A", B=GRID), names={1: "water"})]
    files = [CAVES[kind] for kind in ("png P", "bmp of 4 bits", "gif", "npy names")]
    for whole in [*files, *(text.encode() for text in texts)]:
        for _ in range(60):
            data = bytearray(whole)
            data[random.integers(len(data))] = random.choice(list(b'\0\1"9-[x\xff'))
            with contextlib.suppress(nca.Error):
                layer = read_layer(saved(bytes(data)))
                assert sum(layer.counts().values()) == layer.places.size
                assert whole is not files[0] or (layer.raw() == 255 - 255 * CAVE).all()
