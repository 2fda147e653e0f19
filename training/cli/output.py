"""Progress for stderr, and tables and JSON for stdout."""

import io
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeVar

T = TypeVar("T")

_LOG_INTERVAL = 5.0  # seconds between lines of progress, where there is no terminal
_SHARES = ("moving", "rock")  # the keys of a benchmark that are shown in percent


def _is_later_rank() -> bool:
    """Whether `torchrun` started this process, and as another rank than the first."""
    if "RANK" not in os.environ:
        return False
    from nca.distributed.ranks import place

    return place()[0] > 0


@contextmanager
def rank_0_only() -> Iterator[None]:
    """Under `torchrun`, only rank 0 prints results. Any rank may report an error."""
    with redirect_stdout(io.StringIO() if _is_later_rank() else sys.stdout):
        yield


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[..., None]]:
    """Yields `advance(amount, note)`. It draws a bar in a terminal, and writes lines to a log."""
    if _is_later_rank():
        yield lambda amount=1, note="": None
        return
    if sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = (*bars.Progress.get_default_columns(), bars.TextColumn("{task.fields[note]}"))
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total, note="")
            yield lambda amount=1, note="": bar.update(task, advance=amount, note=note)
        return

    done, last = 0, -math.inf

    def advance(amount: int = 1, note: str = "") -> None:
        nonlocal done, last
        done += amount
        if done >= total or time.monotonic() - last >= _LOG_INTERVAL:
            last = time.monotonic()
            print(f"{label}: {done:,}/{total:,} {note}".rstrip(), file=sys.stderr, flush=True)

    yield advance


def compiling_notes() -> Callable[[str], None]:
    """A listener that says on stderr what is being compiled, every few seconds."""
    began, last = time.monotonic(), -math.inf

    def note(name: str) -> None:
        nonlocal last
        if (now := time.monotonic()) - last >= _LOG_INTERVAL and not _is_later_rank():
            last, line = now, f"compiling {name}, which is then kept: {now - began:.0f} s so far"
            print(line, file=sys.stderr, flush=True)

    return note


def track(label: str, items: Sequence[T]) -> Iterator[T]:
    """The items, with progress shown as each one is done."""
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance()


def print_table(rows: Sequence[Sequence[str]], labels: int = 1) -> None:
    """Aligned columns. The first `labels` of them are text, and the rest are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        print("  ".join(x.ljust(w) if i < labels else x.rjust(w) for i, (x, w) in cells).rstrip())


def print_rows(
    title: str, columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]], notes: Sequence[str]
) -> None:
    """A benchmark's table. `columns` gives each heading's key, and those of text come first."""
    cells = [[_cell(row, key) for key in columns.values()] for row in rows]
    labels = sum(isinstance(row.get(key), str) for row in rows[:1] for key in columns.values())
    print(title)
    print_table([list(columns), *cells], labels)
    for note in notes:
        print(note)


def _cell(row: Mapping[str, Any], key: str) -> str:
    """A value, to three digits or more. The key "a.b" stands for `row["a"]["b"]`."""
    outer, _, inner = key.partition(".")
    value = row[outer].get(inner, math.nan) if inner else row[key]
    if not isinstance(value, float):
        return str(value)
    if key in _SHARES or math.isnan(value):
        return percent(value)
    return f"{value:,.0f}" if value >= 99.9 else f"{value:#.3g}"


def print_json(result: Any) -> None:
    """Strict JSON: what could not be measured is null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=1))


def give_or_take(mean: float, spread: float, shown: Callable[[float], str] | None = None) -> str:
    """A figure with its spread, if it has one. By default both are shares."""
    return " ± ".join(map(shown or percent, [mean] if math.isnan(spread) else [mean, spread]))


def percent(share: float) -> str:
    """A share, with enough digits to tell small ones apart."""
    return "-" if math.isnan(share) else f"{100 * share:.{2 if share < 0.1 else 0}f}%"
