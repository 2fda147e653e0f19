"""The C export gives Python's bits, whatever a game does to it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from ctypes import byref, c_double, c_int, c_int64, c_void_p, create_string_buffer

import numpy as np
import pytest

import nca
from nca.c_saves.format import sealed
from nca.export import c_save, export
from nca.export.c.native import FASTEST, NativeWorld, Total, built, compiler
from nca.game.ledger import CAUSES
from nca.maps import scenes
from solvers.files import canonical
from tests.support.exports import (
    AWKWARD,
    checksum_after,
    hot_noise,
    kettle,
    needs_compiler,
    own_rule,
    use_numpy,
)
from tests.support.layouts import (
    FIXTURES,
    MOBILE,
    ROOT,
    canvas,
    extreme_state,
    random_map,
    random_model,
    text_of,
    world_of,
)
from training.cli import main

pytestmark = needs_compiler

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
SANITIZED = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
OK, OUTSIDE, BAD_NUMBER, BAD_MATERIAL, NOT_CARRIED = 0, 2, 3, 4, 5
BAD_MAP, NONE, ANY_GAS, ANY_LIQUID = 9, -1, -2, -3


@pytest.fixture(autouse=True)
def oracle(monkeypatch, request):
    if not request.node.name.startswith("test_a_default_export"):
        use_numpy(monkeypatch)


def library_for(world, folder, flags=("-O0", "-march=native"), carry=()):
    export(world, "c", folder, carry, ticks=0)
    return built(folder, flags)


def self_test(folder, *flags):
    """Build the folder as a user does, and return what its self-test prints."""
    sources = sorted(path.name for path in folder.glob("*.c"))
    subprocess.run([*compiler(), *flags, *sources, "-o", "selftest"], cwd=folder, check=True)
    return subprocess.check_output([folder / "selftest"], cwd=folder, text=True).strip()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The vector code, where the processor has it. Only water and air are common."""
    world = nca.World.from_text("~.")
    return library_for(world, tmp_path_factory.mktemp("c"), carry=[*MOBILE, "oxygen", "hydrogen"])


def saved(native):
    space = create_string_buffer(native.save(None, 0))
    native.save(space, len(space))
    return space.raw


def assert_same(native, world, ticks):
    """A save holds the cells, the fixtures and the whole ledger."""
    native.step(ticks)
    world.step(ticks)
    assert native.checksum() == world.checksum()
    assert saved(native) == c_save(world)


def test_the_command_writes_a_self_test_that_prints_the_checksum_of_nca_run(tmp_path, capsys):
    level, out = tmp_path / "level.txt", tmp_path / "game" / "physics"
    level.write_text("~~~..L\n~#~..*\n..#~~~\n")
    assert main(["run", str(level), "--ticks", "40", "--json"]) == 0
    checksum = json.loads(capsys.readouterr().out)["checksum"]
    options = ["--out", str(out), "--map", str(level), "--carry", "air", "--ticks", "40"]
    assert main(["export", "--target", "C", *options]) == 0
    assert self_test(out, "-O2", "-std=c99", *STRICT) == checksum
    assert (
        checksum in (out / "README.md").read_text()
        and checksum in (out / "vectors.json").read_text()
    )

    (out / "other.bin").write_bytes(c_save(nca.World.from_text("~.")))
    wrong = subprocess.run([out / "selftest", out / "other.bin"], capture_output=True, text=True)
    assert wrong.returncode == 1 and "differ" in wrong.stderr


