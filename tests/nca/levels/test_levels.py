"""Each level format gives the raw values that were put in it."""

import json

import numpy as np
import pytest

import nca
from nca import World
from nca.levels import read_layer
from tests.support.layouts import FIXTURES, SHARED_MAPS, needs_shared_maps
from tests.support.level_files import (
    CAVE,
    CAVES,
    GRID,
    PACKERS,
    bmp,
    json_layer,
    ldtk,
    ldtk_level,
    saving,  # noqa: F401
    tmj,
    tmx,
    xml_layer,
)

FLIPPED = [[0, 1 | 1 << 31, 2 | 1 << 30], [3 | 1 << 29, 0, 70_000 | 15 << 28]]


@needs_shared_maps
def test_every_real_map_loads_with_exactly_its_counts():
    entries = json.loads((SHARED_MAPS / "maps.json").read_text())
    assert len(entries) > 10
    for entry in entries:
        path, choice = SHARED_MAPS / entry["file"], {k: entry[k] for k in ("layer", "level")}
        expected = {int(k) if k.isdigit() else k: n for k, n in entry["values"].items()}
        counts = read_layer(path, **choice).counts()
        if "infinite" in entry["file"]:
            counts.pop(0, None)
        assert counts == expected
        for raw, cells in list(expected.items())[:3]:
            world = World.load(path, legend={raw: "copper", "*": "air"}, **choice)
            assert world.shape == (entry["height"], entry["width"])
            assert world.solid().sum() == cells


@needs_shared_maps
@pytest.mark.parametrize(
    "name", ["AutoLayers_1_basic.ldtk", "AutoLayers_5_Advanced.ldtk", "flixel_revenge.png"]
)
def test_real_maps_need_no_legend_to_match_their_text_copies(name):
    path = SHARED_MAPS / name
    assert World.load(path).checksum() == World.load(path.with_suffix(".txt")).checksum()


@pytest.mark.parametrize("form", ["xml", "csv", *PACKERS])
def test_tiled_reads_every_encoding_without_its_flip_bits(saved, form):
    assert read_layer(saved(tmx(xml_layer(FLIPPED, form)))).raw().tolist() == GRID
    if form != "xml":
        assert read_layer(saved(tmj(json_layer(FLIPPED, form)))).raw().tolist() == GRID


@pytest.mark.parametrize("form", ["xml", "csv", *PACKERS])
def test_an_infinite_layer_is_the_bounding_box_of_its_tiles(saved, form):
    chunks = {(-2, -2): [[0, 0], [0, 5]], (2, 0): [[6 | 1 << 31, 0], [0, 0]], (8, 8): [[0, 0]]}
    files = [tmx(xml_layer(GRID, form, chunks=chunks), xml_layer(GRID, form, "B", {}), infinite=1)]
    if form != "xml":
        files.append(tmj(json_layer(GRID, form, chunks=chunks), infinite=True))
    for file in files:
        layer = read_layer(saved(file))
        assert layer.raw().tolist() == [[5, 0, 0, 0], [0, 0, 0, 6]] and layer.origin == (-1, -1)


def test_layers_are_found_in_groups_by_name_path_or_place(saved):
    def group(name, *parts):
        return f'<group name="{name}">{"".join(parts)}</group>'

    one, two, three, four, five = (
        xml_layer([[n]], name=name)
        for n, name in enumerate(["Rock", "Rock", "Top Soil", "A", "A"], 1)
    )
    path = saved(tmx(group("Cave", one, group("Deep", two, three)), four, five))
    for wanted, value in {"Cave/Rock": 1, "Deep/Rock": 2, "top_soil": 3, "A#2": 5, 3: 4}.items():
        assert read_layer(path, wanted).counts() == {value: 1}
    for wanted in ("Rock", "A", "Sky", 5, -1, 1.5):
        with pytest.raises(nca.Error, match=r"does not name one layer.*5 layers"):
            read_layer(path, wanted)
    nested = {"type": "group", "name": "G", "layers": [json_layer(GRID), {"type": "objectgroup"}]}
    assert read_layer(saved(tmj(nested))).name == "G/Ground"


def test_the_only_layer_with_tiles_is_chosen_and_otherwise_the_message_lists_them(saved):
    blank, ground = xml_layer([[0]], name="Blank"), xml_layer([[0, 4]])
    assert World.load(saved(tmx(blank, ground))).material().tolist() == [["air", "granite"]]
    listing = r"'Ground' \(2x1, 1 cell filled.*'Props' \(3x2, 4 cells filled.*--layer \"Props\""
    with pytest.raises(nca.Error, match=listing):
        World.load(saved(tmx(ground, xml_layer(GRID, name="Props"))))


