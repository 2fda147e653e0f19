"""The far field's training config. assets/configs/far.toml holds the defaults and explains each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nca.far.model import layout_from
from nca.far.passing import Layout
from solvers import units
from solvers.errors import Error, unknown
from solvers.files import ASSETS
from training.settings import check_ranges, overlaid, read_settings

_WHOLE = {
    "seed": (0, 2**32 - 1),
    "steps": (1, 10**8),
    "threads": (1, 256),
    "size": (16, 1024),
    "groups": (1, 1024),
    "long_groups": (0, 1024),
    "rich_groups": (0, 1024),
    "built_groups": (0, 1024),
    "built_ticks": (1, 10**6),
    "long_ticks": (1, 10**6),
    "skip": (0, 10_000),
    "batch": (1, 256),
    "ticks": (1, 10**6),
    "unroll": (1, 256),
    "checkpoint_every": (1, 10**8),
    "evaluate_every": (1, 10**8),
    "evaluate_size": (16, 2048),
    "evaluate_ticks": (1, 10**6),
}
_REAL = {
    "noise": (0.0, 0.1),
    "restart": (0.0, 1.0),
    "heat_speed": (1.0, units.MAX_HEAT_SPEED),
    "learning_rate": (0.0, 1.0),
    "correction_weight": (0.0, 1e6),
}
_MAX_LABELLED = 1 << 32  # cells × coarse steps, at about a byte each


@dataclass(frozen=True)
class FarConfig:
    """Checked settings. Make one with `FarConfig.of`."""

    engine: str
    seed: int
    steps: int
    device: str
    threads: int
    size: int
    groups: int
    long_groups: int
    rich_groups: int
    built_groups: int
    batch: int
    ticks: int
    long_ticks: int
    built_ticks: int
    materials: str
    heat_speed: float
    learning_rate: float
    unroll: int
    skip: int
    restart: float
    noise: float
    correction_weight: float
    blind: bool
    checkpoint_every: int
    evaluate_every: int
    evaluate_size: int
    evaluate_ticks: int
    layout: dict[str, int]

    @classmethod
    def of(cls, *tables: Mapping[str, Any], **settings: Any) -> "FarConfig":
        """The shipped config, with these tables and then these settings on top."""
        table = overlaid(read_settings(ASSETS / "configs" / "far.toml"), *tables, settings)
        check_ranges(table, _WHOLE, _REAL)
        for key in table["layout"]:
            if key not in Layout._fields:
                raise unknown("field of the layout,", key, Layout._fields)
        config = cls(**table)
        steps = [config.labelled_steps(group) for group in range(config.all_groups)]
        if min(steps) < config.unroll:
            raise Error("ticks, long_ticks and built_ticks must be at least unroll × stride")
        if sum(steps) * config.batch * config.size**2 > _MAX_LABELLED:
            raise Error("groups × batch × size² × ticks is too large: the labels would pass 4 GB")
        return config

    @property
    def all_groups(self) -> int:
        """How many groups there are."""
        return self.groups + self.long_groups + self.rich_groups + self.built_groups

    def kind_of(self, group: int) -> str:
        """ "plain", "long", "rich" or "built"."""
        kinds = ["plain"] * self.groups + ["long"] * self.long_groups + ["rich"] * self.rich_groups
        return kinds[group] if group < len(kinds) else "built"

    def labelled_steps(self, group: int) -> int:
        """The coarse steps in a group's labels."""
        ticks = {"long": self.long_ticks, "built": self.built_ticks}.get(
            self.kind_of(group), self.ticks
        )
        return ticks // self.network_layout().stride

    def network_layout(self) -> Layout:
        """The checked `layout`."""
        return layout_from(self.layout)
