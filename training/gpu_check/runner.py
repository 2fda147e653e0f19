"""Checks in processes of their own, so that one which hangs or crashes still leaves a report."""

import multiprocessing
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from textwrap import indent

from solvers.errors import Error

# A check yields the lines of its report, and raises if it fails. All of them compile at once. One
# that yields ALONE goes on when the others wait or have ended, and so can time things.
Check = Callable[[], Iterator[str]]
ALONE = "waiting"
_PASSED, _FAILED = "passed", "FAILED"


def run(checks: Mapping[str, Check], ready: float, turn: float, done: float) -> tuple[str, bool]:
    """The report, and whether all passed.

    In seconds: each must wait or have ended by `ready`, has one `turn` alone, and ends by `done`.
    """
    began = time.monotonic()
    running = {name: _Running(check) for name, check in checks.items()}
    try:
        for own in running.values():
            own.listen(began + ready)
        for own in running.values():
            if own.status == ALONE:
                own.listen(min(time.monotonic() + turn, began + done))
    finally:
        for own in running.values():
            own.process.kill()
    sections = [
        f"{name}: {own.status}\n" + indent("".join(f"{x}\n" for x in own.lines), "  ")
        for name, own in running.items()
    ]
    passed = sum(own.status == _PASSED for own in running.values())
    title = f"{passed} of {len(checks)} checks passed, in {time.monotonic() - began:.0f} s\n"
    return "\n".join([title, *sections]), passed == len(checks)


class _Running:
    def __init__(self, check: Check) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other = context.Pipe()
        self.process = context.Process(target=_serve, args=(check, other))
        self.process.start()
        other.close()
        self.lines: list[str] = []
        self.status = ""

    def listen(self, deadline: float) -> None:
        """Let it go on, until it waits or ends. If it is late, it is ended."""
        try:
            if self.status == ALONE:
                self._pipe.send(None)
            self.status = "OUT OF TIME"
            while self._pipe.poll(max(deadline - time.monotonic(), 0)):
                if (line := self._pipe.recv()) in (ALONE, _PASSED, _FAILED):
                    self.status = line
                    break
                self.lines.append(line)
        except (EOFError, OSError):
            self.process.join(1)
            self.status = f"CRASHED with status {self.process.exitcode}"
        if self.status != ALONE:
            self.process.kill()
            self.process.join(5)  # the next one may need the GPU's memory


def _serve(check: Check, pipe: Connection) -> None:
    warnings.showwarning = lambda message, *_: pipe.send(f"warning: {message}")
    try:
        for line in check():
            pipe.send(line)
            if line == ALONE:
                pipe.recv()
        pipe.send(_PASSED)
    except Exception as error:
        pipe.send(str(error) if isinstance(error, Error) else traceback.format_exc(-4).strip())
        pipe.send(_FAILED)
