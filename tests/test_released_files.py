"""Each kind of file that version 1 wrote opens whole, and goes on as it did in that version.

fixtures/v1/expected.json holds what version 1 found. These tests use only public calls. The plain
files of the five kinds of model are held by their own packages' tests.
"""

import json
import lzma
import os
import runpy
import shlex
import shutil
import subprocess
import tomllib
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import nca
from nca.distributed import StripWorld
from nca.export import export
from tests.support.exports import use_numpy
from training.cli import main

V1 = Path(__file__).parent / "fixtures" / "v1"
ENGINES = ("reference", "compiled", "nca", "far", "hybrid")
COMPILER = shlex.split(os.environ.get("CC", "cc"))


@cache
def expected():
    return json.loads((V1 / "expected.json").read_text(encoding="utf-8"))


def assert_as_released(name, **found):
    """Integers and text are exact, and floats agree to nine digits."""

    def rounded(value):
        return json.loads(json.dumps(value), parse_float=lambda x: float(f"{float(x):.9g}"))

    assert rounded(found) == rounded(expected()[name])


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def fields_of(value, names):
    return {name: getattr(value, name) for name in names.split()}


# Saves and logs

CAUSES = "dig build take put add remove add_heat source drain heater edge phase_change reaction"
CAUSES += " collapse materials"


def accounts_of(world):
    """All that a game can ask of a world besides its cells, which the checksum covers."""
    ledger = {x: {k: n for k, n in world.ledger(x).items() if n} for x in CAUSES.split()}
    return {
        "tick": world.tick,
        "checksum": world.checksum(),
        "totals": world.totals(),
        "ledger": {cause: net for cause, net in ledger.items() if net},
        "doors": [[door.x, door.y, door.is_open] for door in world.doors()],
        "sources": [[x.number, x.kind, x.rate, x.total] for x in world.sources()],
        "events": [[x.tick, x.watch, x.x, x.y, x.quantity, x.value] for x in world.events()],
    }


