"""The network for a rule: heads for the processes that it has, and no others."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from nca.heads import MAX_KINDS, Heads, heads_from
from solvers.faces import DIRECTIONS
from solvers.properties import conductivity_of, properties_of
from training.rules.check import Findings

_WIDTHS = {"powder": (24, 16), "liquid": (24, 16), "gas": (8,), "heat": (24, 12)}


def heads_for(findings: Findings, widths: Sequence[int] | None = None) -> Heads:
    """Both heads of each process."""
    table = {}
    for process in findings.processes:
        for direction in DIRECTIONS:
            own = _heat(findings) if process == "heat" else _matter(findings, process, direction)
            sizes = _WIDTHS[process] if widths is None else widths
            common = {"view": findings.view, "mirrored": findings.mirrored, "hidden": 0}
            table[f"{process}_{direction}"] = own | common | {"widths": sizes}
    return heads_from(table)


def _heat(findings: Findings) -> dict[str, Any]:
    materials = (*findings.description.masses, *findings.description.fillers)
    return {
        "views": ["conductance", "capacity", "warmth"],
        "differences": ["temperature_coarse", "temperature_fine"],
        "around": ["conductance", "capacity"],
        "kinds": _edges([conductivity_of(material) for material in materials]),
        "drives": ["stronger"],
        "lead": "temperature",
    }


def _matter(findings: Findings, process: str, direction: str) -> dict[str, Any]:
    mobile = findings.description.mobile
    own = [material for material in mobile if material.phase == process]
    others = {material.phase for material in mobile} - {process, "gas"}
    if process == "gas":
        views, around = ["amount", "trace", *["fill"] * bool(others)], ["open", "amount"]
        drives = ["level_share", "push", "pull", *["held", "drawn"] * bool(others)]
    else:
        views, around = ["fill", "brim", "trace"], ["open", "fill"]
        # These three never overfill a cell, so they are all that an incompressible rule gets.
        drives = ["level_share", "excess_share", "room_share"]
        drives += ["held", "push", "pull"] * findings.compresses
        if others:
            views, around, drives = [*views, "powder"], [*around, "powder"], [*drives, "drawn"]
    if findings.view > (process != "gas"):
        drives += [f"{way}_{k + 1}" for way in ("along", "beside") for k in range(findings.view)]
    if len(own) > 1:
        views += ["share"]
        drives += ["own", "blend", *["sink", "rise"] * (direction == "down")]
    return {
        "views": views,
        "differences": ["amount", "trace"],
        "around": around,
        "kinds": _edges([channel.density for channel in properties_of(own, 0).channels]),
        "drives": drives,
        "lead": process if direction == "side" else "",
    }


def _edges(values: Sequence[int]) -> list[int]:
    """Numbers that lie between these, so that any other falls in with the nearest."""
    edges = [math.isqrt(low * high) for low, high in pairwise(sorted(set(values)))]
    return edges[:: math.ceil(len(edges) / MAX_KINDS) or 1]