@pytest.mark.parametrize("flags", [(), ("-march=native",)], ids=["portable", "native"])
def test_it_is_clean_as_cpp_and_has_no_global_state(tmp_path, flags):
    if not (shutil.which("g++") and shutil.which("size")):
        pytest.skip("there is no g++, or no size")
    export(kettle(), "c", tmp_path, ticks=0)
    command = [
        "g++",
        "-x",
        "c++",
        "-std=c++11",
        *STRICT,
        *flags,
        "-fno-pic",
        "-c",
        "nca.c",
        "selftest.c",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    sections = subprocess.check_output(["size", tmp_path / "nca.o"], text=True).splitlines()[1]
    code, data, zeroed = map(int, sections.split()[:3])
    assert code > 0 and data == zeroed == 0


@pytest.mark.ci
def test_the_exact_rule_runs_under_the_sanitizers(tmp_path):
    world = kettle("compiled")
    world.dig([3, 4, 5], 3)
    world.add_door(3, 3, AWKWARD).open()
    world.add_source(4, 3, "water", 77.7, 350)
    world.add_pump((5, 3), (30, 9), "water", 1e4)
    world.add_heater(9, 9, 3e7)
    world.set_edge("top", "steam", 400)
    export(world, "c", tmp_path, ticks=60)
    assert self_test(tmp_path, *SANITIZED, *STRICT) == checksum_after(world, 60)


@pytest.mark.parametrize("scene", scenes())
def test_the_shipped_scenes(library, scene):
    world = nca.World.load(scene)
    text, made = (ROOT / "assets" / "scenes" / f"{scene}.txt").read_bytes(), c_void_p()
    native = NativeWorld(library, c_save(world))
    assert library.nca_from_text(text, len(text), byref(made)) == OK
    assert library.nca_checksum(made) == int(world.checksum(), 16)
    library.nca_destroy(made)
    assert_same(native, world, 12)


@pytest.mark.ci
def test_random_worlds_that_melt_boil_and_burn(library):
    causes = set()
    for seed in range(6):
        world = hot_noise(seed)
        world.add(0, np.arange(world.shape[0]), "oxygen", 5, 900)
        assert_same(NativeWorld(library, c_save(world)), world, 25)
        causes |= {cause for cause in CAUSES if any(world.ledger(cause).values())}
    assert causes >= {"phase_change", "reaction"}


@pytest.mark.ci
def test_tiles_sleep_and_wake_when_a_flood_or_an_edit_reaches_them(library):
    grid = canvas(50, 300, "#")
    grid[:2, 250:262], grid[2:36, 255], grid[33:36, 215:256] = "~", "_", "_"
    world = world_of(grid, "nca")
    native = NativeWorld(library, c_save(world))
    assert_same(native, world, 2)
    assert 0 < native.awake_tiles() <= 9
    assert_same(native, world, 120)
    assert world.mass("water")[35, :224].any()
    for x, y in ((31, 15), (32, 15), (32, 16)):
        world.dig(x, y)
        native.dig(x, y, None)
    world.add(31, 15, "oil", 500)
    native.add(31, 15, library.nca_material(b"oil"), 500, 293.15, None)
    assert_same(native, world, 30)

    native = NativeWorld(library, c_save(world_of(canvas(40, 70, "#"), "nca")))
    native.step(2)
    assert native.awake_tiles() == 0


def play(library, seed, moves, **options):
    """The same random calls on both sides must fail alike, and return and leave the same."""
    random = np.random.default_rng(seed)
    world = hot_noise(seed, height=9, width=12, **options)
    world = world if seed % 2 else world_of(canvas(40, 40, "~"), "nca", **options)
    native, names = NativeWorld(library, c_save(world)), list(world.materials)
    number, pocket, refused = c_double(), nca.Parcel(), 0
    parcel = (c_int64 * (len(names) + 1))()

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def received():
        quanta = dict(zip(world.materials.values(), parcel, strict=False))
        return nca.Parcel(quanta, parcel[-1])

    for _ in range(moves):
        x, y, u, v = random.integers(0, [12, 9, 12, 9]).tolist()
        name, solid = (
            pick(*MOBILE, "lava", "steam"),
            pick("granite", "ice", "airflow_tile", "mesh_tile"),
        )
        m, s = names.index(name), names.index(solid)
        name, m = pick(*[(name, m)] * 3, ("gas", ANY_GAS), ("liquid", ANY_LIQUID))
        kg, kelvin = pick(0, 1e-5, 0.7, 300.3, 1e9, 1e30), pick(1, 250.5, 400, 6000)
        joules, is_open = pick(-1e20, -50.1, 1e4, 1e20), pick(True, False)
        door = pick((x, y), *((d.x, d.y) for d in world.doors()))
        flow = pick(99, *(source.number for source in world.sources()))
        side, pascals = pick(0, 1, 2, 3), (c_double * len(names))()
        pascals[names.index("steam")] = kg
        parcel[:] = [
            *(pocket.quanta.get(material, 0) for material in world.materials.values()),
            pocket.energy,
        ]
        sides = ("top", "bottom", "left", "right")
        call, ours, theirs, *own_name = pick(
            ("dig", (x, y), (x, y, parcel)),
            ("build", (x, y, solid, kelvin), (x, y, s, kelvin)),
            ("build", (u, v, solid, kelvin), (u, v, s, kelvin)),
            ("take", (x, y, kg), (x, y, kg, NONE, parcel)),
            ("take", (x, y, kg, name), (x, y, kg, m, parcel)),
            ("put", (x, y, pocket), (x, y, parcel, parcel)),
            ("add", (x, y, name, kg, kelvin), (x, y, m, kg, kelvin, byref(number))),
            ("remove", (x, y, name, kg), (x, y, m, kg, byref(number))),
            ("pump", ((x, y), (u, v), name, kg), (x, y, u, v, m, kg, byref(number))),
            ("add_heat", (x, y, joules), (x, y, joules, byref(number))),
            ("add_door", (x, y), (x, y, NONE)),
            ("add_door", (x, y, solid), (x, y, s)),
            *[("set_door", (*door, is_open), (*door, is_open))] * 3,
            ("add_source", (x, y, name, kg, kelvin), (x, y, m, kg, kelvin, None)),
            ("add_drain", (x, y, name, kg), (x, y, m, kg, None)),
            ("add_pump", ((x, y), (u, v), name, kg), (x, y, u, v, m, kg, None)),
            ("add_heater", (x, y, joules), (x, y, joules, None)),
            ("set_rate", (flow, joules), (flow, joules)),
            ("remove_source", (flow,), (flow,)),
            (
                "set_edge",
                (sides[side], {"steam": kg}, kelvin),
                (side, pascals, kelvin),
                "open_edge",
            ),
            ("set_edge", (sides[side], "wall"), (side,), "close_edge"),
        )
        status = getattr(native, own_name[0] if own_name else call)(*theirs)
        try:
            result = getattr(world, call)(*ours)
        except nca.Error:
            assert status != OK, (call, ours)
            refused += 1
        else:
            assert status == OK, (call, ours)
            if isinstance(result, nca.Parcel):
                assert received() == result
                pocket = result if call == "put" else pocket + result
            elif isinstance(result, float):
                assert number.value == result
            if options and own_name == ["open_edge"] and native.set_wind(side, kelvin / 300) == OK:
                world.set_edge(*ours, wind=kelvin / 300)
        assert_same(native, world, int(random.random() < 0.1))
        if random.random() < 0.05:
            native = NativeWorld(library, saved(native))
    assert 0 < refused < moves / 2
    return native, world


@pytest.mark.parametrize(
    "seed", [0, 1, 3, *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 40))]
)
def test_random_play_gives_the_same_cells_books_and_reads(library, seed):
    native, world = play(library, seed, 250)
    names, (height, width) = list(world.materials), world.shape

    def read(call, *more):
        return np.array([[call(x, y, *more) for x in range(width)] for y in range(height)])

    assert read(native.temperature) == pytest.approx(world.temperature(), rel=1e-12)
    assert read(native.pressure) == pytest.approx(world.pressure(), rel=1e-12)
    assert np.array_equal(read(native.mass, names.index("water")), world.mass("water"))
    assert np.array_equal(read(native.solid) != NONE, world.solid())
    assert np.array_equal(np.array([*names, "vacuum"])[read(native.material_at)], world.material())
    assert np.sum(read(native.door) == 1) == sum(door.is_open for door in world.doors())
    for source in world.sources():
        assert native.source_total(source.number, byref(moved := c_double())) == OK
        assert moved.value == pytest.approx(source.total, rel=1e-12)
    for call, arguments, right in (
        (native.totals, (), world.totals()),
        (native.ledger, (len(CAUSES),), world.ledger()),
        (native.ledger, (CAUSES.index("dig"),), world.ledger("dig")),
    ):
        call(*arguments, totals := (Total * (len(names) + 1))())
        assert [(x.high << 64) + x.low for x in totals] == [
            right.get(x, 0) for x in (*names, "energy")
        ]


