"""The old name of `training.bench.game`, until the tests use the new one."""

import sys

from training.bench import game

sys.modules[__name__] = game
