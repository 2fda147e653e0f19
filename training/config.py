"""The NCA's training config."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from nca.heads import heads_from
from solvers.errors import Error, unknown
from solvers.files import canonical
from solvers.rule import Constants
from solvers.settings import between
from training.settings import (
    Batch,
    HeatSpeed,
    HeldOutSide,
    Noise,
    Settings,
    Share,
    Side,
    Steps,
    Ticks,
    Weight,
)

_MAX_POOL_CELLS = 1 << 25


@dataclass(frozen=True)
class Config(Settings):
    """Checked settings. Make one with `Config.of`."""

    DEFAULTS = "nca.toml"

    size: Side
    pool: Annotated[int, between(1, 4096)]
    batch: Batch
    oldest: Annotated[int, between(30, 10**6)]
    noise: Noise
    materials: str
    heat_speed: HeatSpeed
    learning_rate: Share
    fits: Annotated[int, between(0, 10_000)]
    faces: Annotated[int, between(16, 1 << 20)]
    unroll: Annotated[int, between(1, 256)]
    unroll_weight: Weight
    correction_weight: Weight
    checkpoint_every: Steps
    evaluate_every: Steps
    evaluate_size: HeldOutSide
    evaluate_ticks: Ticks
    network: str
    update: Literal["flows", "cells"]
    correction: Literal["local", "global", "none"]
    blind: bool
    rule: dict[str, Any]
    heads: dict[str, Any]

    def __post_init__(self) -> None:
        if self.pool * self.batch * self.size**2 > _MAX_POOL_CELLS:
            raise Error(f"pool × batch × size² is over the limit of {_MAX_POOL_CELLS:,} cells")
        if self.update == "cells" and self.correction == "local":
            raise Error(
                'update = "cells" has no flows to correct: set correction to global or none'
            )
        self.constants()
        heads_from(self.heads)

    @classmethod
    def normalised(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        choices = [key for key in ("update", "correction") if isinstance(table.get(key), str)]
        return {**table, **{key: canonical(table[key]) for key in choices}}

    def check_resumes(self, saved: Mapping[str, Any]) -> None:
        # The same heads can be written in several ways, as features keep their former names.
        same = heads_from(saved.get("heads", self.heads)) == heads_from(self.heads)
        super().check_resumes({**saved, "heads": self.heads} if same else saved)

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
