"""Several layers over each other, and the kinds of layer that editors have."""

import pytest

import nca
from nca import World, read_layer
from tests.support.level_files import (
    json_layer,
    ldtk,
    ldtk_level,
    saving,  # noqa: F401
    tmj,
    tmx,
    xml_layer,
)

WALLS, WATER = [[0, 0, 1], [1, 1, 1]], [[0, 1, 0], [0, 1, 0]]
FILES = {
    "tmx": tmx(xml_layer(WALLS, name="Walls"), xml_layer(WATER, name="Water")),
    "ldtk": ldtk(ldtk_level("A", Water=WATER, Walls=WALLS)),
}


def materials(path, layer, legend=None):
    return [" ".join(row) for row in World.load(path, layer=layer, legend=legend).material()]


@pytest.mark.parametrize("kind", FILES)
def test_later_layers_lie_over_earlier_ones_where_they_are_not_empty(saved, kind):
    path = saved(FILES[kind])
    assert materials(path, ["Walls", "Water"]) == ["air water granite", "granite water granite"]
    assert materials(path, ("water", "walls")) == ["air water granite", "granite granite granite"]
    assert materials(path, ["Walls"]) == materials(path, "Walls")
    assert read_layer(path, ["Walls", "Water"]).counts() == {0: 1, 1: 5}


@pytest.mark.parametrize(
    ("legend", "top"),
    [
        ("0=vacuum", "vacuum water granite"),
        ("1=oil", "air oil oil"),
        ("*=oil", "oil oil oil"),
        ("1=ice,water/*=lava", "air lava ice"),
        ("Walls/1=steel,Walls/*=oil,Sky/1=oil", "air water steel"),
    ],
)
def test_a_legend_speaks_of_all_layers_or_of_one(saved, legend, top):
    assert materials(saved(FILES["ldtk"]), ["Walls", "Water"], legend)[0] == top


def test_a_legend_for_several_layers_serves_one_alone(saved):
    assert materials(saved(FILES["tmx"]), "Walls", "Walls/*=ice,Water/1=oil")[0] == "air air ice"


def test_undecided_values_name_their_layer_in_a_legend_that_works(saved):
    path = saved(tmx(xml_layer([[1, 2, 3]], name="Walls"), xml_layer([[0, 0, 1]], name="Water")))
    with pytest.raises(nca.Error, match=r"yet: Walls/1 \(1 cell\), Walls/2 \(1 cell\);") as no:
        World.load(path, layer=["Walls", "Water"])
    flag = str(no.value).split('--legend "')[1].split('"')[0]
    assert materials(path, ["Walls", "Water"], flag) == ["granite granite water"]


def test_layers_keep_their_places_in_an_infinite_map(saved):
    chunks = {"Walls": {(-2, 0): [[1, 1]]}, "Sky": {}, "Water": {(-1, -1): [[0, 2], [2, 0]]}}
    layers = [json_layer([[0]], name=name, chunks=x) for name, x in chunks.items()]
    layer = read_layer(saved(tmj(*layers, infinite=True)), [*chunks])
    assert layer.raw().tolist() == [[0, 0, 2], [1, 2, 0]] and layer.origin == (-2, -1)


def test_offsets_of_layers_and_groups_count_to_the_nearest_cell(saved):
    water = xml_layer([[2, 0]], name="Water").replace("<layer", '<layer offsetx="7.5" offsety="-1"')
    text = tmx(xml_layer([[1, 1]]), f'<group name="G" offsetx="8">{water}</group>')
    path = saved(text.replace("<map", '<map tilewidth="16" tileheight="16"'))
    assert read_layer(path, [0, 1]).raw().tolist() == [[1, 2, 0]]
    level = ldtk_level("A", Walls=[[1]], Water=[[2]])
    for layer, offset in zip(level["layerInstances"][1:], (0, 8), strict=True):
        layer |= {"__gridSize": 8, "__pxTotalOffsetY": offset}
    assert read_layer(saved(ldtk(level)), [0, 1]).raw().tolist() == [[1], [2]]
    level["layerInstances"][2]["__gridSize"] = 16
    with pytest.raises(nca.Error, match=r"'Water' cannot lie over 'Walls'.* 16 pixels wide, not 8"):
        read_layer(saved(ldtk(level)), [0, 1])


@pytest.mark.parametrize(
    ("layer", "cause"),
    [([], "list of layers is empty"), (["Walls", "Sky"], "'Sky' does not"), ([[0]], "does not")],
)
def test_a_bad_list_of_layers_is_refused(saved, layer, cause):
    with pytest.raises(nca.Error, match=cause):
        World.load(saved(FILES["tmx"]), layer=layer)


def ldtk_with_tiles(kind, key, **grids):
    placed = [
        (0, 0, 5),
        (0, 0, 0),
        (16, 0, 3),
        (24, 0, 9),
    ]  # one is covered, and one is off the map
    layer = {"__identifier": "Art", "__type": kind, "__cWid": 3, "__cHei": 1, "__gridSize": 8}
    layer |= {"__tilesetDefUid": 2, key: [{"px": [x, y], "t": t} for x, y, t in placed]}
    level = ldtk_level("A", **grids)
    level["layerInstances"].insert(0, layer)
    tags = [{"enumValueId": "Ice", "tileIds": [0]}, {"enumValueId": "Lava", "tileIds": [3, 0]}]
    return ldtk(level, defs={"tilesets": [{"uid": 2, "enumTags": tags}]})


@pytest.mark.parametrize(("kind", "key"), [("Tiles", "gridTiles"), ("AutoLayer", "autoLayerTiles")])
def test_ldtk_tiles_are_read_and_named_by_their_tags(saved, kind, key):
    assert read_layer(saved(ldtk_with_tiles(kind, key))).raw().tolist() == [[0, -1, 3]]
    path = saved(ldtk_with_tiles(kind, key, Walls=[[1, 1, 0]]))
    assert materials(path, "Art") == ["ice air lava"]
    assert materials(path, ["Walls", "Art"]) == ["ice granite lava"]
    assert materials(path, None) == materials(path, 0) == ["granite granite air"]


def test_a_layer_that_is_no_grid_is_refused_for_its_kind(saved):
    files = {
        "Entities": FILES["ldtk"],
        "objectgroup": tmx('<objectgroup name="Things"/>', xml_layer(WALLS)),
        "imagelayer": tmj({"type": "imagelayer", "name": "Things"}),
        "group": tmx(f'<group name="Things">{xml_layer(WALLS)}</group>'),
    }
    for kind, text in files.items():
        with pytest.raises(nca.Error, match=f"'Things' is of the kind {kind}"):
            World.load(saved(text), layer="things")
