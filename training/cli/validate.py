"""`nca validate`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from training.cli import options
from training.cli.output import percent, print_json, print_table, progress


def command(
    out: Annotated[Path, Option(metavar="FILE", help="The plot, a .png.")] = Path("validate.png"),
    seed: Annotated[int, Option(metavar="S", help="Which unseen world.")] = 0,
    materials: options.Materials = None,
    heat_speed: options.HeatSpeed = None,
    device: options.Device = None,
    model: options.Model = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Run the far field on water and sand for 10,000 ticks, at four times its training side.

    It passes with a mass error under 1%, no leak from a sealed room, at most 2% of the water
    misplaced, and a speed-up above 10 over the numpy rule. A fail exits with status 1.

    Example: nca validate --out validate.png
    """
    from nca.engines import Setup
    from nca.far.model import FarModel
    from solvers.errors import Error
    from solvers.materials import as_materials
    from training.animation import Film
    from training.far import validation
    from training.scenes import busy_world

    if out.suffix.lower() != ".png":
        raise Error(f"cannot write {out}: the plot's name must end in .png")
    Film(out)  # checks the place, so that a long run is never wasted
    setup = Setup.checked(engine="far", model=model, device=device, threads=threads)
    assert isinstance(setup.model, FarModel)
    size, ticks = validation.ENLARGEMENT * validation.training_side(setup.model), validation.TICKS
    world = options.given(materials=as_materials(materials), heat_speed=heat_speed)
    start = busy_world(size, seed, without=("oil", "carbon_dioxide"), **world)
    with progress("ticks", ticks) as advance:
        outcome = validation.run(setup, start, ticks, advance)
    checks = outcome.checks()
    verdict = "pass" if all(checks.values()) else "fail"
    subject = f"far on unseen water and sand at {size}x{size}, {ticks:,} ticks"
    validation.plot(outcome, out, f"{subject}: {verdict}")

    if as_json:
        about = {"passed": verdict == "pass", "checks": checks, "size": size, "ticks": ticks}
        print_json({**about, **outcome._asdict(), "plot": str(out)})
    else:
        print(subject)
        rows = [
            [f"{name} misplaced, by 8x8 blocks", *(percent(x[-1]) for x in methods.values())]
            for name, methods in outcome.misplaced.items()
        ]
        print_table([["", *outcome.misplaced["water"]], *rows])
        print()
        ratios = outcome.speed_up
        lines = [
            ["mass error", percent(outcome.drift), f"under {validation.MOST_DRIFT:.0%}"],
            ["lost by sealed rooms", f"{outcome.leaked:g}", "none"],
            ["water misplaced", rows[0][1], f"at most {validation.MOST_MISPLACED:.0%}"],
            [
                "speed-up over numpy",
                f"{ratios['reference']:.0f}x",
                f"over {validation.LEAST_SPEED_UP:g}x",
            ],
        ]
        lines = [
            [*x, "pass" if ok else "fail"] for x, ok in zip(lines, checks.values(), strict=True)
        ]
        print_table([*lines, ["speed-up over compiled", f"{ratios['compiled']:.1f}x", "", ""]])
        print(f"matter moved in {percent(outcome.moving)} of the cells; wrote {out}")
        print(verdict)
    if verdict == "fail":
        raise Exit(1)
