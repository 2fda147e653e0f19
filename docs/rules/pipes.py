"""Water seen from above, over hills. Each face is a pipe, whose flow lasts from tick to tick."""

import numpy as np

PULL = 0.25  # the flow that a pipe gains in a tick, for each unit of difference in level
RETAINED = 0.98  # the share of its flow that it keeps
SECONDS = 0.5  # a tick
PIPES = {"fx": (np.s_[:, :-1], np.s_[:, 1:]), "fy": (np.s_[:-1], np.s_[1:])}


def step(cells):
    depth, free = cells["depth"], cells["wall"] == 0
    level, asked, flows = cells["bed"] + depth, np.zeros_like(depth), {}
    for name, (a, b) in PIPES.items():
        flows[name] = flow = np.zeros_like(depth)
        flow[a] = (RETAINED * cells[name][a] + PULL * (level[a] - level[b])) * (free[a] & free[b])
        asked[a] += np.maximum(flow[a], 0)
        asked[b] -= np.minimum(flow[a], 0)
    # A cell that would run dry gives each of its pipes the same share.
    share, depth = np.minimum(depth / np.maximum(asked * SECONDS, 1e-12), 1), depth.copy()
    for name, (a, b) in PIPES.items():
        flow = flows[name][a]
        flow *= np.where(flow > 0, share[a], share[b])
        moved = SECONDS * flow
        depth[a] -= moved
        depth[b] += moved
    return {"depth": np.maximum(depth, 0), **flows}


def scene(side, random):
    """A walled yard of rolling ground, with some blocks of water on it."""
    wall, depth, bed = (
        np.ones((side, side), int),
        np.zeros((side, side)),
        np.full((side, side), 2.0),
    )
    wall[1:-1, 1:-1] = 0
    for _ in range(5):
        phase = np.tensordot(random.uniform(-0.3, 0.3, 2), np.indices(bed.shape), 1)
        bed += random.uniform(0.1, 0.4) * np.sin(phase + random.uniform(0, 7))
    for y, x in random.integers(1, side - 8, (max(side * side // 600, 2), 2)):
        depth[y : y + 12, x : x + 12] = random.uniform(0.3, 1.5)
    return {"wall": wall, "bed": bed, "depth": depth * (wall == 0)}
