"""From a user's tensors in SI units to the planes and the properties that a tick takes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nca.game.parcel import HEAT_SHIFT
from nca.game.places import array_of
from nca.game.selectors import mobile_named
from nca.torch_ops import tensors_of
from solvers import units
from solvers.errors import Error, real_number, shown, unknown
from solvers.material import ADMITS, INERT, Material, capacity_of, flow_fields
from solvers.properties import HALF_MOBILE_VISCOSITY, Channel, Properties, conductivity_of
from solvers.state import Fields, State, Terrain, stack

_OPEN = ADMITS["powder"]
_SLACK = 1e-6  # by which shares in float32 may miss 1
_LEAST_CONDUCTIVITY = 1e-6  # of its quantum, so that a perfect insulator has a resistance

Changes = dict[Material, dict[str, Tensor]]  # new values of the table's fields


class Start(NamedTuple):
    """Each plane is (worlds, H, W), in quanta that are not rounded."""

    state: State  # the world's own, with every channel
    terrain: Terrain  # its mass is 1, and its capacity that of all the solids in the cell
    fields: Fields
    properties: Properties
    openness: Tensor | None  # the share of each cell that no wall takes, if any is given
    solids: dict[Material, Tensor]  # kg
    kilograms: dict[Material, Any]  # in a quantum of each channel
    batched: bool  # whether any input has an axis of worlds


class Inputs:
    """Checks and converts those of one rollout."""

    def __init__(self, state: State, device: str) -> None:
        self._state, self._device, self._table = state, device, state.materials
        self._worlds: int | None = None
        self._changes: Changes = {}

    def start(self, mass: Any, temperature: Any, solid: Any, materials: Any) -> Start:
        """See `Differentiable.rollout`."""
        masses = {mobile_named(self._table, x.name): kg for x, kg in self._named("mass", mass)}
        self._changes = {x: self._changed(x, row) for x, row in self._named("materials", materials)}
        shares = {x: self._share(x, share) for x, share in self._named("solid", solid)}
        limits = units.STORED_TEMPERATURES
        kelvin = self._field("temperature", temperature, *limits, "K")
        state = stack([self._state], list(masses))
        own, fields = tensors_of(state, self._device, torch.float64)
        terrain, openness, solids = self._terrain(own, shares)

        kilograms = {x: x.quantum * self._ratio(x, "density") for x in state.channels}
        admits = torch.maximum(own.admits, terrain.admits)
        amounts = [
            self._kilograms(x, masses[x], admits) / kilograms[x] if x in masses else amount
            for x, amount in zip(state.channels, fields.amounts, strict=True)
        ]
        properties = self._properties(state)
        each = zip(amounts, properties.channels, strict=True)
        capacity = sum((amount * x.capacity for amount, x in each), terrain.capacity)
        fields = Fields(tuple(amounts), fields.hidden, capacity * kelvin / (1 << HEAT_SHIFT))

        def whole(plane: Tensor) -> Tensor:
            return plane.expand(self._worlds or 1, *state.shape[1:])

        return Start(
            state,
            Terrain(*map(whole, terrain)),
            fields.mapped(whole),
            properties,
            whole(openness) if shares else None,
            {material: whole(kg) for material, kg in solids.items()},
            kilograms,
            self._worlds is not None,
        )

    def _terrain(
        self, own: Terrain, given: Mapping[Material, Tensor]
    ) -> tuple[Terrain, Tensor, dict[Material, Tensor]]:
        """Solids share a cell's capacity by volume, and conduct as layers in series do."""
        zero = 0 * own.mass
        taken = sum(given.values(), zero)
        if taken.max() > 1 + _SLACK:
            raise Error(f"the shares of solids in a cell add up to {taken.max().item():g}, over 1")
        numbers = torch.tensor(self._state.solid, device=self._device)
        parts = {x: (share, share * x.full) for x, share in given.items()}  # and their quanta
        for number in numbers.unique().tolist():
            if number and (material := self._table.numbered(number)) not in given:
                share = (numbers == number) * (1 - taken)
                parts[material] = share, share * own.mass

        capacity = resistance = filled = walled = zero
        hot, admits, solids = zero + INERT.hot, zero + _OPEN, {}
        for x, (share, quanta) in parts.items():
            solids[x] = quanta * x.quantum * self._ratio(x, "density")
            capacity = capacity + quanta * self._capacity(x)
            resistance = resistance + share / (self._conductivity(x) + _LEAST_CONDUCTIVITY)
            filled, walled = filled + share, walled + share * (x.passes == "nothing")
            hot = hot.where(share <= 0, hot.clamp(max=x.stable.hot))
            admits = admits.where(share <= 0, admits.clamp(max=ADMITS[x.passes] or _OPEN))
        # With no solid yet, it rises as the first given one's would: the limit from above.
        first = self._conductivity(next(iter(given))) if given else 0
        series = filled * filled / resistance.where(filled > 0, 1)
        conductivity = series.where(filled > 0, filled * first)
        closed = walled >= 1 - _SLACK
        terrain = Terrain(zero + 1, capacity, conductivity, admits * ~closed, hot)
        return terrain, (1 - walled) * ~closed, solids

    def _properties(self, state: State) -> Properties:
        """As `solvers.properties.properties_of`. Liquids keep the order in which they layer."""
        own = state.properties()

        def channel(material: Material, old: Channel) -> Channel:
            new = self._changes.get(material, {})
            if (viscosity := new.get("viscosity")) is not None:
                thickness = viscosity / (viscosity + HALF_MOBILE_VISCOSITY)
                old = old._replace(viscosity=thickness * units.ONE)
            if (angle := new.get("angle_of_repose")) is not None:
                old = old._replace(repose=angle.deg2rad().tan() * units.ONE)
            return old._replace(
                capacity=self._capacity(material),
                conductivity=self._conductivity(material),
                density=old.density * self._ratio(material, "density"),
            )

        densities = [x.density * self._ratio(x, "density") for x in state.channels]
        pairs = []
        for pair in own.gas_pairs:
            heavy, light = densities[pair.heavy], densities[pair.light]
            if torch.is_tensor(atwood := (heavy - light) / (heavy + light)):
                pair = pair._replace(contrast=atwood * units.ONE)
            pairs.append(pair)
        channels = tuple(map(channel, state.channels, own.channels))
        return own._replace(channels=channels, gas_pairs=tuple(pairs))

    def _capacity(self, material: Material) -> Any:
        ratio = self._ratio(material, "density") * self._ratio(material, "specific_heat")
        return capacity_of(material) * ratio

    def _conductivity(self, material: Material) -> Any:
        new = self._changes.get(material, {}).get("conductivity")
        return conductivity_of(material) if new is None else new * 2**units.CONDUCTIVITY_BITS

    def _ratio(self, material: Material, field: str) -> Any:
        """Of a field's new value to the table's."""
        new = self._changes.get(material, {}).get(field)
        return 1 if new is None else new / getattr(material, field)

    def _named(self, name: str, given: Any) -> list[tuple[Material, Any]]:
        if not isinstance(given, Mapping | None):
            raise Error(f"{name} must be a dict by material name, not {type(given).__name__}")
        found = {self._table.named(key): value for key, value in (given or {}).items()}
        if len(found) != len(given or {}):
            raise Error(f"{name} names one material twice: {shown(list(given or {}))}")
        return list(found.items())

    def _changed(self, material: Material, row: Any) -> dict[str, Tensor]:
        if not isinstance(row, Mapping):
            raise Error(f"the changes to {material.name} must be a dict, not {shown(row)}")
        values = {}
        for field, value in row.items():
            if field not in (known := flow_fields(material.phase)):
                raise unknown(f"field for a {material.phase},", field, known)
            value = self._tensor(f"the {field} of {material.name}", value, (), *known[field])
            values[field] = value.reshape(-1, 1, 1)
        if "molar_mass" in values:
            values["density"] = values["molar_mass"] * units.MOLES_PER_CELL
        return values

    def _share(self, material: Material, given: Any) -> Tensor:
        if material.phase != "solid" or material.passes != "nothing":
            raise Error(f"solid takes materials that nothing passes, and not {material.name}")
        return self._field(f"the share of {material.name}", given, 0, 1 + _SLACK)

    def _kilograms(self, material: Material, given: Any, admits: Tensor) -> Tensor:
        """One number goes into every open cell. Its gradient in a wall is zero."""
        most = units.MAX_GAS if material.phase == "gas" else units.MAX_FILL
        kg = self._field(f"the mass of {material.name}", given, 0, most * material.quantum, "kg")
        fits = admits >= (ADMITS[material.phase] if kg.ndim else _OPEN)
        for _, y, x in ((kg > 0) & ~fits).nonzero()[: bool(kg.ndim)].tolist():
            raise Error(f"{material.name} lies inside a solid, at x={x}, y={y}")
        return kg * fits

    def _field(self, name: str, given: Any, low: float, high: float, unit: str = "") -> Tensor:
        return self._tensor(name, given, self._state.shape[1:], low, high, unit)

    def _tensor(
        self, name: str, given: Any, shape: tuple[int, ...], low: float, high: float, unit: str
    ) -> Tensor:
        """One number, or values of that shape, for all the worlds or for each."""
        if not torch.is_tensor(given):
            if (array := array_of(name, given)).dtype.kind not in "biuf":
                raise Error(f"{name} must be a number, an array or a tensor, not {shown(given)}")
            given = torch.from_numpy(array.astype(float))
        values = given.to(self._device, torch.float64)
        if values.ndim == len(shape) + 1 and values.shape[1:] == shape and len(values):
            if self._worlds not in (None, len(values)):
                raise Error(f"{name} is for {len(values)} worlds, and another for {self._worlds}")
            self._worlds = len(values)
        elif values.shape not in ((), shape):
            wanted = f"the map's {shape}" if shape else "none"
            raise Error(
                f"{name} has shape {tuple(values.shape)}: give it {wanted}, or one more axis"
            )
        for extreme in values.min().item(), values.max().item():
            real_number(name, extreme, low, high, unit)
        return values
