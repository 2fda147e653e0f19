"""`nca train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from training.cli import options
from training.cli.output import percent, print_json, print_table, progress


def command(
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the model, checkpoints and TensorBoard.")
    ],
    config: Annotated[
        Path | None, Argument(metavar="[CONFIG]", help="A TOML file of the settings to change.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="How long to train.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Seeds the scenes and weights.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from DIR's checkpoint, with its settings.")
    ] = False,
    materials: options.Materials = None,
    heat_speed: options.HeatSpeed = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Train an NCA to imitate the reference. With no CONFIG, this trains the shipped model again.

    With --set engine=far, or that key in CONFIG, it trains the far field's graph network.

    Example: nca train --out runs/first --steps 200, then tensorboard --logdir runs
    """
    from training.config import Config
    from training.settings import parse_assignments, read_settings

    flags = options.given(
        steps=steps,
        seed=seed,
        materials=materials and str(materials),
        heat_speed=heat_speed,
        device=device,
    )
    tables = [read_settings(config) if config else {}, parse_assignments(assignments or []), flags]
    settings = _checked(tables) if not resume else None  # bad settings fail before torch loads

    from training import checkpoint, run, trainer
    from training.far import trainer as far_trainer

    done = 0
    if resume and (out / checkpoint.NAME).exists():
        saved = checkpoint.Checkpoint.load(out)
        done, tables = saved.step, [saved.settings, *tables]
    settings = settings or _checked(tables)
    train: Any = trainer.train if isinstance(settings, Config) else far_trainer.train

    # Paths of this machine stay out of the model, which people pass around.
    words = ["nca", "train", *([config.name] if config else []), "--out", "DIR"]
    words += [word for x in assignments or [] for word in ("--set", x)]
    words += ["--steps", str(settings.steps), "--seed", str(settings.seed)]
    with progress("steps", max(settings.steps - done, 0)) as advance:

        def report(step: int, figures: dict[str, float]) -> None:
            water = percent(figures[f"water/tick_{settings.evaluate_ticks}"])
            advance(1, f"loss {figures['loss/total']:.4f}, held-out water misplaced {water}")

        figures = train(settings, out, resume, report=report, command=shlex.join(words))

    model = str(out / run.MODEL) if getattr(settings, "conserving", True) else None
    if as_json:
        print_json({"model": model, "steps": settings.steps, "held_out": figures})
        return
    rows = [
        [name, percent(value), percent(figures.get(f"{name}_frozen", float("nan")))]
        for name, value in figures.items()
        if not name.endswith("_frozen")
    ]
    print_table([["held-out error", "model", "frozen"], *rows])
    print(f"wrote {model}" if model else "an ablation loses matter, so no model was written")
    print(f"watch it with: tensorboard --logdir {shlex.quote(str(out))}")


def _checked(tables: list[dict[str, Any]]) -> Any:
    """The config of whichever engine the settings name."""
    from solvers.errors import unknown
    from training.config import Config
    from training.far.config import FarConfig

    named = [table["engine"] for table in tables if "engine" in table]
    engine = str(named[-1]).lower() if named else "nca"
    if engine not in ("nca", "far"):
        raise unknown("engine to train,", engine, ("nca", "far"))
    rest = [{key: value for key, value in table.items() if key != "engine"} for table in tables]
    return (FarConfig if engine == "far" else Config).of(*rest)
