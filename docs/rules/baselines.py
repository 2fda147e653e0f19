"""Each example in good numpy and in numba, for speed.py. A test holds them to the same results."""

import pipes
from types import FunctionType

import fire
import gases
import heat
import numba
import numpy as np
import sand
import station
import water
from heat import CONDUCTIVITY, GAS, INSULATED, SOLID, SPECIFIC_HEAT, STATE


def numpy_water(cells):
    """The loops of water.py on whole arrays."""

    def lower_share(total):
        squeezed = np.maximum((1 + total * squeeze) / (1 + squeeze), (total + squeeze) / 2)
        return np.maximum(squeezed, 1)

    def calmed(flow, most):
        return np.minimum(np.where(flow > water.MIN_FLOW, flow / 2, flow), most).clip(0)

    mass, free, squeeze = cells["mass"], cells["blocks"] != water.GROUND, water.MAX_COMPRESS
    upper, lower, left, right = np.s_[:-1], np.s_[1:], np.s_[:, :-1], np.s_[:, 1:]
    remaining, gained = mass * free, np.zeros_like(mass)

    def move(a, b, wanted, most):
        flow = calmed(wanted, most) * free[b]
        remaining[a] -= flow
        gained[b] += flow

    falling = lower_share(mass[upper] + mass[lower]) - mass[lower]
    move(upper, lower, falling, np.minimum(remaining[upper], water.MAX_SPEED))
    gap = (mass[left] - mass[right]) / 4
    move(right, left, -gap, remaining[right])
    move(left, right, gap, remaining[left])
    rising = remaining[lower] - lower_share(remaining[lower] + mass[upper])
    move(lower, upper, rising, np.minimum(remaining[lower], water.MAX_SPEED))
    mass = remaining + gained
    return {
        "blocks": np.where(free, water.WATER * (mass > water.MIN_MASS), water.GROUND),
        "mass": mass,
    }


def jitted_water():
    """water.py's own source, with numba on each of its functions."""
    names = dict(vars(water))
    for name in ("lower_share", "calmed", "simulate", "step"):
        function = FunctionType(names[name].__code__, names)
        names[name] = function if name == "step" else numba.njit(function)
    return names["step"]


def pair_table():
    """A compiled game would look each pair of elements up, and take no square roots."""
    k1, k2 = np.meshgrid(CONDUCTIVITY, CONDUCTIVITY)
    k = np.where(INSULATED[:, None] | INSULATED, np.minimum(k1, k2), np.sqrt(k1 * k2))
    gas_on_solid = (STATE[:, None] == GAS) & (STATE == SOLID)
    return np.where(gas_on_solid | gas_on_solid.T, k * heat.GAS_TO_SOLID, k) * heat.SECONDS


PAIRS = pair_table()


@numba.njit
def conduct(element, kg, kelvin):
    height, width = kelvin.shape
    gained, after = np.zeros_like(kelvin), np.empty_like(kelvin)
    for y in range(height):
        for x in range(width):
            own = kg[y, x] * SPECIFIC_HEAT[element[y, x]]
            for v, u in ((y + 1, x), (y, x + 1)):
                if v < height and u < width:
                    most = min(own, kg[v, u] * SPECIFIC_HEAT[element[v, u]]) / 4
                    rate = min(PAIRS[element[y, x], element[v, u]], most)
                    passed = rate * (kelvin[y, x] - kelvin[v, u])
                    gained[y, x] -= passed
                    gained[v, u] += passed
            after[y, x] = kelvin[y, x] + (gained[y, x] / own if own > 0 else 0.0)
    return after


@numba.njit
def relax(solid, pressure):
    """`solid` has a border, so that the inner loop has no branches and is vectorised."""
    now = np.zeros(solid.shape, np.float32)
    now[1:-1, 1:-1] = pressure
    after, rate = now.copy(), np.float32(station.RELAXATION / 4)
    for _ in range(station.SWEEPS):
        for y in range(1, solid.shape[0] - 1):
            for x in range(solid.shape[1] - 2):
                own = now[y, x + 1]
                pull = (own if solid[y - 1, x + 1] else now[y - 1, x + 1]) - own
                pull += (own if solid[y + 1, x + 1] else now[y + 1, x + 1]) - own
                pull += (own if solid[y, x] else now[y, x]) - own
                pull += (own if solid[y, x + 2] else now[y, x + 2]) - own
                after[y, x + 1] = np.float32(0) if solid[y, x + 1] else own + rate * pull
        now, after = after, now
    return now[1:-1, 1:-1]


def station_step(cells):
    return cells | {gas: station.relax(cells["wall"], cells[gas]) for gas in station.GASES}


def jitted_station(cells):
    solid = np.pad(cells["wall"], 1, constant_values=True)
    return cells | {gas: relax(solid, cells[gas]) for gas in station.GASES}


def jitted_heat(cells):
    return cells | {"kelvin": conduct(cells["element"], cells["kg"], cells["kelvin"])}