def test_tiles_are_named_by_class_or_property_in_any_tileset_that_is_there(saved):
    saved('<tileset name="t"><tile id="0" class="Lava"/></tileset>', "sets/hot.tsx")
    saved(json.dumps({"tiles": [{"id": 1, "type": "sand"}]}), "sets/dry.tsj")
    path = saved(
        tmx(
            '<tileset firstgid="1"><tile id="0" type="Water"/><tile id="1" type="pipe"><properties>'
            '<property name="Material" value="copper"/></properties></tile></tileset>',
            r'<tileset firstgid="5" source="sets\hot.tsx"/><tileset firstgid="9" source="no.tsx"/>',
            '<tileset firstgid="20" source="sets/dry.tsj"/>',
            xml_layer([[1, 2, 5, 21, 9, 0]], name="Oil"),
        )
    )
    names = ["water", "copper", "lava", "sand", "oil", "air"]
    assert World.load(path).material().tolist() == [names]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_editor_files_read_the_same_however_they_were_saved(saved, encoding):
    old = '?>\n<!DOCTYPE map SYSTEM "map.dtd">'
    for text in (tmx(xml_layer(GRID, name="Höhle")).replace("?>", old), tmj(json_layer(GRID))):
        path = saved(("\n" + text).replace("\n", "\r\n").encode(encoding))
        assert read_layer(path).raw().tolist() == GRID


def test_whole_numbers_may_be_written_with_a_point(saved):
    layer = json_layer(np.array(GRID, float)) | {"width": 3.0}
    assert read_layer(saved(tmj(layer))).raw().tolist() == GRID


def test_ldtk_reads_any_level_here_or_in_its_own_file(saved):
    names = {1: "Walls", 2: "CarbonDioxide", 3: None}
    own = saved(json.dumps(ldtk_level("Far", Terrain=[[2, 1]])), "game/Far.ldtkl")
    away = {"identifier": "Far", "layerInstances": None, "externalRelPath": "game/Far.ldtkl"}
    lost = {**away, "identifier": "Lost", "externalRelPath": "game/Lost.ldtkl"}
    near = ldtk_level("Near", Terrain=[[0], [1]], Zones=[[3], [3]])
    path = saved(ldtk(near, away, lost, names=names), "game.ldtk")
    for world in (World.load(path, level="far"), World.load(path, level=1), World.load(own)):
        assert world.material().tolist() == [["carbon_dioxide", "granite"]]
    assert World.load(path, level="Near", layer="Terrain").solid().tolist() == [[False], [True]]
    with pytest.raises(
        nca.Error, match=r"3 levels: 'Near' \(Terrain 1x2, 1 cell.*--level \"Near\""
    ):
        World.load(path)
    with pytest.raises(nca.Error, match=r"2 layers: 'Terrain'.*'Zones'"):
        World.load(path, level="Near")
    with pytest.raises(nca.Error, match=r"level 'Lost': its file is missing: .*Lost\.ldtkl"):
        World.load(path, level="Lost")


def test_ldtk_reads_several_worlds_and_the_old_list_of_cells(saved):
    worlds = [{"identifier": w, "levels": [ldtk_level("L", A=[[n]])]} for n, w in enumerate("UV")]
    assert read_layer(saved(ldtk(worlds=worlds)), level="V/L").counts() == {1: 1}
    level = ldtk_level("Old", A=[[0, 0], [0, 0]])
    del level["layerInstances"][1]["intGridCsv"]
    level["layerInstances"][1]["intGrid"] = [{"coordId": 2, "v": 0}]
    assert read_layer(saved(ldtk(level))).raw().tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("kind", CAVES)
def test_every_kind_of_image_and_array_gives_the_same_cave(saved, kind):
    assert (World.load(saved(CAVES[kind])).material() == np.where(CAVE, "granite", "air")).all()


@pytest.mark.parametrize("bits", [4, 8])
def test_a_bmp_keeps_its_indices_under_a_palette_of_rising_greys(saved, bits):
    indices = [[0, 1, 2], [3, 2, 1]]
    layer = read_layer(saved(bmp(indices, [(n, n, n) for n in range(4)], bits)))
    assert layer.raw().tolist() == indices and layer.values[0].colour == "#000000"


def test_a_material_property_that_is_no_text_leaves_the_class_to_name_the_tile(saved):
    assert World.load(FIXTURES / "int_enum.tmx").material()[0].tolist() == ["air", "water", "air"]
    for kind, value in {"int": 2, "bool": True, "color": "#ff0000ff", "class": {"a": 1}}.items():
        field = {"name": "material", "type": kind, "value": value}
        tileset = {"firstgid": 1, "tiles": [{"id": 0, "type": "oil", "properties": [field]}]}
        assert World.load(saved(tmj(json_layer([[1]]), tilesets=[tileset]))).material() == "oil"


def test_tilesets_from_before_tiled_1_2_name_their_tiles(saved):
    assert World.load(FIXTURES / "before_1_2.json").material().tolist() == [["air", *["water"] * 2]]
    tiles = {"0": {"type": "pipe"}, "1": {"type": "oil"}}
    saved(json.dumps({"tiles": tiles, "tileproperties": {"0": {"material": "copper"}}}), "old.json")
    path = saved(tmj(json_layer([[1, 2]]), tilesets=[{"firstgid": 1, "source": "old.json"}]))
    assert World.load(path).material().tolist() == [["copper", "oil"]]
