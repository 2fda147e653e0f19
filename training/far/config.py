"""The far field's training config. assets/configs/far.toml holds the defaults and explains each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nca.far.message_passing import Layout
from nca.far.model import LayoutTable
from solvers import units
from solvers.errors import Error, unknown
from solvers.files import ASSETS
from solvers.settings import checked
from training.settings import check_ranges, overlaid, read_settings

_WHOLE = {
    "seed": (0, 2**32 - 1),
    "steps": (1, 10**8),
    "threads": (1, 256),
    "size": (16, 1024),
    "scenes": (1, 8192),
    "long_scenes": (0, 8192),
    "rich_scenes": (0, 8192),
    "built_scenes": (0, 8192),
    "built_ticks": (1, 10**6),
    "long_ticks": (1, 10**6),
    "skip": (0, 10_000),
    "batch": (1, 256),
    "ticks": (1, 10**6),
    "first_unroll": (1, 1024),
    "unroll": (1, 1024),
    "checkpoint_every": (1, 10**8),
    "evaluate_every": (1, 10**8),
    "evaluate_size": (16, 2048),
    "evaluate_ticks": (1, 10**6),
}
_REAL = {
    "noise": (0.0, 0.1),
    "restart": (0.0, 100.0),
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
    scenes: int
    long_scenes: int
    rich_scenes: int
    built_scenes: int
    batch: int
    ticks: int
    long_ticks: int
    built_ticks: int
    materials: str
    heat_speed: float
    learning_rate: float
    first_unroll: int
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
        config.network_layout()
        steps = [config.labelled_steps(index) for index in range(config.all_scenes)]
        if min(steps) < max(config.unroll, config.first_unroll):
            raise Error("ticks, long_ticks and built_ticks must be at least unroll × stride")
        if sum(steps) * config.size**2 > _MAX_LABELLED:
            raise Error("scenes × size² × ticks is too large: the labels would pass 4 GB")
        return config

    @property
    def all_scenes(self) -> int:
        """How many scenes there are."""
        return self.scenes + self.long_scenes + self.rich_scenes + self.built_scenes

    def kind_of(self, index: int) -> str:
        """ "plain", "long", "rich" or "built"."""
        kinds = ["plain"] * self.scenes + ["long"] * self.long_scenes + ["rich"] * self.rich_scenes
        return kinds[index] if index < len(kinds) else "built"

    def labelled_steps(self, index: int) -> int:
        """The coarse steps in a scene's labels."""
        ticks = {"long": self.long_ticks, "built": self.built_ticks}
        return ticks.get(self.kind_of(index), self.ticks) // self.layout["stride"]

    def unroll_at(self, step: int) -> int:
        """The coarse steps in a stretch, which grow as training goes on."""
        return round(self.first_unroll * (self.unroll / self.first_unroll) ** (step / self.steps))

    def network_layout(self) -> Layout:
        """The checked `layout`."""
        return Layout(**checked(self.layout, LayoutTable, "layout"))
