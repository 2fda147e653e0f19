"""`nca inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from training.cli import options
from training.cli.options import option
from training.cli.output import print_json, print_table

if TYPE_CHECKING:
    from nca.levels.choose import Found
    from nca.levels.layer import Layer
    from nca.levels.meaning import Meaning

_MOST_ROWS = 256  # of values in a table; --json has them all


@options.world_flags(*options.OF_MAP, "materials")
def command(
    source: Annotated[str, Argument(metavar="MAP", help=options.MAP)],
    write_legend: Annotated[Path | None, option("FILE", "Write a legend to edit (TOML).")] = None,
    out: Annotated[
        Path | None, option("FILE", "Write the map's materials: an image, .npy, .csv or .txt.")
    ] = None,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """List a map's levels, layers and values, with their counts and the material of each.

    Example: nca inspect cave.tmx --layer Ground --write-legend cave.toml
    """
    import numpy as np

    from nca import World, saves
    from nca.levels import array, choose, meaning, read, write_map
    from nca.levels import legend as legends
    from nca.levels.layer import Ambiguous, Document, reading
    from solvers.materials import VACUUM, as_materials

    layer, level, legend = map(flags.get, options.OF_MAP)
    if saves.is_save(source):
        world = World.load(source, **flags)
        kind = f"a save of engine {world.engine} at tick {world.tick:,}"
        table, document = world.materials, Document.flat(kind, array.layer_of(world.material()))
        key = legends.Legend(None, table)
    else:
        table = as_materials(flags.get("materials"))
        key = legends.Legend(legend, table)
        document = read.read_document(source, table, key)

    with reading(source):
        try:
            chosen = choose.choose(document, layer, level)
            found = [choose.Found(chosen.level, chosen.name, chosen)]
        except Ambiguous:
            if write_legend or out:
                raise
            one_level = [choose.choose_level(document, level)] if level is not None else []
            found = list(choose.survey(one_level or choose.named_levels(document)))
        if layer is None and not (write_legend or out) and len(found) == 1 and found[0].name:
            # The empty layers that were passed over are listed too.
            every = choose.survey([choose.choose_level(document, level)])
            found = [found[0] if x.name == found[0].name else x for x in every]
        meant = [meaning.meanings(x.layer, key, table) if x.layer else [] for x in found]
        grid = meaning.grid_of(chosen, meant[0], table) if out else None
    if out and grid is not None:
        write_map(out, np.array([VACUUM, *table])[grid], table)
    if write_legend:
        guess = (meaning.ROCK, "a guess: check it")
        pairs = [(x.material, x.reason) if x.material else guess for x in meant[0]]
        legends.write_legend(write_legend, chosen, pairs)

    if as_json:
        layers = [_plain(x, meanings) for x, meanings in zip(found, meant, strict=True)]
        print_json({"map": source, "format": document.kind, "layers": layers})
        return
    print(f"{source} is {document.kind}")
    for x, meanings in zip(found, meant, strict=True):
        names = layer if isinstance(layer, list) else [x.name]
        choices = [("level", x.level), *(("layer", name) for name in names)]
        words = [f'--{flag} "{name}"' for flag, name in choices if name]
        print(f"\n{' '.join(words)}{': ' if words else ''}{_size(x.layer) if x.layer else x.note}")
        if x.layer:
            _print_values(x.layer, meanings)
    for written in filter(None, (out, write_legend)):
        print(f"wrote {written}")


def _size(layer: "Layer") -> str:
    (height, width), (x, y) = layer.shape, layer.origin
    return f"{width}x{height} cells" + (f", from the editor's x={x}, y={y}" if x or y else "")


def _print_values(layer: "Layer", meanings: "list[Meaning]") -> None:
    from nca.levels.meaning import example_legend, legend_flag

    pairs = list(zip(layer.values, meanings, strict=True))
    if len(pairs) > _MOST_ROWS:
        pairs = sorted(pairs, key=lambda pair: -pair[0].cells)[:_MOST_ROWS]
    rows = [[str(x), m.material or "?", m.reason, f"{x.cells:,}"] for x, m in pairs]
    print_table([["value", "material", "", "cells"], *rows], labels=3)
    if len(pairs) < len(meanings):
        print(f"and {len(meanings) - len(pairs):,} rarer values")
    if not all(meaning.material for meaning in meanings):
        flag = legend_flag(example_legend(layer, meanings))
        print(f"Decide each ? with a flag such as {flag}, or --write-legend legend.toml to edit.")


def _plain(found: "Found", meanings: "list[Meaning]") -> dict[str, Any]:
    names, layer = {"level": found.level, "layer": found.name}, found.layer
    if layer is None:
        return {**names, "note": found.note}
    # Where layers lie over each other, a value goes by its layer too, as in a legend.
    values = [(x.key if x.layer else x.raw, x) for x in layer.values]
    return {
        **names,
        "width": layer.shape[1],
        "height": layer.shape[0],
        "origin": layer.origin,
        "values": {key: x.cells for key, x in values},
        "names": {key: x.name for key, x in values if x.name},
        "legend": {key: x.material for (key, _), x in zip(values, meanings, strict=True)},
    }
