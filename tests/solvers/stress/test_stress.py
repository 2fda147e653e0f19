"""Stress against beam theory and statics, and the solver against scipy."""

import numpy as np
import pytest
from scipy import ndimage

import nca
from solvers.stress import field, reference
from solvers.stress.structure import LOOSE, Structure, tiles_over
from solvers.stress.support import loose_cells
from solvers.stress.tree import Tree
from tests.support.layouts import canvas, world_of

GRAVITY, TENSILE, COMPRESSIVE = 9.80665, 10e6, 170e6
ROCK, WATER, SAND = (density * GRAVITY for density in (2600, 998.2, 1600))
# Granite, mineral wool and steel: stiffnesses that lie 200,000 times apart.
TABLE = np.array([[0, np.inf, np.inf], [50e9, 10e6, 170e6], [1e6, 1e4, 3e4], [2e11, 25e7, 25e7]])


def stress_of(grid, **options):
    return world_of(grid, "reference", **options).stress()


@pytest.mark.parametrize("wall", [0, 1, 10])
@pytest.mark.parametrize(("depth", "length"), [(1, 5), (1, 200), (2, 8), (2, 30), (4, 16), (4, 40)])
def test_a_cantilevers_root_stress_is_that_of_beam_theory(depth, length, wall):
    grid = canvas(34, wall + length + 1)
    grid[:, :wall] = grid[15 : 15 + depth, : wall + length] = "#"
    stress = stress_of(grid) * TENSILE
    expected = pytest.approx(3 * ROCK * length**2 / depth, rel=0.15 if depth > 1 else 0.01)
    assert stress[:, wall].max() == expected and stress.max() == expected


def test_a_beam_that_is_clamped_at_both_ends_shares_its_moment_as_theory_says():
    grid = canvas(5, 40)
    grid[2] = "#"
    stress = stress_of(grid)[2] * TENSILE
    assert stress[[0, 20, 39]] == pytest.approx(ROCK * 40**2 / np.array([2, 4, 2]), rel=0.01)


@pytest.mark.parametrize("width", [1, 3])
def test_a_pillar_under_a_heavy_roof_bears_its_weight_over_its_area(width):
    grid = canvas(30, 2 * 7 + width)
    grid[2:10, 1:-1] = grid[10:, 7:-7] = "#"
    weight = ROCK * (grid[:21] == "#").sum()
    assert stress_of(grid)[20, 7:-7] * COMPRESSIVE == pytest.approx(weight / width, rel=0.01)


@pytest.mark.parametrize(("symbol", "weight"), [("~", WATER), (":", SAND)])
def test_a_beam_bears_what_lies_on_it_and_not_what_is_still_falling(symbol, weight):
    grid = canvas(14, 20)
    grid[12], grid[7:12], grid[:4] = "#", symbol, symbol
    expected = (ROCK + 5 * weight) * 20**2 / 2
    assert stress_of(grid)[12, 0] * TENSILE == pytest.approx(expected, rel=0.01)


def test_a_dam_bends_under_the_waters_pressure():
    grid = canvas(14, 9)
    grid[1:, 4], grid[2:, :4] = "#", "~"
    expected = WATER * 12**3 - ROCK * 13
    assert stress_of(grid)[13, 4] * TENSILE == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_ledge_with_a_lip_is_buoyed_up_however_deep_the_lake(mirrored):
    grid = canvas(60, 14, "~")
    grid[0], grid[50, :9], grid[51:53, 8] = ".", "#", "#"
    stress = stress_of(grid[:, ::-1] if mirrored else grid)[50, -1 if mirrored else 0] * TENSILE
    # The lake also presses the ledge against its wall.
    expected = 6 * (ROCK - WATER) * (9**2 / 2 + 2 * 8.5) - WATER * 49.5
    assert stress == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("wall", "left", "right", "difference"),
    [("granite", 3, 1, 2), ("granite", 0, 1, 1), ("granite", 5, 5, 0), ("airflow_tile", 3, 1, 0)],
)
def test_a_wall_bends_under_a_difference_in_gas_pressure(wall, left, right, difference):
    solid, air = np.full((12, 7), "", object), np.zeros((12, 7))
    solid[:, 3], air[:, :3], air[:, 4:] = wall, left * 1.204, right * 1.204
    world = nca.World.from_arrays(solid, {"air": air}, "reference")
    bending = difference * 101_325 * 12**2 / 2
    assert world.stress().max() * TENSILE == pytest.approx(bending, rel=0.02, abs=0.02 * TENSILE)


def test_even_the_weakest_solid_feels_no_air_or_vacuum_that_is_all_round_it():
    grid = canvas(5, 5)
    grid[2:, 2] = "%"
    assert stress_of(grid).max() == pytest.approx(3 * 97.5 * GRAVITY / 3e4, rel=0.01)
    assert stress_of(np.where(grid == ".", "_", grid)) == pytest.approx(stress_of(grid), rel=1e-3)


