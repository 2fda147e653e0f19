"""C programs that use the export as a game would, or as a damaged file would make it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from nca.export import c_save, export
from nca.export.c.native import compiler
from nca.export.tools import Tool
from solvers.kinds import KINDS
from tests.support.exports import (
    SANITIZED,
    SMALL_MAP,
    checksum_after,
    few_materials,
    furnished,
    needs_compiler,
    use_numpy,
)
from tests.support.layouts import random_map, world_of
from tests.support.machines import STRICT, require

pytestmark = needs_compiler

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


def run(folder, program, flags, *arguments):
    command = [*compiler(), *STRICT, *flags, "-I.", PROGRAMS / f"{program}.c", "nca.o"]
    subprocess.run([*command, "-o", program], cwd=folder, check=True)
    return subprocess.check_output([folder / program, *arguments], cwd=folder, text=True).split()


def build(world, folder, *flags):
    export(world, "c", folder, ticks=0)
    subprocess.run([*compiler(), *flags, "-c", "nca.c"], cwd=folder, check=True)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("lanes", "rounds"),
    [("-march=native", 1200), pytest.param("-DNCA_PORTABLE", 10_000, marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("physics", KINDS)
def test_neither_damaged_files_nor_lack_of_memory_trip_the_sanitizers(
    tmp_path, physics, lanes, rounds
):
    build(furnished(physics), tmp_path, *SANITIZED, lanes, "-Dcalloc=no_calloc")
    (tmp_path / "map.txt").write_text(SMALL_MAP)
    files = "world.bin", "world.bin", "map.txt"
    loaded, refused = map(int, run(tmp_path, "fuzz", SANITIZED, str(rounds), *files))
    assert min(loaded, refused) > rounds / 20
    assert int(*run(tmp_path, "starved", SANITIZED, *files[1:])) > 20


@pytest.mark.slow
@pytest.mark.parametrize("physics", KINDS)
def test_threads_do_not_race(tmp_path, physics):
    random = np.random.default_rng(0)
    grid = random_map(random, 70, 300, "#*~~..")
    kelvin = random.choice([250, 300, 420], grid.shape)
    world = world_of(grid, "nca", temperature=kelvin, materials=few_materials(), physics=physics)
    flags = "-fsanitize=thread", "-pthread", "-march=native"
    build(world, tmp_path, *flags)
    assert run(tmp_path, "threads", flags, "world.bin", "4") == [checksum_after(world, 4)]


@pytest.mark.ci
def test_a_game_that_is_built_with_fast_math_links_it_through_cmake(tmp_path):
    require(Tool(("cmake --version",), "CMake (apt install cmake)"))
    world = furnished("classic")
    export(world, "c", tmp_path / "physics", ticks=5)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(game C)\n"
        "add_compile_options(-ffast-math)\nadd_subdirectory(physics)\n"
        "add_executable(game physics/selftest.c)\ntarget_link_libraries(game PRIVATE nca::nca)\n"
    )
    for arguments in ("-B", "build"), ("--build", "build"):
        subprocess.run(["cmake", *arguments], cwd=tmp_path, check=True)
    (tmp_path / "level.bin").write_bytes(c_save(world))
    printed = subprocess.check_output([tmp_path / "build" / "game", tmp_path / "level.bin"])
    assert printed.decode().strip() == checksum_after(world, 5)
