"""The check before training: what a rule moves, whether it leaks, and how far it reaches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from nca.heads import MAX_SUBSTEPS
from nca.model import Model, layout_in
from nca.rules.description import Description
from nca.rules.frames import Contents, Frame, read_frame, state_of
from solvers.errors import Error, within
from solvers.perception.drives import MAX_VIEW
from solvers.rule import classic
from solvers.settings import between, checked
from training.rules import calibrate, needs, reach
from training.rules.config import MAX_HORIZON, RuleConfig
from training.rules.function import Function, fresh_frame
from training.rules.recording import Recording

Teacher = Function | Recording

_LEAK = 5e-7  # of a total in one tick: more than rounding in float32 explains
_HEAT_LEAK = 1e-3
_HORIZON = 6
_SPARSE_REACH = 3
_STEP_RATE = 0.22  # of a difference: what one step evens out, a little under the stable quarter


@dataclass
class Advice:
    """What shapes the network and its training, as far as the settings leave that open."""

    compresses: bool  # whether the rule ever puts more than a cell of liquid or powder in one
    mirrored: bool
    view: Annotated[int, between(0, MAX_VIEW)]
    substeps: Annotated[int, between(1, MAX_SUBSTEPS)]
    horizon: Annotated[int, between(1, MAX_HORIZON)]  # ticks between the frames that it matches


@dataclass
class Findings(Advice):
    """What the check found, and the network that follows from it and from the settings."""

    description: Description  # with its materials as they were measured
    moving: list[str]  # the materials
    processes: list[str]
    leaks: dict[str, float]  # the mean share of a total that a tick adds, where it is not 0
    heat_leak: float
    reach: int  # cells
    probed: bool  # whether that was measured, or is only a lower bound
    steps_needed: int
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # keys without which no model can follow it
    advised: list[str] = field(default_factory=list)  # and those without which one does, poorly
    memory: list[str] = field(default_factory=list)  # the `other` arrays that the model keeps
    sparse: bool = False  # whether only a sparse network can express it
    either: bool = False  # whether a sparse one is tried before a dense one
    certain: bool = False  # whether it is known not to be random
    sweeps: int = 0  # if all that it does is even things out
    sweep_rate: float = 0.0  # the share of a difference that crosses a face in each

    @property
    def sees(self) -> int:
        """How many cells away the network feels a change in one tick."""
        return (self.view + 1) * self.substeps

    def resuming(self, model_path: Path) -> "Findings":
        """With the advice that a run began with, if it has a model yet. Today's may differ."""
        if not model_path.exists():
            return self
        header, _ = Model.read(model_path)
        with within(f"cannot resume from {model_path}"):
            then = checked(header.get("about", {}), dict[str, Any]).get("check")
            if (description := layout_in(header)[2]) is None or not isinstance(then, dict):
                raise Error("it is not a model of a rule of your own")
            advice = checked({x.name: then.get(x.name) for x in fields(Advice)}, Advice)
        return replace(self, description=description, **vars(advice))

    def insist(self, advised: bool = False) -> None:
        """Refuse a description that lacks a key, or also one that would do better with one."""
        if lacking := self.missing + self.advised * advised:
            raise Error("; ".join(lacking))

    def summary(self) -> dict[str, Any]:
        """As plain values."""
        return {k: v for k, v in vars(self).items() if k != "description"} | {"sees": self.sees}

    def lines(self) -> list[str]:
        """The report."""
        moves = ", ".join(self.moving + ["heat"] * ("heat" in self.processes))
        lines = [f"moves: {moves}"]
        for name, share in self.leaks.items():
            verb = "gains" if share > 0 else "loses"
            lines.append(
                f"LEAK: the rule {verb} {100 * abs(share):.2g}% of its {name} a tick. "
                "The model cannot, so the two will drift apart"
            )
        if self.heat_leak > _HEAT_LEAK:
            lines.append(
                f"LEAK: the rule makes or loses {100 * self.heat_leak:.2g}% of the heat that it "
                "moves, with the best specific heats that were found. The model cannot"
            )
        if len(lines) == 1:
            lines.append("leaks: none")
        description = self.description
        made = [m.name for m in description.unconserved] + ["heat"] * (
            not description.heat_conserved
        )
        for label, names in (
            ("makes or destroys", made),
            ("in whole cells", [m.name for m in description.whole]),
            ("sees", description.given),
            ("remembers", self.memory),
        ):
            lines += [f"{label}: {', '.join(names)}"] if names else []
        warnings = [f"WARNING: {text}" for text in self.warnings + self.advised]
        return [*lines, *self._reach_lines(), *warnings]

    def _reach_lines(self) -> list[str]:
        bound = "" if self.probed else "at least "
        steps = "one step" if self.substeps == 1 else f"{self.substeps} steps"
        lines = [f"reach: {bound}{self.reach} cell{'s' * (self.reach > 1)} a tick"]
        if self.sparse:
            return [*lines, "network: sparse"]
        if self.reach > self.view + 1:
            offers = [f"--view {view} --substeps {steps}" for view, steps in self._offers()]
            lines[0] += f", farther than one step with this view can see ({self.view + 1}). " + (
                f"These see as far: {', or '.join(offers)}" if offers else "No network does"
            )
        lines.append(f"network: view {self.view} and {steps} a tick, which sees {self.sees}")
        if self.horizon > 1:
            lines[-1] += f". It will match blurred frames {self.horizon} ticks apart"
        if self.substeps < self.steps_needed:
            lines[-1] += f". It may lag behind the rule: try --substeps {self.steps_needed}"
        return lines + ["but first a sparse network, which is kept if it is accurate"] * self.either

    def _offers(self) -> list[tuple[int, int]]:
        """The narrowest view for each number of steps."""
        views = {math.ceil(self.reach / (view + 1)): view for view in range(MAX_VIEW, -1, -1)}
        return sorted((view, steps) for steps, view in views.items() if steps <= MAX_SUBSTEPS)


