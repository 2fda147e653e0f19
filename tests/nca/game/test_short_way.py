"""One cell takes a short way through compiled code. It does just what a batch of one does."""

import numpy as np
import pytest

import nca
from nca.game import editing
from solvers.materials import shipped_materials
from tests.support.layouts import MOBILE, assert_balanced, random_map, world_of

HEIGHT, WIDTH = 13, 19
WATER = shipped_materials().inert()["water"]
PHYSICS = [{}, pytest.param({"physics": "inertial", "cell_size": 0.5}, marks=pytest.mark.slow)]


def started(engine, **physics):
    random = np.random.default_rng(0)
    grid, table = random_map(random, HEIGHT, WIDTH, "###..~~:oc_="), shipped_materials().inert()
    world = world_of(
        grid, engine, temperature=random.uniform(200, 900, grid.shape), materials=table
    )
    world = nca.World.from_state(world.state(), engine, **physics)
    world.reserve(MOBILE)
    world.step(3)
    return world


def outcome(world, method, *args):
    try:
        result = getattr(world, method)(*args)
    except nca.Error as error:
        return str(error)
    return result[0] if isinstance(result, list | np.ndarray) else result


@pytest.mark.parametrize("physics", PHYSICS)
def test_one_cell_gives_what_a_batch_gives_on_copied_cells(physics):
    short, long = started("compiled", **physics), started("reference", **physics)
    random, start = np.random.default_rng(1), short.totals()
    pocket = nca.Parcel()
    for turn in range(900):
        x, y = int(random.integers(WIDTH)), int(random.integers(HEIGHT))
        name, kg = MOBILE[turn % len(MOBILE)], [0, 1e-5, 0.7, 300, 1e9][random.integers(5)]
        taken = [name, "gas", "liquid"][turn % 3]
        method, *args = [
            ("dig",),
            ("build", ["steel", "mesh_tile", "airflow_tile"][turn % 3], 410.5),
            ("add", name, kg, float(random.uniform(1, 6000))),
            ("remove", taken, kg),
            ("add_heat", [-1e20, -50, 1e4, 1e9, 1e20][random.integers(5)]),
            ("take", kg, [taken, None][turn % 2]),
            ("put", pocket),
            ("pump", (int(random.integers(WIDTH)), y), taken, kg),
        ][random.integers(8)]
        one, many = (x, y, *args), ([x], [y], *([args] if method == "put" else args))
        if method == "pump":
            one, many = ((x, y), *args), (([x], [y]), *args)
        result = outcome(short, method, *one)
        assert result == outcome(long, method, *many)
        pocket = result if method in ("dig", "take") and result else pocket
        if turn % 150 == 0:
            short.step(), long.step()
    assert nca.first_difference(short, long) is None
    for cause in ("dig", "build", "take", "put", "add", "remove", "add_heat"):
        assert short.ledger(cause) == long.ledger(cause) and any(short.ledger(cause).values())
    assert_balanced(short, start)


@pytest.mark.parametrize("physics", PHYSICS)
def test_one_cells_reading_is_that_of_the_whole_map_as_it_was(physics):
    world = started("compiled", **physics)
    world.dig(4, 4)
    fields = {name: getattr(world, name)() for name in ("temperature", "pressure", "solid")}
    fields |= {"material": world.material(), "velocity": world.velocity().transpose(1, 2, 0)}
    masses = {name: world.mass(name) for name in ("water", "granite", "steel", "methane")}
    cells = {(y, x): world.cell(x, y) for y, x in np.ndindex(world.shape)}
    world.step(2)
    for place, cell in cells.items():
        assert all(np.array_equal(getattr(cell, name), x[place]) for name, x in fields.items())
        assert all(cell.mass(name) == x[place] for name, x in masses.items())


def test_a_build_pushes_mixed_matter_aside_as_a_batch_does():
    short, long = started("compiled"), started("reference")
    random, ys, xs = np.random.default_rng(2), *np.indices((HEIGHT, WIDTH))
    kilograms = {name: random.random(xs.shape) ** 3 for name in MOBILE}
    for world in (short, long):
        world.dig(xs, ys)
        for name, kg in kilograms.items():
            most = 0.5 * world.materials[name].density
            world.add(xs, ys, name, most * kg, 200 + 10 * xs + most % 90)
    for turn, cell in enumerate(random.permutation(xs.size)[:150].tolist()):
        (y, x), solid = divmod(cell, WIDTH), ["steel", "mesh_tile", "airflow_tile"][turn % 3]
        assert outcome(short, "build", x, y, solid) == outcome(long, "build", [x], [y], solid)
    short.step(), long.step()
    assert nca.first_difference(short, long) is None


def test_plain_arguments_take_the_short_way_and_are_logged(monkeypatch):
    world = started("compiled")
    twin, log = world.copy(), world.record()
    with monkeypatch.context() as patch:
        patch.setattr(editing, "places_in", None)
        patch.setattr(editing, "ends_in", None)
        world.dig(4, np.int64(4))
        world.add(4, 4, "air", kg=1, temperature=300)
        world.remove(x=4, y=4, material="air", kg=0.5)
        world.add_heat(4, 4, 100.0)
        world.put(4, 4, world.take(4, 4, 0.1))
        world.dig(5, 4)
        world.pump((4, 4), (5, 4), "air", 0.1)
        world.pump((5, 4), (4, 4), "gas", 0.05)
        world.remove(4, 4, "gas", 0.01)
        world.take(4, 4, 0.01, "gas")
        world.build(4, 4, "steel")
    twin.replay(log)
    assert len(log.entries) == 12 and twin.checksum() == world.checksum()


@pytest.mark.parametrize(
    "wrong",
    [
        ("add", -1, 0, "water", 1),
        ("add", 0, HEIGHT, "water", 1),
        ("add", 1, 1, "water", float("nan")),
        ("add", 1, 1, ["water"], 1),
        ("add", 1, 1, "water", 1, 0),
        ("remove", 1, 1, "water", -1),
        ("remove", 1, 1, "granite", 1),
        ("remove", 1, 1, "gas", -1),
        ("add", 1, 1, "gas", 1),
        ("add_source", 1, 1, "liquid", 1),
        ("add_heat", 1, 1, float("inf")),
        ("build", 1, 1, "water"),
        ("take", 1, 1, 1, "granite"),
        ("put", 1, 1, nca.Parcel({WATER: 500_000}, 0)),
        ("put", 1, 1, nca.Parcel({WATER: -1}, 0)),
        ("pump", (1, 1), (WIDTH, 1), "water", 1),
        ("dig", True, 1),
        ("cell", WIDTH, 0),
        ("cell", 1),
    ],
)
def test_a_wrong_call_on_a_running_world_is_refused_and_changes_nothing(wrong):
    world = started("compiled")
    before = world.checksum()
    with pytest.raises(nca.Error):
        getattr(world, wrong[0])(*wrong[1:])
    assert world.checksum() == before