def test_a_solid_with_no_path_to_a_bearing_edge_reads_as_loose():
    world = world_of(["#...#", "..#..", ".#..#", ".#..."], "reference")
    assert np.argwhere(world.stress() == LOOSE).tolist() == [[1, 2]]
    world.set_edge("all", "air")
    assert np.argwhere(world.solid() & (world.stress() < 1)).tolist() == [[2, 1], [3, 1]]
    assert not stress_of(["..", "~~"]).any()


def caves(seed, shape, kinds=1):
    random = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(random.standard_normal(shape), 1 + seed % 4)
    solid = (noise < np.quantile(noise, 0.7)) * random.integers(1, kinds + 1, shape)
    loads = np.stack([random.normal(0, 3000, shape), np.full(shape, ROCK)]).astype(np.float32)
    walls = (seed % 2 == 0, False, seed % 3 == 0, True)
    return Structure(solid.astype(np.uint8), TABLE, walls), loads


def held(structure):
    structure.solid.flat[loose_cells(structure)] = 0
    return structure


@pytest.mark.parametrize("seed", range(8))
def test_the_solver_agrees_with_scipy(seed):
    shape = [(50, 70), (1, 40), (33, 17), (48, 48)][seed % 4]
    structure, loads = caves(seed, shape, 3 if seed > 3 else 1)
    expected = reference.stress_ratio(structure, loads)
    assert field.stress_ratio(structure, loads) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("seed", [2, 3, 7])
def test_the_coarse_solve_misses_no_stressed_tile_and_refining_mends_it(seed, monkeypatch):
    structure, loads = caves(seed, (96, 96))
    expected = reference.stress_ratio(held(structure), loads)
    coarse = field.stress_ratio(structure, loads, np.zeros((6, 6), bool))
    truth, seen = (x.reshape(6, 16, 6, 16).max(axis=(1, 3)) for x in (expected, coarse))
    assert (seen > 0.8 * truth)[truth > 0.1 * truth.max()].all() and (seen != truth).any()
    monkeypatch.setattr(field, "EXACT_CELLS", 0)
    monkeypatch.setattr(field, "MOST_REFINED", 3)
    assert field.stress_ratio(structure, loads).max() == pytest.approx(truth.max(), rel=0.02)


def test_solid_rock_is_exact_even_when_coarse():
    structure = Structure(np.ones((96, 80), np.uint8), TABLE, (False, False, False, True))
    loads = np.stack([np.zeros((96, 80)), np.full((96, 80), ROCK)])
    coarse = field.stress_ratio(structure, loads, np.zeros((6, 5), bool))
    assert coarse == pytest.approx(reference.stress_ratio(structure, loads), abs=1e-4)


def test_neither_the_bits_nor_the_work_depend_on_what_was_solved_before():
    (structure, loads), random = caves(3, (70, 90), 1), np.random.default_rng(0)
    structure.solid[:, 40:] = 1
    tree, tiles = Tree((70, 90), TABLE), tiles_over((70, 90))
    for turn in range(14):
        y, x = random.integers(70), random.integers(90)
        size = 30 if turn % 5 == 0 else 1
        structure.solid[y : y + size, x : x + size] = turn % 3
        loads = loads.copy()
        loads[:, random.integers(70), random.integers(90)] += 1e5
        changes = random.integers(4, size=tiles).astype(np.uint8)
        given = held(structure), loads, random.random(tiles) < 0.03, changes
        if turn % 4 == 3:  # dropped midway
            list(zip(range(turn * 12), tree.solve(*given), strict=False))
            tree = tree.copy()
        fresh = Tree((70, 90), TABLE)
        assert sum(tree.solve(*given)) == sum(fresh.solve(*given))
        assert np.array_equal(tree.field(), fresh.field())


def test_only_the_structure_that_changed_is_solved_again():
    solid = np.zeros((64, 128), np.uint8)
    solid[4:, 4:28] = solid[4:, 68:124] = 1
    structure, loads = Structure(solid, TABLE), np.full((2, 64, 128), ROCK, np.float32)
    tree, coarse = Tree(solid.shape, TABLE), np.zeros((4, 8), bool)
    sum(tree.solve(structure, loads, coarse))
    tree.made = tree.solved = solid[20, 10] = 0
    sum(tree.solve(structure, loads, coarse))
    assert 1 <= tree.made <= 4 and tree.solved == 8
    loads, tree.made, tree.solved = loads + np.eye(64, 128, 100, np.float32), 0, 0
    sum(tree.solve(structure, loads, coarse))
    assert (tree.made, tree.solved) == (0, 16)


def test_the_solvers_bits_are_the_same_on_every_machine():
    solid = (np.arange(40)[:, None] * 7 + np.arange(50) ** 2) % 11 < 9
    structure = Structure(solid.astype(np.uint8), TABLE)
    ratios = field.stress_ratio(structure, np.ones((2, 40, 50)), np.eye(3, 4, dtype=bool))
    assert int(ratios.astype(np.float32).view(np.uint32).sum()) == 1470383869570
