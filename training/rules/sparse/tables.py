"""One field's examples as a table: a row for each cell, with what its faces and it can read.

No flow is known. But a cell's flows, once they are legal, and its own change must add up to what
the rule did to it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nca.heads import Gates, RuleHead
from nca.rules.description import Description
from nca.rules.frames import Contents, state_of
from nca.rules.readings import GAPS, KELVIN_BITS, Readings
from nca.rules.tick import Changes, Passes
from solvers import units
from solvers.cells import heat_capacity, temperature_of
from solvers.faces import DIRECTIONS, stirring
from solvers.material import ADMITS
from solvers.ops import NumpyOps
from solvers.state import State, stack
from training.rules.dataset import Example

_WAYS = ((1, 0), (-1, 0), (0, 1), (0, -1))
# A row's slots are faces, each as (a cell, the way out of it): its own four, and then the other
# three of each neighbour, which say whether that one runs dry.
_SLOTS = [((0, 0), way) for way in _WAYS]
_SLOTS += [(cell, way) for cell in _WAYS for way in _WAYS if way != (-cell[0], -cell[1])]
OWN = {"face": 4, "cell": 1}
_LEAST = 1000  # quanta, or a quarter as many of a gas: errors are not magnified past this scale
_LEAST_KELVIN = 0.05
_OPS = NumpyOps()

Results = Mapping[str, np.ndarray]  # by place: (slots, rows)


class Maps:
    """Examples of one shape, as a batch."""

    def __init__(self, description: Description, examples: Sequence[Example]) -> None:
        shapes = [x.whole.shape for x in examples]
        shape = max(dict.fromkeys(shapes), key=shapes.count)
        self.description, self.examples = (
            description,
            [x for x in examples if x.whole.shape == shape],
        )
        self.before: State = stack([state_of(description, x.before, False) for x in self.examples])
        self.whole = np.array([x.whole & ~_near_excess(x) for x in self.examples])

    def change(self, index: int) -> np.ndarray:
        """What the rule did to one of a layout's fields, in its own quanta but not rounded."""
        return np.array(
            [self._field(x.after, index) - self._field(x.before, index) for x in self.examples]
        )

    def _field(self, contents: Contents, index: int) -> np.ndarray:
        description = self.description
        fields = [contents.kilograms[m] / m.quantum for m in description.mobile]
        fields += [] if contents.kelvin is None else [contents.kelvin * 2**KELVIN_BITS]
        fields += [contents.kept[name] / x for name, x in description.kept.items()]
        return np.asarray(fields[index])


def _near_excess(example: Example) -> np.ndarray:
    """The cells round any whose masses no world could hold, and so no model could match."""
    beyond = np.zeros(example.whole.shape, bool)
    for contents in (example.before, example.after):
        for material, kilograms in contents.kilograms.items():
            most = units.MAX_GAS if material.phase == "gas" else units.MAX_FILL
            if material.phase != "solid":
                beyond |= np.abs(kilograms / material.quantum - most / 2) > most / 2 + 1
    return np.asarray(ndimage.maximum_filter(beyond, 3))


