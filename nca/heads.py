"""The layout of a model: its heads, as a config or a model file describes them, checked."""

from collections.abc import Mapping
from typing import Any

from nca.perceive import DIFFERENCES, DRIVES, OWN, TRADES, VIEWS, Head
from solvers.errors import Error, unknown, whole_number
from solvers.faces import DIRECTIONS
from solvers.files import canonical
from solvers.proposal import PROCESSES

MAX_LAYERS = 4
MAX_WIDTH = 64  # the kernel unrolls every layer
_LISTS = Head._fields[2:]


def heads_from(table: object) -> tuple[Head, ...]:
    """The eight heads, from a table of their fields by name."""
    names = {f"{p}_{d}": (p, d) for p in PROCESSES for d in DIRECTIONS}
    if not isinstance(table, Mapping):
        raise Error(f"heads must be a table, not {table!r}")
    for name in table:
        if name not in names:
            raise unknown("head", name, names)
    heads = []
    for name, (process, direction) in names.items():
        try:
            heads.append(_head(process, direction, table.get(name)))
        except Error as error:
            raise Error(f"head {name}: {error}") from None
    return tuple(heads)


def heads_table(heads: tuple[Head, ...]) -> dict[str, dict[str, list[Any]]]:
    """The reverse of `heads_from`."""
    return {head.name: {key: list(getattr(head, key)) for key in _LISTS} for head in heads}


def _head(process: str, direction: str, row: object) -> Head:
    if not isinstance(row, Mapping):
        raise Error("its table is missing")
    for key, value in row.items():
        if key not in _LISTS:
            raise unknown("field", key, _LISTS)
        if not isinstance(value, list):
            raise Error(f"{key} must be a list, not {value!r}")
    fluid, down = process in ("liquid", "gas"), direction == "down"
    allowed = {
        "views": list(VIEWS),
        "differences": list(DIFFERENCES),
        "own": [name for name in OWN if fluid or name != "hidden"],
        "drives": [n for n, d in DRIVES.items() if d.process == process and (down or d.sideways)],
        "trades": [name for name in TRADES if fluid and (down or name != "layering")],
    }
    lists = {
        key: tuple(
            canonical(str(name)).replace("thickness", "viscosity") for name in row.get(key, [])
        )
        for key in allowed
    }
    for key, chosen in lists.items():
        for name in chosen:
            if name not in allowed[key]:
                raise unknown(f"entry in {key},", name, allowed[key] or ["none"])
            if chosen.count(name) > 1:
                raise Error(f"{key} lists {name!r} twice")
    widths = tuple(whole_number("a width", w, 1, MAX_WIDTH) for w in row.get("widths", []))
    head = Head(process, direction, widths=widths, **lists)
    if not head.inputs or not head.drives or len(widths) > MAX_LAYERS:
        raise Error(f"it needs something to see, a drive, and at most {MAX_LAYERS} hidden layers")
    return head
