"""The `nca` command. A subcommand imports what it needs once it runs, so help is instant."""

import sys
from collections.abc import Sequence

import typer

from solvers.compiling import listening
from training.cli import bench, evaluate, export, inspect, run, strips, train, validate, view
from training.cli.output import compiling_notes, rank_0_only

app = typer.Typer(
    help="Heat, liquids, gases and sand, run by a neural cellular automaton that loses nothing."
    "\n\nExample: nca run valley --out run.gif",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.command)
app.command("view")(view.command)
app.command("strips")(strips.command)
app.command("inspect")(inspect.command)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("bench")(bench.command)
app.command("validate")(validate.command)
app.command("export")(export.command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's error is one line, and status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with rank_0_only(), listening(compiling_notes()):
            status = app(arguments or ["--help"], prog_name="nca", standalone_mode=False)
    except typer.Abort:
        return 130
    except MemoryError:
        return _refuse("this machine has too little memory for that")
    except Exception as error:
        from solvers.errors import Error

        if isinstance(error, Error):
            return _refuse(str(error))
        # A wrong flag. Typer's class for these has moved between its releases.
        if hasattr(error, "format_message"):
            return _refuse(error.format_message())
        raise
    return status if isinstance(status, int) else 0


def _refuse(message: str) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return 2
