"""The numbers of the C export: its units, its materials and its weights."""

import textwrap
from collections.abc import Iterable, Sequence

import numpy as np

from nca.export.c import save
from nca.export.c.kernels import Weights
from nca.game import cell_loops, displace
from nca.game.ledger import CAUSES
from nca.game.parcel import HEAT_SHIFT, MOST
from nca.maps import state_from_grid
from nca.printers.simulation import Simulation
from solvers import stored, units
from solvers.inertial import openings, pressure, reservoir, start
from solvers.inertial.grid import Grid
from solvers.kinds import Inertial
from solvers.material import ADMITS, INERT, PHASES, Material, capacity_of
from solvers.materials import MAX_MATERIALS, Materials
from solvers.properties import WATER_DENSITY
from solvers.staggered import UNIT
from solvers.state import Terrain
from solvers.top_down.start import COVER, portions

_UNITS = (
    *("FULL", "GAS_FULL", "MAX_FILL", "MAX_GAS", "MIN_GAS_ROOM", "MAX_CRUMBS", "MAX_CELLS"),
    *("MAX_SIDE", "TILE_HEIGHT", "TILE_WIDTH", "TICKS_PER_SECOND", "MIN_TEMPERATURE"),
    *("MAX_TEMPERATURE", "ROOM_TEMPERATURE", "ATMOSPHERE", "GAS_CONSTANT", "MOLES_PER_CELL"),
    *("GRAVITY", "MAX_CHANNELS"),
)


def constants(simulation: Simulation, common: int) -> str:
    """Python's own constants, as macros."""
    values = {name: getattr(units, name) for name in _UNITS} | {
        "LEAST_STORED": units.STORED_TEMPERATURES[0],
        "MOST_STORED": units.STORED_TEMPERATURES[1],
        "MAX_CAPACITY": round(stored.MOST_HELD * 2**units.CAPACITY_BITS),
        "MAX_MATERIALS": MAX_MATERIALS,
        "MOST": MOST,
        "JOULES": simulation.materials.joules,
        "HEAT_SCALE": 2.0**HEAT_SHIFT,
        "REACH": displace.REACH,
        "SQUEEZED": displace.SQUEEZED,
        "FARTHEST": displace.FARTHEST,
        "SAVE_MAGIC": save.MAGIC,
        "NEWEST_SAVE": save.FORMAT_VERSION,
        "SAVE_VERSION": save.version_for(tuple(simulation.physics.defaults)),
        "HIDDEN": len(simulation.hidden),
        "CHANNELS": len(simulation.channels),
        "COMMON": common,
        "RARE": len(simulation.channels) - common,
        "SOLID_ROWS": len(simulation.solid_table),
        "ADMITS_ROW": Terrain._fields.index("admits") - 1,
        "MOVES": len(simulation.plan.moves),
        "SUBSTEPS": simulation.physics.substeps,
        "STAGES": len(simulation.physics.stages),
        **_of_inertial(simulation),
        **_of_top_down(simulation.materials),
    }
    return "\n".join(f"#define {name} {value!r}" for name, value in values.items())


def _of_top_down(materials: Materials) -> dict[str, float]:
    """What text.c needs. In a side view, SHALLOW is 0."""
    held, room = portions(materials.headroom) if materials.headroom else (0, 0)
    cover = materials.number(COVER) - 1 if COVER in materials else 0
    return {"SHALLOW": held, "COVER": cover, "COVER_ROOM": room}


def _of_inertial(simulation: Simulation) -> dict[str, float]:
    """What inertial.c needs. In a classic export they only let it compile."""
    names, grid = list(simulation.physics.defaults), Grid(simulation.materials.cell_size)
    inertial = set(Inertial(grid).rule().defaults) <= set(names)
    planes = ("bed", "pressure", "lasting", "outside", "wind")
    return {f"{x.upper()}_PLANE": names.index(x) if inertial else 0 for x in planes} | {
        "INERTIAL": int(inertial),
        "CELL_SIZE": grid.cell_size,
        "VOLUME": simulation.materials.volume,
        "UNIT": UNIT,
        "SPEED": grid.speed,
        "PASCALS": grid.pascals,
        "ONE_ATMOSPHERE": grid.atmosphere,
        "HALF_WEIGHT": grid.gravity * UNIT / 2,
        "WATER_DENSITY": WATER_DENSITY,
        "LEAST_PORE": openings.LEAST_PORE,
        "MOST_LASTING": pressure.MOST_LASTING,
        "SQUARINGS": start.SQUARINGS,
        "MAX_WIND": reservoir.MAX_WIND,
        "FAN": reservoir.FAN,
        "STALL": cell_loops.STALL,
        "STROKE": cell_loops.STROKE,
    }