@pytest.mark.ci
@pytest.mark.parametrize("lanes", ["-march=native", "-DNCA_PORTABLE"], ids=["vector", "plain"])
@pytest.mark.parametrize("physics", ["inertial", "top_down"])
def test_a_physics_with_momentum_starts_and_plays_as_in_python(tmp_path, lanes, physics):
    options = {"physics": physics, "cell_size": 0.7}
    world = nca.World.from_text("~.", **options)
    library = library_for(world, tmp_path, ("-O0", lanes, *STRICT), [*MOBILE, "oxygen", "hydrogen"])
    for seed in range(3):
        text = text_of(random_map(np.random.default_rng(seed), 30, 50, "##..~~~~::oc_h'+"))
        native, world = NativeWorld(library, c_save(world)), nca.World.from_text(text, **options)
        library.nca_destroy(native.handle)
        assert library.nca_from_text(text.encode(), len(text), byref(native.handle)) == OK
        assert_same(native, world, 0)
        assert_same(native, world, 2)
    play(library, 1, 200, **options)


def test_building_where_water_has_nowhere_to_go_changes_nothing(library):
    world = nca.World.from_text("#####\n#~~~#\n#####")
    native = NativeWorld(library, c_save(world))
    status = native.build(2, 1, library.nca_material(b"granite"), 300)
    assert b"nowhere to go" in library.nca_explain(status)
    assert saved(native) == c_save(world)


