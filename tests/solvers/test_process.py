"""A process of a user's own, declared here and nowhere else, runs on every back end."""

import ctypes
import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import nca
from nca.engines import Setup
from nca.export import c_save, export
from nca.export.c.native import NativeWorld, built
from solvers.fused.engine import FusedEngine
from solvers.properties import properties_of
from solvers.trace.step import MAX_REACH, scheduled, trace
from tests.support.exports import needs_compiler, require_adapter
from tests.support.launching import on_ranks
from tests.support.layouts import FIXTURES, random_map, text_of

MOST, START = 50_000, 40


def grow(ops, cells, planes):
    """Moss grows where there is water, creeps in from two cells above, and withers elsewhere."""
    moss = planes["moss"]
    creeping = ops.scale(ops.shift(moss, -2, 0), 1, 4)
    return {"moss": ops.where(cells.liquid > 0, moss + 900 + creeping, moss - 7)}


def wick(ops, face, properties):
    """It draws liquid toward the mossier cell."""
    moss = face.planes["moss"]
    beyond = ops.shift(moss, 1, 0) if face.down else ops.shift(moss, 0, 1)
    return dict.fromkeys(properties.liquids, beyond - moss)


MOSS = nca.Process(
    "moss", [nca.Plane("moss", 0, MOST, START)], update=grow, flows=wick, moves=["liquid"]
)
TABLE = nca.World.from_text("~").materials.inert()
MAP = text_of(random_map(np.random.default_rng(0), 19, 37, "#__~"))
TICKS = 70


def mossy(engine="reference", kind=nca.World, processes=(MOSS,), **options):
    return kind.from_text(MAP, engine, materials=TABLE, processes=processes, **options)


def after(world, ticks=TICKS):
    world.step(ticks)
    return world.checksum()


@pytest.fixture(scope="module")
def wanted():
    """In numpy."""
    return after(mossy())


def test_the_plane_follows_its_rule_within_its_bounds():
    world = nca.World.from_text("~#_", "reference", processes=[MOSS])
    assert world.plane("moss").tolist() == [[START] * 3]
    world.step(3)
    assert world.plane("moss").tolist() == [[START + 2700, START - 21, START - 21]]
    world.step(60)
    assert world.plane("moss").tolist() == [[MOST, 0, 0]]


def test_its_flows_move_matter_and_lose_none():
    world, plain = mossy(), mossy(processes=[])
    start = world.totals()
    for each in (world, plain):
        each.step(20)
    assert world.totals() == start
    assert np.abs(world.mass("water") - plain.mass("water")).max() > 10


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_the_fused_kernel_and_torch_give_numpys_checksum(wanted, backend):
    assert after(mossy("compiled", backend=backend)) == wanted


@needs_compiler
def test_c_gives_numpys_checksum_and_keeps_the_plane_in_its_saves(wanted, tmp_path):
    world = mossy()
    export(world, "c", tmp_path, carry=[], ticks=0)
    library = built(tmp_path, ["-O1"])
    native = NativeWorld(library, c_save(world))
    native.step(TICKS)
    assert native.checksum() == wanted == after(world)

    plane = library.nca_plane(b"moss")
    assert native.set_plane(3, 4, plane, MOST + 1) and not native.set_plane(3, 4, plane, 123)
    world.set_plane(3, 4, "moss", 123)
    saved = ctypes.create_string_buffer(native.save(None, 0))
    native.save(saved, len(saved))
    assert saved.raw == c_save(world) and native.plane_value(3, 4, plane) == 123

    older = NativeWorld(library, c_save(mossy(processes=[])))
    assert older.checksum() == mossy().checksum()
    other = nca.Process("rust", [nca.Plane("rust", default=1)])
    with pytest.raises(nca.Error, match="a plane that is missing"):
        NativeWorld(library, c_save(mossy(processes=[other])))


def test_wgsl_gives_numpys_checksum(wanted, tmp_path):
    require_adapter()
    from nca.engines.wgpu_engine import usable_device
    from nca.printers.shaders.host import opened

    export(mossy(), "wgsl", tmp_path, ticks=0)
    host = opened(tmp_path, usable_device())
    host.step(TICKS)
    assert host.checksum() == wanted


def in_strips():
    from nca.distributed import StripWorld

    return after(mossy(kind=StripWorld))


def test_strips_give_numpys_checksum(wanted):
    assert on_ranks(2, in_strips) == [wanted] * 2


def test_it_survives_a_save_a_log_and_a_pickle(wanted, tmp_path):
    world = mossy()
    world.step(30)
    world.save(tmp_path / "moss.save")
    loaded = nca.World.load(tmp_path / "moss.save", processes=[MOSS])
    assert after(loaded, TICKS - 30) == wanted == after(pickle.loads(pickle.dumps(world)), 40)

    twin, log = world.copy(), world.record()
    world.set_plane(world.solid(), "moss", MOST)
    world.step(2)
    log.save(tmp_path / "moss.log")
    twin.replay(nca.Log.load(tmp_path / "moss.log"))
    assert twin.checksum() == world.checksum()
    assert (twin.plane("moss")[twin.solid()] == MOST - 14).all()


