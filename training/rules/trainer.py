"""Training on a user's own rule: which kind of network it gets."""

from pathlib import Path
from typing import Any

from nca.network import Factory
from solvers.files import PathLike
from training import checkpoint
from training.plugins import load_object
from training.rules.check import Findings, Teacher, check
from training.rules.config import NETWORKS, RuleConfig
from training.rules.dense import DenseRun
from training.rules.run import held_out_trial
from training.rules.sparse.module import ModuleRun
from training.rules.sparse.run import PART, SparseRun, tried
from training.rules.sparse.search import Search
from training.run import MODEL, Report


def train(
    teacher: Teacher,
    config: RuleConfig,
    out: PathLike,
    resume: bool = False,
    findings: Findings | None = None,
    report: Report = lambda step, figures: None,
    command: str = "",
    factory: Factory | None = None,
) -> dict[str, float]:
    """Check the rule unless that was done, train into `out`, and return the held-out figures.

    `factory` builds your own module, as `config.network` does.
    """
    findings = findings or check(teacher, config)
    begun = (Path(out) / checkpoint.NAME).exists()
    if not begun:
        findings.insist()
    findings = findings.resuming(Path(out) / MODEL) if resume else findings
    search, trial = Search(teacher, findings, config), held_out_trial(teacher, findings, config)
    arguments = config, out, resume, report, command
    shared: dict[str, Any] = {"findings": findings, "trial": trial}
    if factory or config.network not in NETWORKS:
        factory = factory or load_object(config.network)
        return ModuleRun.train(*arguments, **shared, search=search, factory=factory)
    known, sparse = [], findings.sparse
    if begun:
        sparse = PART in checkpoint.Checkpoint.load(Path(out)).parts
    elif findings.either:
        known = tried(search, findings, config, trial)
    if sparse or known:
        return SparseRun.train(*arguments, **shared, search=search, known=known)
    return DenseRun.train(*arguments, **shared, teacher=teacher)