def check(teacher: Teacher, config: RuleConfig) -> Findings:
    """Look at some ticks of a rule."""
    description = Description(config.description)
    frames = teacher.samples(description, config.size)

    def read() -> list[reach.Pair]:
        return [(read_frame(description, x), read_frame(description, y)) for x, y in frames]

    missing, memory = needs.miscast(description, frames), _memory(description, teacher, frames)
    if isinstance(teacher, Function):
        missing += needs.undescribed(description, teacher, frames)
    pairs = read()
    warms = description.temperature is not None and any(_warms(*pair) for pair in pairs)
    leak, warnings = 0.0, []
    if not description.heat_conserved:
        warms = any((before.kelvin != after.kelvin).any() for before, after in pairs)
    elif warms:
        heats = calibrate.specific_heats(pairs)
        leak = calibrate.heat_leak(pairs, heats)
        description = calibrate.with_specific_heats(description, pairs, heats)
        pairs = read()
        if calibrate.heat_leak(pairs) > leak + _HEAT_LEAK:
            warnings.append(
                "the rule's heat capacities lie farther apart than a world's can, "
                "so the model's temperatures will differ from the rule's"
            )
    moving = [
        m
        for m in description.mobile
        if any((x.kilograms[m] != y.kilograms[m]).any() for x, y in pairs)
    ]
    moved = [material.phase for material in moving] + ["heat"] * warms
    processes = [process.name for process in classic().processes if process.moves[0] in moved]
    if not processes:
        raise Error(f"{teacher.name} changes none of the masses or temperatures that are described")

    leaks = _leaks(description, pairs)
    missing += needs.made(description, pairs, leaks) + needs.heated(description, leak)
    grains = [m for m in needs.in_whole_cells(description, pairs) if m in moving]
    grains = [
        m for m in grains if m.name not in leaks and not description.said("mass", m.name, "whole")
    ]
    # Where terrain values alone say what is where, there is nothing but whole cells.
    ids = [] if description.masses or description.kilograms or config.shaped else grains
    advised = [
        f"the rule moves {m.name} in whole cells: add whole = true to [mass.{m.name}]"
        for m in grains
        if m in description.masses
    ]
    warnings += _limits(description, pairs) + _counters(frames, memory)
    mirrored = probed = certain = False
    steady = all(material in description.masses for material in moving)
    if isinstance(teacher, Function):
        probed, certain, mirrored, more = _behaviour(description, teacher, frames, memory)
        steady &= certain
        warnings += more
    elif teacher.edits:
        warnings.append(f"the map was edited after {teacher.edits} frames, which are left out")

    if probed and isinstance(teacher, Function):
        felt, needed, _ = reach.tested_front(description, teacher, frames)
        felt = max(felt, reach.probed(description, teacher, frames))
    else:
        felt, needed, _ = reach.recorded_front(description, pairs)
    if even := reach.diffusion([x for pair in pairs for x in reach.fields(description, *pair)]):
        felt, needed = max(felt, even.sweeps), min(math.ceil(even.rate / _STEP_RATE), even.sweeps)
    needed = min(max(needed, 1), MAX_SUBSTEPS)
    substeps = config.substeps or needed
    view = config.view
    if view is None:
        view = 0 if even and substeps >= needed else min(math.ceil(felt / substeps) - 1, 2)
        # Whether liquid is held up is not in every frame, but matters to nearly every rule.
        view = max(view, int(any(material.phase != "gas" for material in moving)))
    # No network can match such a rule cell for cell, but it can follow where the matter goes.
    loose = bool(moving) and not even and (felt > (view + 1) * substeps or not steady)
    names = [material.name for material in moving]
    if warms and description.heat_conserved:
        description = calibrate.with_conductivities(description, pairs, substeps)
    if ids:
        everything = {m.name: {"whole": True} for m in description.mobile}
        description = needs.with_keys(description, {"mass": everything})
    unusual = description.given + description.whole + description.unconserved
    sparse = bool(unusual) or not description.heat_conserved
    sparse |= config.network not in ("auto", "dense")
    if sparse and config.shaped:
        raise Error(
            "given, whole and conserved = false need a sparse network, which finds its own shape: "
            "leave out view, substeps, horizon, widths and network"
        )
    if memory and config.shaped:
        warnings, memory = [*warnings, _blind(memory, "a dense network")], []
    description = needs.with_distinct_solids(needs.with_planes(description, frames, memory))
    if (
        (sparse := sparse or bool(memory))
        and felt > _SPARSE_REACH
        and not (even or description.whole)
    ):
        warnings.append(
            f"a sparse network sees {_SPARSE_REACH} cells, so it may lag behind the rule"
        )
    return Findings(
        description=description,
        moving=names,
        processes=processes,
        compresses=any(_overfilled(after) for _, after in pairs),
        leaks=leaks,
        heat_leak=leak,
        reach=felt,
        probed=probed,
        steps_needed=needed,
        mirrored=mirrored,
        view=view,
        substeps=substeps,
        horizon=config.horizon or (_HORIZON if loose and not sparse else 1),
        warnings=warnings,
        missing=missing,
        advised=advised,
        memory=memory,
        sparse=sparse,
        either=config.network == "auto" and not (sparse or config.shaped or loose),
        certain=certain,
        sweeps=even.sweeps if even else 0,
        sweep_rate=even.rate / even.sweeps if even else 0.0,
    )


