"""The packages for JavaScript and C# bind all of the C library, and give Python's answers."""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import nca
from nca.export import export, tools
from nca.export.header import Header
from solvers.files import canonical
from solvers.materials import shipped_materials
from tests.support import packages
from tests.support.browser import page_of
from tests.support.exports import AWKWARD, checksum_after, kettle, use_numpy
from tests.support.layouts import ROOT, random_map, world_of
from tests.support.machines import MACHINES, require
from training.cli import main

slow, ci = pytest.mark.slow, pytest.mark.ci
SUPPORT, TICKS = Path(packages.__file__).parent, 12
MONO = tools.Tool(("mcs --version",), "Mono (apt install mono-mcs)")
DOTNET = tools.Tool(("dotnet --version",), "the .NET SDK")
NPM = tools.Tool(("npm --version",), "npm (apt install npm)")
TYPESCRIPT = tools.Tool(("tsc --version",), "TypeScript (npm install --global typescript)")
IS_FLAME = "i % 4 === 0 && x > 200 && all[i + 2] < 50"  # no material is so red
WITH_AN_ALLOCATOR = {"nca_create_with", "nca_from_text_with", "nca_load_with"}
UNBOUND = {
    # A world has a memory of its own and one thread, and a total is a BigInt.
    # The materials' names are in the package itself.
    "js": {
        *WITH_AN_ALLOCATOR,
        *("nca_destroy", "nca_set_threads", "nca_run_job", "nca_total_value"),
        *("nca_material", "nca_material_name"),
    },
    "csharp": {name.removesuffix("_with") for name in WITH_AN_ALLOCATOR},
}


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


def level(physics):
    """Wood burns, ice melts and water boils, among fixtures. Its few materials compile quickly."""
    rows = shipped_materials().rows
    table = {AWKWARD: {**rows["copper"], "symbol": "#"}, "wood": {**rows["wood"], "symbol": "w"}}
    table |= {name: rows[name] for name in ("ice", "water", "steam", "air")}
    random = np.random.default_rng(0)
    grid = random_map(random, 19, 35, "#*~~_ww....")
    grid[11:, 11:] = "#"
    grid[12:, 12:], grid[18, 12:] = ".", "w"  # a room of air, with a wooden floor
    options = {"physics": physics, "fire": True, "evaporation": physics == "top_down"}
    kelvin = random.choice([250, 300, 420], grid.shape)
    world = world_of(grid, "nca", temperature=kelvin, materials=nca.Materials(table), **options)
    world.dig([3, 4, 5], 3)
    world.add_door(3, 3, "ice").open()
    world.add_source(4, 3, "water", 77.7, 350)
    world.set_edge("top", "air")
    world.ignite([30, 31, 32], 18)
    return world


def example(language, folder):
    """Those of the manual and of the export's README, each in a block of its own."""
    pages = (ROOT / "docs" / "packages.md", folder / "README.md")
    pattern = rf"^```{language}\n(?:import .*?\n)?(.*?)^```"
    blocks = [re.findall(pattern, page.read_text("utf-8"), re.M | re.S) for page in pages]
    return "".join(f"{{\n{block}}}\n" for (block,) in blocks)


def run(folder, *command, **options):
    return subprocess.check_output(command, cwd=folder, text=True, **options).strip()


def built(target, physics, folder):
    """As a user does it, but with less optimisation. Returns what the self-test prints."""
    require(*tools.NEEDED[target])
    export(level(physics), target, folder, ticks=TICKS)
    flags = {"js": "-O1", "csharp": "-O0"}[target]
    return run("/", folder / "selftest.sh", env=os.environ | {"CFLAGS": flags})


@cache
def game(physics):
    return packages.played(level(physics), 0, 700)


def assert_plays(physics, folder, *command):
    lines, answers = game(physics)
    packages.assert_answers(run(folder, *command, input="\n".join(lines)), lines, answers)


def with_mono(folder, *sources):
    """The command that runs some C#, with the library, once that is built."""
    require(MONO)
    library = sorted((folder / "Runtime").glob("*.cs"))
    flags = "-unsafe", "-langversion:7.2", "-r:System.Numerics", "-out:Plugins/program.exe"
    run(folder, "mcs", *flags, *library, *sources)
    return "mono", "Plugins/program.exe", "Resources/NcaLevel.bytes"