def arrays(simulation: Simulation, slots: Sequence[int]) -> str:
    """The tables. C has no empty arrays, so one that has no entries gets a zero."""
    names, weights = list(simulation.materials), Weights(simulation)
    rows = ",\n".join(f"    {{{_row(simulation, m)}}}" for m in simulation.materials.values())
    solids = ",\n".join(f"    {{\n{_wrapped(row, 2)}\n    }}" for row in simulation.solid_table)
    planes = [
        f'{{"{x.name}",{save.plane_key(x.name)}u,{x.low},{x.high},{x.default}}}'
        for x in simulation.physics.planes
    ]
    return "\n".join(
        [
            f"static const material_row materials[] = {{\n{rows}\n}};",
            f"static const int32_t solid_table[][NCA_MATERIALS + 1] = {{\n{solids}\n}};",
            _array("int phase_levels", (ADMITS.get(phase, 0) for phase in PHASES)),
            _array("int channel_materials", (names.index(c.name) for c in simulation.channels)),
            _array("int channel_slots", slots),
            _array("plane_row planes", planes or ["{0,0,0,0,0}"]),
            _array(
                "uint32_t first_plane_keys", (f"{save.plane_key(x)}u" for x in stored.FIRST_PLANES)
            ),
            _array("uint32_t cause_keys", (f"{key}u" for key in save.CAUSE_KEYS.values())),
            _array("booking bookings", _bookings(simulation) or ["{0,0,0,0}"]),
            _array("int16_t network_weights", weights.weights),
            _array("int32_t network_biases", weights.biases),
        ]
    )


def literal(text: str) -> str:
    """A string of UTF-8 in which all but letters, digits and _ are escapes: none can end it."""
    safe = (
        chr(b) if (b < 128 and chr(b).isalnum()) or b == 95 else f"\\{b:03o}" for b in text.encode()
    )
    return f'"{"".join(safe)}"'


def _row(simulation: Simulation, material: Material) -> str:
    table, names = simulation.materials, list(simulation.materials)
    grid = np.array([[table.number(material.name)]], np.uint8)
    melt = table.get(material.heated_becomes)
    fields = (
        literal(material.name),
        len(material.name.encode()),
        f"NCA_{material.phase.upper()}",
        simulation.channels.index(material) if material in simulation.channels else "NCA_NONE",
        material.full,
        capacity_of(material),
        material.latent,
        int(state_from_grid(grid, None, table, 0).energy.item()),
        repr(material.quantum),
        ord(material.symbol.lower()) if material.symbol else 0,
        f"0x{material.colour[1:]}",
        int(material.stable.hot < INERT.hot),
        names.index(melt.name) if melt and melt.phase in ("powder", "liquid") else "NCA_NONE",
        sorted(names, key=repr).index(material.name),
    )
    return ", ".join(map(str, fields))


def _bookings(simulation: Simulation) -> list[str]:
    columns = [*simulation.materials, "energy"]
    return [
        f"{{{index},{CAUSES.index(move.conversion.cause)},{columns.index(name)},{each}}}"
        for index, move in enumerate(simulation.plan.moves)
        for name, each in (*move.conversion.lot, ("energy", move.conversion.booked))
    ]


def _array(declaration: str, values: Iterable[object]) -> str:
    return f"static const {declaration}[] = {{\n{_wrapped(list(values) or [0], 1)}\n}};"


def _wrapped(values: Iterable[object], depth: int) -> str:
    indent = "    " * depth
    text = ", ".join(map(str, values))
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
