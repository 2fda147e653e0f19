"""What every reader and writer of files shares: links, modes, pipes, and files that are absurd."""

import os
import stat
import threading
import tracemalloc
import zipfile

import pytest

import nca
from nca import World
from solvers.archive import read_archive, write_archive
from solvers.files import replacing

WRITERS = {
    "game.save": lambda path: World.from_text("~#", "reference").save(path),
    "map.png": lambda path: World.from_text("~#", "reference").save_map(path),
    "map.txt": lambda path: World.from_text("~#", "reference").save_map(path),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes, pipes and sparse files")


@posix
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("mode", [0o600, 0o664, None])
def test_writing_onto_a_link_replaces_its_target_and_keeps_its_mode(tmp_path, name, mode):
    (tmp_path / "cloud").mkdir()
    link, target = tmp_path / name, tmp_path / "cloud" / "slot"
    link.symlink_to("cloud/slot")
    if mode:
        target.write_text("the old game")
        target.chmod(mode)
    WRITERS[name](link)
    assert link.is_symlink() and os.listdir(tmp_path / "cloud") == ["slot"]
    assert World.load(target, "reference").material().tolist() == [["water", "granite"]]
    assert mode in (None, stat.S_IMODE(target.stat().st_mode))


@posix
def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (tmp_path / "game").touch(0o600)
    with replacing(tmp_path / "game") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600


@posix
def test_what_is_no_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("pipe", "link", "loop", "."):
        with pytest.raises(nca.Error, match="not a file"):
            WRITERS["game.save"](tmp_path / name)
    assert (tmp_path / "link").is_fifo() and len(os.listdir(tmp_path)) == 3


@posix
def test_an_archive_is_read_from_a_pipe(tmp_path):
    write_archive(tmp_path / "file", "test", 1, {}, {"x": [1, 2]})
    os.mkfifo(pipe := tmp_path / "pipe")
    data = (tmp_path / "file").read_bytes()
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert read_archive(pipe, "test", 1, 10_000)[1]["x"].tolist() == [1, 2]


@posix
def test_a_huge_file_that_starts_like_a_zip_is_refused_unread(tmp_path):
    with open(tmp_path / "film.zip", "wb") as file:
        file.write(b"PK\3\4")
        file.truncate(7 << 30)
    tracemalloc.start()
    try:
        with pytest.raises(nca.Error, match=r"film\.zip is damaged, or is not"):
            World.load(tmp_path / "film.zip")
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


DEEP = 2000
DEEP_TOML = {
    "tables": "[" + ".".join(["water"] * DEEP) + "]",
    "keys": ".".join(["version"] * DEEP) + " = 1",
    "arrays": "water = " + "[" * DEEP + "]" * DEEP,
    "inline tables": "water = " + "{a = " * DEEP + "1" + "}" * DEEP,
}


@pytest.mark.parametrize("option", ["legend", "materials"])
@pytest.mark.parametrize("kind", DEEP_TOML)
def test_toml_that_is_nested_too_deeply_is_refused_in_one_line(tmp_path, option, kind):
    (tmp_path / "deep.toml").write_text(DEEP_TOML[kind])
    with pytest.raises(nca.Error, match=r"\A.*deep\.toml.{10,900}\Z"):
        World.load("valley", **{option: tmp_path / "deep.toml"})


def test_an_archive_whose_header_is_nested_too_deeply_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "deep.save", "w") as archive:
        archive.writestr("header.json", "[" * DEEP + "]" * DEEP)
    with pytest.raises(nca.Error, match="damaged"):
        World.load(tmp_path / "deep.save")
