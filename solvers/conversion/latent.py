"""Each material's latent energy: what it holds besides heat capacity times temperature.

With it, a phase change takes its latent heat and yet leaves the world's energy just as it was.
"""

import math
from collections.abc import Mapping

from solvers import units
from solvers.conversion.recipes import cooling_point, reverses
from solvers.errors import Error, within
from solvers.material import LEAST_LATENT_HEAT, Material, Shares

Table = Mapping[str, Material]


def latent_offsets(table: Table) -> dict[str, float]:
    """J/kg at 0 K, by material."""
    offsets, families = _of_chains(table)
    for material in sorted(table.values(), key=lambda x: -x.transition_temperature):
        if material.name not in offsets:
            shares, kelvin = material.heated_shares, material.transition_temperature
            made = _level(table, offsets, material, shares, kelvin)
            offsets[material.name] = made - material.latent_heat
            _join(families, material.name, *dict(shares))
    for material in table.values():
        if material.cooled_shares and not reverses(material, table):
            with within(f"material {material.name!r}"):
                _fit_cooling(table, offsets, families, material)
    return offsets


def _of_chains(table: Table) -> tuple[dict[str, float], dict[str, str]]:
    """Of those that never become a mixture; and each material's family, by one member's name.

    In each family, the first member that lasts at room temperature has 0, as water and granite do.
    """
    offsets, families = {}, {}
    for name, material in table.items():
        offset = 0.0
        while len(material.heated_shares) == 1:
            hot = table[material.heated_becomes]
            gap = (hot.specific_heat - material.specific_heat) * material.transition_temperature
            offset, material = offset + gap - material.latent_heat, hot
        families[name] = material.name
        if not material.heated_shares:
            offsets[name] = offset
    zeros: dict[str, float] = {}
    for name, offset in offsets.items():
        material = table[name]
        if material.heated_becomes and material.transition_temperature > units.ROOM_TEMPERATURE:
            zeros.setdefault(families[name], offset)
    return {name: x - zeros.get(families[name], 0) for name, x in offsets.items()}, families


def _level(
    table: Table, offsets: Mapping[str, float], material: Material, shares: Shares, kelvin: float
) -> float:
    """The offset at which a material would become others, at this temperature, with no heat."""
    return math.fsum(
        share * (offsets[name] + (table[name].specific_heat - material.specific_heat) * kelvin)
        for name, share in shares
    )


def _fit_cooling(
    table: Table, offsets: dict[str, float], families: dict[str, str], material: Material
) -> None:
    """Move its whole family to give it the heat that it asks for, unless that closes a loop."""
    shares, own = material.cooled_shares, families[material.name]
    level = _level(table, offsets, material, shares, cooling_point(material, table))
    heat = offsets[material.name] - level
    if all(families[name] != own for name, _ in shares):
        wanted = material.cooled_heat or table[material.cooled_becomes].latent_heat
        offsets.update({k: x + wanted - heat for k, x in offsets.items() if families[k] == own})
    elif material.cooled_heat or heat < LEAST_LATENT_HEAT:
        raise Error(
            f"by the table's other phase changes, it gives off {heat:.6g} J/kg as it cools into "
            f"{material.cooled_becomes}: "
            + ("leave cooled_heat out" if material.cooled_heat else "check its latent_heat")
        )
    _join(families, material.name, *dict(shares))


def _join(families: dict[str, str], *names: str) -> None:
    joined = {families[name] for name in names}
    families.update({name: min(joined) for name, family in families.items() if family in joined})
