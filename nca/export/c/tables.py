"""The numbers of the C export: its units, its materials and its weights."""

import textwrap
from collections.abc import Iterable, Sequence

import numpy as np

from nca.c_saves import format as c_format
from nca.export.c import save
from nca.export.c.kernels import Weights
from nca.game import cell_loops, displace
from nca.game.fire import MATCH
from nca.game.ledger import CAUSES, MAX_EVENTS
from nca.game.parcel import HEAT_SHIFT, MOST
from nca.maps import state_from_grid
from nca.printers.simulation import Simulation
from solvers import stored, units
from solvers.conversion.planes import ALIGHT, FLAME, POWER, POWER_BITS
from solvers.in_place import WEIGHT_BITS, weight_of
from solvers.inertial import openings, pressure, reservoir, start
from solvers.inertial.grid import Grid
from solvers.kinds import Chosen, Inertial
from solvers.material import ADMITS, INERT, PHASES, Material, capacity_of
from solvers.materials import MAX_MATERIALS
from solvers.properties import WATER_DENSITY
from solvers.staggered import UNIT
from solvers.state import Terrain
from solvers.top_down.floor import GROUND, HEADROOM, Floor
from solvers.top_down.start import COVER, portions

_UNITS = (
    *("FULL", "GAS_FULL", "MAX_FILL", "MAX_GAS", "MIN_GAS_ROOM", "MAX_CRUMBS", "MAX_CELLS"),
    *("MAX_SIDE", "TILE_HEIGHT", "TILE_WIDTH", "TICKS_PER_SECOND", "MIN_TEMPERATURE"),
    *("MAX_TEMPERATURE", "ROOM_TEMPERATURE", "ATMOSPHERE", "GAS_CONSTANT", "MOLES_PER_CELL"),
    *("GRAVITY", "MAX_CHANNELS"),
)
_FLOWS = {  # the planes on the faces that hold the flow of liquid, and of gas
    "classic": ("liquid", "gas"),
    "inertial": ("velocity", "velocity"),
    "top_down": ("current", "draught"),
}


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
        "WEIGHT_QUANTUM": simulation.materials.volume * 2.0**-WEIGHT_BITS,
        **{name: getattr(cell_loops, name) for name in ("HALF", "GOLDEN", "DITHER_BITS")},
        "MAX_EVENTS": MAX_EVENTS,
        "SAVE_MAGIC": c_format.MAGIC,
        "NEWEST_SAVE": c_format.VERSION,
        "SAVE_VERSION": c_format.version_for(simulation.physics.defaults, _options(simulation)),
        "HIDDEN": len(simulation.hidden),
        "CHANNELS": len(simulation.channels),
        "COMMON": common,
        "RARE": len(simulation.channels) - common,
        "SOLID_ROWS": len(simulation.solid_table),
        "ADMITS_ROW": Terrain._fields.index("admits") - 1,
        "CONVERSION_PLANES": len(_written(simulation)),
        "MOVES": len(simulation.plan.moves),
        "SUBSTEPS": simulation.physics.substeps,
        "MAKES": int(bool(_made(simulation))),
        "NO_FLOWS": int(any(process.advance for process in simulation.physics.processes)),
        "STAGES": len(simulation.physics.stages),
        **_of_inertial(simulation),
        **_of_top_down(simulation),
        **_of_fire(simulation),
    }
    return "\n".join(f"#define {name} {value!r}" for name, value in values.items())


def _kind(simulation: Simulation) -> Chosen:
    size, headroom = simulation.materials.cell
    inertial = Inertial(Grid(size)).rule().defaults.keys() <= simulation.physics.defaults.keys()
    return Chosen("top_down" if headroom else "inertial" if inertial else "classic", size, headroom)


def _written(simulation: Simulation) -> list[int]:
    """The planes that the conversions write."""
    names = list(simulation.physics.defaults)
    return [names.index(x.name) for x in (FLAME, POWER) if x.name in names]


