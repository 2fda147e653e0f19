"""The vector code for ARM, WebAssembly and older x86 gives Python's bits."""

import math
from pathlib import Path

import numpy as np
import pytest

import nca
from nca.export import c, export
from tests.support.devices import hard_divisions
from tests.support.exports import checksum_after, use_numpy
from tests.support.inertial import ruined_world
from tests.support.layouts import extreme_state, random_model
from tests.support.machines import MACHINES

SHIFTS = (0, 1, 16, 31, 32, 33, 45)
ARITHMETIC = """
#include <stdio.h>
int main(void) {
    static const int shifts[] = {%s};
    FILE *file = fopen("rows.bin", "rb");
    double x[4][LANES];
    int32_t n[2][LANES];
    while (LANES == 4 && fread(x, sizeof x, 1, file) && fread(n, sizeof n, 1, file)) {
        const narrow a = load_narrow(n[0]), b = load_narrow(n[1]);
        const wide whole = load_wide(x[2]);
        const wide shared = portion(load_wide(x[0]), load_wide(x[1]), whole);
        wide found[3 + 2 * COUNT(shifts)] = {
            shared, widened(divide(load_wide(x[3]), whole)), widened(root(shared))};
        for (int i = 0; i < COUNT(shifts); i++) {
            found[3 + 2 * i] = widened(scale_narrow(a, b, shifts[i]));
            found[4 + 2 * i] = widened(shrink_narrow(a, smaller(shifts[i], 31)));
        }
        for (int i = 0; i < COUNT(found) * LANES; i++) {
            store_wide(x[0], found[i / LANES]);
            printf("%%lld ", (long long)x[0][i %% LANES]);
        }
    }
    return 0;
}
"""


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    use_numpy(monkeypatch)


@pytest.mark.parametrize(
    "machine", ["sse", *(pytest.param(x, marks=pytest.mark.ci) for x in ("arm", "wasm"))]
)
def test_four_lanes_divide_and_round_as_whole_numbers_do(tmp_path, machine):
    def shrunk(x, bits):
        return ((abs(x) >> bits) * (1 if x > 0 else -1) + 2**31) % 2**32 - 2**31

    random, (rows, quotients) = np.random.default_rng(0), hard_divisions()
    pairs = random.integers(-(2**31), 2**31, (len(rows), 2)) >> random.integers(
        0, 32, (len(rows), 2)
    )
    right = [
        [*two, math.isqrt(two[0])]
        + [x for bits in SHIFTS for x in (shrunk(a * b, bits), shrunk(a, min(bits, 31)))]
        for two, (a, b) in zip(quotients, pairs.tolist(), strict=True)
    ]
    blocks = (
        np.array(x, kind).reshape(len(rows) // 4, 4, -1).swapaxes(1, 2).copy().view(np.uint8)
        for x, kind in ((rows, "<f8"), (pairs, "<i4"))
    )
    np.hstack([x.reshape(len(x), -1) for x in blocks]).tofile(tmp_path / "rows.bin")
    parts = [(Path(c.__file__).parent / f"{x}.c").read_text() for x in ("prelude", "lanes_vector")]
    (tmp_path / "nca.h").write_text("#include <stdint.h>\n")
    main = ARITHMETIC % ", ".join(map(str, SHIFTS))
    (tmp_path / "lanes.c").write_text(
        "\n".join([parts[0], "#ifdef WITH_VECTORS", parts[1], "#endif", main])
    )
    found = np.array(MACHINES[machine].run(tmp_path, ["lanes.c"], "-O1").split(), np.int64)
    assert (
        found.reshape(len(rows) // 4, -1, 4).swapaxes(1, 2).reshape(len(rows), -1).tolist() == right
    )


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["classic", "inertial", "top_down"])
@pytest.mark.parametrize("machine", MACHINES)
def test_every_physics_at_the_limits_of_every_quantity(tmp_path, machine, physics):
    random = np.random.default_rng(0)
    if physics == "classic":
        world = nca.World.from_state(extreme_state(random, 20, 45), model=random_model(random))
    else:
        world = ruined_world(0, "nca", physics=physics)
    export(world, "c", tmp_path, carry=[], ticks=8)
    assert MACHINES[machine].run(tmp_path, ["nca.c", "selftest.c"], "-O2") == checksum_after(
        world, 8
    )