@slow
@pytest.mark.parametrize("physics", [pytest.param("inertial", marks=ci), "classic", "top_down"])
def test_in_node_it_has_pythons_checksum_and_plays_alike(tmp_path, physics):
    assert built("js", physics, tmp_path) == checksum_after(level(physics), TICKS)
    for name in ("play.js", "promises.js"):
        shutil.copy(SUPPORT / name, tmp_path)
    assert_plays(physics, tmp_path, "node", "play.js")
    run(tmp_path, "node", "promises.js")
    (tmp_path / "vectors.json").write_text('{"vectors": [{"ticks": 1, "checksum": "0"}]}')
    assert subprocess.run(["node", "selftest.js"], cwd=tmp_path).returncode == 1


@slow
@pytest.mark.parametrize("physics", [pytest.param("inertial", marks=ci), "classic", "top_down"])
def test_in_csharp_it_has_pythons_checksum_and_plays_alike(tmp_path, physics):
    assert built("csharp", physics, tmp_path) == checksum_after(level(physics), TICKS)
    assert_plays(physics, tmp_path, *with_mono(tmp_path, SUPPORT / "Play.cs"))
    engines = "Runtime/Unity/NcaWorldBehaviour.cs", "Godot~/NcaWorldNode.cs", SUPPORT / "Engines.cs"
    run(tmp_path, *with_mono(tmp_path, SUPPORT / "Promises.cs", *engines))
    (tmp_path / "wrong.json").write_text('"ticks": 1, "checksum": "0"')
    command = [*with_mono(tmp_path, "Selftest~/Selftest.cs"), "wrong.json"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 1


@ci
def test_on_arm_it_has_the_same_checksum(tmp_path):
    export(level("inertial"), "c", tmp_path, ticks=TICKS)
    found = MACHINES["arm"].run(tmp_path, ["nca.c", "selftest.c"], "-O1")
    assert found == checksum_after(level("inertial"), TICKS)


@slow
def test_a_dotnet_project_needs_only_a_reference_to_the_library(tmp_path):
    require(DOTNET)
    built("csharp", "inertial", tmp_path / "physics")
    project = (tmp_path / "physics" / "Selftest~" / "Selftest.csproj").read_text()
    reference = '<ProjectReference Include="../physics/Dotnet~/NcaWorld.csproj" />'
    sources = {name: (SUPPORT / f"{name}.cs").read_text() for name in ("Play", "Promises")}
    sources["Examples"] = "using System; using System.IO; using Nca;\n"
    sources["Examples"] += example("csharp", tmp_path / "physics")
    build = "dotnet", "build", "--disable-build-servers", "-warnaserror", "-o", "out"
    for name, source in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.cs").write_text(source)
        (tmp_path / name / f"{name}.csproj").write_text(re.sub("<Compile .*/>", reference, project))
        run(tmp_path, *build, name)
    assert_plays("inertial", tmp_path, "dotnet", "out/Play.dll", "out/NcaLevel.bytes")
    run(tmp_path, "dotnet", "out/Promises.dll")
    assert run(tmp_path / "out", "dotnet", "Examples.dll").startswith("upload the texture")


@slow
def test_the_packed_package_installs_and_its_examples_run_and_have_the_right_types(tmp_path):
    require(*tools.NEEDED["js"], NPM, TYPESCRIPT)
    export(level("inertial"), "js", tmp_path / "physics", ticks=0)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(tmp_path, "npm", "pack", "./physics", env=os.environ | {"CFLAGS": "-O1"})
    run(tmp_path, "npm", "install", "--offline", "--no-audit", *tmp_path.glob("*.tgz"))
    (tmp_path / "game.ts").write_text(
        'import { World } from "nca-world";\n'
        + example("js", tmp_path / "physics")
        + "(x: World) => [new ImageData(x.paint(), 1), new Blob([x.save()])];\n"
        + "// @ts-expect-error\n(x: World) => x.add(0, 0, 'watr', 1);\n"
    )
    run(tmp_path, "tsc", "--strict", "--target", "es2022", "--module", "nodenext", "game.ts")
    assert "quantity: 'water'" in run(tmp_path, "node", "game.js")


@pytest.mark.parametrize(
    ("target", "header", "sources"),
    [("js", "c/nca.h", "*.js"), ("csharp", "Native~/nca.h", "Runtime/*.cs")],
    ids=["js", "csharp"],
)
def test_every_call_of_the_header_is_bound_and_names_stay_text(tmp_path, target, header, sources):
    paths = export(kettle("compiled"), target, tmp_path, ticks=0)
    text = (tmp_path / header).read_text()
    declared = {function.name for function in Header.of(text).functions}
    assert declared == set(re.findall(r"^NCA_API .*?(nca_\w+)\(", text, re.M))
    own = [x for x in tmp_path.glob(sources) if x.name not in ("declarations.js", "Native.cs")]
    used = set(re.findall(r"\bnca_\w+", "".join(path.read_text() for path in own)))
    assert declared - used == UNBOUND[target]
    named = [path.name for path in paths if b"onerror=" in path.read_bytes()]
    assert named == ["declarations.js", "index.d.ts"] * (target == "js")
    if target == "js":
        types, world = ((tmp_path / name).read_text() for name in ("index.d.ts", "world.js"))
        assert f"type Material = {json.dumps(canonical(AWKWARD))} |" in types
        methods = r"^  (?:static |async |get |readonly )*(\w+)"
        assert set(re.findall(methods + r"\(", world, re.M)) - {"constructor"} <= set(
            re.findall(methods, types, re.M)
        )


@pytest.mark.parametrize(("target", "advice"), [("js", "wasi-libc"), ("csharp", "mono-mcs")])
def test_where_a_tool_is_missing_the_command_and_the_script_say_what_to_install(
    tmp_path, monkeypatch, capsys, target, advice
):
    (tmp_path / "level.txt").write_text("#")
    for name in ("sh", "dirname", "mkdir"):
        (tmp_path / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    words = f"export --target {target} --out out --map level.txt --engine compiled --carry air"
    assert main([*words.split(), "--ticks", "0"]) == 0
    assert advice in capsys.readouterr().err
    done = subprocess.run(["out/selftest.sh"], capture_output=True, text=True)
    assert done.returncode == 1 and advice in done.stderr


@slow
def test_the_page_is_played_by_mouse_and_by_touch(tmp_path):
    built("js", "inertial", tmp_path / "site")
    world, status = level("inertial"), "document.getElementById('status')?.textContent"
    (height, width), canvas = world.shape, "document.querySelector('canvas').getContext('2d')"

    def press(name):
        buttons = "[...document.querySelectorAll('button')]"
        page.value(f"{buttons}.find(x => x.textContent === {json.dumps(name)}).click()")

    def point(x, y):
        box = page.value("document.querySelector('canvas').getBoundingClientRect().toJSON()")
        scale = min(box["width"] / width, box["height"] / height)
        across, down = (x + 0.5 - width / 2) * scale, (y + 0.5 - height / 2) * scale
        return {"x": box["x"] + box["width"] / 2 + across, "y": box["y"] + box["height"] / 2 + down}

    def shows(x, y, colour):
        pixel = f"{canvas}.getImageData({x}, {y}, 1, 1)"
        page.wait_for(
            f"String({pixel}.data) === '{','.join(map(str, bytes.fromhex(colour[1:])))},255'"
        )

    with page_of(tmp_path / "site", tmp_path / "profile") as page:
        page.wait_for(f"/^Tick [1-9]/.test({status})")
        press("Pause")
        press("ice")
        for kind, x in (("mousePressed", 5), ("mouseMoved", 25), ("mouseReleased", 25)):
            page.send("Input.dispatchMouseEvent", type=kind, button="left", **point(x, 9))
        for x in range(4, 27):
            shows(x, 9, world.materials["ice"].colour)
        page.send("Emulation.setTouchEmulationEnabled", enabled=True)
        for brush, colour in (("Dig", "#000000"), ("water", world.materials["water"].colour)):
            press(brush)
            page.send("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point(10, 9)])
            page.send("Input.dispatchTouchEvent", type="touchMove", touchPoints=[point(18, 9)])
            page.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            shows(14, 9, colour)
        press("Restart")
        page.wait_for(f"{status}.startsWith('Tick 0.')")
        press("Match")
        for kind in ("mousePressed", "mouseReleased"):
            page.send("Input.dispatchMouseEvent", type=kind, button="left", **point(14, 17))
        flames = f"{canvas}.getImageData(12, 14, 5, 5).data.some((x, i, all) => {IS_FLAME})"
        assert page.value(flames) is False
        press("Play")
        page.wait_for(flames)
        assert int(page.value(status).split()[1][:-1]) < 150  # long before the level's fire comes
        assert page.value("document.images.length") == 0
        opened = "import('./index.js').then(x => x.World.level())"
        script = f"{opened}.then(world => (world.step({TICKS}), world.checksum()))"
        assert page.value(script) == checksum_after(world, TICKS)
