"""The environments keep Gymnasium's rules, and their tasks reward skill."""

import runpy

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nca
from tests.support.layouts import ROOT

FLOOD, COOLING = "nca.gym:Flood-v0", "nca.gym:Cooling-v0"
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("name", "physics"),
    [
        (FLOOD, "classic"),
        (COOLING, "classic"),
        pytest.param(FLOOD, "inertial", marks=slow),
        pytest.param(COOLING, "top_down", marks=slow),
    ],
)
def test_gymnasiums_checker_passes_without_a_warning(name, physics):
    env = gymnasium.make(name, engine="reference", physics=physics)
    check_env(env.unwrapped)
    assert EnvSpec.from_json(env.spec.to_json()).kwargs["physics"] == physics


@pytest.mark.ci
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", [FLOOD, COOLING])
def test_the_vector_environment_returns_what_gymnasiums_own_does(name, mode):
    own = gymnasium.make_vec(name, 3, max_episode_steps=15, autoreset_mode=mode)
    plain = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=15)
    assert isinstance(own, nca.gym.VectorEnv) and own.metadata["autoreset_mode"] == mode
    assert data_equivalence(own.reset(seed=5), plain.reset(seed=5), exact=True)
    own.action_space.seed(0)
    endings = np.zeros(2, int)
    for _ in range(35):
        actions = own.action_space.sample()
        found = own.step(actions)
        assert data_equivalence(found, plain.step(actions), exact=True)
        assert found[0] in own.observation_space
        endings += np.sum(found[2:4], axis=1)
        if mode == AutoresetMode.DISABLED and (over := found[2] | found[3]).any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                own.step(actions)
            both = [envs.reset(options={"reset_mask": over}) for envs in (own, plain)]
            assert data_equivalence(*both, exact=True)
    assert endings[1] and (endings[0] or name == COOLING)


def mean_return(name, policy):
    envs = gymnasium.make_vec(name, 4)
    envs.action_space.seed(0)
    (observations, _), total, going = envs.reset(seed=0), 0, np.ones(4, bool)
    while going.any():
        observations, rewards, ended, cut, _ = envs.step(policy(observations, envs.action_space))
        total, going = total + rewards[going].sum(), going & ~(ended | cut)
    return total / 4


def mason(observations, _):
    holes = 1 - observations[:, 1, 5, 1:15]
    return np.where(holes.any(1), holes.argmax(1), 14 + observations[:, 0, 10, 1:15].argmax(1))


def thermostat(observations, _):
    rooms = [observations[:, 0, y : y + 3, x : x + 6] for y in (1, 5) for x in (1, 9)]
    return 40 * np.stack(rooms, axis=1).mean((2, 3))


@pytest.mark.ci
@pytest.mark.parametrize(("name", "skilled"), [(FLOOD, mason), (COOLING, thermostat)])
def test_skill_earns_far_more_than_chance(name, skilled):
    by_chance = mean_return(name, lambda _, space: space.sample())
    assert mean_return(name, skilled) > 75 > 1.5 * by_chance


@pytest.mark.parametrize(
    ("name", "action"),
    [(FLOOD, 28), (FLOOD, 1.5), (FLOOD, "up"), (COOLING, [0, 0]), (COOLING, [np.nan] * 4)],
)
def test_a_wrong_action_is_refused_and_changes_nothing(name, action):
    env = gymnasium.make(name, engine="reference").unwrapped
    env.reset(seed=0)
    before = env.batch[0].checksum()
    with pytest.raises(nca.Error, match="expected an action from"):
        env.step(action)
    assert env.batch[0].checksum() == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"physics": "top_down"}, "needs a side view"),
        ({"autoreset_mode": "next"}, "unknown autoreset_mode"),
        ({"render_mode": "human"}, "unknown render_mode"),
        ({"engin": "nca"}, "did you mean 'engine'"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(nca.Error, match=words):
        gymnasium.make_vec(FLOOD, 2, **options)


@slow
def test_the_examples_agent_beats_a_random_one_and_logs_its_returns(tmp_path):
    example = runpy.run_path(str(ROOT / "docs" / "agent.py"))
    trained = example["score"](example["train"](folder=tmp_path))
    assert trained > 75 > 5 * example["score"]()
    returns = [x.value for x in EventAccumulator(str(tmp_path)).Reload().Scalars("return")]
    assert returns[-1] > 3 * returns[0]


@pytest.mark.ci
def test_the_example_logs_each_round(tmp_path):
    runpy.run_path(str(ROOT / "docs" / "agent.py"))["train"](2, tmp_path)
    losses = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [x.step for x in losses] == [1024, 2048] and np.isfinite([x.value for x in losses]).all()
