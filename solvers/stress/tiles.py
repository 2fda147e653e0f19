"""One tile: its equations, and its stress once they are solved.

Tiles are joined at *ports*. Along a fine border each face is a port, and the lattice is exact.
Along a coarse one, a run of faces is, and it passes just a force and a moment, spread over
the run as in a beam. That keeps equilibrium, and is still exact for even stress and pure bending.

The groups of a tile's front are its cells, row by row, which are banded; the forces in its wide
ports; one *pin*, a cell, for each piece, without which the band alone would be singular; and the
motions of its ports, which are not eliminated. A `halo` is the tile with one cell all round.
"""

import math

import numpy as np

from solvers.jit import compiled
from solvers.stress.fronts import BAND
from solvers.stress.structure import LOOSE, THICK_BLEND, TILE, WALL

_STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))  # (dx, dy) across each of `SIDES`
_SIDE, _X, _Y, _WIDTH, _FORCE = range(5)  # a port's columns: x and y are of its first cell
_PIN = -2
# The widest port, by the depth of solid on its thinner side. One that ran on past a thin skin
# would press on that as hard as on the rock beside it.
_WIDEST = (0, 3, 3, 8, 8, 8, 8, 8, 16)
DEPTH = len(_WIDEST) - 1


@compiled
def find_ports(plane: np.ndarray, top: int, left: int, fine: int) -> tuple[np.ndarray, np.ndarray]:
    """The ports in the order of their first cells, and names that their other sides will share.

    `fine` has a bit for each side. A name is an offset from the tile's corner in a plane of faces.
    """
    ports, names = np.zeros((4 * TILE, 5), np.int64), np.zeros(4 * TILE, np.int64)
    count, last, widest = 0, np.zeros(4, np.int64), np.zeros(4, np.int64)
    for y in range(TILE):
        for x in range(0, TILE, 1 if y == 0 or y == TILE - 1 else TILE - 1):
            for side in range(4):
                dx, dy = _STEPS[side]
                if 0 <= x + dx < TILE and 0 <= y + dy < TILE:
                    continue
                u, v, depth = left + x + 1, top + y + 1, 0
                while depth < DEPTH and (
                    plane[v - depth * dy, u - depth * dx] > 0
                    and plane[v + dy + depth * dy, u + dx + depth * dx] > 0
                ):
                    depth += 1
                width = min(_WIDEST[depth], 1) if fine >> side & 1 else _WIDEST[depth]
                for step in (-1, 1):
                    # Stress gathers where a run ends, or its material does.
                    i, j = v + step * abs(dx), u + step * abs(dy)
                    if plane[i, j] != plane[v, u] or plane[i + dy, j + dx] != plane[v + dy, u + dx]:
                        width = min(width, 1)
                if width == widest[side] and ports[last[side], _WIDTH] < width:
                    ports[last[side], _WIDTH] += 1
                elif width:
                    ports[count, _SIDE], ports[count, _X], ports[count, _Y] = side, x, y
                    ports[count, _WIDTH], last[side] = 1, count
                    face = (y + max(dy, 0)) * plane.shape[1] + x + max(dx, 0)
                    names[count] = 2 * face + abs(dy)
                    count += 1
                widest[side] = width
    return ports[:count].copy(), names[:count].copy()


