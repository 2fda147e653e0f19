"""One world on several processes, each with a strip of its rows. See docs/machines.md."""

from nca.distributed.posted import Posted
from nca.distributed.ranks import RankLost
from nca.distributed.world import StripWorld

__all__ = ["Posted", "RankLost", "StripWorld"]
