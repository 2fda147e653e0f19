"""The config for learning from a finer teacher."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from nca.heads import heads_from
from solvers.errors import Error
from solvers.settings import between
from training.settings import Batch, HeatSpeed, HeldOutSide, Settings, Share, Steps, Ticks, Weight

_MAX_POOL_CELLS = 1 << 20
_VECTOR, _WIDEST = 16, 256  # cells: on any machine, a scene is whole vectors, and one window


@dataclass(frozen=True)
class FinerConfig(Settings):
    """Checked settings. Make one with the `of` of one of `CONFIGS`."""

    learning_rate: Share
    checkpoint_every: Steps
    evaluate_every: Steps
    physics: Literal["inertial", "top_down"]
    size: Annotated[int, between(_VECTOR, _WIDEST)]
    batch: Batch
    pool: Annotated[int, between(1, 4096)]
    repeats: Annotated[int, between(1, 10**6)]
    materials: str
    heat_speed: HeatSpeed
    lead: Annotated[int, between(0, 256)]
    unroll: Annotated[int, between(1, 64)]
    momentum_weight: Weight
    calm_share: Share
    evaluate_size: HeldOutSide
    evaluate_ticks: Ticks
    network: str
    heads: dict[str, Any]

    def __post_init__(self) -> None:
        if self.pool * self.batch * self.size**2 > _MAX_POOL_CELLS:
            raise Error(f"pool × batch × size² is over the limit of {_MAX_POOL_CELLS:,} cells")
        if self.size % _VECTOR:
            raise Error(f"size must be a multiple of {_VECTOR}, not {self.size}")
        if (own := heads_from(self.heads)[0].PHYSICS) != self.physics:
            raise Error(f"its heads are those of physics {own}, and not {self.physics}")


class InertialConfig(FinerConfig):
    DEFAULTS = "inertial.toml"


class TopDownConfig(FinerConfig):
    DEFAULTS = "top_down.toml"


CONFIGS = {"inertial": InertialConfig, "top_down": TopDownConfig}
