"""The shader exports: kernels, their buffers' layout and contents, and hosts that run them."""

import base64
import json
from pathlib import Path

import numpy as np

from nca.export.gpu import fixtures
from nca.export.text import Files, Vectors
from nca.game.core import Snapshot
from nca.printers.shaders import buffers
from nca.printers.shaders.program import Program
from nca.printers.simulation import Simulation
from nca.printers.template import filled
from solvers.state import stack

_HERE = Path(__file__).parent


def files(language: str, simulation: Simulation, start: Snapshot, vectors: Vectors) -> Files:
    """The kernels, a world, and the self-test that runs it."""
    state, bare = stack([start.state], simulation.channels), Program.of(simulation)
    records = fixtures.records_of(start, simulation)
    full = fixtures.with_fixtures(bare, start.setup.kind.grid is not None)
    tick = full.tick if any(True for _ in start.books.words()) else bare.tick
    program = full._replace(tick=tick, after_planes=len(records))
    sources, layout = program.sources(language), program.layout(language, state.shape)
    layout["tick_with_fixtures"] = full.tick
    words = np.concatenate([buffers.words_of(state).ravel(), records])
    contents = {"numbers": program.numbers(state.shape), "state": words}
    own = (_HERE / f"{language}.md").read_text(encoding="utf-8").strip()
    found: Files = {
        **sources,
        **{f"{name}.bin": words.tobytes() for name, words in contents.items()},
        "layout.json": _json(layout),
        "selftest.py": (Path(buffers.__file__).parent / "host.py").read_text(encoding="utf-8"),
        "README.md": filled(_HERE / "README.md", **vectors.summary(simulation), language=own),
    }
    if language == "wgsl":
        # A page that is opened as a file may not fetch, so all that it needs is in one script.
        world = {
            "layout": layout,
            "shaders": sources,
            "buffers": {k: base64.b64encode(x.tobytes()).decode() for k, x in contents.items()},
            **json.loads(vectors.as_json()),
        }
        found["world.js"] = f"const WORLD = JSON.parse({json.dumps(json.dumps(world))});\n"
        found |= {x: (_HERE / x).read_text("utf-8") for x in ("index.html", "host.js", "page.js")}
    return found


def _json(layout: dict[str, object]) -> str:
    """Each entry of a table or a list has one line."""

    def spread(value: object) -> str:
        if isinstance(value, dict):
            rows = [f"{json.dumps(key)}: {json.dumps(x)}" for key, x in value.items()]
        elif isinstance(value, list) and value:
            rows = [json.dumps(x) for x in value]
        else:
            return json.dumps(value)
        text = json.dumps(value)
        return f"{text[0]}\n    " + ",\n    ".join(rows) + f"\n  {text[-1]}"

    return "{\n" + ",\n".join(f'  "{key}": {spread(x)}' for key, x in layout.items()) + "\n}\n"