def going_on(world, ticks=36):
    """A world as it opened, and later, once its doors have been turned."""
    opened = accounts_of(world) | {"engine": world.engine, "collapse": world.setup.collapse}
    numbers = [world.watch(0, 0, "pressure", above=1e9), world.add_heater(0, 0, 0).number]
    world.step(ticks // 2)
    for door in world.doors():
        world.set_door(door.x, door.y, not door.is_open)
    world.step(ticks // 2)
    return {"opened": opened, "next numbers": numbers, "later": accounts_of(world)}


@pytest.mark.parametrize("name", [*ENGINES, "screen", "own_table"])
def test_a_save_opens_whole_and_goes_on(name):
    assert_as_released(f"{name}.save", **going_on(nca.World.load(V1 / f"{name}.save")))


@pytest.mark.parametrize("name", [*ENGINES, "screen", "own_table"])
def test_a_save_loses_nothing_when_it_is_saved_again(name, tmp_path):
    nca.World.load(V1 / f"{name}.save").save(tmp_path / "again.save")
    assert_as_released(f"{name}.save", **going_on(nca.World.load(tmp_path / "again.save")))


def test_a_save_keeps_its_stress_network():
    ratios = nca.World.load(V1 / "screen.save").stress("network")
    assert_as_released("screen.save's network", highest=ratios.max(axis=1).tolist())


def test_a_far_save_opens_on_an_exact_engine():
    assert_as_released(
        "far.save, compiled", **going_on(nca.World.load(V1 / "far.save", "compiled"))
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_a_log_of_every_call_replays(engine):
    world, log = nca.World.load(V1 / f"{engine}.save"), nca.Log.load(V1 / f"{engine}.log")
    world.replay(log)
    calls = sorted({entry.method for entry in log.entries})
    assert_as_released(f"{engine}.log", calls=calls, **accounts_of(world))


def test_a_world_in_strips_opens_whole_and_goes_on():
    assert_as_released("strips", **going_on(StripWorld.load(V1 / "strips")))


C_GAME = r"""
#include <stdio.h>
#include "nca.h"

static void report(const nca_world *world) {
    nca_total net[NCA_MATERIALS + 1];
    double moved;
    printf("%d: %016llx\n", (int)nca_tick(world), (unsigned long long)nca_checksum(world));
    printf("doors %d %d\n", nca_door(world, 6, 12), nca_door(world, 14, 12));
    for (int number = 1; number < 9; number++)
        if (nca_source_total(world, number, &moved) == NCA_OK) printf("%d: %.9g\n", number, moved);
    for (int cause = NCA_BY_DIG; cause <= NCA_BY_MATERIALS; cause++) {
        nca_ledger(world, (nca_cause)cause, net);
        printf("%.0f water, %.0f energy\n", nca_total_value(net[nca_material("water")]),
               nca_total_value(net[NCA_ENERGY]));
    }
}

int main(int count, char **words) {
    static char bytes[1 << 20];
    nca_world *world;
    size_t size = fread(bytes, 1, sizeof bytes, fopen(words[count - 1], "rb"));
    if (nca_load(bytes, size, &world) != NCA_OK) return 1;
    report(world);
    nca_step(world, 18);
    if (nca_set_door(world, 6, 12, 0) != NCA_OK) return 2;
    nca_step(world, 18);
    report(world);
    return 0;
}
"""


@pytest.mark.skipif(not shutil.which(COMPILER[0]), reason="there is no C compiler")
def test_a_c_save_opens_whole_in_a_new_export_and_goes_on(tmp_path):
    export(nca.World.load(V1 / "compiled.save", collapse=False), "c", tmp_path, [], ticks=0)
    (tmp_path / "game.c").write_text(C_GAME)
    subprocess.run([*COMPILER, "game.c", "nca.c", "-o", "game"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "game", V1 / "c_save.bin"], text=True)
    assert_as_released("c_save.bin", printed=printed.splitlines())


# Models. Their weights are random, so that every feature and drive shows in the checksum. torch
# compiles nothing, and each layout of heads is a kernel of its own.

BACKENDS = ["torch", slow("fused")]
RULES = ["liquid", "deep_liquid", "gases", "heat", "powder", "everything"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_model_with_every_feature_and_drive_gives_the_same_bits(backend):
    model = nca.Model.load(V1 / "every_feature.npz")
    world = nca.World.load(V1 / "nca.save", model=model, backend=backend, collapse=False)
    world.step(12)
    assert_as_released("every_feature.npz", checksum=world.checksum(), about=model.about)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", RULES)
def test_a_model_of_a_rule_gives_the_same_bits_and_arrays(name, backend, tmp_path):
    model = nca.Model.load(V1 / f"rule_{name}.npz")
    model.save(tmp_path / "again.npz")
    assert nca.Model.load(tmp_path / "again.npz") == model
    with np.load(V1 / f"rule_{name}_frame.npz") as frame:
        world = nca.world_from(dict(frame), model, backend=backend)
    checksums = [world.checksum()]
    world.step(5)
    checksums.append(world.checksum())
    # One sum for each array, in which every place has its own weight.
    sums = {
        key: [str(x.dtype), x.shape, float(x.ravel() @ np.arange(1.0, x.size + 1))]
        for key, x in nca.frame_of(world).items()
    }
    assert_as_released(f"rule_{name}.npz", checksums=checksums, arrays=sums)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_save_keeps_its_model_of_a_rule(backend):
    world = nca.World.load(V1 / "rule.save", backend=backend)
    assert_as_released("rule.save", arrays=sorted(nca.frame_of(world)), **going_on(world, 6))


def test_a_users_own_module_loads_its_weights_and_runs_its_save():
    from nca.network import Network

    network = Network.load(V1 / "own_module.npz", runpy.run_path(V1 / "own_module.py")["Wide"])
    with pytest.raises(nca.Error, match="own module"):
        nca.World.load(V1 / "own_module.save")
    world = nca.World.load(V1 / "own_module.save", model=network)
    assert_as_released("own_module.save", **going_on(world, 6))


# Tables, legends and maps


def test_a_table_with_every_field_gives_the_same_materials_and_reactions():
    text = "_______\nwwyy.xx\nwwq+nxx\nwwq+:fx"
    kelvin = np.array([[300, 350, 300, 300, 300, 900, 900]] * 4)
    world = nca.World.from_text(
        text, "reference", temperature=kelvin, materials=V1 / "materials.toml"
    )
    rows = tomllib.loads((V1 / "materials.toml").read_text(encoding="utf-8"))
    names = sorted(rows.keys() - {"version", "reactions"})
    world.step(30)
    assert world.ledger("phase_change")["tallow"] and world.ledger("reaction")["coal_dust"]
    assert_as_released(
        "materials.toml",
        materials={x: fields_of(world.materials[x], "phase density colour symbol") for x in names},
        quanta={name: world.quantum(name) for name in names},
        stress=world.stress().round(6).max(axis=0).tolist(),
        **accounts_of(world),
    )


@pytest.mark.parametrize(
    ("level", "legend"),
    [
        ("painted.png", "legend_colours.toml"),
        ("painted.png", "legend_written.toml"),
        ("typed.txt", "legend_symbols.toml"),
        ("named.tmj", "legend_names.toml"),
        *((f"map.{suffix}", None) for suffix in ("png", "bmp", "gif", "npy", "txt")),
    ],
)
def test_a_legend_or_a_written_map_gives_the_same_materials(level, legend):
    world = nca.World.load(V1 / level, "reference", legend=legend and V1 / legend)
    assert_as_released(legend or "map", rows=[" ".join(row) for row in world.material()])


# Training

# The arguments that each run needs besides its config.
RUNS = {
    "nca": [],
    "far": [],
    "skip": [],
    "stress": [],
    "rule": ["--rule", f"{V1 / 'pond.py'}:step"],
    "recording": ["--recording", V1 / "cabin.npz"],
    # Version 1 overrated this rule's reach, so its network is not the one that the check advises.
    "drift": ["--rule", f"{V1 / 'drift.py'}:step"],
}
MARKED_RUNS = [slow(name) if name == "far" else name for name in RUNS]


@pytest.fixture
def train(capsys, monkeypatch):
    """Runs `nca train` with a run's config, and returns what it prints."""
    use_numpy(monkeypatch)

    def command(run, *flags):
        arguments = ["train", V1 / f"config_{run}.toml", *RUNS[run], *flags, "--json"]
        status = main([*map(str, arguments)])
        output, errors = capsys.readouterr()
        assert status == 0, errors
        return json.loads(output)

    return command


def released_run(name, folder):
    """A folder with the checkpoint that version 1 wrote after three steps."""
    folder.mkdir()
    packed = (V1 / f"checkpoint_{name}.npz.xz").read_bytes()
    (folder / "checkpoint.npz").write_bytes(lzma.decompress(packed))
    if (model := V1 / f"checkpoint_{name}_model.npz").exists():
        shutil.copy(model, folder / "model.npz")
    return folder


def weights_in(folder):
    """A checkpoint's weights, as one vector."""
    with np.load(folder / "checkpoint.npz") as arrays:
        names = sorted(name for name in arrays if name.startswith("weights/"))
        return np.concatenate([arrays[name].ravel() for name in names])


def settings_in(folder):
    with zipfile.ZipFile(folder / "checkpoint.npz") as archive:
        return json.loads(archive.read("header.json"))["settings"]


def part_of(table, like):
    """A table without the keys that were added since `like` was written."""
    if not isinstance(like, dict):
        return table
    return {key: part_of(table[key], value) for key, value in like.items()}


@pytest.mark.parametrize("run", MARKED_RUNS)
def test_a_checkpoint_resumes_and_takes_the_same_step(run, tmp_path, train):
    folder = released_run(run, tmp_path / "run")
    before, after = weights_in(folder), np.load(V1 / f"checkpoint_{run}_next.npy")
    assert train(run, "--out", folder, "--resume", "--steps", 4)["steps"] == 4
    # Floats differ between machines, so the step is held to a tenth of its own length.
    assert np.linalg.norm(weights_in(folder) - after) < 0.1 * np.linalg.norm(after - before)


@pytest.mark.parametrize("run", MARKED_RUNS)
def test_a_config_starts_a_run_with_the_same_settings(run, tmp_path, train):
    train(run, "--out", tmp_path / "new")
    then = settings_in(released_run(run, tmp_path / "old"))
    assert part_of(settings_in(tmp_path / "new"), then) == then


@pytest.mark.parametrize("run", ["rule", "recording"])
def test_a_description_still_describes_its_rule(run, train):
    found = train(run, "--check")
    keys = "moving", "processes", "leaks"
    assert_as_released(f"config_{run}.toml", **{key: found[key] for key in keys})
