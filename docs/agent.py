"""Train an agent to keep a cellar dry, by proximal policy optimisation (Schulman et al. 2017).

python docs/agent.py
tensorboard --logdir runs/agent
"""

import gymnasium
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

TASK = "nca.gym:Flood-v0"
WORLDS, STEPS = 64, 16  # of each round's experience
DISCOUNT, SMOOTHING, TRUST = 0.9, 0.7, 0.2


class Agent(nn.Module):
    """One small network looks at each of the cellar's columns, and at those beside it."""

    def __init__(self, channels, height):
        super().__init__()
        self.columns = nn.Sequential(nn.Conv1d(channels * height, 32, 3), nn.ReLU())
        self.policy, self.value = nn.Conv1d(32, 2, 1), nn.Linear(32, 1)

    def forward(self, observations):
        """The odds of walling up each column and of bailing at it, and the reward still to come."""
        seen = self.columns(torch.as_tensor(observations).flatten(1, 2) * 2 - 1)
        value = self.value(seen.mean(2))[:, 0] / (1 - DISCOUNT)
        return Categorical(logits=self.policy(seen).flatten(1)), value


@torch.no_grad()
def experience(agent, worlds, observations):
    """A round's observations, actions, log odds, advantages and returns, and what follows them."""
    rows, errors, going = [], [], []
    odds, value = agent(observations)
    for _ in range(STEPS):
        actions = odds.sample()
        rows.append((torch.tensor(observations), actions, odds.log_prob(actions), value))
        observations, rewards, ended, cut, info = worlds.step(actions.numpy())
        odds, value = agent(observations)
        later = value * torch.tensor(~ended)
        if (cut & ~ended).any():  # the time ran out, but the cellar would have gone on
            later[cut & ~ended] = agent(np.stack(info["final_obs"][cut & ~ended]))[1]
        errors.append(torch.tensor(rewards).float() + DISCOUNT * later - rows[-1][-1])
        going.append(torch.tensor(~(ended | cut)))
    for step in reversed(range(STEPS - 1)):
        errors[step] += DISCOUNT * SMOOTHING * going[step] * errors[step + 1]
    *taken, values = map(torch.cat, zip(*rows, strict=True))
    return (*taken, torch.cat(errors), torch.cat(errors) + values), observations


def improve(agent, optimiser, observations, actions, old_odds, advantages, returns):
    advantages = (advantages - advantages.mean()) / advantages.std()
    for some in (x for _ in range(4) for x in torch.randperm(len(actions)).chunk(4)):
        odds, values = agent(observations[some])
        ratio, gain = (odds.log_prob(actions[some]) - old_odds[some]).exp(), advantages[some]
        trusted = torch.minimum(ratio * gain, ratio.clamp(1 - TRUST, 1 + TRUST) * gain)
        loss = 0.1 * (values - returns[some]).square() - trusted - 0.01 * odds.entropy()
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
    return loss.mean().item()


@torch.no_grad()
def score(agent=None, episodes=32):
    """The mean return of episodes that it has not trained on. With no agent, of random actions."""
    worlds = gymnasium.make_vec(TASK, num_envs=episodes)
    worlds.action_space.seed(0)
    (observations, _), total, going = worlds.reset(seed=10**6), 0.0, np.ones(episodes, bool)
    while going.any():
        actions = agent(observations)[0].mode.numpy() if agent else worlds.action_space.sample()
        observations, rewards, ended, cut, _ = worlds.step(actions)
        total, going = total + rewards[going].sum(), going & ~(ended | cut)
    return total / episodes


def train(rounds=40, folder="runs/agent", seed=0):
    torch.manual_seed(seed)
    worlds = gymnasium.make_vec(TASK, num_envs=WORLDS, autoreset_mode="SameStep")
    worlds = gymnasium.wrappers.vector.RecordEpisodeStatistics(worlds, buffer_length=WORLDS)
    agent = Agent(*worlds.single_observation_space.shape[:2])
    optimiser = torch.optim.Adam(agent.parameters(), 0.005)
    observations, _ = worlds.reset(seed=seed * WORLDS)
    with SummaryWriter(folder) as board:
        for done in range(1, rounds + 1):
            taken, observations = experience(agent, worlds, observations)
            board.add_scalar("loss", improve(agent, optimiser, *taken), done * WORLDS * STEPS)
            if worlds.return_queue:
                board.add_scalar("return", np.mean(worlds.return_queue), done * WORLDS * STEPS)
    return agent


if __name__ == "__main__":
    torch.set_num_threads(1)  # the network is tiny
    print(f"random actions: a return of {score():.1f}, of at most 100")
    print(f"the trained agent: {score(train()):.1f}")
