"""The NCA's training config. assets/configs/nca.toml holds the defaults and explains each."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from nca.heads import heads_from
from solvers import units
from solvers.errors import Error, unknown
from solvers.files import ASSETS, canonical
from solvers.rule import Constants
from training.settings import check_ranges, overlaid, read_settings

_WHOLE = {
    "seed": (0, 2**32 - 1),
    "steps": (1, 10**8),
    "threads": (1, 256),
    "size": (16, 1024),
    "pool": (1, 4096),
    "batch": (1, 1024),
    "oldest": (30, 10**6),
    "fits": (0, 10_000),
    "faces": (16, 1 << 20),
    "unroll": (1, 256),
    "checkpoint_every": (1, 10**8),
    "evaluate_every": (1, 10**8),
    "evaluate_size": (16, 2048),
    "evaluate_ticks": (1, 10**6),
}
_REAL = {
    "noise": (0.0, 0.1),
    "heat_speed": (1.0, units.MAX_HEAT_SPEED),
    "learning_rate": (0.0, 1.0),
    "unroll_weight": (0.0, 1e6),
    "correction_weight": (0.0, 1e6),
}
_CHOICES = {"update": ("flows", "cells"), "correction": ("local", "global", "none")}
_MAX_POOL_CELLS = 1 << 25


@dataclass(frozen=True)
class Config:
    """Checked settings. Make one with `Config.of`."""

    seed: int
    steps: int
    device: str
    threads: int
    size: int
    pool: int
    batch: int
    oldest: int
    noise: float
    materials: str
    heat_speed: float
    learning_rate: float
    fits: int
    faces: int
    unroll: int
    unroll_weight: float
    correction_weight: float
    checkpoint_every: int
    evaluate_every: int
    evaluate_size: int
    evaluate_ticks: int
    network: str
    update: str
    correction: str
    blind: bool
    rule: dict[str, float]
    heads: dict[str, Any]

    @classmethod
    def of(cls, *tables: Mapping[str, Any], **settings: Any) -> "Config":
        """The shipped config, with these tables and then these settings on top."""
        table = overlaid(read_settings(ASSETS / "configs" / "nca.toml"), *tables, settings)
        check_ranges(table, _WHOLE, _REAL)
        for key, choices in _CHOICES.items():
            table[key] = canonical(table[key])
            if table[key] not in choices:
                raise unknown(key, table[key], choices)
        config = cls(**table)
        if config.pool * config.batch * config.size**2 > _MAX_POOL_CELLS:
            raise Error(f"pool × batch × size² is over the limit of {_MAX_POOL_CELLS:,} cells")
        if config.update == "cells" and config.correction == "local":
            raise Error(
                'update = "cells" has no flows to correct: set correction to global or none'
            )
        config.constants()
        heads_from(config.heads)
        return config

    @property
    def conserving(self) -> bool:
        """Whether the result is a model that a `World` can run."""
        return self.correction == "local"

    def constants(self) -> Constants:
        """The constants of the automaton to imitate."""
        return constants_of(self.rule)


def constants_of(changes: Mapping[str, Any]) -> Constants:
    """The reference's constants, with some changed."""
    known = [field.name for field in fields(Constants)]
    for name in changes:
        if name not in known:
            raise unknown("constant of the rule,", name, known)
    return Constants(**changes)
