"""Place a limited amount of insulation to keep a room warm, by gradients through the NCA.

Each candidate cell is a blend of its rock and insulation. The blends are optimised through the
unrolled ticks, then rounded to whole cells, and the plan is scored on the reference.

python docs/insulation.py
"""

import numpy as np
import torch

import nca

# A warm room with a lining of stone, in frozen ground that copper veins run through.
MAP = """
######=#############
######=#############
######=#############
####################
#####..........#====
#####..........#====
#####..........#####
#####..........#####
####################
#########==#########
#########==#########
#########==#########
"""
GRID = np.array([list(row) for row in MAP.split()])
ROOM = GRID == "."
LINED = np.zeros(GRID.shape, bool)
LINED[3:9, 4:16] = True
CANDIDATES = np.zeros(GRID.shape, bool)
CANDIDATES[1:11, 2:18] = ~LINED[1:11, 2:18]
KELVINS = np.where(LINED, 300.0, np.linspace(230, 280, GRID.shape[1]))  # colder to the west
HEAT_SPEED = 1_000_000
BUDGET = 16  # cells, of 88 candidates
STARTS = 8  # random ones, optimised as one batch


def world_with(plan, engine="reference"):
    text = "\n".join("".join(row) for row in np.where(plan, "%", GRID))
    return nca.World.from_text(text, engine, temperature=KELVINS, heat_speed=HEAT_SPEED)


def warmth(plan, ticks):
    """The room's mean temperature in the end, on the reference."""
    world = world_with(plan)
    world.step(ticks)
    return world.temperature()[ROOM].mean()


def best_cells(scores):
    """The plan that spends the budget on the highest of the candidates' scores."""
    plan = np.zeros(GRID.shape, bool)
    plan[CANDIDATES] = np.argsort(np.argsort(-scores, kind="stable")) < BUDGET
    return plan


def optimise(ticks, rounds):
    world = nca.Differentiable(world_with(CANDIDATES & False, "nca"))
    candidates = torch.from_numpy(CANDIDATES).expand(STARTS, -1, -1)

    def predicted(shares):
        """The room's mean temperature in the end, for each start's shares of insulation."""
        blend = torch.zeros(candidates.shape).masked_scatter(candidates, shares)
        return world.rollout(ticks, solid={"insulation": blend}).temperature()[:, ROOM].mean(1)

    random = torch.Generator().manual_seed(0)
    scores = torch.randn(STARTS, int(CANDIDATES.sum()), generator=random) / 2
    for done in np.linspace(0, 1, rounds):
        shares = _within_budget(scores).requires_grad_()
        # Part of a cell counts for less and less, which drives the shares to 0 or 1.
        predicted(shares ** (3 + 3 * done)).sum().backward()
        scores += 1.5 * shares.grad / shares.grad.std(1, keepdim=True)
    rounded = np.array([best_cells(x) for x in scores.numpy()])
    return rounded[predicted(torch.tensor(rounded[:, CANDIDATES]).float()).argmax()]


def _within_budget(scores):
    """Shares from 0 to 1 that rise with the scores and add up to the budget, by bisection."""
    low, high = scores.amin(1, keepdim=True) - 20, scores.amax(1, keepdim=True) + 20
    for _ in range(30):
        level = (low + high) / 2
        shares = torch.sigmoid(scores - level)
        over = shares.sum(1, keepdim=True) > BUDGET
        low, high = torch.where(over, level, low), torch.where(over, high, level)
    return shares


def compare(ticks=60, rounds=12, guesses=20):
    """The optimised plan, and the room's temperature under it and under simpler ones."""
    plan, random = optimise(ticks, rounds), np.random.default_rng(0)
    next_to_lining = np.zeros(GRID.shape, bool)
    next_to_lining[2:10, 4:16] = next_to_lining[3:9, 3:17] = True
    near = next_to_lining[CANDIDATES]
    guessed = [best_cells(near + random.random(len(near))) for _ in range(guesses)]
    coldest = best_cells(near * 1000 - KELVINS[CANDIDATES])
    veins = best_cells(near * 1000 + (GRID == "=")[CANDIDATES] * 100 - KELVINS[CANDIDATES])
    return plan, {
        "no insulation": warmth(CANDIDATES & False, ticks),
        "at random round the lining": np.mean([warmth(x, ticks) for x in guessed]),
        "on its coldest side": warmth(coldest, ticks),
        "on the copper, then the coldest side": warmth(veins, ticks),
        "optimised": warmth(plan, ticks),
    }


if __name__ == "__main__":
    plan, results = compare()
    print("\n".join("".join(row) for row in np.where(plan, "%", GRID)))
    for name, kelvin in results.items():
        print(f"{kelvin:6.1f} K  {name}")
