"""A run that trains a user's own torch module on their own rule.

The module stands where a sparse net would, once for each field and place. It sees whole maps of
features, so it may look as far as it likes, and it gates those same features, unrounded.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nca.heads import RuleHead
from nca.network import Factory, Network
from nca.rules.readings import NEAR
from nca.rules.sparse import UNIT_BITS, Net, Unit
from solvers.errors import Error
from solvers.ops import Array, Ops
from solvers.perception.curves import INPUT_TOP
from solvers.units import ONE
from training.optimiser import Whitened
from training.rules.check import Findings
from training.rules.config import RuleConfig
from training.rules.run import RuleRun
from training.rules.scoring import Trial
from training.rules.sparse.fitting import KNEE, lenient
from training.rules.sparse.graph import sum_of
from training.rules.sparse.search import Search
from training.rules.sparse.tables import OWN, Table, Target
from training.scenes import generator

_POOL = 100_000  # cells in a field's table
_MAPS = 3  # in each update
_RANGE = 2  # an open gate on a feature at its largest gives so many of the rule's largest changes


class ModuleRun(RuleRun):
    """The fields take turns, since each may read what the earlier ones do."""

    def __init__(
        self,
        config: RuleConfig,
        folder: Path,
        command: str,
        findings: Findings,
        trial: Trial,
        search: Search,
        factory: Factory,
    ) -> None:
        super().__init__(config, folder, command, findings, trial)
        if not search.places:
            raise Error("whole cells move by a list of moves, so a module would have nothing to do")
        self._search, self._head = search, search.head_of_moves()
        nets = [net for field in search.places for net in self._gated(field)]
        self._head = replace(self._head, nets=tuple(nets))
        self.network = Network((self._head,), factory, 1, findings.description)
        if not (parameters := [x for x in self.network.parameters() if x.requires_grad]):
            raise Error("the network has no parameters to train")
        self.optimiser = Whitened(parameters)
        self._now: tuple[str, Table, dict[Net, torch.Tensor]] | None = None

    def learn(self, random: np.random.Generator) -> dict[str, float]:
        config, fields = self.config, list(self._search.places)
        turn, part = divmod(self.step * len(fields), config.steps)
        rate = self.optimiser.schedule(part, config.steps, config.learning_rate)
        table, drives = self._table(fields[turn])
        worlds = table.indices["cell"][0] // table.target.free[0].size
        losses = [
            self._descend(table, drives, worlds, np.unique(random.choice(worlds, _MAPS)))
            for _ in range(config.fits)
        ]
        loss = float(np.mean(losses))
        return {"loss/total": loss, f"loss/{fields[turn]}": loss, "learning_rate": rate}

    def _gated(self, field: str) -> list[Net]:
        """A field's nets, with each nearby input that varies, scaled so that its largest is 1."""
        target, nets = self._target(field, self._head), []
        table = Table(target, target.picked(_POOL, generator("train", self.config.seed, 0, 3)))
        largest = table.rows.wanted if table.rows.most is None else table.rows.most
        gain = round(_RANGE * float(np.abs(largest).max()) * table.gain) + 1
        for place, bounds in target.inputs.items():
            near = [x for x in table.names[place] if x.partition(".")[2] in NEAR]
            peaks = {name: np.abs(target.maps(place, name)).max() for name in near}
            for name in (x for x in bounds if ".to_" in x and not x.startswith(field)):
                index = self._head.layout.fields.index(name.partition(".")[0])
                peaks[name] = np.abs(self._search.maps.change(index)).max()
            peaks = {name: float(peak) for name, peak in peaks.items() if peak}
            sums = [
                sum_of([i], [2**UNIT_BITS / x], [bounds[name]])
                for i, (name, x) in enumerate(peaks.items())
            ]
            place_: Any = place
            nets.append(
                Net(field, place_, tuple(peaks), tuple(Unit("sum", (x,)) for x in sums), gain)
            )
        return nets

    def _target(self, field: str, head: RuleHead) -> Target:
        def gates(_: Ops, port: Any, features: Sequence[Array]) -> Sequence[Array]:
            with torch.no_grad():
                parts = torch.from_numpy(np.stack(features, 1)).split(8)
                return list(
                    torch.cat([self.network.run(port, x) for x in parts]).numpy().swapaxes(0, 1)
                )

        return Target(self._search.maps, head, field, self._search.places[field], gates)

    def _table(self, field: str) -> tuple[Table, dict[Net, torch.Tensor]]:
        """A field's rows, and each of its nets' drives, as (maps, faces, drives, H, W)."""
        if not self._now or self._now[0] != field:
            fields = list(self._search.places)
            earlier = [x for x in self._head.nets if fields.index(x.field) < fields.index(field)]
            target, drives = self._target(field, replace(self._head, nets=tuple(earlier))), {}
            for net in (x for x in self._head.nets if x.field == field):
                scales = [
                    x.sums[0].weights[0] * 2.0 ** -(x.sums[0].shift + UNIT_BITS) for x in net.units
                ]
                maps = [
                    (target.maps(net.place, name) * scale).astype(np.float32)
                    for name, scale in zip(net.inputs, scales, strict=True)
                ]
                drives[net] = torch.from_numpy(np.stack(maps, 2)).transpose(0, 1)
            cells = target.picked(_POOL, generator("train", self.config.seed, 0, 3))
            self._now = field, Table(target, cells), drives
        return self._now[1:]

    def _descend(
        self, table: Table, drives: dict[Net, torch.Tensor], worlds: np.ndarray, some: np.ndarray
    ) -> float:
        """One update on the rows of some maps. The table knows the slopes past the module."""
        (chosen,) = np.nonzero(np.isin(worlds, some))
        results: dict[str, torch.Tensor] = {}
        for net, maps in drives.items():
            x = maps[some].flatten(0, 1)
            gates = self.network.run(self._head.port(net), (x.clamp(-1, 1) * INPUT_TOP).trunc())
            result = ((gates[:, ::2] - gates[:, 1::2]) * x).sum(1) * (net.gated / ONE / table.gain)
            shape = (maps.shape[1], *table.target.shape)
            face, _, *cell = np.unravel_index(table.indices[net.place][:, chosen], shape)
            index = np.searchsorted(some, worlds[chosen]) * shape[0] + face
            results[net.place] = result[tuple(torch.from_numpy(i) for i in (index, *cell))]
        rows, values = table.rows.some(chosen), {k: x.detach().numpy() for k, x in results.items()}
        errors, slopes = lenient(rows, rows.errors(values)[0]).errors(values)
        pull = errors / np.sqrt(1 + (errors / KNEE) ** 2) / len(errors)
        terms = [
            (x[: OWN[k]] * torch.from_numpy(slopes[k] * pull)).sum() for k, x in results.items()
        ]
        self.optimiser.descend(torch.stack(terms).sum())
        return float(np.abs(rows.errors(values)[0]).mean())