def test_bad_calls_are_refused_and_change_nothing(library):
    world = nca.World.from_text("~.")
    native, made = NativeWorld(library, c_save(world)), c_void_p()
    water, granite, methane = map(library.nca_material, (b"water", b"granite", b"methane"))
    assert native.dig(2, 0, None) == native.dig(0, -1, None) == OUTSIDE
    assert native.add(0, 0, water, float("nan"), 300, None) == BAD_NUMBER
    assert native.add(0, 0, water, 1, 6001, None) == native.put(0, 0, None, None) == BAD_NUMBER
    assert native.add(0, 0, granite, 1, 300, None) == native.build(0, 0, 999, 300) == BAD_MATERIAL
    assert native.add_source(0, 0, methane, 1, 300, byref(c_int())) == NOT_CARRIED
    assert saved(native) == c_save(world)
    assert (
        library.nca_create(0, 5, byref(made))
        == library.nca_create(9000, 9000, byref(made))
        == BAD_NUMBER
    )
    for text in (b"", b" \n", b"~.\n~", b"~?", b"~\0"):
        assert library.nca_from_text(text, len(text), byref(made)) == BAD_MAP and not made


def test_a_text_map_reads_the_same_however_it_was_saved(library):
    text, made = "\ufeff\r\n  #l~ \r\n\r\n\t_CO".encode(), c_void_p()
    assert library.nca_from_text(text, len(text), byref(made)) == OK
    assert library.nca_checksum(made) == int(nca.World.from_text("#L~\n_co").checksum(), 16)
    library.nca_destroy(made)


def test_a_damaged_save_or_one_of_other_materials_is_refused(library):
    whole = c_save(nca.World.from_text("#~."))
    flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(8, len(whole), 7)]
    for wrong in (b"", whole[:-4], whole + b"\0", *flipped):
        with pytest.raises(nca.Error, match="damaged"):
            NativeWorld(library, wrong)
    with pytest.raises(nca.Error, match="newer"):
        NativeWorld(library, whole[:4] + b"\x04" + whole[5:])
    lighter = nca.World.from_text("#").materials.changed({"copper": {"density": 8000}})
    NativeWorld(library, c_save(nca.World.from_text("~.", materials=lighter)))
    with pytest.raises(nca.Error, match="differs"):
        NativeWorld(library, c_save(nca.World.from_text("=.", materials=lighter)))
    with pytest.raises(nca.Error, match="--carry"):
        NativeWorld(library, c_save(nca.World.from_arrays([[""]], {"methane": 1})))


