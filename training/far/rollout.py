"""The model's own rollouts on a group of scenes, and the losses along them."""

from collections.abc import Iterable

import numpy as np
import torch

from nca.far.model import FarModel
from nca.far.network import SmoothGraphOps
from nca.far.step import AGE, FLOWS, LANES
from nca.far.update import Proposer
from solvers import units
from solvers.graph import heat, residual
from solvers.graph.levels import HEAT_BITS, capacity_of, temperature_of
from solvers.units import FULL, GAS_FULL, KELVIN
from training.checkpoint import Arrays
from training.far.config import FarConfig
from training.far.lessons import SPARSE, Lesson
from training.far.skipper import Skipper

Tensors = dict[str, torch.Tensor]

_KEPT = {"held": "region", "flows": "port", "ages": "region"}  # the state, by its labels' names
_FROM_THE_START = 0.35  # the share of restarts that go back to tick 0
_SMOOTHING = 0.02  # cells; an error below this pulls less than a larger one
# Water is the bulk of most worlds. A scarce material still counts for this much of what it does.
_SCARCE = 0.3
_WALL_WEIGHT, _KELVIN_WEIGHT = 0.06, 0.02
_KELVIN = 2.0 ** (units.CAPACITY_BITS - units.ENERGY_BITS + units.TEMPERATURE_BITS)
# One quantum can matter as much as this many that stay misplaced for a whole stretch. Beyond that,
# a gradient is the chance steepness of a trace of matter or of a water hammer, and is cut off.
_STEEPEST = 3.0


