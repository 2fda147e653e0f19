"""Legends, `nca inspect`, and maps that are written back."""

import json

import numpy as np
import pytest
from PIL import Image

import nca
from nca import World
from solvers.materials import shipped_materials
from tests.support.layouts import FIXTURES
from tests.support.level_files import ldtk, ldtk_level, tmx, xml_layer
from training.cli import main

ROW = ["air", "granite", "water", "water", "vacuum"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("ids.npy", [[0, 1, 2, 3, -1]])
    pixels = [[[9, 9, 9, 0], [0, 0, 0, 255], [0, 0, 255, 90], [17, 34, 51, 255], [255] * 4]]
    Image.fromarray(np.array(pixels, np.uint8)).save("paint.png")
    names = {1: "walls", 2: "water", 3: "Deep Acid"}
    (tmp_path / "cave.ldtk").write_text(ldtk(ldtk_level("A", B=[[0, 1, 2, 3, 4]]), names=names))
    (tmp_path / "two.tmx").write_text(tmx(xml_layer([[0, 7, 7, 8]]), xml_layer([[1]], name="Sky")))
    (tmp_path / "own.txt").write_text("0X~w*\n")


@pytest.mark.parametrize(
    ("source", "legend"),
    [
        ("ids.npy", {1: "Granite", np.int64(2): "water", "3": "water", -1: "Vacuum"}),
        ("ids.npy", {"1-3": "water", 1: "granite", "-1": "vacuum"}),
        ("ids.npy", "0=air, 1 = granite,2..3=water,*=vacuum"),
        ("ids.npy", FIXTURES / "legend_v1.toml"),
        ("paint.png", {"#000": "granite", "#0000FF": "water", "112233": "water", 255: "vacuum"}),
        ("paint.png", {0: "air", (0, 0, 0): "granite", "#ffffffff": "vacuum", "*": "water"}),
        ("cave.ldtk", {"deep acid": "water", 4: "vacuum"}),
        ("own.txt", {0: "air", "x": "granite", "w": "water", "**": "vacuum"}),
    ],
)
def test_a_legend_gives_each_value_its_material(source, legend):
    assert World.load(source, legend=legend).material().tolist() == [ROW]


def test_the_star_stands_for_every_other_value_whatever_its_name():
    world = World.load("cave.ldtk", legend={1: "copper", "*": "oil"})
    assert world.material().tolist() == [["oil", "copper", "oil", "oil", "oil"]]


def test_a_space_is_a_cell_if_the_legend_says_so(tmp_path):
    (tmp_path / "gaps.txt").write_text("\n  #\n\n#\n\n")
    solid = World.load("gaps.txt", legend={" ": "air"}).solid()
    assert solid.astype(int).tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


def test_undecided_values_are_listed_with_a_flag_that_works():
    with pytest.raises(nca.Error, match=r"7 \(2 cells\), 8 \(1 cell\); beside 0 \(1 cell\)") as no:
        World.load("two.tmx", layer="Ground")
    flag = str(no.value).split('--legend "')[1].split('"')[0]
    assert World.load("two.tmx", layer="Ground", legend=flag).solid().sum() == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_legend_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '\r\n1 = "GRANITE"\r\n\r\n  "2-3" = " Water "\r\n-1 = \'vacuum\'  # the void'
    (tmp_path / "a=b.toml").write_bytes(text.encode(encoding))
    assert World.load("ids.npy", legend="a=b.toml").material().tolist() == [ROW]


def test_a_legend_and_a_map_that_were_copied_from_a_page_are_read(tmp_path):
    text = '```toml\n1\u00a0= “ｇｒａｎｉｔｅ”\n"2-3" = "water"\n−1 = ‘vacuum’\n```\n'
    (tmp_path / "copied.toml").write_text(text, encoding="utf-8")
    (tmp_path / "copied.txt").write_text("```\n.#~~_\n```")
    for world in (World.load("ids.npy", legend="copied.toml"), World.load("copied.txt")):
        assert world.material().tolist() == [ROW]


@pytest.mark.parametrize(
    ("legend", "cause"),
    [
        ({1: "granit"}, "at 1: unknown material 'granit': did you mean 'granite'"),
        ({1: 2}, "unknown material 2"),
        ({1: "oil", "01": "water"}, "both oil and water"),
        ({"wals": "oil"}, "did you mean 'walls'"),
        ({1.5: "oil"}, "a key must be"),
        ([1], "must be a dict or a TOML file"),
        ("1=oil,2", "pairs as in"),
        ("none.toml", "cannot read none.toml"),
        (b'1 = "oil"\n#ff0000 = "lava"', "line 2: TOML reads #ff0000 as a comment"),
        (b'version = 2\n1 = "oil"', "newer than 1"),
        (b"1 = oil", "not valid TOML.*line 1.*in '1 = oil'"),
        (b"# nothing", "names no value"),
    ],
)
def test_a_bad_legend_is_refused(tmp_path, legend, cause):
    if isinstance(legend, bytes):
        (tmp_path / "bad.toml").write_bytes(legend)
        legend = "bad.toml"
    with pytest.raises(nca.Error, match=cause):
        World.load("cave.ldtk", legend=legend)


@pytest.mark.parametrize("suffix", [".png", ".BMP", ".gif", ".npy", ".txt", ".csv"])
def test_a_written_map_loads_again_with_every_material(suffix):
    table = shipped_materials().changed({"steel": {"colour": "#5c5650"}})  # the same as granite
    names = ["vacuum", *(x.name for x in table.values() if x.symbol or suffix != ".txt")]
    for row in (names, ["granite", "water"], ["vacuum"]):
        np.save("all.npy", [row, row[::-1]])
        world = World.load("all.npy", materials=table)
        world.save_map("out" + suffix)
        assert World.load("out" + suffix, materials=table).material().tolist() == [row, row[::-1]]


def test_a_written_image_survives_an_editor_that_drops_its_palette():
    world = World.load("colony")
    world.save_map("colony.png")
    Image.open("colony.png").convert("RGBA").save("colony.png")
    assert World.load("colony.png").checksum() == world.checksum()


def test_a_map_that_cannot_be_written_is_refused():
    world = World.from_arrays([["steel"]])
    for path, cause in {"a.jpg": "must end in", "a.txt": "no symbol", "no/a.png": "folder"}.items():
        with pytest.raises(nca.Error, match=cause):
            world.save_map(path)


def test_inspect_lists_every_layer_with_its_counts(capsys):
    assert main(["inspect", "two.tmx"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["--layer", '"Sky":', "1x1", "cells"] in lines and ["7", "?", "undecided", "2"] in lines
    assert main(["inspect", "two.tmx", "--layer", "ground", "--legend", "7=ice", "--json"]) == 0
    (layer,) = json.loads(capsys.readouterr().out)["layers"]
    assert layer["values"] == {"0": 1, "7": 2, "8": 1} and layer["width"] == 4
    assert layer["legend"] == {"0": "air", "7": "ice", "8": None}
    assert main(["inspect", "two.tmx", "--write-legend", "which.toml"]) == 2
    assert '--layer "Ground"' in capsys.readouterr().err
    World.from_text("~~#").save("a.save")
    assert main(["inspect", "a.save", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["layers"][0]["values"] == {"granite": 1, "water": 2}


@pytest.mark.parametrize(
    ("source", "row"),
    [
        ("cave.ldtk", ["air", "oil", "water", "oil", "oil"]),
        ("paint.png", ["air", "oil", "oil", "oil", "oil"]),
        ("own.txt", ["oil", "oil", "water", "oil", "ice"]),
    ],
)
def test_inspect_writes_a_legend_to_edit_and_the_map_that_it_gives(tmp_path, source, row):
    assert main(["inspect", source, "--write-legend", "mine.toml"]) == 0
    file = tmp_path / "mine.toml"
    file.write_text(file.read_text().replace('"granite"', '"oil"'))
    assert main(["inspect", source, "--legend", "mine.toml", "--out", "out.npy"]) == 0
    assert np.load("out.npy").tolist() == [row]
