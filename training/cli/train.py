"""`nca train`."""

import shlex
from pathlib import Path
from typing import Annotated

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
    settings = Config.of(*tables) if not resume else None  # bad settings fail before torch loads

    from training import checkpoint, trainer

    done = 0
    if resume and (out / checkpoint.NAME).exists():
        saved = checkpoint.Checkpoint.load(out)
        done, tables = saved.step, [saved.settings, *tables]
    settings = settings or Config.of(*tables)

    # Paths of this machine stay out of the model, which people pass around.
    words = ["nca", "train", *([config.name] if config else []), "--out", "DIR"]
    words += [word for x in assignments or [] for word in ("--set", x)]
    words += ["--steps", str(settings.steps), "--seed", str(settings.seed)]
    with progress("steps", max(settings.steps - done, 0)) as advance:

        def report(step: int, figures: dict[str, float]) -> None:
            water = percent(figures[f"water/tick_{settings.evaluate_ticks}"])
            advance(1, f"loss {figures['loss/total']:.4f}, held-out water misplaced {water}")

        figures = trainer.train(settings, out, resume, report=report, command=shlex.join(words))

    model = str(out / trainer.MODEL) if settings.conserving else None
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