@numba.njit
def pour(wall, bed, depth, fx, fy):
    height, width = depth.shape
    flows, asked, after = np.zeros((2, height, width)), np.zeros_like(depth), depth.copy()
    for y in range(height):
        for x in range(width):
            for axis, v, u, old in ((0, y, x + 1, fx[y, x]), (1, y + 1, x, fy[y, x])):
                if v < height and u < width and not (wall[y, x] or wall[v, u]):
                    gap = bed[y, x] + depth[y, x] - bed[v, u] - depth[v, u]
                    flows[axis, y, x] = flow = pipes.RETAINED * old + pipes.PULL * gap
                    asked[y, x] += max(flow, 0)
                    asked[v, u] -= min(flow, 0)
    share = np.minimum(depth / np.maximum(asked * pipes.SECONDS, 1e-12), 1)
    for y in range(height):
        for x in range(width):
            for axis, v, u in ((0, y, x + 1), (1, y + 1, x)):
                if v < height and u < width:
                    flows[axis, y, x] *= share[y, x] if flows[axis, y, x] > 0 else share[v, u]
                    after[y, x] -= pipes.SECONDS * flows[axis, y, x]
                    after[v, u] += pipes.SECONDS * flows[axis, y, x]
    return np.maximum(after, 0), flows[0], flows[1]


def jitted_pipes(cells):
    after = pour(*(cells[name] for name in ("wall", "bed", "depth", "fx", "fy")))
    return dict(zip(("depth", "fx", "fy"), after, strict=True))


@numba.njit
def burn(fuel, kelvin):
    height, width = fuel.shape
    left, after = np.empty_like(fuel), np.empty_like(kelvin)
    for y in range(height):
        above, row, below = kelvin[max(y - 1, 0)], kelvin[y], kelvin[min(y + 1, height - 1)]
        for x in range(width):
            near = above[x] + below[x] + row[max(x - 1, 0)] + row[min(x + 1, width - 1)]
            spread = row[x] + fire.SPREAD * (near - 4 * row[x])
            burnt = min(fuel[y, x], fire.BURN) if row[x] > fire.IGNITION else 0.0
            left[y, x] = fuel[y, x] - burnt
            after[y, x] = spread + fire.WARMING * burnt + fire.LEAK * (fire.SKY - spread)
    return left, after


def jitted_fire(cells):
    return dict(zip(("fuel", "T"), burn(cells["fuel"], cells["T"]), strict=True))


@numba.njit
def share_out(free, first, second, kelvin, heats):
    height, width = free.shape
    ways, capacity = np.ones(free.shape, np.int8), first * heats[0] + second * heats[1]
    ways[1:] += free[:-1]
    ways[:-1] += free[1:]
    ways[:, 1:] += free[:, :-1]
    ways[:, :-1] += free[:, 1:]
    one, other, energy = first.copy(), second.copy(), capacity * kelvin
    for y in range(height):
        for x in range(width):
            for v, u in ((y + 1, x), (y, x + 1)):
                if v < height and u < width and free[y, x] and free[v, u]:
                    share, near, far = 1 / max(ways[y, x], ways[v, u]), kelvin[y, x], kelvin[v, u]
                    a, b = capacity[y, x], capacity[v, u]
                    p, q = (
                        share * (first[y, x] - first[v, u]),
                        share * (second[y, x] - second[v, u]),
                    )
                    joules = gases.CONDUCTION * share * (near - far) * a * b / max(a + b, 1e-9)
                    joules += p * heats[0] * (near if p > 0 else far)
                    joules += q * heats[1] * (near if q > 0 else far)
                    one[y, x], other[y, x] = one[y, x] - p, other[y, x] - q
                    one[v, u], other[v, u] = one[v, u] + p, other[v, u] + q
                    energy[y, x] -= joules
                    energy[v, u] += joules
            held = one[y, x] * heats[0] + other[y, x] * heats[1]
            energy[y, x] = energy[y, x] / held if held > gases.LEAST else kelvin[y, x]
    return one, other, energy


def jitted_gases(cells):
    names, heats = ("o2", "plasma", "T"), tuple(gases.HEAT_CAPACITY.values())
    after = share_out(cells["wall"] == 0, *(cells[name] for name in names), heats)
    return dict(zip(names, after, strict=True))


@numba.njit
def slide(grid):
    unmoved = grid == sand.SAND
    for way in (0, -1, 1):
        for y in range(grid.shape[0] - 1):  # from the top, so that no grain follows another
            for x in range(max(-way, 0), grid.shape[1] - max(way, 0)):
                if (
                    unmoved[y, x]
                    and grid[y + 1, x + way] == sand.AIR
                    and grid[y, x + way] != sand.WALL
                ):
                    grid[y, x], grid[y + 1, x + way], unmoved[y, x] = sand.AIR, sand.SAND, False
    return grid


def jitted_sand(cells):
    return {"grid": slide(cells["grid"].copy())}


def rules():
    """Each example's step in numpy, and in numba."""
    return {
        "water": (numpy_water, jitted_water()),
        "heat": (heat.step, jitted_heat),
        "station": (station_step, jitted_station),
        "gases": (gases.step, jitted_gases),
        "pipes": (pipes.step, jitted_pipes),
        "fire": (fire.step, jitted_fire),
        "sand": (sand.step, jitted_sand),
    }
