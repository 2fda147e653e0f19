"""How far a rule reaches in one tick, and how many NCA steps it takes to keep up with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, laid_out, read_frame, write_frame
from solvers.material import Material
from solvers.ops import Array
from training.rules.function import Function

Pair = tuple[Contents, Contents]

_PROBES = 24
_FELT = 1e-5  # the share of the largest change that still counts as reached
_MOVED = 0.15  # and the share that counts as a real flow
_ORDERS = 16  # the most sweeps that `diffusion` can count
_LINEAR = 0.03  # the share of the change that a fit may leave, for the rule to count as diffusion


class Field(NamedTuple):
    """One quantity that a rule changes, over one tick."""

    before: np.ndarray
    change: np.ndarray
    open: np.ndarray  # where it can be
    material: Material | None  # or None for the temperature


class Diffusion(NamedTuple):
    """A rule that only evens things out."""

    rate: float  # the share of a gentle difference that crosses a face in a tick
    sweeps: int


class Front(NamedTuple):
    """How deep into an even region a tick is felt, and how deep it moves a real share."""

    felt: int
    moved: int
    cell: tuple[int, int] = (0, 0)  # (y, x) of the deepest one that is felt


def fields(description: Description, before: Contents, after: Contents) -> Iterator[Field]:
    """What changed between two frames."""
    for material in description.mobile:
        x = before.kilograms[material]
        if (change := after.kilograms[material] - x).any():
            yield Field(x, change, before.solid == 0, material)
    if before.kelvin is not None and after.kelvin is not None and not description.mobile:
        held = before.solid > 0
        if (change := (after.kelvin - before.kelvin) * held).any():
            yield Field(before.kelvin, change, held, None)


def recorded_front(description: Description, pairs: Sequence[Pair]) -> Front:
    """Lower bounds on the reach, from frames alone.

    They hold only where every possible cause is even, and a recording does not show `other`.
    """
    fronts = [Front(1, 1)]
    for before, after in [] if description.other else pairs:
        # A gas's pressure depends on all of these.
        pressure = [x for m, x in before.kilograms.items() if m.phase == "gas"]
        pressure += [] if before.kelvin is None else [before.kelvin]
        for field in fields(description, before, after):
            is_gas = field.material and field.material.phase == "gas"
            fronts.append(_front(field, pressure if is_gas else [field.before]))
    return Front(max(x.felt for x in fronts), max(x.moved for x in fronts))


def tested_front(
    description: Description, rule: Function, frames: Sequence[tuple[Frame, Frame]]
) -> Front:
    """The same for a function that repeats, which can show whether a far cell was the cause."""
    felt = moved = 1
    for index, (frame, after) in enumerate(frames):
        unlike = frames[(index + len(frames) // 2) % len(frames)][0]
        for field in fields(description, *(read_frame(description, x) for x in (frame, after))):
            front = _front(field, [field.before])
            depth = front.felt
            while depth > felt and not _feels(description, rule, frame, unlike, front.cell, depth):
                depth -= 1
            felt, moved = max(felt, depth), max(moved, min(front.moved, depth))
    return Front(felt, moved)


def _front(field: Field, causes: Sequence[np.ndarray]) -> Front:
    """The front in the regions where each of `causes` is even."""
    before, change, inside, material = field
    uneven = np.zeros_like(inside)
    for cause in causes:
        for x, here in beside(cause, inside):
            # An even spread of matter may still move, where it meets a wall.
            uneven |= inside & np.where(here, x != cause, bool(material) & (before != 0))
    if not uneven.any():
        return Front(1, 1)
    depth = ndimage.distance_transform_cdt(~uneven, "taxicab") + 1
    # A change that the deeper neighbours share, such as a steady leak, came from nowhere else.
    fades = np.zeros_like(inside)
    for (x, here), (deep, _) in zip(beside(change, inside), beside(depth, inside), strict=True):
        fades |= here & (deep >= depth) & (x != change)
    size = np.abs(change) * inside
    size = np.where(size > 1e-6 * np.abs(before), size / max(size.max(), 1e-300), 0)
    felt = np.where(fades & (size > _FELT), depth, 1)
    moved = min(felt.max(), depth[size > _MOVED].max(initial=1))
    return Front(int(felt.max()), int(moved), divmod(int(felt.argmax()), felt.shape[1]))


def _feels(
    description: Description,
    rule: Function,
    frame: Frame,
    unlike: Frame,
    cell: tuple[int, int],
    distance: int,
) -> bool:
    """Whether a cell ends differently when all cells this far away or more come from `unlike`."""
    ys, xs = np.indices(read_frame(description, frame).solid.shape)
    far = laid_out(description, np.abs(ys - cell[0]) + np.abs(xs - cell[1]) >= distance)
    spliced = {
        name: np.where(far, unlike[name], x)
        for name, x in frame.items()
        if getattr(x, "shape", None) == getattr(unlike.get(name), "shape", None) == far.shape
    }
    ends = [read_frame(description, rule.step(description, x, 0)) for x in (frame, frame | spliced)]
    return any(field.change[cell] for field in fields(description, *ends))


def diffusion(changes: Sequence[Field]) -> Diffusion | None:
    """Fit the change as a polynomial in the map's Laplacian, which n even sweeps are of order n."""
    rows = []
    for before, change, inside, _ in changes:
        powers, x = [], before
        for _ in range(_ORDERS):
            x = sum((near - x) * here for near, here in beside(x, inside)) * inside / 4
            powers.append(x[inside])
        # Smooth frames say little, and much of what they say is rounding.
        rows.append(np.column_stack([*powers, change[inside]]) / np.abs(before).max())
    if not rows:
        return None
    factor: Array = np.linalg.qr(np.vstack([np.linalg.qr(x, "r") for x in rows]), "r")
    left = np.sqrt(np.cumsum(factor[::-1, -1] ** 2))[::-1] / np.linalg.norm(factor[:, -1])
    if len(left) <= _ORDERS or left[-1] > _LINEAR:
        return None
    order = max(int(np.argmax(left <= max(2 * left[-1], 1e-6))), 1)
    weights = np.linalg.lstsq(factor[:order, :order], factor[:order, -1])[0]
    return Diffusion(float(weights[0] / 4), order)


