"""The old name of `training.bench.collapse`, until the tests use the new one."""

import sys

from training.bench import collapse

sys.modules[__name__] = collapse
