"""What every device that runs printed kernels must do."""

from dataclasses import replace

import numpy as np

import nca
from tests.support.batches import (
    assert_equal_worlds,
    assert_plays_as_its_worlds_do,
    assert_reads_are_stacked,
)
from tests.support.exports import AWKWARD, checksum_after, kettle
from tests.support.layouts import assert_balanced


def hard_divisions():
    """Rows of (x, part, whole, near), and for each, x × part / whole and near / whole."""
    random, rows = np.random.default_rng(0), []

    def sized(most):
        bits = int(random.integers(0, most + 1))
        return int(random.choice([2**bits - 1, random.integers(2**bits), 2**bits // 2]))

    while len(rows) < 16 * 256:
        whole, x, part = max(sized(50), 1), sized(53), sized(53)
        if random.random() < 0.5:  # at a whole quotient or just short, where guesses go wrong
            part = max(min(sized(52) * whole // max(x, 1), 2**53 - 2), 0) + int(random.integers(2))
        near = min(sized(31) * whole, 2**53 - 1) - int(random.integers(2))
        if x * part // whole < 2**52:
            rows.append((x, part, whole, near * int(random.choice([-1, 1]))))
    return rows, [[x * p // w, abs(n) // w * (1 if n > 0 else -1)] for x, p, w, n in rows]


def assert_follows_the_cpu(device, tmp_path, method, **options):
    """Through a skip by some method, edits, doors, conversions and a save."""
    worlds = kettle(**options), kettle(device=device, **options)
    start = worlds[0].totals()
    for world in worlds:
        world.step(3)
        world.skip(50, method)
        world.dig([3, 4, 5], 3)
        world.add_door(3, 3, "ice")
        world.add_heater(3, 3, 2e9)
        world.add_source(4, 3, "water", 100, 360)
        world.set_edge("top", "space")
        world.step(25)
        world.build(20, 0, AWKWARD) if not world.solid()[0, 20] else world.dig(20, 0)
        world.step(2)
    cpu, gpu = worlds
    assert (gpu.checksum(), gpu.ledger("phase_change")) == (
        cpu.checksum(),
        cpu.ledger("phase_change"),
    )
    assert gpu.ledger("phase_change")["ice"] < 0 and not gpu.doors()
    assert_balanced(gpu, start)
    gpu.save(tmp_path / "game.save")
    assert checksum_after(nca.World.load(tmp_path / "game.save"), 2) == checksum_after(gpu, 2)


def assert_a_batch_is_its_worlds(worlds):
    """Of equal worlds, which are first made to differ."""
    for row, world in enumerate(worlds[1:], 7):
        world.dig(np.arange(30), row)
    batch = nca.Batch(worlds)
    batch.step(8)
    for world, together in zip(worlds, batch, strict=True):
        alone = nca.World.from_state(world.state())
        alone.step(8)
        assert together.checksum() == alone.checksum()
        assert together.ledger("phase_change") == alone.ledger("phase_change")
    alone = [on_cpu(world) for world in batch]
    assert_plays_as_its_worlds_do(batch, alone, 11, ("water", "steam"), ("ice", AWKWARD))
    batch.reset([0, -1], worlds[1])
    alone[0] = alone[-1] = on_cpu(worlds[1])
    assert_equal_worlds(batch, alone)
    assert_reads_are_stacked(batch, alone, tensor=True)


def on_cpu(world):
    snapshot = world.snapshot()
    setup = replace(snapshot.setup, device="cpu", backend="fused")
    return nca.World.from_snapshot(snapshot._replace(setup=setup))