def probed(description: Description, rule: Function, pairs: Sequence[tuple[Frame, Frame]]) -> int:
    """Change one cell at a time, and see how far away the next frame differs."""
    random, reach = np.random.default_rng(0), 1
    for index in range(_PROBES):
        frame = pairs[index % len(pairs)][0]
        contents = read_frame(description, frame)
        plain = frame | write_frame(description, contents)
        options: list[tuple[Array, Array, float]] = [
            (x, x > 0, m.density) for m, x in contents.kilograms.items()
        ]
        options = options[: len(description.masses)]
        if contents.kelvin is not None:
            options.append((contents.kelvin, sum(contents.kilograms.values()) > 0, 50.0))
        if not options or not options[index % len(options)][1].any():
            continue
        plane, where, unit = options[index % len(options)]
        y, x = random.choice(np.argwhere(where))
        plane[y, x] += unit * random.uniform(0.05, 0.5)
        nudged = frame | write_frame(description, contents)
        results = [read_frame(description, rule.step(description, f, 0)) for f in (plain, nudged)]
        for field in fields(description, *results):
            ys, xs = np.nonzero(np.abs(field.change) > _FELT * np.abs(field.change).max())
            reach = max(reach, int((np.abs(ys - y) + np.abs(xs - x)).max()))
    return reach


def beside(x: np.ndarray, inside: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each of the four neighbours' values, and whether it is inside."""
    values, mask = np.pad(x, 1), np.pad(inside, 1)
    for side in (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]):
        yield values[side], mask[side]