class Rollouts:
    """Each scene has a clock of its own, and the state that the model has brought it to."""

    def __init__(self, lesson: Lesson, config: FarConfig, device: torch.device) -> None:
        self._config, self._properties = config, lesson.first.properties()
        self._channels = len(lesson.first.channels)
        self._graph = {
            name: torch.tensor(x).to(device, torch.int64 if _is_index(name) else torch.float32)
            for name, x in lesson.graph.items()
        }
        self._graph["region.exact"] = self._graph["region.volume"] * 0
        self._graph["cell.exact"] = self._graph["contact.row"] * 0
        self._labels = {name: torch.from_numpy(x).to(device) for name, x in lesson.labels.items()}
        self._ops = SmoothGraphOps(self._graph)
        self._clocks = torch.zeros(config.batch, dtype=torch.int64, device=device)
        self._last = len(self._labels["held"]) - 1 - config.unroll  # the last start of a stretch
        self._kept = {name: self._label(name, domain) for name, domain in _KEPT.items()}
        self._skipper = Skipper(lesson, config.network_layout().stride)

        gaseous = torch.tensor([m.phase == "gas" for m in lesson.first.channels], device=device)
        self._units = torch.where(gaseous, GAS_FULL, FULL)[:, None]
        cells = (
            (self._kept["held"][: self._channels] / self._units).sum(1, keepdim=True).clamp(min=1)
        )
        most = cells[~gaseous].max() if (~gaseous).any() else cells.max()
        # What one misplaced cell's worth of each channel adds to the loss.
        self._weights = torch.maximum(_SCARCE / cells, 1 / most * ~gaseous[:, None]) / 2

    def arrays(self) -> Arrays:
        """For a checkpoint."""
        return {name: x.cpu().numpy() for name, x in {"clocks": self._clocks, **self._kept}.items()}

    def restore(self, arrays: Arrays) -> None:
        """The reverse of `arrays`."""
        self._kept = {name: torch.tensor(arrays[name]).to(self._clocks.device) for name in _KEPT}
        self._clocks = torch.tensor(arrays["clocks"]).to(self._clocks.device)

    def move_on(self, model: FarModel, random: np.random.Generator) -> None:
        """Let the model run on unseen, so that its errors grow as they do in use. Then send some
        scenes back to one of the reference's states."""
        config = self._config
        steps = int(
            config.skip * (self._last / config.labelled_steps(0)) ** 0.5 * random.random() ** 2
        )
        kept = {name: x.cpu().numpy() for name, x in self._kept.items()}
        rock = self._label("rock", "contact")[0].cpu().numpy()
        moved = self._skipper.run(model, kept, rock, steps)
        clocks = self._clocks.cpu().numpy() + steps
        chosen = (random.random(config.batch) < config.restart) | (clocks > self._last)
        starts = (self._last + 1) * random.random(config.batch) ** 2
        starts *= random.random(config.batch) > _FROM_THE_START
        clocks = np.where(chosen, starts.astype(int) // SPARSE * SPARSE, clocks)
        self._clocks = torch.tensor(clocks).to(self._clocks)
        fresh = torch.tensor(chosen).to(self._clocks.device)
        for name, domain in _KEPT.items():
            own = torch.tensor(moved[name]).to(self._kept[name])
            where = fresh[self._graph[f"{domain}.scene"]]
            self._kept[name] = torch.where(where, self._label(name, domain), own)

    def losses(self, proposer: Proposer) -> Tensors:
        """Run one stretch, and return its mean losses."""
        config, ops, channels = self._config, self._ops, self._channels
        held, flows, (ages,) = (self._kept[name] for name in _KEPT)
        amounts = held[:channels]
        kelvin = self._kelvin(held)
        amounts = amounts * (1 + config.noise * torch.randn_like(amounts))
        lanes = held[-2:]
        steepest = _STEEPEST * (self._weights / self._units)
        sums = dict.fromkeys(("matter", "kelvin", "correction"), torch.zeros(()).to(kelvin))
        lost = wanted = torch.zeros_like(kelvin)
        for _ in range(config.unroll):
            hidden = dict(zip((*LANES, *FLOWS, AGE), (*lanes, *flows, ages), strict=True))
            amounts, kelvin, proposal, walls, cut = self._step(proposer, amounts, kelvin, hidden)
            lanes, flows = (torch.stack([proposal[x] for x in names]) for names in (LANES, FLOWS))
            ages = proposal[AGE].detach()
            _cut_off(amounts, steepest)
            _cut_off(flows, _STEEPEST * steepest.max())
            before = self._label("lost", "region")[0]
            self._clocks = self._clocks + 1
            right = self._label("held", "region")
            gaps = (amounts - right[:channels]) / self._units
            sums["matter"] = sums["matter"] + (self._weights * _size(gaps, _SMOOTHING)).sum()
            sums["kelvin"] = sums["kelvin"] + self._kelvin_error(kelvin, right)
            sums["correction"] = sums["correction"] + cut
            lost, wanted = lost + walls, wanted + (before + self._label("lost", "region")[0]) / 2
        capacity = capacity_of(ops, list(amounts), self._properties)
        held = torch.cat([amounts, (kelvin * capacity / _KELVIN)[None], lanes])
        self._kept = {"held": held.detach(), "flows": flows.detach(), "ages": ages[None]}
        losses = {name: value / config.unroll for name, value in sums.items()}
        losses["walls"] = (lost - wanted).abs().sum() / (wanted.abs().sum() + 1)
        weights = {"kelvin": _KELVIN_WEIGHT, "walls": _WALL_WEIGHT}
        weights["correction"] = config.correction_weight
        parts = [weights.get(name, 1) * x for name, x in losses.items()]
        return losses | {"total": torch.stack(parts).sum()}

    def _step(
        self, proposer: Proposer, amounts: torch.Tensor, kelvin: torch.Tensor, hidden: Tensors
    ) -> tuple[torch.Tensor, torch.Tensor, Tensors, torch.Tensor, torch.Tensor]:
        """The next amounts and temperatures, the proposal, the heat lost to walls, and the share of
        the proposal that was taken back.

        Matter and heat pass no gradient to each other: their huge partial derivatives would have to
        cancel. The rock is the reference's, because it changes too slowly for a stretch to teach.
        """
        ops, properties = self._ops, self._properties

        def named(values: Iterable[torch.Tensor]) -> Tensors:
            return {f"region.amount.{i}": x for i, x in enumerate(values)}

        rows = amounts.unbind()
        capacity = capacity_of(ops, rows, properties)
        data = self._graph | hidden | named(rows)
        data["region.heat"] = kelvin.detach() * capacity / _KELVIN
        proposal = proposer(ops, data, properties)
        data |= proposal
        rounds = residual.rounds(ops, data, properties)
        asked = torch.stack([proposal[f"port.flow.{i}"] for i in range(len(rows))]).relu()
        legal = sum(x.sum() / self._units[i, 0] for own in rounds for i, x in own.flows.items())
        cut = (asked / self._units).sum() - legal
        cut = cut / ((asked.detach() / self._units).sum() + len(kelvin))

        data |= named(amounts.detach())
        data["region.heat"] = kelvin * capacity.detach() / _KELVIN
        data["cell.energy"] = self._label("rock", "contact")[0]
        exchanged = heat.exchange(ops, data, properties, proposer.layout.stride)
        carried = exchanged["region.heat"]
        for before, flows, _ in rounds:
            flows = {i: x.detach() for i, x in flows.items()}
            moved = residual.Round([x.detach().relu() for x in before], flows, [])
            carried = residual.carry(ops, carried, moved, properties)
        after = torch.stack(rounds[-1].after).relu()
        capacity = capacity_of(ops, after.detach().unbind(), properties)
        walls = ops.collect(exchanged["contact.heat"], "contact.region") / (1 << HEAT_BITS)
        # A region that has all but emptied has only rounding errors left to divide.
        known = capacity > 1e-4 * capacity_of(ops, amounts.detach().unbind(), properties) + 1
        kelvin = torch.where(known, temperature_of(ops, carried, capacity), kelvin)
        return after, kelvin, proposal, walls, cut

    def _kelvin(self, held: torch.Tensor) -> torch.Tensor:
        capacity = capacity_of(self._ops, held[: self._channels].unbind(), self._properties)
        return temperature_of(self._ops, held[self._channels], capacity)

    def _kelvin_error(self, kelvin: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        """The mean over the volume that is not vacuum. Large errors count by their logarithm."""
        volume = (
            (right[: self._channels] / self._units).sum(0).minimum(self._graph["region.volume"])
        )
        gaps = _size((kelvin - self._kelvin(right)) / KELVIN, _SMOOTHING)
        return (volume * gaps.log1p()).sum() / (volume.sum() + 1)

    def _label(self, name: str, domain: str) -> torch.Tensor:
        """(rows, entries) of a label, at each scene's own clock."""
        labels = self._labels[name]
        steps = self._clocks // (SPARSE if name in ("flows", "rock", "ages") else 1)
        index = steps[self._graph[f"{domain}.scene"]].expand(1, *labels.shape[1:])
        return labels.gather(0, index)[0]


def _is_index(name: str) -> bool:
    return name.endswith((".region", ".cell", ".scene"))


def _size(x: torch.Tensor, smoothing: float) -> torch.Tensor:
    return (x * x + smoothing**2).sqrt() - smoothing


def _cut_off(x: torch.Tensor, steepest: torch.Tensor) -> None:
    if x.requires_grad:
        x.register_hook(lambda gradient: gradient.nan_to_num(0.0).clamp(-steepest, steepest))
