"""CSV levels as editors and spreadsheets export them, and text maps that only look like them."""

import io
import json

import numpy as np
import pytest

import nca
from nca import World, read_layer
from solvers.materials import shipped_materials
from tests.support.level_files import saving  # noqa: F401
from training.cli import main

POND = "0,0,0,0\n1,2,2,1\n1,1,1,1\n"
LEGEND = "0=air,2=water,*=granite"
MATERIALS = [["air"] * 4, ["granite", "water", "water", "granite"], ["granite"] * 4]


def from_numpy(text):
    np.savetxt(file := io.StringIO(), np.loadtxt(io.StringIO(text), delimiter=","), delimiter=",")
    return file.getvalue()


EXPORTS = {
    "plain": POND,
    "-1 for empty": POND.replace("0", "-1"),
    "blank for empty": POND.replace("0", ""),
    "a separator after each row": POND.replace("\n", ",\n"),
    "a separator after each row but the last": POND.strip().replace("\n", ",\n"),
    "blank cells around": POND.replace("\n", ",,\n") + ",,,,,\n",
    "quoted": "\n".join(",".join(f'"{x}"' for x in row.split(",")) for row in POND.split()),
    "padded, with blank lines": "\n" + POND.replace(",", " , ").replace("\n", " \n \n"),
    "numpy's floats": from_numpy(POND),
    "flipped tiles": POND.replace("2,2", f"{2 | 1 << 31},{(2 | 7 << 29) - (1 << 32)}"),
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("kind", EXPORTS)
def test_every_export_gives_the_same_pond(saved, kind, separator):
    text = EXPORTS[kind].replace(",", separator).replace("\n", "\r\n")
    world = World.load(saved(text.encode("utf-8-sig")), legend=LEGEND)
    assert world.material().tolist() == MATERIALS


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + POND.replace(",", ";"),
        POND.replace(",", ";").replace("2", "2,00"),
        POND.replace("0", "-1").replace("2", "water").replace("1,w", "Rock,w"),
        POND.replace("0", ".").replace("1", "#").replace("2", "~"),
    ],
)
def test_a_spreadsheet_may_hold_names_symbols_and_decimal_commas(saved, text):
    world = World.load(saved(text, "pond.CSV"), legend={1: "granite", 2: "water"})
    assert world.material().tolist() == MATERIALS


def test_zero_is_a_tile_where_minus_one_is_empty(saved):
    assert World.load(saved("-1,0")).material().tolist() == [["air", "granite"]]
    assert World.load(saved("0,7")).material().tolist() == [["air", "granite"]]
    world = World.load(saved("-1,0"), legend="-1=vacuum,0=ice")
    assert world.material().tolist() == [["vacuum", "ice"]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("#,,#\n#,.#", {"legend": "#=granite,*=air"}),
        ("1,1,\n1;11", {"legend": {",": "air", ";": "air", 1: "granite"}}),
        ("#,,#\n#,", {"legend": {" ": "air", "*": "granite"}}),
        ("\t1001\t\n\t1111", {"legend": "0=air,1=granite"}),
        ("..,.\n.,..", {"legend": "*=air"}),
        ("#,##\n,,##", {"materials": shipped_materials().changed({"dirt": {"symbol": ","}})}),
    ],
)
def test_a_text_map_with_commas_or_tabs_stays_a_text_map(saved, text, options):
    assert World.load(saved(text), **options).shape == (2, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,1,1\n\n1,1\n", "ragged: line 3 has 2 cells, but line 1 has 3"),
        ("1,1\n1,0.5\n", "line 2: .*whole.*'0.5'"),
        ("1;1,000\n", "line 1: .*'1,000'"),
        ("1;1\u00a0034\n", "line 1: .*whole"),
        ("1,1\n1,nan\n", "line 2: .*'nan'"),
        ("1,1e400\n", "32 bits"),
        ('"1,1,1"\n"1,0,1"\n', "line 1: .*'1,1,1'"),
        ("A,B,C,D\n" + POND, "header"),
        ("My pond,,,\n" + POND, "header"),
        (",0,1\n0,5,5\n1,5,5\n", "header"),
        ("0,1,2,3\n" + POND, "header"),
        ("0,1,2\n5,5,5\n5,5,5\n", "header"),
        ("".join(f"{y},7,7\n" for y in range(6)), "index"),
        (",,\n,,\n", "empty"),
        ("1," * 70_000, "over the limit"),
        ("1," + "x" * 200_000, "line 1"),
    ],
    ids=lambda x: x[:20],
)
def test_bad_csv_is_refused_with_the_line(saved, text, cause):
    with pytest.raises(nca.Error, match=cause):
        World.load(saved(text, "bad.csv"), legend=LEGEND)


def test_inspect_counts_the_fields_and_writes_a_legend_that_loads(saved, tmp_path, capsys):
    path, legend = saved("-1,12,*\nX,12,#\n", "mixed.csv"), tmp_path / "legend.toml"
    assert main(["inspect", str(path), "--json", "--write-legend", str(legend)]) == 0
    (layer,) = json.loads(capsys.readouterr().out)["layers"]
    assert layer["values"] == {"-1": 1, "12": 2, "*": 1, "X": 1, "#": 1}
    assert read_layer(path).shape == (2, 3)
    materials = World.load(path, legend=legend).material().tolist()
    assert materials == [["air", "granite", "ice"], ["granite"] * 3]


def test_a_map_of_one_column_is_written_so_that_it_loads_again(tmp_path):
    World.from_text("~\n#").save_map(tmp_path / "well.csv")
    assert World.load(tmp_path / "well.csv").material().tolist() == [["water"], ["granite"]]


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 1, 2], [3, 4, 5], [6, 7, 8]],
        [[0, 1, 2]] * 3,
        [[y] * 4 for y in range(6)],
        [[0, 0, 0], [1, 3, 1], [2, 2, 2]],
    ],
)
def test_a_sheet_of_tiles_or_stripes_that_count_up_have_no_header(saved, rows):
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert read_layer(saved(text)).raw().tolist() == rows
