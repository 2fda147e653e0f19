"""The old name of `training.bench.scale`, until the tests use the new one."""

import sys

from training.bench import scale

sys.modules[__name__] = scale
