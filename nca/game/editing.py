"""`World`'s edits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nca.game import edits
from nca.game.calls import Calls, shared_input, takes_mask
from nca.game.draft import MOBILE, Draft
from nca.game.parcel import MOST, Parcel, checked_parcel, quanta_of
from nca.game.places import Places, ends_in, places_in
from solvers import units
from solvers.errors import Error
from solvers.materials import Material, Materials


class Editing(Calls):
    """Each takes one cell, arrays of `x` and `y`, or an (H, W) mask in their place.

    A batch does what its cells would do one after another, except that `build` fills them all at
    once. If it raises, it has done nothing.
    Amounts may be one number or an array, and results come back as a number, an array or a list.
    """

    @takes_mask
    @shared_input
    def dig(self, x: Any, y: Any) -> Any:
        """Take all that is in a cell, a door included, and leave vacuum. Returns a `Parcel`."""
        places, draft = self._draft(x, y)
        doors, parcels = dict(self._core.books.doors), []
        for place in places.each():
            parcels.append(draft[place] + Parcel.of(doors.pop(place, {}), self._core.materials))
            draft[place] = Parcel()
            draft.enter("dig", parcels[-1], -1)
        draft.commit()
        self._core.books.doors = doors
        return places.listed(parcels)

    @takes_mask
    @shared_input
    def build(
        self, x: Any, y: Any, material: str, temperature: Any = units.ROOM_TEMPERATURE
    ) -> None:
        """Fill a cell with a solid, and push aside what was there. Raises if that cannot move."""
        places, draft = self._draft(x, y)
        solid = solid_named(self._core.materials, material)
        kelvins = temperatures(places, temperature)
        solids = {
            p: Parcel.at({solid: solid.full}, k)
            for p, k in zip(places.each(), kelvins, strict=True)
        }
        for u, v in self._core.books.doors.keys() & solids.keys():
            raise Error(f"cannot build at x={u}, y={v}: there is a door")
        edits.build(draft, solids)
        draft.enter("build", sum(solids.values(), Parcel()))
        draft.commit()

    @takes_mask
    @shared_input
    def take(self, x: Any, y: Any, kg: Any, material: str | None = None) -> Any:
        """Take up to `kg` of a mobile material, or of the cell's mix. Returns a `Parcel`."""
        places, draft = self._draft(x, y)
        name = None if material is None else mobile_named(self._core.materials, material).name
        parcels = []
        for place, amount in zip(places.each(), kilograms(places, kg), strict=True):
            wanted, _ = Parcel(draft[place].only(*MOBILE)).split(amount, name)
            parcels.append(edits.take(draft, place, wanted.quanta))
            draft.enter("take", parcels[-1], -1)
        draft.commit()
        return places.listed(parcels)

    @takes_mask
    @shared_input
    def put(self, x: Any, y: Any, parcel: Any) -> Any:
        """Put a parcel in a cell, or one in each of many. Returns the `Parcel` that did not fit."""
        places, draft = self._draft(x, y)
        given = [parcel] if not places.shape else parcel
        if (
            isinstance(given, Mapping)
            or not hasattr(given, "__len__")
            or len(given) != len(places.xs)
        ):
            raise Error(f"put needs a list of {len(places.xs)} parcels, one for each cell")
        rests = []
        for place, one in zip(places.each(), given, strict=True):
            whole = checked_parcel(one, self._core.materials)
            rests.append(edits.put(draft, place, whole, place not in self._core.books.doors))
            draft.enter("put", whole)
            draft.enter("put", rests[-1], -1)
        draft.commit()
        return places.listed(rests)

    @takes_mask
    @shared_input
    def add(
        self, x: Any, y: Any, material: str, kg: Any, temperature: Any = units.ROOM_TEMPERATURE
    ) -> Any:
        """Add a mobile material, up to the cell's limit. Returns the kg really added."""
        places, draft = self._draft(x, y)
        stuff, added = mobile_named(self._core.materials, material), []
        amounts = zip(kilograms(places, kg), temperatures(places, temperature), strict=True)
        for place, (amount, kelvin) in zip(places.each(), amounts, strict=True):
            added.append(edits.add(draft, place, stuff, quanta_of(stuff, amount), kelvin))
            draft.enter("add", added[-1])
        draft.commit()
        return places.shaped([parcel.mass() for parcel in added])

    @takes_mask
    @shared_input
    def remove(self, x: Any, y: Any, material: str, kg: Any) -> Any:
        """Remove a mobile material, with its heat. Returns the kg really removed."""
        places, draft = self._draft(x, y)
        stuff, removed = mobile_named(self._core.materials, material), []
        for place, amount in zip(places.each(), kilograms(places, kg), strict=True):
            removed.append(edits.take(draft, place, {stuff: quanta_of(stuff, amount)}))
            draft.enter("remove", removed[-1], -1)
        draft.commit()
        return places.shaped([parcel.mass() for parcel in removed])

    @shared_input
    def pump(self, source: Any, target: Any, material: str, kg: Any) -> Any:
        """Move a material and its heat from one (x, y) to another. Returns the kg really moved.

        Either may hold arrays, or be a mask. What does not fit at the target stays at the source.
        """
        shape = self._core.shape
        ends = [ends_in(shape, "source", source), ends_in(shape, "target", target)]
        if ends[0].shape and ends[1].shape and ends[0].shape != ends[1].shape:
            raise Error(f"the sources have shape {ends[0].shape}, but the targets {ends[1].shape}")
        places = max(ends, key=lambda end: len(end.shape))
        inlets, outlets = (end.each() * (1 if end.shape else len(places.xs)) for end in ends)
        stuff, draft = (
            mobile_named(self._core.materials, material),
            Draft(self._core, inlets + outlets),
        )
        moved = [
            edits.pump(draft, inlet, outlet, stuff, quanta_of(stuff, amount)).mass()
            for inlet, outlet, amount in zip(inlets, outlets, kilograms(places, kg), strict=True)
        ]
        draft.commit()
        return places.shaped(moved)

    @takes_mask
    @shared_input
    def add_heat(self, x: Any, y: Any, joules: Any) -> Any:
        """Add heat, or take it if negative, within 1 to 6,000 K. Returns the J really added."""
        places, draft = self._draft(x, y)
        quantum, given = 2.0**-units.ENERGY_BITS, []
        for place, amount in zip(
            places.each(), places.values("joules", joules, -MOST, MOST), strict=True
        ):
            given.append(edits.heat(draft, place, round(amount / quantum)))
            draft.enter("add_heat", given[-1])
        draft.commit()
        return places.shaped(np.array([parcel.energy for parcel in given]) * quantum)

    def _draft(self, x: Any, y: Any) -> tuple[Places, Draft]:
        places = places_in(self._core.shape, x, y)
        return places, Draft(self._core, places.each())


def kilograms(places: Places, given: Any) -> list[float]:
    """A checked mass for each cell."""
    return places.values("kg", given, 0, MOST)


def temperatures(places: Places, given: Any) -> list[float]:
    """A checked temperature for each cell."""
    return places.values("temperature", given, units.MIN_TEMPERATURE, units.MAX_TEMPERATURE, "K")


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
