"""What `nca train` does for a user's own rule."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from training.cli.options import option
from training.cli.output import percent, print_json, progress

Recordings = Annotated[
    list[Path] | None,
    option("FILE.npz", "Frames from your own game. May be repeated.", "--recording"),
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
    from solvers.errors import Error, within
    from training.rules.check import check
    from training.rules.config import RuleConfig
    from training.rules.files import description_beside, file_of, located
    from training.rules.function import Function
    from training.rules.recording import Recording
    from training.settings import read_settings

    if rule and recordings:
        raise Error("give --rule or --recording, not both")
    source = file_of(rule) if rule else recordings[0]
    if not source.exists():
        raise Error(f"cannot read {source}: no such file")
    file, done = file or description_beside(source), 0
    if not file.exists():
        raise Error(
            f"{file.name} is missing: write there which arrays are the terrain, masses or a "
            "temperature, or name another description as CONFIG (see docs/rules/README.md)"
        )
    described = read_settings(file)
    with within(file.name):
        RuleConfig.of(described)
    config = RuleConfig.of(described, *tables)
    if out and resume:
        from training import checkpoint

        if (out / checkpoint.NAME).exists():
            saved = checkpoint.Checkpoint.load(out)
            if "description" not in saved.settings:
                raise Error(f"cannot resume: {out} is not a run on a rule of your own")
            config, done = RuleConfig.of(saved.settings, described, *tables), saved.step

    teacher = (
        Function(rule, located(config.scenes, file))
        if rule
        else Recording(list(recordings), Description(config.description))
    )
    findings = check(teacher, config)
    if out and done:
        from training.run import MODEL

        findings = findings.resuming(out / MODEL)
    report = "\n  ".join([f"checked {teacher.name}", *findings.lines()])
    if out is None:
        print_json(findings.summary()) if as_json else print(report, flush=True)
        findings.insist(advised=True)
        return None
    if not done:
        findings.insist()
    print(report, file=sys.stderr, flush=True)

    from training.rules import trainer

    # Paths of this machine stay out of the model, which people pass around.
    named = [("--rule", Path(rule).name)] if rule else [("--recording", x.name) for x in recordings]
    command = ["nca", "train", file.name, *(word for pair in named for word in pair), *words]
    command += ["--out", "DIR", "--steps", str(config.steps), "--seed", str(config.seed)]
    with progress("steps", max(config.steps, done)) as advance:
        if done:
            advance(done, "resumed")

        def tell(step: int, figures: dict[str, float]) -> None:
            errors = [x for name, x in figures.items() if "/tick_" in name and "frozen" not in name]
            worst = percent(max(errors, default=float("nan")))
            advance(1, f"loss {figures['loss/total']:.4f}, largest held-out error {worst}")

        figures = trainer.train(teacher, config, out, resume, findings, tell, shlex.join(command))
    return {"steps": config.steps, "held_out": figures, "check": findings.summary()}
