"""Run every check, write the report to the file that is named, and end with 1 if any failed."""

import sys
from pathlib import Path

from training.gpu_check.checks import CHECKS
from training.gpu_check.runner import run

_READY, _TURN, _DONE = 330, 90, 465  # seconds, which leaves a few of the 8 minutes

if __name__ == "__main__":
    try:
        report = Path(sys.argv[1]).open("w", encoding="utf-8")  # noqa: SIM115
    except OSError as error:
        sys.exit(f"error: cannot write the report: {error}")
    with report:
        print(f"Running {len(CHECKS)} checks, for 8 minutes at most ...", file=sys.stderr)
        text, passed = run(CHECKS, _READY, _TURN, _DONE)
        report.write(text)
    print(f"{text}\nThis report is in {report.name}.")
    sys.exit(not passed)
