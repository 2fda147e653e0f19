"""Checkpoints of a world in strips: a folder of shards, and an index that names the whole ones.

Each shard is an ordinary save of some rows. New shards are written beside the old ones, and the
index is replaced last, so a kill at any moment leaves a whole checkpoint.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from nca import saves
from nca.distributed.core import StripCore
from nca.distributed.layout import overlap, rows_for
from nca.distributed.packing import joined
from nca.distributed.ranks import Ranks
from nca.game.core import Snapshot
from nca.game.ledger import Count, Records
from nca.game.ledger_format import records_from, records_table
from solvers import readings, units
from solvers.archive import read_archive, write_archive
from solvers.errors import Error, within
from solvers.files import PathLike, canonical
from solvers.materials import FEATURES
from solvers.settings import between, checked

FORMAT, FORMAT_VERSION = "nca-world strips", 1
INDEX = "index.npz"
SHARD_CELLS = 1 << 20  # so that at another rank count, no rank reads much more than its own rows
_MAX_INDEX_BYTES = 1 << 30
_SHARD = re.compile(r"\.?shard-(\d+)-\d+\.save(\.\w+\.part)?")  # whole, or cut off by a kill
_Side = Annotated[int, between(1, units.MAX_SIDE)]


@dataclass
class _Index:
    generation: Count  # tells these shards from an earlier checkpoint's
    shape: tuple[_Side, _Side]
    tops: list[Count]  # each shard's first row
    checksum: str
    books: dict[str, Any]

    def __post_init__(self) -> None:
        if self.tops != sorted({0, *self.tops}) or self.tops[-1] >= self.shape[0]:
            raise Error("its shards do not cover the map")

    def shards(self) -> dict[str, range]:
        """Each file's rows."""
        spans = pairwise([*self.tops, self.shape[0]])
        return {_name(self.generation, top): range(top, bottom) for top, bottom in spans}


def is_checkpoint(path: PathLike) -> bool:
    """Whether it is a folder with an index."""
    return isinstance(path, str | os.PathLike) and os.path.exists(Path(path) / INDEX)


def write_shards(path: PathLike, core: StripCore) -> None:
    """Every rank writes its own rows, and then rank 0 the index."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a folder's path, not {type(path).__name__}")
    folder, ranks, rows, tick = Path(path), core.ranks, core.strip.owned, core.records.tick
    with ranks.together("starting a checkpoint"), _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        used = [int(found[1]) for x in os.listdir(folder) if (found := _SHARD.fullmatch(x))]
    generation = 1 + max(ranks.share("numbering a checkpoint", max(used, default=0)))
    tops = rows[:: max(SHARD_CELLS // core.shape[1], 1)]
    with ranks.together("writing shards"), _writing(folder):
        own = core.strip.state()
        for top in tops:
            piece = own.cropped(slice(top - rows.start, top - rows.start + tops.step), slice(None))
            shard = Snapshot(core.setup, piece, Records(readings.totals(piece), tick))
            saves.write_save(folder / _name(generation, top), shard)
        _sync(folder)
    every = [top for some in ranks.share("listing shards", list(tops)) for top in some]
    index = _Index(generation, core.shape, every, core.checksum(), records_table(core.records))
    with ranks.together("ending a checkpoint"), _writing(folder):
        if not ranks.rank:
            _commit(folder, index)


def read_shards(path: PathLike, ranks: Ranks, materials: Any, **options: Any) -> StripCore:
    """Each rank reads just the shards that hold its rows."""
    folder, physics = Path(path), options.pop("physics", None)
    features = {name: options.pop(name, None) for name in FEATURES}
    with ranks.together("reading shards"):
        index = _read_index(folder)
        rows, pieces = rows_for(ranks.rank, ranks.size, index.shape[0]), []
        for name, span in index.shards().items():
            if wanted := overlap(span, rows):
                shard = saves.read_save(folder / name, **options)
                if physics is not None and canonical(str(physics)) != shard.setup.physics:
                    raise Error(f"{folder} is a checkpoint, whose physics cannot be changed")
                for feature, asked in features.items():
                    if asked not in (None, getattr(shard.setup, feature)):
                        raise Error(f"{folder} is a checkpoint, whose {feature} cannot be changed")
                if shard.state.shape[1:] != (len(span), index.shape[1]):
                    raise Error(f"{folder} is damaged: {name} is not of the size that is listed")
                part = slice(wanted.start - span.start, wanted.stop - span.start)
                pieces.append(shard.state.cropped(part, slice(None)))
        own, table = joined(pieces, -2), shard.state.materials
        if materials is not None and table.under(materials) != table:
            raise Error(f"{folder} is a checkpoint, whose materials cannot be changed")
        with within(f"{folder / INDEX} is damaged"):
            records = records_from(index.books, index.shape, table)
    del pieces
    core = StripCore(own, index.shape[0], shard.setup, records, ranks)
    if core.checksum() != index.checksum:
        raise Error(f"{folder} is damaged: its shards do not add up to its checksum")
    return core


def _name(generation: int, top: int) -> str:
    return f"shard-{generation:06}-{top:05}.save"


def _commit(folder: Path, index: _Index) -> None:
    names = index.shards()
    for name in names:
        if not (folder / name).exists():
            raise Error(f"{folder} must be one folder that all ranks share: {name} is not in it")
    write_archive(folder / INDEX, FORMAT, FORMAT_VERSION, vars(index), {})
    _sync(folder)
    for name in os.listdir(folder):
        if _SHARD.fullmatch(name) and name not in names:
            with suppress(OSError):  # the next checkpoint tries again
                (folder / name).unlink()


def _read_index(folder: Path) -> _Index:
    header, _ = read_archive(folder / INDEX, FORMAT, FORMAT_VERSION, _MAX_INDEX_BYTES)
    with within(f"{folder / INDEX} is damaged"):
        return checked({name: header.get(name) for name in _Index.__dataclass_fields__}, _Index)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write to the folder {folder}: {error.strerror}") from None


def _sync(folder: Path) -> None:
    """Put a folder's new names on disk, on the systems that can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
