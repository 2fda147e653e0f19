"""`nca export`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from training.cli import options
from training.cli.options import OF_MAP, OF_MATTER, option
from training.cli.output import print_json, progress


@options.world_flags(*OF_MAP, *options.OF_GROUND, *OF_MATTER, *options.OF_PHYSICS, "model")
def command(
    target: Annotated[str, option("T", "c, csharp, js, wgsl, glsl, hlsl or onnx.")],
    out: Annotated[Path, option("DIR", "The folder to write.")],
    source: Annotated[str, option("MAP", options.MAP, "--map")] = "valley",
    engine: options.CellEngine = None,
    carry: Annotated[
        list[str] | None,
        option(
            "MATERIAL",
            "A mobile material that the game may add, or all. May be repeated.  "
            "[default: all for c, csharp and js; else the map's]",
        ),
    ] = None,
    ticks: Annotated[int, option("N", "How long the self-test runs.")] = 1000,
    no_collapse: options.NoCollapse = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Write the physics as code for a game, with a map and a self-test.

    Example: nca export --target c --out physics --map valley
    """
    from nca import World
    from nca.export import export, tools
    from solvers.errors import whole_number
    from solvers.files import canonical

    whole_number("--ticks", ticks, 0)
    world = World.load(source, engine, **flags, **options.without_collapse(source, no_collapse))
    with progress("test vectors", ticks) as advance:
        paths = export(world, target, out, carry or None, ticks, advance)
    if missing := tools.to_install(*tools.NEEDED.get(canonical(target), ())):
        print(f"To build it and run its self-test, install {missing}.", file=sys.stderr)
    if as_json:
        return print_json({"engine": world.engine, "files": [str(path) for path in paths]})
    names = dict.fromkeys(path.relative_to(out).parts[0] for path in paths)
    print(f"wrote {', '.join(names)} to {out}")
    if "selftest.sh" in names:
        print(f"Next, build it and check it: {out.absolute() / 'selftest.sh'}")
    return None