@pytest.mark.ci
def test_a_save_with_a_true_hash_of_wrong_numbers_is_refused_or_keeps_its_books(library):
    random, loaded = np.random.default_rng(0), 0
    whole = np.frombuffer((FIXTURES / "c_save_v1.bin").read_bytes(), "<u4")[:-1]

    def start_of(native):
        totals, net = ((Total * (len(nca.World.from_text("_").materials) + 1))() for _ in range(2))
        native.totals(totals)
        native.ledger(len(CAUSES), net)
        return [
            ((a.high - b.high << 64) + a.low - b.low) % 2**128
            for a, b in zip(totals, net, strict=True)
        ]

    for index in range(len(whole)):
        words = whole.copy()
        words[index] = random.choice([0, 1, 5, 1 << 20, 1 << 28, 2**31 - 1, 2**31, 2**32 - 1])
        with suppress(nca.Error):
            native = NativeWorld(library, sealed(words.tobytes()))
            start, loaded = start_of(native), loaded + 1
            native.step(3)
            native.set_door(1, 1, False)
            assert start_of(native) == start, index
    assert 0 < loaded < len(whole)


@pytest.mark.ci
@pytest.mark.parametrize("lanes", ["", "-DNCA_PORTABLE"], ids=["vector", "plain"])
def test_every_call_under_the_sanitizers(lanes):
    runtime = subprocess.check_output([*compiler(), "-print-file-name=libasan.so"], text=True)
    settings = {
        "CC": " ".join([*compiler(), *SANITIZED, lanes]),
        "LD_PRELOAD": runtime.strip(),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python's own would drown any
    }
    chosen = "random or refused or nowhere or text_map"
    command = [sys.executable, "-m", "pytest", "-qs", __file__, "-k", chosen]
    subprocess.run(command, env=os.environ | settings, check=True)


def test_a_save_of_format_1_still_loads(library):
    native = NativeWorld(library, (FIXTURES / "c_save_v1.bin").read_bytes())
    assert (native.tick(), native.door(1, 1), native.checksum()) == (3, 1, "a09b2ad3e31479d2")


def test_names_stay_text_and_cells_are_painted_in_their_colours(tmp_path):
    world = kettle()
    own = library_for(world, tmp_path, ["-O0", "-trigraphs"])
    assert own.nca_material_name(0) == canonical(AWKWARD).encode().partition(b"\0")[0]
    native, pixels = NativeWorld(own, c_save(world)), np.zeros((*world.shape, 4), np.uint8)
    native.paint(pixels.ctypes.data)
    colours = {name: material.colour for name, material in world.materials.items()}
    for name, pixel in zip(world.material().flat, pixels.reshape(-1, 4), strict=True):
        assert f"#{pixel.tobytes().hex()}" == colours.get(name, "#000000") + "ff"
    assert_same(native, world, 20)


@pytest.mark.parametrize(
    "flags",
    [("-O0", "-march=native"), pytest.param(("-O2",), marks=pytest.mark.slow)],
    ids=" ".join,
)
def test_any_weights_at_the_limits_of_every_quantity(tmp_path, flags):
    random = np.random.default_rng(0)
    model = random_model(random)
    worlds = [nca.World.from_state(extreme_state(random, 20, 45), model=model) for _ in range(4)]
    own = library_for(worlds[0], tmp_path, flags)
    for world in worlds:
        assert_same(NativeWorld(own, c_save(world)), world, 12)


@pytest.mark.ci
def test_a_model_of_a_users_own_rule(tmp_path):
    world = own_rule()
    assert_same(
        NativeWorld(library_for(world, tmp_path, [*FASTEST, *STRICT]), c_save(world)), world, 6
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["nca", "compiled"])
@pytest.mark.parametrize("scene", scenes())
def test_a_default_export_of_a_scene_runs_its_thousand_ticks(tmp_path, scene, engine):
    world = nca.World.load(scene, engine)
    export(world, "c", tmp_path)
    flags = FASTEST if engine == "nca" else ["-O2"]
    assert self_test(tmp_path, "-std=c99", *flags, *STRICT) == checksum_after(world, 1000)
