"""The edits of `World`, which documents them. Each works on a draft, so it lands whole or not."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from nca.game import cell_edits
from nca.game.core import Core
from nca.game.draft import MOBILE, Draft
from nca.game.parcel import MOST, Parcel, checked_parcel, quanta_of
from nca.game.places import Places, ends_in, places_in
from solvers import units
from solvers.errors import Error, unknown, whole_number
from solvers.material import Material
from solvers.materials import Materials
from solvers.process import Plane
from solvers.state import stack


def dig(core: Core, x: Any, y: Any) -> Any:
    places, draft = _draft(core, x, y)
    doors, parcels = dict(core.records.doors), []
    for place in places.each():
        parcels.append(draft[place] + Parcel.of(doors.pop(place, {}), core.materials))
        draft[place] = Parcel()
    draft.commit("dig", taken=parcels)
    core.records.doors = doors
    return places.listed(parcels)


def build(core: Core, x: Any, y: Any, material: str, temperature: Any) -> None:
    places, draft = _draft(core, x, y)
    solid = solid_named(core.materials, material)
    kelvins = zip(places.each(), _kelvins(places, temperature), strict=True)
    solids = {place: Parcel.at({solid: solid.full}, kelvin) for place, kelvin in kelvins}
    for u, v in core.records.doors.keys() & solids.keys():
        raise Error(f"cannot build at x={u}, y={v}: there is a door")
    cell_edits.build(draft, solids)
    draft.commit("build", given=solids.values())


def take(core: Core, x: Any, y: Any, kg: Any, material: str | None) -> Any:
    places, draft = _draft(core, x, y)
    name = None if material is None else mobile_named(core.materials, material).name
    parcels = []
    for place, amount in zip(places.each(), _kilograms(places, kg), strict=True):
        wanted, _ = Parcel(draft[place].only(*MOBILE)).split(amount, name)
        parcels.append(cell_edits.take(draft, place, wanted.quanta))
    draft.commit("take", taken=parcels)
    return places.listed(parcels)


def put(core: Core, x: Any, y: Any, parcel: Any) -> Any:
    places, draft = _draft(core, x, y)
    given: Any = parcel if places.shape else [parcel]
    given = given.tolist() if isinstance(given, np.ndarray) else given
    is_list = isinstance(given, Collection) and not isinstance(given, Mapping)
    if not is_list or len(given) != len(places.xs):
        raise Error(f"put needs a list of {len(places.xs)} parcels, one for each cell")
    parcels = [checked_parcel(one, core.materials) for one in given]
    rests = [
        cell_edits.put(draft, place, one, may_build=place not in core.records.doors)
        for place, one in zip(places.each(), parcels, strict=True)
    ]
    draft.commit("put", given=parcels, taken=rests)
    return places.listed(rests)


def add(core: Core, x: Any, y: Any, material: str, kg: Any, temperature: Any) -> Any:
    places, draft = _draft(core, x, y)
    stuff = mobile_named(core.materials, material)
    each = zip(places.each(), _kilograms(places, kg), _kelvins(places, temperature), strict=True)
    added = [
        cell_edits.add(draft, place, stuff, quanta_of(stuff, amount), kelvin)
        for place, amount, kelvin in each
    ]
    draft.commit("add", given=added)
    return places.shaped([parcel.mass() for parcel in added])


def remove(core: Core, x: Any, y: Any, material: str, kg: Any) -> Any:
    places, draft = _draft(core, x, y)
    stuff = mobile_named(core.materials, material)
    removed = [
        cell_edits.take(draft, place, {stuff: quanta_of(stuff, amount)})
        for place, amount in zip(places.each(), _kilograms(places, kg), strict=True)
    ]
    draft.commit("remove", taken=removed)
    return places.shaped([parcel.mass() for parcel in removed])


def pump(core: Core, source: Any, target: Any, material: str, kg: Any) -> Any:
    ends = [ends_in(core.shape, "source", source), ends_in(core.shape, "target", target)]
    if ends[0].shape and ends[1].shape and ends[0].shape != ends[1].shape:
        raise Error(f"the sources have shape {ends[0].shape}, but the targets {ends[1].shape}")
    places = max(ends, key=lambda end: len(end.shape))
    inlets, outlets = (end.each() * (1 if end.shape else len(places.xs)) for end in ends)
    stuff, draft = mobile_named(core.materials, material), Draft(core, inlets + outlets)
    moved = [
        cell_edits.pump(draft, inlet, outlet, stuff, quanta_of(stuff, amount)).mass()
        for inlet, outlet, amount in zip(inlets, outlets, _kilograms(places, kg), strict=True)
    ]
    draft.commit()
    return places.shaped(moved)


def add_heat(core: Core, x: Any, y: Any, joules: Any) -> Any:
    places, draft = _draft(core, x, y)
    quantum, amounts = core.materials.joules, places.values("joules", joules, -MOST, MOST)
    given = [
        cell_edits.heat(draft, place, round(amount / quantum))
        for place, amount in zip(places.each(), amounts, strict=True)
    ]
    draft.commit("add_heat", given=given)
    return places.shaped(np.array([parcel.energy for parcel in given]) * quantum)


def set_plane(core: Core, x: Any, y: Any, name: str, value: Any) -> None:
    plane, places = plane_named(core, name), places_in(core.shape, x, y)
    if core.setup.coarse:
        raise Error(f"the {core.setup.engine} engine keeps no planes outside its zones")
    given = places.values(plane.name, value, plane.low, plane.high)
    values = [whole_number(plane.name, number, plane.low, plane.high) for number in given]
    if last := dict(zip(places.each(), values, strict=True)):
        xs, ys = np.array(list(last)).T
        cells = stack([core.read(ys, xs)])
        cells.fields().hidden[plane.name][:] = list(last.values())
        core.write(ys, xs, cells)


def plane_named(core: Core, name: str) -> Plane:
    """A plane that one of the world's processes declares."""
    if not isinstance(name, str) or name not in core.planes:
        raise unknown("plane", name, core.planes)
    return core.planes[name]


def solid_named(materials: Materials, name: str) -> Material:
    """A material that can be built."""
    material = materials.named(name)
    if material.phase != "solid":
        raise Error(f"{material.name} is a {material.phase}, and only solids are built: use add")
    return material


def mobile_named(materials: Materials, name: str) -> Material:
    """A material that flows."""
    material = materials.named(name)
    if material.phase == "solid":
        raise Error(f"{material.name} is a solid: use build or dig")
    return material


def _draft(core: Core, x: Any, y: Any) -> tuple[Places, Draft]:
    places = places_in(core.shape, x, y)
    return places, Draft(core, places.each())


def _kilograms(places: Places, given: Any) -> list[float]:
    return places.values("kg", given, 0, MOST)


def _kelvins(places: Places, given: Any) -> list[float]:
    return places.values("temperature", given, units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K")
