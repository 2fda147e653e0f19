"""A rule that is known only from the frames that a game dumped."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, read_frame
from solvers.errors import Error, unknown, within
from solvers.files import PathLike

TICK = "tick"  # the optional array that numbers the frames
MAX_RECORDING_BYTES = 8 << 30
_SAMPLES = 64  # pairs that the check looks at
# A total that jumps by this share, and by this many times what is usual, was edited.
_JUMP, _UNUSUAL = 1e-4, 30
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, SyntaxError, TokenError)


class Stretch(NamedTuple):
    """Frames between which only the rule acted."""

    name: str
    ticks: list[int]  # rising, from 0
    frames: list[Frame]

    def pairs(self, apart: int = 1) -> list[tuple[Frame, Frame]]:
        """Those that are so many ticks apart."""
        frames = dict(zip(self.ticks, self.frames, strict=True))
        return [(x, frames[tick + apart]) for tick, x in frames.items() if tick + apart in frames]

    def part(self, start: int, end: int | None = None) -> "Stretch":
        """Some of its frames."""
        ticks = [tick - self.ticks[start] for tick in self.ticks[start:end]]
        return Stretch(self.name, ticks, self.frames[start:end])


class Recording:
    """One or more files, cut into stretches wherever a new run starts or the map was edited."""

    def __init__(self, paths: PathLike | Sequence[PathLike], description: Description) -> None:
        """Each path is a .npz, or a folder with a .npy for each array."""
        files = [Path(x) for x in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        self.name = ", ".join(path.name for path in files)
        self.stretches: list[Stretch] = []
        self.edits = 0
        for path in files:
            with within(path):
                for run in _runs(path.name, _arrays(path, description)):
                    cuts = _cuts(description, run)
                    self.edits += len(cuts)
                    self.stretches += [
                        run.part(*span) for span in pairwise([0, *cuts, len(run.ticks)])
                    ]
        self.stretches = [stretch for stretch in self.stretches if len(stretch.ticks) > 1]
        if not self.stretches:
            raise Error(f"{self.name} has no two frames in a row with the same solid terrain")

    def split(self, apart: int = 1) -> tuple[list[tuple[Frame, Frame]], Stretch]:
        """The pairs to learn from, and a stretch that is held out from them."""
        longest = max(reversed(self.stretches), key=lambda stretch: stretch.ticks[-1])
        rest, held_out = [x for x in self.stretches if x is not longest], longest
        if sum(len(x.pairs()) for x in rest) < max(len(longest.pairs()), 1):
            cut = len(longest.ticks) - max(len(longest.ticks) // 5, 1)
            rest, held_out = [*rest, longest.part(0, cut)], longest.part(cut - 1)
        pairs = [pair for stretch in rest for pair in stretch.pairs(apart)]
        if not pairs:
            gap = "one tick" if apart == 1 else f"{apart} ticks (the horizon)"
            raise Error(f"{self.name} needs at least three frames, each {gap} after the last")
        return pairs, held_out

    def samples(self, description: Description, size: int) -> list[tuple[Frame, Frame]]:
        """Pairs of frames a tick apart, for the check: how runs start, and an even spread."""
        pairs, held_out = self.split()
        first = [x for s in self.stretches if s is not held_out for x in s.pairs()[:1]]
        return first[:_SAMPLES] + pairs[1 :: -(-len(pairs) // _SAMPLES)]


def play(description: Description, stretch: Stretch, marks: Sequence[int]) -> Iterator[Contents]:
    """A stretch's frames at these ticks, which it must have."""
    for mark in marks:
        yield read_frame(description, stretch.frames[stretch.ticks.index(mark)])


def _arrays(path: Path, description: Description) -> dict[str, np.ndarray]:
    wanted = description.arrays()

    def chosen(names: Sequence[str]) -> list[str]:
        for name in wanted:
            if name not in names:
                raise unknown("array", name, names or ["none"])
        return [*wanted, *(x for x in dict.fromkeys([*description.other, TICK]) if x in names)]

    try:
        if path.is_dir():
            names = chosen(sorted(file.stem for file in path.glob("*.npy")))
            return {x: np.load(path / f"{x}.npy", "r", allow_pickle=False) for x in names}
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_RECORDING_BYTES:
                raise Error(f"it unpacks to more than the limit of {MAX_RECORDING_BYTES:,} bytes")
            entries = {Path(x).stem: x for x in archive.namelist() if x.endswith(".npy")}
            return {
                name: np.lib.format.read_array(archive.open(entries[name]), allow_pickle=False)
                for name in chosen(list(entries))
            }
    except Error:
        raise
    except OSError as error:
        raise Error(f"cannot read it: {error.strerror or error}") from None
    except (*_DAMAGE, RuntimeError):
        raise Error("it is damaged, or is not a .npz of plain number arrays") from None


def _runs(name: str, arrays: Mapping[str, np.ndarray]) -> Iterator[Stretch]:
    planes = {key: x for key, x in arrays.items() if key != TICK}
    lead = max((x.shape[:-2] for x in planes.values()), key=len)
    if len(lead) not in (1, 2) or not all(lead):
        raise Error("its arrays must be (frames, H, W) or (runs, frames, H, W)")
    for key, x in planes.items():
        # What never changes may be stored once, or once for each run.
        if x.ndim < 2 or x.shape[:-2] != lead[: x.ndim - 2]:
            raise Error(f"the array {key!r} has shape {x.shape}, but others start with {lead}")
    ticks = arrays.get(TICK, np.arange(lead[-1]))
    if ticks.shape not in (lead, lead[-1:]) or ticks.dtype.kind not in "iuf" or (ticks % 1).any():
        raise Error(f"the array {TICK!r} must hold a whole number for each of {lead[-1]} frames")
    for run in np.ndindex(lead[:-1]):
        numbers = [int(tick) for tick in np.broadcast_to(ticks, lead)[run]]
        frames = [
            {key: x[(*run, index)[: x.ndim - 2]] for key, x in planes.items()}
            for index in range(lead[-1])
        ]
        starts = [i for i in range(1, len(numbers)) if numbers[i] <= numbers[i - 1]]
        for span in pairwise([0, *starts, len(numbers)]):
            yield Stretch(name, numbers, frames).part(*span)


def _cuts(description: Description, run: Stretch) -> list[int]:
    """The frames that follow an edit. Reading each one also checks it."""
    walls, totals, last, made = [], [], None, description.unconserved
    for index, frame in enumerate(run.frames):
        with within(f"frame {index} of a run"):
            contents = read_frame(description, frame)
        walls.append(last is not None and not np.array_equal(last, contents.solid))
        totals.append([x.sum() for m, x in contents.kilograms.items() if m not in made] or [0])
        last = contents.solid
    if len(totals) < 2:
        return []
    change = np.abs(np.diff(totals, axis=0)) / np.diff(run.ticks)[:, None]
    unusual = change > _UNUSUAL * np.median(change, axis=0)
    jumps = (unusual & (change > _JUMP * np.max(totals, axis=0))).any(axis=1)
    return [int(index) + 1 for index in np.flatnonzero(jumps | walls[1:])]