def _options(simulation: Simulation) -> bytes:
    engine = "nca" if simulation.model else "compiled"
    features = simulation.materials.features
    return c_format.options_text(engine, _kind(simulation), simulation.heat_speed, features)


def _plane(simulation: Simulation, name: str) -> int:
    """Its index, or NCA_NONE."""
    names = list(simulation.physics.defaults)
    return names.index(name) if name in names else -1


def _of_fire(simulation: Simulation) -> dict[str, float]:
    materials = simulation.materials
    return {
        "FIRE": int(materials.fire),
        "FLAME_PLANE": _plane(simulation, FLAME.name),
        "POWER_PLANE": _plane(simulation, POWER.name),
        "POWER_QUANTUM": materials.joules * 2**POWER_BITS * units.TICKS_PER_SECOND,
        "ALIGHT": ALIGHT,
        "MATCH": MATCH,
    }


def _made(simulation: Simulation) -> tuple[str, ...]:
    return simulation.model.heads[0].made if simulation.model else ()


def _of_top_down(simulation: Simulation) -> dict[str, float]:
    """In a side view they only let the code compile."""
    materials = simulation.materials
    floor = Floor(materials.cell_size, materials.headroom or HEADROOM)
    held, room = portions(floor.headroom)
    return {
        "TOP_DOWN": int(bool(materials.headroom)),
        "HEADROOM": materials.headroom,
        "QUANTUM_HEIGHT": floor.metres,
        "GROUND_PLANE": max(_plane(simulation, GROUND.name), 0),
        "SHALLOW": held,
        "COVER": materials.number(COVER) - 1 if COVER in materials else 0,
        "COVER_ROOM": room,
    }


def _of_inertial(simulation: Simulation) -> dict[str, float]:
    """What inertial.c needs. In another physics they only let it compile."""
    physics, size, headroom = _kind(simulation)
    grid = Grid(size)
    planes = ("bed", "pressure", "lasting", "outside", "wind")
    return {f"{x.upper()}_PLANE": max(_plane(simulation, x), 0) for x in planes} | {
        "INERTIAL": int(physics == "inertial"),
        "CELL_SIZE": grid.cell_size,
        "VOLUME": simulation.materials.volume,
        "UNIT": UNIT,
        "SPEED": (Floor(size, headroom) if headroom else grid).speed,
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
        f'{{"{x.name}",{c_format.plane_key(x.name)}u,{x.low},{x.high},{x.default}}}'
        for x in simulation.physics.planes
    ]
    faces = [
        f"{{{_plane(simulation, f'{stem}.side')},{_plane(simulation, f'{stem}.down')}}}"
        for stem in _FLOWS[_kind(simulation).physics]
    ]
    return "\n".join(
        [
            f"static const material_row materials[] = {{\n{rows}\n}};",
            f"static const int32_t solid_table[][NCA_MATERIALS + 1] = {{\n{solids}\n}};",
            _array("char made", (int(name in _made(simulation)) for name in (*names, "energy"))),
            _array("int phase_levels", (ADMITS.get(phase, 0) for phase in PHASES)),
            _array("int channel_materials", (names.index(c.name) for c in simulation.channels)),
            _array("int channel_slots", slots),
            _array("plane_row planes", planes or ["{0,0,0,0,0}"]),
            _array("int conversion_planes", _written(simulation)),
            _array("int face_planes", faces, "[2]"),
            _words("first_plane_keys", map(c_format.plane_key, stored.FIRST_PLANES)),
            _words("cause_keys", c_format.CAUSE_KEYS.values()),
            _words("saved_options", np.frombuffer(save.counted(_options(simulation)), "<u4")),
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
        weight_of(material),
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


def _words(name: str, values: Iterable[int]) -> str:
    return _array(f"uint32_t {name}", (f"{value}u" for value in values))


def _array(declaration: str, values: Iterable[object], row: str = "") -> str:
    return f"static const {declaration}[]{row} = {{\n{_wrapped(list(values) or [0], 1)}\n}};"


def _wrapped(values: Iterable[object], depth: int) -> str:
    indent = "    " * depth
    text = ", ".join(map(str, values))
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
