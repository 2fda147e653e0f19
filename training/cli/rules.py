"""What `nca train` and `nca eval` do for a user's own rule."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from training.cli.output import percent, print_json, progress

if TYPE_CHECKING:
    from nca.engines import Setup
    from solvers.state import State
    from training.animation import Film
    from training.evaluate import Comparison

Recordings = Annotated[
    list[Path] | None,
    Option("--recording", metavar="FILE.npz", help="Frames from your own game. May be repeated."),
]


def train(
    rule: str | None,
    recordings: Sequence[Path],
    file: Path | None,
    tables: Sequence[Mapping[str, Any]],
    out: Path | None,
    resume: bool,
    words: Sequence[str],
    as_json: bool,
) -> dict[str, Any] | None:
    """Check the rule and, unless `out` is None, train. Returns what there is to report."""
    from nca.rules.description import Description
    from solvers.errors import Error
    from training.rules.check import check
    from training.rules.config import RuleConfig
    from training.rules.function import Function
    from training.rules.recording import Recording
    from training.settings import read_settings

    if rule and recordings:
        raise Error("give --rule or --recording, not both")
    source = Path(rule.rpartition(":")[0] or rule) if rule else recordings[0]
    if not source.exists():
        raise Error(f"cannot read {source}: no such file")
    file, done = file or source.resolve().with_suffix(".toml"), 0
    if not file.exists():
        raise Error(
            f"{file.name} is missing: write there which arrays are the terrain, masses or a "
            "temperature, or name another description as CONFIG (see docs/rules/README.md)"
        )
    described = read_settings(file)
    try:
        RuleConfig.of(described)
    except Error as error:
        raise Error(f"{file.name}: {error}") from None
    config = RuleConfig.of(described, *tables)
    if out and resume:
        from training import checkpoint

        if (out / checkpoint.NAME).exists():
            saved = checkpoint.Checkpoint.load(out)
            if "description" not in saved.settings:
                raise Error(f"cannot resume: {out} is not a run on a rule of your own")
            config, done = RuleConfig.of(saved.settings, described, *tables), saved.step

    scenes = config.scenes
    if scenes and not Path(scenes.rpartition(":")[0]).exists():
        scenes = str(file.parent / scenes)
    teacher = (
        Function(rule, scenes)
        if rule
        else Recording(list(recordings), Description(config.description))
    )
    findings = check(teacher, config)
    report = "\n  ".join([f"checked {teacher.name}", *findings.lines()])
    if out is None:
        print_json(findings.summary()) if as_json else print(report)
        return None
    print(report, file=sys.stderr, flush=True)

    from training.rules import trainer

    # Paths of this machine stay out of the model, which people pass around.
    named = [("--rule", Path(rule).name)] if rule else [("--recording", x.name) for x in recordings]
    command = ["nca", "train", file.name, *(word for pair in named for word in pair), *words]
    command += ["--out", "DIR", "--steps", str(config.steps), "--seed", str(config.seed)]
    with progress("steps", max(config.steps - done, 0)) as advance:

        def tell(step: int, figures: dict[str, float]) -> None:
            errors = [x for name, x in figures.items() if "/tick_" in name and "frozen" not in name]
            worst = percent(max(errors, default=float("nan")))
            advance(1, f"loss {figures['loss/total']:.4f}, largest held-out error {worst}")

        figures = trainer.train(teacher, config, out, resume, findings, tell, shlex.join(command))
    return {"steps": config.steps, "held_out": figures, "check": findings.summary()}


class Comparer:
    """Scores a model against the function or the recordings that the flags name."""

    def __init__(
        self,
        setup: "Setup",
        functions: Sequence[str],
        recordings: Sequence[Path],
        scenes: str,
        fixed: bool,
    ) -> None:
        """`fixed` is whether other flags tried to change the physics."""
        from solvers.errors import Error

        description = getattr(setup.model, "description", None)
        if description is None:
            raise Error(
                "--rule takes KEY=VALUE, such as retention=0.95; to compare with your own rule or "
                "recording, give the --model that was trained on it"
            )
        if len(functions) + bool(recordings) != 1:
            raise Error("this model learned your own rule: give one --rule, or a --recording")
        if fixed:
            raise Error("your own rule has its own constants, materials and speed of heat")
        self._setup, self._description = setup, description
        self._functions, self._recordings, self._scenes = functions, recordings, scenes
        self.name = ", ".join(map(str, [*functions, *recordings]))

    def runs(
        self, maps: "Mapping[str, State]", ticks: int, size: int, seeds: int, film: "Film | None"
    ) -> "dict[str, Comparison]":
        """One comparison for each map, or unseen scene, or run of the recordings."""
        from solvers.errors import Error
        from training.rules.function import Function
        from training.rules.scoring import compare, function_trials, recorded_trials

        description = self._description
        runs: dict[str, Comparison] = {}
        if self._functions:
            function = Function(self._functions[0], self._scenes)
            trials = function_trials(description, function, maps, ticks, size, seeds)
        elif maps:
            raise Error("a recording has its own maps: leave MAP out")
        else:
            trials = recorded_trials(description, self._recordings, ticks)
        with progress("ticks", sum(trial.ticks[-1] for trial in trials)) as advance:
            for trial in trials:
                camera = None if runs else film
                runs[trial.name] = compare(self._setup, description, trial, advance, camera)
        return runs
