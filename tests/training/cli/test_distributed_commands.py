"""`nca strips` and `nca train` as `torchrun` starts them, and the checkpoints that they leave."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import nca
from nca.distributed import StripWorld, shards
from solvers.archive import read_archive, write_archive
from tests.support.launching import LOOPBACK, PATIENCE, TINY, free_port, on_ranks
from tests.support.layouts import FIXTURES, ROOT
from training.checkpoint import Checkpoint
from training.cli import main

FIXTURE = FIXTURES / "strips_v1"  # written by two ranks
NCA = [sys.executable, "-c", "import sys, training.cli; sys.exit(training.cli.main())"]


def printed(*commands):
    """What each command prints, as JSON."""
    results = []
    for arguments in commands:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert main([*map(str, arguments), "--json"]) == 0
        results.append(json.loads(output.getvalue() or "null"))
    return results


def torchrun(count, *arguments, program=NCA, restarts=0):
    start = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={count}"]
    start += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    start += [f"--max-restarts={restarts}", "--no-python", *program]
    command, settings = [*start, *map(str, arguments), "--json"], {**os.environ, **LOOPBACK}
    return json.loads(subprocess.check_output(command, env=settings, timeout=4 * PATIENCE))


def valley(ticks):
    world = nca.World.load("valley", "compiled")
    world.step(ticks)
    return world


@pytest.mark.ci
def test_two_ranks_print_once_what_one_process_gives_and_one_rank_resumes(tmp_path):
    run = ["strips", "valley", "--engine=compiled", "--checkpoint", tmp_path / "kept", "--every=4"]
    files = ["--out", tmp_path / "end.png", "--save", tmp_path / "end.save"]
    bench = ["strips", "--bench=32", "--engine=compiled"]
    (result, timed), others = on_ranks(2, printed, [*run, "--ticks=6", *files], bench)
    world = valley(6)
    assert others == [None, None] and result["ranks"] == 2 and result["conserved"]
    assert (result["checksum"], result["totals"]) == (world.checksum(), world.totals())
    assert nca.World.load(tmp_path / "end.save").checksum() == world.checksum()
    assert Image.open(tmp_path / "end.png").tobytes() == world.picture().tobytes()
    # Each way: three rows of five channels, and one bit for each material.
    flags = -(-len(world.materials) // 8)
    assert timed["same_checksum"] and timed["halo_bytes"] == 2 * (3 * 32 * (29 + 4 * 5) + flags)

    assert main([*map(str, run), "--ticks=9"]) == 2
    (result,) = printed([*run, "--ticks=9", "--resume"])
    assert (result["ticks"], result["checksum"]) == (3, valley(9).checksum())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "MAP is missing"),
        (["valley", "--engine", "far"], "cannot run in strips"),
        (["valley", "--resume"], "need --checkpoint"),
        (["valley", "--out", "run.gif"], "must be a .png"),
        (["valley", "--save", "no/such.save"], "there is no folder"),
        (["valley", "--checkpoint", __file__], "cannot write to the folder"),
        ([FIXTURES], "holds no checkpoint"),
        ([FIXTURE, "--level", "1"], "is a checkpoint"),
    ],
)
def test_bad_input_is_one_line(capsys, arguments, cause):
    assert main(["strips", *map(str, arguments)]) == 2
    output, errors = capsys.readouterr()
    assert not output and cause in errors and errors.count("\n") == 1


def test_a_version_1_checkpoint_goes_on():
    world = StripWorld.load(FIXTURE)
    assert (world.tick, world.shape, world.checksum()) == (2, (12, 14), "436dbaf1b0d925ff")
    world.step()
    assert world.sources()[0].total == pytest.approx(50 * 3 / 15, abs=0.01)
    with pytest.raises(nca.Error, match="materials cannot be changed"):
        StripWorld.load(FIXTURE, materials=world.materials.changed({"water": {"density": 900}}))


def test_a_large_strip_is_cut_into_several_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_CELLS", 5 * 14)
    world = StripWorld.load(FIXTURE)
    world.save(tmp_path)
    assert [nca.World.load(x).shape[0] for x in sorted(tmp_path.glob("shard*"))] == [5, 5, 2]
    assert StripWorld.load(tmp_path).checksum() == world.checksum()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer than 1"),
        ({"tops": [6]}, "do not cover the map"),
        ({"tops": [0]}, "not of the size that is listed"),
        ({"generation": 7}, "cannot read .*shard-000007-00000.save"),
        ({"generation": "../1"}, "generation must be a whole number"),
        ({"shape": [12]}, "shape must be a list of 2"),
        ({"books": {}}, "books.doors must be a list"),
        (None, "do not add up to its checksum"),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, change, cause):
    index = shutil.copytree(FIXTURE, tmp_path / "copy") / shards.INDEX
    header, _ = read_archive(index, shards.FORMAT, 1, 1 << 20)
    write_archive(index, shards.FORMAT, 1, header | (change or {}), {})
    if change is None:
        shutil.copy(*sorted(index.parent.glob("shard*")))
    with pytest.raises(nca.Error, match=cause):
        StripWorld.load(index.parent)


DYING = """
import os, sys, training.cli
from nca.distributed import StripWorld
step = StripWorld.step
doomed = (os.environ["RANK"], os.environ["TORCHELASTIC_RESTART_COUNT"]) == ("1", "0")
StripWorld.step = lambda self, n: os._exit(9) if doomed and self.tick == 10 else step(self, n)
sys.exit(training.cli.main())
"""


@pytest.mark.slow
def test_torchrun_restarts_a_world_whose_rank_died(tmp_path):
    run = ["strips", "valley", "--engine=compiled", "--ticks=20", "--every=5", "--resume"]
    result = torchrun(3, *run, "--checkpoint", tmp_path, program=[*NCA[:2], DYING], restarts=1)
    assert (result["ranks"], result["ticks"], result["checksum"]) == (3, 10, valley(20).checksum())


@pytest.mark.ci
def test_torchrun_trains(tmp_path):
    settings = [f"--set={key}={value}" for key, value in TINY.items()]
    model = nca.Model.load(torchrun(2, "train", "--out", tmp_path, *settings)["model"])
    assert model.about["ranks"] == 2


@pytest.mark.ci
@pytest.mark.parametrize(
    "source",
    [
        [FIXTURES / "far_config_v1.toml"],
        ["--rule", f"{ROOT}/docs/rules/water.py:step", "--set=size=16", "--set=evaluate_size=16"],
        ["--set=engine=skip", "--set=size=16", "--set=evaluate_size=16"],
        ["--set=engine=stress", "--set=size=16", "--set=evaluate_size=16"],
    ],
    ids=["far", "rule", "skip", "stress"],
)
def test_the_other_models_train_and_resume_on_two_ranks(tmp_path, source):
    train = ["train", *source, "--out", tmp_path]
    train += ["--set=evaluate_ticks=16"] * ("--set=engine=stress" not in source)
    (_, result), others = on_ranks(
        2, printed, [*train, "--steps=2"], [*train, "--steps=3", "--resume"]
    )
    saved = Checkpoint.load(tmp_path)
    assert others == [None, None] and result["steps"] == saved.step == 3
    assert len(list(tmp_path.glob("events.*"))) == 2  # one for each start
