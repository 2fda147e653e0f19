"""`nca eval --stress`."""

from typing import Any

from nca.stress.model import StressModel
from solvers.errors import whole_number
from training.cli.comparing import Evaluation
from training.cli.output import percent, print_json, print_table, progress
from training.scenes import generator
from training.stress.evaluate import compare, summary
from training.stress.scenes import KINDS, Problem

_SIZE = 256  # four times what the network is trained at


def compare_screens(asked: Evaluation) -> None:
    """Each way to find what would break: on the maps, or on unseen scenes of each kind."""
    (maps, scene), path = asked.worlds(), asked.flags.get("model")
    side, materials = whole_number("--size", asked.side(_SIZE), 16, 1024), scene["materials"]
    model = StressModel.load(path) if path else StressModel.shipped()
    names, count = (list(maps), 1) if maps else (list(KINDS), asked.seeds)
    compare(model, Problem.of(KINDS["mines"](generator("train", 0), 64, materials)))  # compiles
    results: dict[str, Any] = {}
    with progress("maps", len(names) * count) as advance:
        for name in names:
            each = []
            for seed in range(count):
                state = maps.get(name) or KINDS[name](generator("test", seed), side, materials)
                each.append(compare(model, Problem.of(state)))
                advance()
            results[name] = {way: summary([one[way] for one in each]) for way in each[0]}
    if asked.as_json:
        return print_json(results)
    on = ", ".join(maps) or f"{count} unseen maps of each kind, {side}x{side}"
    print(f"finding what would break, on {on}")
    rows = [["", "", "structures", "flagged", "solids sent", "error", "ms", "speed-up"]]
    for name, ways in results.items():
        for way, row in ways.items():
            shares = f"{1 - row['missed']:.1%}", f"{row['sent']:.1%}", percent(row["error"])
            speed_up = ways["full solve"]["seconds"] / row["seconds"]
            times = f"{1000 * row['seconds']:,.1f}", f"{speed_up:.1f}x"
            rows.append([name, way, str(row["structures"]), *shares, *times])
    return print_table(rows, 2)