class Target:
    """What one field's nets must add up to in every cell, after the parts of a head before them."""

    def __init__(
        self,
        maps: Maps,
        head: RuleHead,
        field: str,
        places: Sequence[str],
        gates: Gates = lambda *_: (),
    ) -> None:
        """`gates` are those of a user's own module."""
        state, layout = maps.before, head.layout
        terrain, fields, properties = state.terrain(), state.fields(), state.properties()
        if head.moves:
            fields = Passes(layout, head.moves, True)(_OPS, terrain, fields, properties).fields
        self.seen = seen = Readings(_OPS, layout, terrain, fields, properties)
        flowed = Changes(head, gates).flowed(seen).fields
        self.field, self.places, self.shape = field, places, state.shape
        self.inputs = {place: layout.inputs(place, field) for place in places}
        self.conducts = field == "kelvin" and layout.temperature == "conserved"
        index = layout.fields.index(field)
        for earlier, name in enumerate(layout.fields[:index]):
            if name != "kelvin" or layout.temperature == "free":
                seen.changes[name] = maps.change(earlier)
        self.wanted, least = maps.change(index), np.array(_LEAST)
        self.held = np.full(self.shape, np.inf)  # as much as a cell can lose
        self.unit = np.ones(self.shape)
        self.free = np.ones(self.shape, bool)  # the cells that it can be in
        if index < len(layout.masses):
            phase = layout.masses[index].phase
            self.held, self.free = seen.field(field), terrain.admits >= ADMITS[phase]
            least = least / (4 if phase == "gas" else 1)
        if self.conducts:  # in the energy that was conducted, and not carried
            capacity = heat_capacity(_OPS, terrain, flowed.amounts, properties)
            after = np.array([x.after.kelvin for x in maps.examples])
            warming = after - temperature_of(_OPS, flowed.energy, capacity) / units.KELVIN
            self.free = seen.cells.capacity > 0
            warming *= self.free & (capacity > 0)
            per_kelvin = capacity * 2.0 ** (units.ENERGY_BITS - units.CAPACITY_BITS)
            # A few quanta that are rounded one way or the other carry their heat along.
            crumb = max((x.capacity for x in properties.channels), default=0)
            least = _LEAST_KELVIN + 1000 * crumb / np.maximum(capacity, 1)
            self.unit = per_kelvin + 1
            self.wanted, self.scale = warming * per_kelvin, _scale(warming, least) * self.unit
        else:
            self.scale = _scale(self.wanted, least)
        self.usable = self.free & maps.whole
        if list(places) == ["face"] and not self.conducts:
            self.usable &= ndimage.maximum_filter(self.held, (1, 3, 3)) > 0

    def picked(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Flat indices of cells: half of them evenly, and half by how much happens near them."""
        cells = np.flatnonzero(self.usable)
        if not len(cells):
            return np.zeros(1, int)
        busy = ndimage.uniform_filter(np.abs(self.wanted) / self.scale, (1, 3, 3)).ravel()[cells]
        busy = np.maximum(busy, 0) + 1e-9
        return random.choice(
            cells, min(count, len(cells)), p=(1 / len(cells) + busy / busy.sum()) / 2
        )

    def maps(self, place: str, name: str) -> np.ndarray:
        """An input everywhere: (2, batch, H, W) on the lower and right faces, or (1, ...)."""
        seen = self.seen
        found = (
            [seen.on_face(x, name) for x in DIRECTIONS] if place == "face" else [seen.in_cell(name)]
        )
        return np.stack([np.broadcast_to(x, self.shape) for x in found])


def _scale(change: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Errors count against how much changed nearby, so that a slow end matters as a fast start."""
    size = np.abs(change)
    near = np.maximum(ndimage.uniform_filter(size, (1, 3, 3)), 0)
    usual = np.sqrt(np.mean(size**2, axis=(1, 2), keepdims=True))
    return np.asarray(near + 0.2 * usual + 0.02 * np.sqrt(np.mean(size**2)) + least)


class Rows(NamedTuple):
    """Some cells, with all but their inputs. Amounts count in the table's `gain`."""

    wanted: np.ndarray
    scale: np.ndarray
    unit: np.ndarray  # what makes rows alike: for heat, a kelvin's worth
    held: np.ndarray  # (5, rows): in the cell and in each neighbour
    outward: np.ndarray  # (slots, rows): what a net's result of 1 takes out through that face
    most: np.ndarray | None  # (4, rows): for heat, the largest conductance that is legal

    def errors(self, results: Results) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each row's error in its own scale, and that's slope against the row's own results."""
        change, slopes = np.zeros_like(self.wanted), {}
        if "face" in results and self.most is not None:
            x, outward = results["face"][:4], self.outward[:4]
            change -= (x.clip(0, self.most) * outward).sum(axis=0)
            slopes["face"] = -outward * (x < self.most)
        elif "face" in results:
            lost, slope = self._limited(results["face"] * self.outward)
            change, slopes["face"] = -lost, -slope * self.outward[:4]
        if "cell" in results:
            change = change + results["cell"][0]
            slopes["cell"] = (change >= -self.held[0])[None].astype(np.float32)
            change = np.maximum(change, -self.held[0])
        return (change - self.wanted) / self.scale, {k: x / self.scale for k, x in slopes.items()}

    def _limited(self, flows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the residual pass lets a cell lose. The slopes leave out its neighbours' flows."""
        leaving, own = np.maximum(flows, 0), flows[:4]
        coming = leaving[:4] - own
        asked = np.concatenate([leaving[:4].sum(axis=0)[None], coming])
        asked[1:] += leaving[4:].reshape(4, 3, -1).sum(axis=1)
        kept = np.minimum(self.held, asked) / np.maximum(asked, 1e-20)
        short = asked > self.held
        inward = np.where(short[1:], kept[1:] * (1 - coming / np.maximum(asked[1:], 1e-20)), 1)
        slope = np.where(
            own > 0, ~short[0], np.where(own < 0, inward, self.held[0] + self.held[1:] > 0)
        )
        return (leaving[:4] * kept[0] - coming * kept[1:]).sum(axis=0), slope.astype(np.float32)

    def some(self, chosen: np.ndarray) -> "Rows":
        """A copy of some of them."""
        return Rows(*[None if x is None else x[..., chosen] for x in self])  # type: ignore[arg-type]


class Table:
    """The rows of some cells. Each input is scaled to about 1, and so is a net's result."""

    def __init__(self, target: Target, cells: np.ndarray, gain: float = 0.0) -> None:
        self.target, (_, height, width) = target, target.shape
        world, y, x = np.unravel_index(cells, target.shape)

        def flat(dy: int, dx: int) -> tuple[np.ndarray, np.ndarray]:
            inside = (y + dy >= 0) & (y + dy < height) & (x + dx >= 0) & (x + dx < width)
            index = np.where(inside, (world * height + y + dy) * width + x + dx, 0)
            return index, inside & target.free.ravel()[index]

        faces, outward, most = [], [], []
        slots = _SLOTS if "face" in target.places and not target.conducts else _SLOTS[:4]
        for (cy, cx), (dy, dx) in slots:
            (near, here), (far, there) = flat(cy, cx), flat(cy + dy, cx + dx)
            faces.append((near if dy + dx > 0 else far) + abs(dx) * target.free.size)
            if target.conducts:
                own = target.seen.cells
                gap = (own.temperature.ravel()[near] - own.temperature.ravel()[far]) / units.KELVIN
                outward.append((here & there) * gap)
                most.append(stirring(_OPS, own.capacity.ravel()[near], own.capacity.ravel()[far]))
            else:
                outward.append((here & there) * (dy + dx))
        self.indices = {"face": np.array(faces), "cell": cells[None]}
        wanted, scale = target.wanted.ravel()[cells], target.scale.ravel()[cells]
        usual = np.mean(most) / 8 if most else np.sqrt(np.mean(wanted**2))
        self.gain = gain or max(float(usual), 1.0)
        held = [target.held.ravel()[flat(*step)[0]] for step in ((0, 0), *_WAYS)]

        def floats(values: object, unit: float = self.gain) -> np.ndarray:
            return (np.array(values) / unit).astype(np.float32)

        self.rows = Rows(
            floats(wanted),
            floats(scale),
            floats(target.unit.ravel()[cells]),
            floats(held),
            floats(outward, 1),
            floats(most) if most else None,
        )
        self.scales: dict[str, dict[str, float]] = {place: {} for place in target.places}
        self._inputs: dict[tuple[str, str, bool], np.ndarray] = {}

    def read(self, place: str, name: str, own: bool = False) -> np.ndarray:
        """(slots, rows) of an input, or just the slots that are the cell's `own`."""
        key = place, name, own
        if key not in self._inputs:
            indices = self.indices[place][: OWN[place] if own else None]
            x = self.target.maps(place, name).ravel()[indices].astype(np.float32)
            size = float(np.sqrt(np.mean(np.square(x[: OWN[place]], dtype=np.float64))))
            small = self.target.inputs[place][name] == 1
            self.scales[place][name] = 1.0 if small or not size else size
            self._inputs[key] = x / self.scales[place][name]
        return self._inputs[key]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """By place, the inputs that tell any two rows apart and repeat no other, and "one"."""
        found: dict[str, dict[bytes, str]] = {place: {} for place in self.target.places}
        for place, known in found.items():
            counts = self.rows.outward[:4] != 0 if place == "face" else np.ones((1, 1), bool)
            for name in (x for x in self.target.inputs[place] if not x.endswith(GAPS[2:])):
                x = self.read(place, name, own=True)
                x = x[np.broadcast_to(counts, x.shape)]
                if name == "one" or (x.size and x.min() < x.max()):
                    known.setdefault(x.tobytes(), name)
        return {place: list(known.values()) for place, known in found.items()}