@compiled
def number(halo: np.ndarray, ports: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Each cell's group or -1, how many groups are banded, and how many are eliminated."""
    groups, stack = np.full((TILE, TILE), -1, np.int16), np.empty(TILE * TILE, np.int64)
    for last in range(TILE * TILE - 1, -1, -1):
        if halo[last // TILE + 1, last % TILE + 1] > 0 and groups[last // TILE, last % TILE] == -1:
            groups[last // TILE, last % TILE], stack[0], size = _PIN, last, 1
            while size:
                size -= 1
                cell = stack[size]
                for dx, dy in _STEPS:
                    x, y = cell % TILE + dx, cell // TILE + dy
                    inside = 0 <= x < TILE and 0 <= y < TILE
                    if inside and halo[y + 1, x + 1] > 0 and groups[y, x] == -1:
                        groups[y, x], stack[size] = 0, y * TILE + x
                        size += 1
    cells, banded = groups.reshape(-1), 0
    for cell in range(len(cells)):
        if cells[cell] == 0:
            cells[cell] = banded
            banded += 1
    count = banded
    for port in range(len(ports)):
        if ports[port, _WIDTH] > 1:
            ports[port, _FORCE] = count
            count += 1
    for cell in range(len(cells)):
        if cells[cell] == _PIN:
            cells[cell] = count
            count += 1
    return groups, banded, count


@compiled
def assemble(
    halo: np.ndarray,
    table: np.ndarray,
    groups: np.ndarray,
    ports: np.ndarray,
    banded: int,
    end: int,
) -> np.ndarray:
    """The tile's front. `end` is the first group of the ports' motions."""
    size = 3 * (end + len(ports))
    front = np.zeros((size, size - 3 * banded + BAND))
    for y in range(TILE):
        for x in range(TILE):
            own = np.int64(groups[y, x])
            for side in range(4 if own >= 0 else 0):
                dx, dy = _STEPS[side]
                modulus, other = table[halo[y + 1, x + 1], 0], halo[y + 1 + dy, x + 1 + dx]
                if other == WALL:
                    _couple(front, banded, own, own, 2 * modulus, dx, dy, dx, dy)
                elif other > 0 and 0 <= x + dx < TILE and 0 <= y + dy < TILE:
                    stiffness = _in_series(modulus, table[other, 0])
                    near = np.int64(groups[y + dy, x + dx])
                    _couple(front, banded, own, own, stiffness, dx, dy, dx, dy)
                    _couple(front, banded, own, near, -stiffness, dx, dy, -dx, -dy)
    centre = np.int64(0)
    for port in range(len(ports)):
        x, y, width = ports[port, _X], ports[port, _Y], ports[port, _WIDTH]
        dx, dy = _STEPS[ports[port, _SIDE]]
        stiffness, motion = 2 * table[halo[y + 1, x + 1], 0], end + port
        if width == 1:
            own = np.int64(groups[y, x])
            _couple(front, banded, own, own, stiffness, dx, dy, dx, dy)
            _couple(front, banded, own, motion, -stiffness, dx, dy, centre, centre)
            _couple(front, banded, motion, motion, stiffness, centre, centre, centre, centre)
            continue
        force, inertia = 3 * ports[port, _FORCE], width * width * width / 12
        for i in range(3):
            area = inertia if i == 2 else width
            _add(front, banded, force + i, force + i, -1 / (stiffness * area))
            _add(front, banded, force + i, 3 * motion + i, 1.0)
        for i in range(width):
            cell, arm = 3 * groups[y + i * abs(dx), x + i * abs(dy)], i - (width - 1) / 2
            for row, column, share in (
                (0, 0, 1 / width),
                (1, 1, 1 / width),
                (2, 0, -dy / 2 / width),
                (2, 1, dx / 2 / width),
                (0, 2, -arm * abs(dx) / inertia),
                (1, 2, arm * abs(dy) / inertia),
                (2, 2, 1 / (12 * inertia)),
            ):
                i, j = cell + row, force + column
                _add(front, banded, min(i, j), max(i, j), -share)
    return front


@compiled
def _in_series(first: float, second: float) -> float:
    return first if first == second else 2 * first * second / (first + second)


@compiled
def _add(front: np.ndarray, banded: int, row: int, column: int, value: float) -> None:
    if column < 3 * banded:
        front[row, column - row + row % 3] += value
    else:
        front[row, column - 3 * banded + BAND] += value


@compiled
def _couple(
    front: np.ndarray, banded: int, a: int, b: int, k: float, ax: int, ay: int, bx: int, by: int
) -> None:
    """The block that a face adds between two groups, if it is in the upper triangle.

    The face lies half of (ax, ay) from the first, and half of (bx, by) from the second.
    """
    if a > b:
        return
    for row, column, value in (
        (0, 0, 1.0),
        (1, 1, 1.0),
        (0, 2, -by / 2),
        (1, 2, bx / 2),
        (2, 0, -ay / 2),
        (2, 1, ax / 2),
        (2, 2, 1 / 12 + (ax * bx + ay * by) / 4),
    ):
        _add(front, banded, 3 * a + row, 3 * b + column, k * value)


@compiled
def load_vector(
    groups: np.ndarray, size: int, loads: np.ndarray, top: int, left: int
) -> np.ndarray:
    """The forces on the tile's cells, in the order of its front."""
    vector = np.zeros(size)
    for y in range(TILE):
        for x in range(TILE):
            if groups[y, x] >= 0:
                vector[3 * groups[y, x]] = loads[0, top + y, left + x]
                vector[3 * groups[y, x] + 1] = loads[1, top + y, left + x]
    return vector


@compiled
def ratios(
    halo: np.ndarray,
    table: np.ndarray,
    groups: np.ndarray,
    ports: np.ndarray,
    solution: np.ndarray,
    out: np.ndarray,
) -> float:
    """Write each cell's stress over its strength, and return the worst."""
    # By axis and by the cell after the face: the normal stress, the shear, and the bending.
    faces = np.zeros((2, TILE + 1, TILE + 1, 3))
    for y in range(TILE):
        for x in range(TILE):
            own = groups[y, x]
            for side in range(4 if own >= 0 else 0):
                dx, dy = _STEPS[side]
                modulus, other = table[halo[y + 1, x + 1], 0], halo[y + 1 + dy, x + 1 + dx]
                u = v = turn = 0.0
                if other == WALL:
                    k = 2 * modulus
                elif other > 0 and x + dx < TILE and y + dy < TILE and dx + dy > 0:
                    k, near = _in_series(modulus, table[other, 0]), groups[y + dy, x + dx]
                    turn = solution[near, 2]
                    u, v = solution[near, 0] + turn * dy / 2, solution[near, 1] - turn * dx / 2
                else:
                    continue
                u -= solution[own, 0] - solution[own, 2] * dy / 2
                v -= solution[own, 1] + solution[own, 2] * dx / 2
                _note(faces, x, y, dx, dy, k * u, k * v, k * (turn - solution[own, 2]) / 12)
    for port in range(len(ports)):
        x, y, width = ports[port, _X], ports[port, _Y], ports[port, _WIDTH]
        dx, dy = _STEPS[ports[port, _SIDE]]
        if width == 1:
            k, own = 2 * table[halo[y + 1, x + 1], 0], groups[y, x]
            near = len(solution) - len(ports) + port
            u = k * (solution[near, 0] - solution[own, 0] + solution[own, 2] * dy / 2)
            v = k * (solution[near, 1] - solution[own, 1] - solution[own, 2] * dx / 2)
            slope = k * (solution[near, 2] - solution[own, 2])
        else:
            force = ports[port, _FORCE]
            u, v = solution[force, 0] / width, solution[force, 1] / width
            slope = 12 * solution[force, 2] / (width * width * width)
        for i in range(width):
            bend, along, down = slope * (i - (width - 1) / 2), abs(dy), abs(dx)
            fx, fy = u - bend * down, v + bend * along
            _note(faces, x + i * along, y + i * down, dx, dy, fx, fy, slope / 12)
    worst = 0.0
    for y in range(TILE):
        for x in range(TILE):
            out[y, x] = 0
            if groups[y, x] >= 0:
                out[y, x] = min(_worst_fibre(halo, table, faces, x, y), LOOSE)
                worst = max(worst, out[y, x])
    return worst


@compiled
def _note(
    faces: np.ndarray, x: int, y: int, dx: int, dy: int, fx: float, fy: float, moment: float
) -> None:
    """Keep the force on a cell's face as stress. Bending is what it adds at the face's far end."""
    axis, u, v, sign = abs(dy), x + max(dx, 0), y + max(dy, 0), dx + dy
    faces[axis, v, u, 0] = sign * (fy if axis else fx)
    faces[axis, v, u, 1] = sign * (fx if axis else fy)
    faces[axis, v, u, 2] = sign * (6 * moment if axis else -6 * moment)


@compiled
def _worst_fibre(halo: np.ndarray, table: np.ndarray, faces: np.ndarray, x: int, y: int) -> float:
    """The principal stresses over their strengths, at the worst of the centre and the corners."""
    xx = (faces[0, y, x, 0] + faces[0, y, x + 1, 0]) / 2
    yy = (faces[1, y, x, 0] + faces[1, y + 1, x, 0]) / 2
    upright = abs(faces[0, y, x, 1] + faces[0, y, x + 1, 1])
    shear = max(upright, abs(faces[1, y, x, 1] + faces[1, y + 1, x, 1])) / 2
    # How much the far face counts at a corner.
    across = THICK_BLEND if halo[y, x + 1] or halo[y + 2, x + 1] else 0.0
    down = THICK_BLEND if halo[y + 1, x] or halo[y + 1, x + 2] else 0.0
    pull = squeeze = 0.0
    for corner in range(5):
        radius = math.sqrt((xx - yy) * (xx - yy) / 4 + shear * shear)
        pull, squeeze = max(pull, radius + (xx + yy) / 2), max(squeeze, radius - (xx + yy) / 2)
        right, low = corner & 1, corner >> 1 & 1
        xx = faces[0, y, x + right, 0] + (2 * low - 1) * faces[0, y, x + right, 2]
        far = faces[0, y, x + 1 - right, 0] + (2 * low - 1) * faces[0, y, x + 1 - right, 2]
        xx += across * (far - xx)
        yy = faces[1, y + low, x, 0] + (2 * right - 1) * faces[1, y + low, x, 2]
        far = faces[1, y + 1 - low, x, 0] + (2 * right - 1) * faces[1, y + 1 - low, x, 2]
        yy += down * (far - yy)
        shear = min(abs(faces[0, y, x + right, 1]), abs(faces[1, y + low, x, 1]))  # none if free
    return max(pull / table[halo[y + 1, x + 1], 1], squeeze / table[halo[y + 1, x + 1], 2])
