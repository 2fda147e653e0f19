"""Random play: whatever is done in whatever order, the books balance and the log replays."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import nca
from tests.support.layouts import MOBILE, assert_balanced, random_state

HEIGHT, WIDTH = 13, 19
xs, ys = st.integers(0, WIDTH - 1), st.integers(0, HEIGHT - 1)
mobiles, kelvins = st.sampled_from(MOBILE), st.sampled_from([1, 250, 400, 6000])
kilograms = st.sampled_from([0, 1e-5, 0.7, 300, 1e9])
solids = st.sampled_from(["granite", "steel", "airflow_tile", "mesh_tile"])


class Game(RuleBasedStateMachine):
    def __init__(self, engine):
        super().__init__()
        state = random_state(np.random.default_rng(0), HEIGHT, WIDTH)
        self.world = nca.World.from_state(state, engine)
        self.start, self.pocket = self.world.totals(), nca.Parcel()
        self.twin, self.log = self.world.copy(), self.world.record()

    @rule(ticks=st.integers(1, 20))
    def step(self, ticks):
        self.world.step(ticks)

    @rule(x=xs, y=ys, radius=st.integers(0, 9))
    def focus(self, x, y, radius):
        self.world.focus([(x, y, radius)])

    @rule(x=xs, y=ys)
    def dig(self, x, y):
        self.pocket += self.world.dig(x, y)

    @rule(x=xs, y=ys, kg=kilograms)
    def take(self, x, y, kg):
        self.pocket += self.world.take(x, y, kg)

    @rule(x=xs, y=ys)
    def put(self, x, y):
        self.pocket = self.world.put(x, y, self.pocket)

    @rule(x=st.lists(xs, max_size=3), y=ys, solid=solids, kelvin=kelvins)
    def build(self, x, y, solid, kelvin):
        with suppress(nca.Error):
            self.world.build(x, y, solid, kelvin)

    @rule(x=xs, y=ys, name=mobiles, kg=kilograms, kelvin=kelvins, to=st.tuples(xs, ys))
    def add_pump_and_remove(self, x, y, name, kg, kelvin, to):
        self.world.add(x, y, name, kg, kelvin)
        self.world.pump((x, y), to, name, kg)
        self.world.remove(*to, name, kg / 3)

    @rule(x=xs, y=ys, joules=st.sampled_from([-1e20, -50, 1e4, 1e20]))
    def add_heat(self, x, y, joules):
        self.world.add_heat(x, y, joules)

    @rule(x=xs, y=ys)
    def add_a_door_and_work_them_all(self, x, y):
        with suppress(nca.Error):
            self.world.add_door(x, y)
        for door in self.world.doors():
            with suppress(nca.Error):
                door.close() if door.is_open else door.open()

    @rule(x=xs, y=ys, name=mobiles, rate=kilograms, kind=st.sampled_from(["source", "drain"]))
    def stand(self, x, y, name, rate, kind):
        getattr(self.world, f"add_{kind}")(x, y, name, rate)

    @rule(side=st.sampled_from(["top", "left"]), beyond=st.sampled_from(["wall", "space", "air"]))
    def edge(self, side, beyond):
        self.world.set_edge(side, beyond)

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.world.save(Path(folder) / "game.save")
            self.world = nca.World.load(Path(folder) / "game.save")
        # The twin is never saved, so it shows whatever a save forgets.
        self.twin.replay(self.log)
        self.log = self.world.record()

    @invariant()
    def the_books_balance(self):
        assert_balanced(self.world, self.start)
        for name, count in self.pocket.totals().items():
            assert count == -sum(self.world.ledger(c).get(name, 0) for c in ("dig", "take", "put"))

    def teardown(self):
        self.twin.replay(self.log)
        for world in (self.world, self.twin):
            world.step(20)
        assert nca.first_difference(self.twin, self.world) is None


def test_the_ledger_holds_through_random_play(any_engine):
    quick = settings(max_examples=12, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Game(any_engine), settings=quick)
