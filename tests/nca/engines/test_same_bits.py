"""Every path, thread count and batch gives one checksum."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nca
from nca.engines import Setup
from nca.model import shipped_model
from solvers import units
from solvers.checksum import checksum
from solvers.engine import NumpyEngine
from solvers.fused.engine import FusedEngine
from solvers.ops import NumpyOps
from solvers.rule import classic
from solvers.state import stack
from solvers.tick import tick
from tests.support.layouts import extreme_state, random_model, random_state
from training.game_bench import crowded_world
from training.scenes import busy_world

seeds = st.integers(0, 2**32 - 1)


def after(engine, ticks):
    engine.step(ticks)
    return checksum(engine.state())


def some_state(seed, extreme):
    random = np.random.default_rng(seed)
    return (extreme_state if extreme else random_state)(random, *random.integers(1, 41, 2))


@settings(max_examples=25)
@given(seed=seeds, extreme=st.booleans())
def test_the_compiled_rule_has_the_bits_of_the_reference(seed, extreme):
    state = some_state(seed, extreme)
    assert after(FusedEngine(state, classic()), 20) == after(NumpyEngine(state, classic()), 20)


@settings(max_examples=12)
@given(seed=seeds, extreme=st.booleans(), trained=st.booleans())
def test_the_kernel_torch_and_true_integers_agree_on_the_nca(seed, extreme, trained):
    state = some_state(seed, extreme)
    model = shipped_model() if trained else random_model(np.random.default_rng(seed))
    integers = after(NumpyEngine(state, model.on_numpy()), 8)
    for backend in ("fused", "torch"):
        assert after(Setup.checked(model=model, backend=backend).start(state), 8) == integers


class UnboundedOps(NumpyOps):
    """Python's own integers, which never overflow, with the promises of `Ops` asserted."""

    def where(self, condition, yes, no):
        return np.where(condition, yes, no).astype(object)

    def wide(self, x):
        return x

    def narrow(self, x):
        assert np.abs(x).max() < 2**31
        return x

    def scale(self, x, factor, bits):
        return self._quotient(x * factor, 2**bits)

    def divide(self, x, y):
        return self.narrow(self._quotient(x, y))

    def portion(self, x, part, whole):
        assert np.min(x) >= 0 and np.min(part) >= 0 and np.max(whole) <= 2**50
        assert np.max(x * part // whole) < 2**52
        return x * part // whole

    def _quotient(self, x, y):
        assert np.abs(x).max() < 2**53
        return np.where(x < 0, -(-x // y), x // y)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("learned", [False, True])
def test_nothing_overflows_at_the_limits(seed, learned):
    random = np.random.default_rng(seed)
    state = extreme_state(random, 10, 10)
    run = boundless = classic()
    if learned:
        model = random_model(random)
        run = model.on_numpy()
        boundless = nca.update.learned(
            model.heads, lambda *args: [x.astype(object) for x in model.gates(*args)]
        )
    terrain = state.terrain()._make(x.astype(object) for x in state.terrain())
    fields = state.fields().mapped(lambda x: x.astype(object))
    engine = NumpyEngine(state, run)
    for _ in range(6):
        engine.step(1)
        fields = tick(UnboundedOps(), boundless, terrain, fields, state.properties()).fields
        for found, right in zip(engine.state().fields().planes(), fields.planes(), strict=True):
            assert np.array_equal(found, right)


@pytest.mark.parametrize("name", ["nca", "compiled"])
def test_every_thread_count_gives_one_checksum(name):
    state = busy_world(290, 0, "validation")  # wider than a window, and no multiple of a vector
    setups = [Setup.checked(engine=name, threads=threads) for threads in (1, 2, 5)]
    run = shipped_model().on_numpy() if name == "nca" else classic()
    assert {after(setup.start(state), 4) for setup in setups} == {after(NumpyEngine(state, run), 4)}


@pytest.mark.parametrize("learned", [False, True])
def test_sleeping_tiles_wake_when_a_flood_reaches_them(learned):
    grid = np.full((70, 300), "#")
    grid[:3, 250:280], grid[3:66, 255], grid[60:66, 150:256] = "~", "_", "_"
    grid[20:28, 20:60], grid[28:31, 20:60], grid[20, 30], grid[21, 40] = ".", "o", "c", ":"
    kelvin = np.full(grid.shape, 293.15)
    kelvin[47, 95] = 400
    state = nca.World.from_text("\n".join(map("".join, grid)), temperature=kelvin).state()
    process = shipped_model().on_kernel() if learned else (classic(),)
    lazy, eager = FusedEngine(state, *process), FusedEngine(state, *process, skip=False)
    for _ in range(6):
        assert after(lazy, 150) == after(eager, 150)
    assert lazy.state().amounts[0, 1, 60:, :220].any()


@pytest.mark.parametrize("options", [{"engine": "reference"}, {}, {"backend": "torch"}])
def test_a_batch_gives_what_its_worlds_give_one_by_one(options):
    worlds = [
        nca.World.from_text(text, **options)
        for text in ("~~~.\n.#..\n....", ":oc.\n.~#.\n_...", "~...\n....\n####")
    ]
    worlds[1].step(2)
    batch = nca.Batch(worlds)
    batch.step(12)
    for alone, together in zip(worlds, batch, strict=True):
        alone.step(12)
        assert (together.tick, together.checksum()) == (alone.tick, alone.checksum())
        assert together.totals() == alone.totals()


def test_one_long_step_is_many_short_ones_and_reading_changes_nothing(engine):
    whole = nca.World.from_state(random_state(np.random.default_rng(3), 12, 12), engine)
    parts = whole.copy()
    whole.step(10)
    for _ in range(10):
        parts.step()
        parts = copy.deepcopy(parts)
        for array in (parts.mass("water"), parts.temperature(), parts.pressure(), parts.solid()):
            array[...] = 1
        parts.state().amounts[...] = 0
        parts.correction()
    assert (parts.tick, parts.checksum()) == (10, whole.checksum())


@pytest.mark.parametrize("plane", ["amounts", "hidden", "energy", "solid_mass"])
def test_the_checksum_feels_one_quantum_anywhere(plane):
    state = nca.World.from_text("#~\n~#").state()
    changed = stack([state])
    getattr(changed, plane).flat[0] += 1
    assert checksum(changed) != checksum(state)


def test_the_checksum_ignores_the_engine_and_empty_channels_but_not_places_or_names():
    def of(text):
        return nca.World.from_text(text).checksum()

    state = nca.World.from_text("~.", "reference").state()
    assert checksum(stack([state], [state.materials["oil"]])) == of("~.")
    assert len({of("~."), of(".~"), of("~\n."), of("o.")}) == 4


def test_a_worlds_energy_may_pass_64_bits():
    world = nca.World.from_arrays(np.full((200, 200), "steel"), temperature=5000)
    joules = world.totals()["energy"] * world.quantum("energy")
    assert world.totals()["energy"] > 2**63
    assert joules == pytest.approx(200 * 200 * 7800 * 450 * 5000, rel=1e-6)
    assert world.totals()["steel"] == 200 * 200 * units.FULL


@pytest.mark.slow
@pytest.mark.parametrize("name", ["compiled", "nca"])
def test_leaving_out_the_materials_that_are_not_near_changes_no_bit(name, monkeypatch):
    state = stack([crowded_world(10).cropped(slice(0, 110), slice(0, 200))])
    sums = []
    for few in (6, 99):
        monkeypatch.setattr("solvers.fused.engine.FEW_CHANNELS", few)
        world = nca.World.from_state(state, name, threads=2)
        world.step(60)
        world.dig([63, 64, 127, 128] * 2 + [100, 100, 100], [45] * 4 + [46] * 4 + [50, 51, 52])
        world.add(190, 60, "material_0", 900)
        world.step(250)
        sums.append(world.checksum())
    assert sums[0] == sums[1]


@pytest.mark.parametrize("learned", [False, True])
def test_a_still_lake_sleeps_while_heat_flows_and_wakes_when_it_is_poured_into(learned):
    grid = np.full((50, 150), "#")
    grid[10:14, 2:148], grid[14:20, 2:148], grid[18:20, 70:76] = ".", "~", "#"
    kelvin = np.random.default_rng(0).uniform(280, 320, grid.shape)
    state = nca.World.from_text("\n".join(map("".join, grid)), temperature=kelvin).state()
    process = shipped_model().on_kernel() if learned else (classic(),)
    lazy, eager = FusedEngine(state, *process), FusedEngine(state, *process, skip=False)
    assert after(lazy, 2500) == after(eager, 2500)
    assert lazy._changed.all() and not lazy._lively.any()
    ys, xs = np.array([10]), np.array([5])
    for engine in (lazy, eager):
        engine.write(ys, xs, engine.read(ys + 9, xs))
    assert after(lazy, 700) == after(eager, 700)
    assert lazy._lively[0, 0].all()