def _memory(description: Description, teacher: Teacher, frames: needs.Frames) -> list[str]:
    """The `other` arrays that the rest depend on, and that a world can keep."""
    like = description.arrays()[0]
    names = [
        name
        for name in description.other
        if all(needs.is_map(x.get(name), x[like]) for pair in frames for x in pair)
    ]
    if not isinstance(teacher, Function):
        return names
    return [name for name in names if needs.depends_on(description, teacher, frames, name)]


def _counters(frames: needs.Frames, memory: list[str]) -> list[str]:
    return [
        f"the rule depends on {name}, which only ever grows, and will pass what a world can hold"
        for name in memory
        if all((after[name] > before[name]).all() for before, after in frames)
    ]


def _blind(names: Sequence[str], model: str) -> str:
    return f"the rule depends on {', '.join(names)}, which {model} cannot see"


def _overfilled(contents: Contents) -> bool:
    dense = [
        x / m.density for m, x in contents.kilograms.items() if m.phase in ("liquid", "powder")
    ]
    return bool(np.max(sum(dense)) > 1.001)


def _warms(before: Contents, after: Contents) -> bool:
    return bool(((after.kelvin != before.kelvin) & (calibrate.capacity(before) > 0)).any())


def _leaks(description: Description, pairs: Sequence[reach.Pair]) -> dict[str, float]:
    leaks = {}
    for material in (m for m in pairs[0][0].kilograms if m not in description.unconserved):
        totals = np.array([[x.kilograms[material].sum() for x in pair] for pair in pairs])
        totals = totals[totals.max(axis=1) > 0]
        shares = (totals[:, 1] - totals[:, 0]) / totals.max(axis=1)
        if np.abs(shares).max(initial=0) > _LEAK:
            leaks[material.name] = float(np.copysign(np.abs(shares).mean(), shares.mean()))
    return leaks


def _limits(description: Description, pairs: Sequence[reach.Pair]) -> list[str]:
    warnings = []
    if any(not np.array_equal(before.solid, after.solid) for before, after in pairs):
        warnings.append("the rule changes solid terrain, which the model never does")
    try:
        for _, after in pairs:
            state_of(description, after)
    except Error as error:
        warnings.append(f"the rule goes past what a world can hold; is `full` right? {error}")
    return warnings


def _behaviour(
    description: Description, rule: Function, frames: needs.Frames, memory: list[str]
) -> tuple[bool, bool, bool, list[str]]:
    """Whether a function repeats for one seed, and for any; if it is symmetric; and warnings."""

    def after(frame: Frame, seed: int = 0, columns: slice = slice(None)) -> np.ndarray:
        contents = read_frame(description, rule.step(description, frame, seed))
        contents = contents.cropped(slice(None), columns)
        kelvin = [] if contents.kelvin is None else [contents.kelvin * calibrate.capacity(contents)]
        return np.array([x / m.density for m, x in contents.kilograms.items()] + kelvin)

    def same(x: np.ndarray, y: np.ndarray) -> bool:
        return bool(np.allclose(x, y, rtol=1e-6, atol=1e-6))

    repeats = steady = mirrored = forgets = True
    flip = slice(None, None, -1)
    for frame, _ in frames[5 :: len(frames) // 4]:
        contents, result = read_frame(description, frame), after(frame)
        repeats &= same(result, after(frame))
        steady &= same(result, after(frame, 1))
        plain, turned = (
            {**frame, **fresh_frame(description, x)}
            for x in (contents, contents.cropped(slice(None), flip))
        )
        blank = after(plain)
        forgets &= not description.other or same(result, blank)
        mirrored &= same(blank, after(turned, 0, flip))
    warnings = []
    if not (steady and repeats):
        warnings.append(
            "the rule is random, or keeps state of its own: the model learns its mean, "
            "or for whole cells its chances"
        )
    elif not (forgets or memory):
        warnings.append(_blind(description.other, "the model"))
    return repeats, steady and repeats, mirrored, warnings
