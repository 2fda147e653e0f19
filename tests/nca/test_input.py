"""Maps, arrays and options: what they mean, and how bad ones are refused."""

import numpy as np
import pytest

import nca
from nca import World

MAP = "#=%*\n:~oL\n.ch_\n"
OPEN = np.full((2, 3), "")


def test_each_character_is_a_full_cell_of_its_material():
    world = World.from_text(MAP)
    assert world.shape == (3, 4) and world.tick == 0
    assert world.material().tolist() == [
        ["granite", "copper", "insulation", "ice"],
        ["sand", "water", "oil", "lava"],
        ["air", "carbon_dioxide", "hydrogen", "vacuum"],
    ]
    assert world.solid().sum(axis=1).tolist() == [4, 0, 0]
    for name, kilograms in {"granite": 2600, "water": 998.2, "air": 1.204, "methane": 0}.items():
        assert world.mass(name).sum() == pytest.approx(kilograms, rel=1e-3)
        assert world.totals().get(name, 0) * world.quantum(name) == world.mass(name).sum()
    assert world.temperature()[:2, 3] == pytest.approx([263.15, 1500])
    assert world.temperature()[:, :3] == pytest.approx(293.15)
    assert world.pressure()[2] == pytest.approx([101_325] * 3 + [0])


def test_absent_materials_get_no_channel():
    world = World.from_arrays(OPEN, {"water": 5, "oil": 0})
    assert [material.name for material in world.state().channels] == ["water"]


@pytest.mark.parametrize("text", ["#", "_", "~", "_#\n#_"])
def test_the_smallest_worlds_run(engine, text):
    world = World.from_text(text, engine)
    start = world.checksum()
    world.step(3)
    assert world.checksum() == start and world.temperature() == pytest.approx(293.15)


def test_arrays_give_the_world_that_text_gives():
    solid = [["Granite", ""], ["", ""]]
    masses = {"water": [[0, 998.2], [0, 0]], "Oil": np.array([[0, 0], [850, 0]])}
    assert World.from_arrays(solid, masses).checksum() == World.from_text("#~\no_").checksum()


@pytest.mark.parametrize(
    "saved",
    [
        MAP.replace("\n", "\r\n").encode(),
        MAP.replace("\n", "\r").encode(),
        MAP.encode("utf-8-sig"),
        MAP.encode("utf-16"),
        MAP.swapcase().encode(),
        f"\n\n{MAP}\n  \n".replace("L\n", "L \t\n\n").encode(),
        MAP.strip().encode(),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "map.txt").write_bytes(saved)
    assert World.load(tmp_path / "map.txt").checksum() == World.from_text(MAP).checksum()


def test_a_file_wins_over_a_scene_of_its_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "valley").write_text("~~")
    (tmp_path / "colony").mkdir()
    assert World.load("valley").shape == (1, 2)
    assert World.load("colony").shape == (48, 120)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: World.from_text(""), "empty"),
        (lambda: World.from_text(" \n\n"), "empty"),
        (lambda: World.from_text("###\n\n##"), "ragged: line 3 has 2"),
        (lambda: World.from_text("##\n#?"), r"'\?' at line 2, column 2"),
        (lambda: World.from_text("#é"), "'é' at line 1"),
        (lambda: World.from_text(b"##"), "must be a str"),
        (lambda: World.from_text("#" * 70_000), "over the limit"),
        (lambda: World.from_text("#\n" * 300_000), "over the limit"),
        (lambda: World.from_text("##", temperature=float("nan")), "temperature .* not nan"),
        (lambda: World.from_text("##", temperature=-5), "temperature .* not -5"),
        (lambda: World.from_text("##", temperature=1e9), "6000 K"),
        (lambda: World.from_text("##", temperature="hot"), "temperature must be a number"),
        (lambda: World.from_text("##", temperature=[[300, np.inf]]), "not inf, at x=1, y=0"),
        (lambda: World.from_text("##", temperature=np.ones((2, 1))), r"shape \(2, 1\)"),
        (lambda: World.from_text("##", heat_speed=-1), "heat_speed"),
        (lambda: World.from_text("##", engine="refrence"), "did you mean 'reference'"),
        (lambda: World.from_text("##", backend="jax"), "unknown backend"),
        (lambda: World.from_text("##", threads=0), "threads"),
        (lambda: World.from_text("##", treads=1), "did you mean 'threads'"),
        (lambda: World.from_text("##", model=3), "model must be"),
        (lambda: World.from_text("##", materials=3), "path"),
        (lambda: World.from_text("##").step(-1), "ticks"),
        (lambda: World.from_text("##").step(1.5), "ticks"),
        (lambda: World.from_text("##").mass("watter"), "did you mean 'water'"),
        (lambda: World.from_text("##").quantum(None), "unknown material"),
        (lambda: World.load("nowhere.txt"), "cannot read nowhere.txt"),
        (lambda: World.load("vally"), "shipped scene .*valley"),
        (lambda: World.from_arrays([["", ""], [""]], {}), "ragged"),
        (lambda: World.from_arrays(["", ""], {}), r"\(H, W\)"),
        (lambda: World.from_arrays(np.zeros((2, 2), bool), {}), "material names"),
        (lambda: World.from_arrays([["", "grnite"]], {}), "x=1, y=0: .*'granite'"),
        (lambda: World.from_arrays([["", None]], {}), "x=1, y=0"),
        (lambda: World.from_arrays([["water"]], {}), "water is a liquid"),
        (lambda: World.from_arrays(OPEN, {"granite": 1}), "granite is a solid"),
        (lambda: World.from_arrays(OPEN, {"water": -1}), "mass of water"),
        (lambda: World.from_arrays(OPEN, {"water": 1e9}), "mass of water"),
        (lambda: World.from_arrays(OPEN, {"water": 3000, "oil": 3000}), "more than 4 cells"),
        (lambda: World.from_arrays(OPEN, {"water": 1, "Water": 1}), "twice"),
        (lambda: World.from_arrays([["granite"]], {"water": [[1]]}), "inside a solid"),
        (lambda: World.from_arrays(np.broadcast_to("", (10**5, 10**5)), {}), "over the limit"),
        (lambda: nca.Batch([]), "one or more"),
        (lambda: nca.Batch([World.from_text("#"), World.from_text("##")]), "world 1 .* shape"),
        (lambda: nca.Constants(retention=2), "retention"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(make, cause):
    with pytest.raises(nca.Error, match=cause) as refusal:
        make()
    assert "\n" not in str(refusal.value) and isinstance(refusal.value, ValueError)


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with open(tmp_path / "huge.txt", "wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(nca.Error, match="over the limit"):
        World.load(tmp_path / "huge.txt")