def test_a_save_says_which_processes_it_needs_and_checks_their_bounds(tmp_path):
    mossy().save(path := tmp_path / "moss.save")
    with pytest.raises(nca.Error, match=r"your own 'moss'.*processes="):
        nca.World.load(path)
    with pytest.raises(nca.Error, match="the plane moss at x=0, y=0 is past its limits"):
        nca.World.load(path, processes=[replace(MOSS, planes=[nca.Plane("moss", 0, START - 1)])])
    assert nca.World.load(path, processes=[]).checksum() == mossy(processes=[]).checksum()


def test_a_save_that_lacks_the_plane_gets_its_default():
    old = nca.World.load(FIXTURES / "nca_v1.save")
    new = nca.World.load(FIXTURES / "nca_v1.save", processes=[MOSS])
    assert (new.plane("moss") == START).all() and old.plane("liquid.down").any()
    assert np.array_equal(new.plane("liquid.down"), old.plane("liquid.down"))


def test_it_runs_beside_the_network():
    world, plain = (mossy("nca", backend="torch", processes=own) for own in ([MOSS], []))
    for each in (world, plain):
        each.step(3)
    assert world.plane("moss").max() >= START + 2700
    assert not np.array_equal(world.mass("water"), plain.mass("water"))


def test_one_that_has_a_built_in_name_takes_its_place():
    world = nca.World.from_text("~:\n__", "reference", processes=[nca.Process("liquid")])
    world.step(40)
    assert world.material().tolist()[0][0] == "water" and not world.mass("sand")[0].any()


def test_tiles_sleep_and_wake_with_it():
    grid = np.full((40, 100), "#")
    grid[30:34, 2:98], grid[32:34, 2:98] = "_", "~"
    state = nca.World.from_text(text_of(grid), materials=TABLE, heat_speed=0).state()
    physics = mossy().setup.automaton()
    lazy, eager = FusedEngine(state, physics), FusedEngine(state, physics, skip=False)
    for engine in (lazy, eager):
        engine.step(200)
        cell = engine.read(np.array([3]), np.array([50]))
        cell.fields().hidden["moss"][:] = 500
        engine.write(np.array([3]), np.array([50]), cell)
        engine.step(9)
    assert lazy.state().fields().hidden["moss"][0, 3, 50] == 500 - 63
    for found, right in zip(*(x.state().fields().planes() for x in (lazy, eager)), strict=True):
        assert np.array_equal(found, right)


def rule(update):
    return {"processes": [nca.Process("own", [nca.Plane("x")], lambda o, c, p: update(o, p["x"]))]}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nca.Plane("a b"), "a plane's name"),
        (lambda: nca.Plane("x", 0, 5, 6), "the default of x"),
        (lambda: nca.Plane("x", high=2**31), "the high bound of x"),
        (lambda: nca.Process("own", moves=["water"]), "thing to move"),
        (lambda: nca.Process("own", nca.Plane("x")), "must be a list"),
        (lambda: mossy(processes=MOSS), "a list of nca.Process"),
        (lambda: mossy(processes=[MOSS, MOSS]), "two processes are named 'moss'"),
        (lambda: mossy(processes=[MOSS, replace(MOSS, name="own")]), "two planes are named"),
        (lambda: mossy("hybrid"), "none of your own processes"),
        (lambda: mossy(**rule(lambda ops, x: {"y": x})), "'y', which is not among its planes"),
        (lambda: mossy(**rule(lambda ops, x: {"x": x * 0.5})), "0.5 is no integer"),
        (lambda: mossy(**rule(lambda ops, x: {"x": 1 if x > 0 else 0})), "cannot branch"),
        (lambda: mossy(**rule(lambda ops, x: {"x": ops.shift(x, 0, 9)})), r"a halo of \d+ cells"),
        (lambda: mossy().plane("mos"), "did you mean 'moss'"),
        (lambda: mossy().set_plane(0, 0, "moss", -1), "moss must be a number from 0"),
        (lambda: mossy().set_plane(0, 0, "moss", 0.5), "moss must be a whole number"),
    ],
)
def test_a_faulty_declaration_is_refused_by_its_cause(make, cause):
    with pytest.raises(nca.Error, match=cause):
        make()


@pytest.mark.parametrize("bits", [31, 32, 40])
def test_a_narrow_value_may_be_scaled_by_any_number_of_bits(bits):
    def update(ops, cells, planes):
        x = planes["x"]
        return {"x": ops.scale(x, cells.fill * 0 + (1 << 24) + 5, bits) + ops.scale(x, 1, bits)}

    own = nca.Process("shrink", [nca.Plane("x")], update=update)
    world = nca.World.from_text("#" * 4, "compiled", processes=[own])
    given = [1 << 28, -(1 << 28), 123_456_789, -98_765_432]
    world.set_plane([0, 1, 2, 3], 0, "x", given)
    world.step()
    assert world.plane("x")[0].tolist() == [int(x * ((1 << 24) + 5) / 2**bits) for x in given]


@pytest.mark.ci
@pytest.mark.parametrize("physics", ["inertial", "top_down"])
@pytest.mark.parametrize("engine", ["compiled", "nca"])
def test_every_mix_of_phases_fits_in_a_kernels_margins(physics, engine):
    setup = Setup.checked(engine=engine, physics=physics, evaporation=True)
    table = setup.table(None)
    for mix in product(["", "sand"], ["", "water"], ["", "air"]):
        properties = properties_of([table[name] for name in mix if name], 1.0)
        for stage in setup.automaton().stages:
            planes, candidates = trace(stage, properties)
            assert scheduled([*planes.values(), candidates]).reach <= MAX_REACH
