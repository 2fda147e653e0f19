"""`nca bench --export`."""

from collections.abc import Sequence
from typing import Any

from training.cli.output import percent, print_json, print_table, progress

SIZES = [512]
SOFTWARE = "That adapter is a software driver: its time is the CPU's, and says nothing of a GPU's."


def on_software() -> bool:
    """Whether wgpu's adapter is a CPU."""
    from nca.engines.wgpu_engine import usable_device

    return bool(usable_device().adapter.info["adapter_type"] == "CPU")


def report(sizes: Sequence[int], model: Any, world: dict[str, Any], as_json: bool) -> None:
    """Time the C export and the shaders. What cannot run here is left out, with a note."""
    from nca import Error
    from nca.engines import WGPU, Setup
    from nca.export.c.native import compiler
    from training.export_bench import Timing, time_c, time_shaders

    model = Setup.checked(model=model).model
    engines = ["nca", "compiled"] if compiler() else []
    notes = [] if engines else ["C was left out: there is no compiler in CC, and no cc."]
    try:
        shaders = bool(Setup.checked(device=WGPU))
    except Error as error:
        shaders, notes = False, [*notes, f"The shaders were left out: {error}."]
    found: list[Timing] = []
    with progress("exports", len(sizes) * (len(engines) + shaders)) as advance:
        for size in sizes:
            for engine in engines:
                found += time_c(engine, size, model, **world)
                advance()
            if shaders:
                found.append(time_shaders(size, on_software(), model, **world))
                advance()
    if shaders and on_software():
        notes.append(SOFTWARE)
    if as_json:
        return print_json({"results": [timing._asdict() for timing in found], "notes": notes})
    rows = [
        [
            *(x.scene, x.engine, x.target, str(x.size), percent(x.moving)),
            *(f"{ns:,.{1 if ns > 1 else 3}f}" for ns in (x.nanoseconds, x.numba_nanoseconds)),
            f"{x.speed_up:.3g}x",
        ]
        for x in found
    ]
    print("ns are per cell and tick; C and numba have one thread each")
    header = ["scene", "engine", "export", "side", "moving", "ns", "numba's ns", "vs numba"]
    print_table([header, *rows], labels=3)
    return print(*notes, sep="\n")
