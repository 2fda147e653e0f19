"""All the kernels of a world's physics, and the layout that tells a host how to run them."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nca.printers.shaders import buffers, languages
from nca.printers.shaders.buffers import SIDE
from nca.printers.shaders.passes import Pass, Passes
from nca.printers.simulation import Simulation, traced_conversions, traced_tick
from nca.printers.template import FORMAT_VERSION, filled
from solvers.material import capacity_of
from solvers.properties import properties_of
from solvers.trace.step import parameters_of
from solvers.units import FULL

_HERE = Path(__file__).parent
_IO_WORDS = 1 << 16  # besides a word for each cell


class Program(NamedTuple):
    """Kernels in the common language."""

    simulation: Simulation
    kernels: dict[str, Pass]
    tick: list[str]  # the kernels of one tick, in order
    scratch_planes: int
    properties: list[int]
    after_planes: int = 0  # words of `state`

    @classmethod
    def of(cls, simulation: Simulation, sharing: bool = True) -> "Program":
        """Trace and print them. Without `sharing`, they use no workgroup memory."""
        properties = parameters_of(properties_of(simulation.channels, simulation.heat_speed))
        stages, planes = traced_tick(simulation, simulation.channels, False), 0
        kernels: dict[str, Pass] = {}
        for number, stage in enumerate(stages, 1):
            flows = Passes(simulation, stage, sharing)
            stem = "flow" if number == len(stages) else f"stage{number}"
            kernels |= _kernels(stem, flows, "on_map(x, y)")
            planes = max(planes, flows.scratch_planes)
        tick = list(kernels) * simulation.physics.substeps
        if simulation.converts:
            conversions = Passes(simulation, traced_conversions(simulation), sharing)
            more = _kernels("convert", conversions, "near_candidate(x, y, world)")
            kernels, tick = kernels | more, tick + list(more)
            planes = max(planes, conversions.scratch_planes)
        places = "state[word_at(plane, cell)]", "io[start + 1u + plane]"
        for name, (source, target) in {"read": places, "write": places[::-1]}.items():
            kernels[name] = Pass(filled(_HERE / "copy.wgsl", source=source, target=target), (0, 0))
        kernels |= {name: Pass(part(name), (SIDE, SIDE)) for name in ("checksum", "paint")}
        return cls(simulation, kernels, tick, planes, properties)

    def numbers(self, shape: tuple[int, int, int]) -> np.ndarray:
        """The uniform buffer for (worlds, height, width)."""
        return buffers.numbers_of(self.simulation, shape, self.properties)

    def sources(self, language: str) -> dict[str, str]:
        """Each kernel as a whole shader, by its file's name."""
        simulation, suffix = self.simulation, languages.LANGUAGES[language].suffix
        counts = {
            name: getattr(buffers, name)
            for name in ("SIDE", "SOLID_LOOKS", "PLANE_LOOKS", "RESHAPED", "FIRST_LOT")
        } | {
            "CHANNELS": len(simulation.channels),
            "PLANES": len(buffers.plane_names(simulation)),
            "TALLY_WORDS": buffers.tally_words(simulation),
        }
        constants = {name: f"u32 = {count}u" for name, count in counts.items()}
        constants["FULL"] = f"f32 = {FULL}.0f"
        rows, sources = len(self.numbers((1, 1, 1))), {}
        for name, kernel in self.kernels.items():
            # Only the constants that it uses, so that a driver's cache knows the same kernel again.
            used = [
                f"const {k}: {x};"
                for k, x in constants.items()
                if re.search(rf"\b{k}\b", kernel.text)
            ]
            text = "\n\n".join(["\n".join(used), part("cells"), kernel.text])
            sources[name + suffix] = languages.source(language, text, rows)
        return sources

    def layout(self, language: str, shape: tuple[int, int, int]) -> dict[str, Any]:
        """layout.json."""
        simulation, own = self.simulation, languages.LANGUAGES[language]
        planes, (worlds, height, width) = buffers.plane_names(simulation), shape
        words = {  # for each cell, for each world, and once
            "numbers": (0, 0, self.numbers(shape).size),
            "state": (len(planes), 0, self.after_planes),
            "scratch": (self.scratch_planes, 0, 0),
            "tally": (1 / 32, buffers.tally_words(simulation), 0),
            "io": (1, 0, _IO_WORDS),
        }
        return {
            **{"version": FORMAT_VERSION, "language": language, "entry": own.entry},
            **{"width": width, "height": height, "worlds": worlds},
            **{"cell_size": simulation.materials.cell_size, "joules": simulation.materials.joules},
            "headroom": simulation.materials.headroom,
            "buffers": [
                {
                    **{"name": name, "binding": binding},
                    "bytes": 4 * (math.ceil(cell * math.prod(shape)) + world * worlds + once),
                    **{"words_per_cell": cell, "words_per_world": world, "words_once": once},
                }
                for binding, (name, (cell, world, once)) in enumerate(words.items())
            ],
            "kernels": {
                name: {"file": name + own.suffix} | ({"cells": tile} if any(tile) else {})
                for name, (_, tile, *_) in self.kernels.items()
            },
            "tick": self.tick,
            "planes": planes,
            "defaults": {f"hidden:{k}": x for k, x in simulation.physics.defaults.items() if x},
            "materials": [
                {
                    **{"name": m.name, "number": number, "phase": m.phase, "colour": m.colour},
                    "plane": simulation.plane_of(m) if m in simulation.channels else None,
                    **{"quantum": m.quantum, "full": m.full, "capacity": capacity_of(m)},
                    **{"latent": m.latent, "start_temperature": m.start_temperature},
                }
                for number, m in enumerate(simulation.materials.values(), 1)
            ],
            "conversions": [
                {"cause": c.cause, "quanta": dict(c.lot), "energy": c.booked}
                for c in (move.conversion for move in simulation.plan.moves)
            ],
        }


def _kernels(stem: str, passes: Passes, live: str) -> dict[str, Pass]:
    """A step's passes, with what they call. Only the cells where `live` holds take part."""
    is_live = f"fn is_live(x: i32, y: i32, world: u32) -> bool {{\n    return {live};\n}}"
    kernels = {}
    for number, (text, own, shelf, _) in enumerate(passes.passes, 1):
        helpers = [part("wide"), part("division"), is_live]
        helpers += [part("lots")] * ("count_lots" in text)
        helpers += [f"var<workgroup> shelf: array<u32, {shelf}>;"] * (shelf > 0)
        name = f"{stem}_{number}" if len(passes.passes) > 1 else stem
        kernels[name] = Pass("\n\n".join([*helpers, text]), own)
    if passes.drafts:
        copies = "\n".join(
            f"        state[word_at({plane}u, cell)] = scratch[word_at({slot}u, cell)];"
            for plane, slot in passes.drafts.items()
        )
        text = f"{is_live}\n\n{filled(_HERE / 'commit.wgsl', copies=copies)}"
        kernels[f"{stem}_commit"] = Pass(text, (SIDE, SIDE))
    return kernels


@lru_cache
def part(name: str) -> str:
    """One of the files of WGSL in this folder."""
    return (_HERE / f"{name}.wgsl").read_text(encoding="utf-8").strip()
