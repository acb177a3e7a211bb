"""Apprenticeship learning against cloning on the 128 x 128 gridworld, and the five styles of the highway."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy import sparse

import rlcli
from benchmarks.tables import show
from rlcli.policies.snapshot import Snapshot
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result
from rlcli.tasks.block_world import BlockWorld
from rlcli.tasks.highway_styles import STYLES
from rlcli.tasks.highway_traffic import LANES
from rlcli_plugins.tabular.reading import read_table

COUNTS = (10, 30, 50, 100, 300, 500, 700, 1000, 3000, 10_000)
TARGET, EPISODE, GAMMA, ACTIONS, DRIVE = 0.95, 500, 0.99, 4, 1200
BLOCKS = np.arange(128**2) // 2048 * 8 + np.arange(128**2) % 128 // 16
# The chance of each action in each state, as (actions, states), with the policy's share of the episodes.
Mixture = list[tuple[float, np.ndarray]]


def trained(recipe: dict[str, Any]) -> tuple[Result, Snapshot]:
    with tempfile.TemporaryDirectory() as folder:
        result = rlcli.train(recipe, out=folder, observer=Observer())
        return result, Snapshot.read(Path(folder, "checkpoints/last/policy.safetensors"))


def certain(choices: np.ndarray) -> np.ndarray:
    return np.eye(ACTIONS)[choices].T


class World:
    """Every method is given the first episodes of the same recording, and is scored exactly."""

    def __init__(self, seed: int) -> None:
        self.table = read_table(BlockWorld(weights_seed=seed))
        self.recipe = {"seed": seed, "environment": {"kwargs": {"weights_seed": seed}}, "evaluation": {"episodes": 1}}
        self.teacher = trained(self.recipe | {"extends": "blockworld-teacher"})[1].weights["choices"][0].numpy()
        self.best = self.returns([(1, certain(self.teacher))])
        self.paths = self._recorded(np.random.default_rng(seed))

    def _recorded(self, random: np.random.Generator) -> np.ndarray:
        table, taken = self.table, self.table.action == self.teacher[self.table.state]
        reached, chances = (
            column[taken].reshape(table.n_states, -1) for column in (table.next_state, table.probability)
        )
        paths = [random.choice(table.n_states, COUNTS[-1], p=table.starts)]
        for _ in range(EPISODE):
            outcomes = (random.random((COUNTS[-1], 1)) > chances[paths[-1], :-1].cumsum(1)).sum(1)
            paths.append(reached[paths[-1], outcomes])
        return np.stack(paths, 1, dtype=np.int32)

    def returns(self, mixture: Mixture) -> np.ndarray:
        """The expected return as `eval` reports it, and discounted as in the paper."""
        table, paid = self.table, np.zeros(EPISODE)
        assert table.starts is not None
        for share, policy in mixture:
            chances = table.probability * policy[table.action, table.state]
            onward = sparse.csr_array((chances, (table.next_state, table.state)), (table.n_states,) * 2)
            here, rewards = table.starts, np.bincount(table.state, chances * table.reward)
            for time in range(EPISODE):
                paid[time], here = paid[time] + share * (rewards @ here), onward @ here
        return np.array([paid.sum(), paid @ GAMMA ** np.arange(EPISODE)])

    def cloned(self, count: int) -> Mixture:
        """The paper's "mimic the expert": the teacher's action where it has been, and a random one elsewhere."""
        policy, seen = np.full((ACTIONS, self.table.n_states), 1 / ACTIONS), np.unique(self.paths[:count, :-1])
        policy[:, seen] = certain(self.teacher[seen])
        return [(1, policy)]

    def by_block(self, count: int, vote: bool) -> Mixture:
        """The paper's other two baselines: the frequencies of the teacher's actions in each block, or the commonest."""
        states = self.paths[:count, :-1].ravel()
        counts = np.bincount(BLOCKS[states] * ACTIONS + self.teacher[states], minlength=64 * ACTIONS).reshape(64, -1)
        weights = counts == counts.max(1, keepdims=True) if vote else counts + ~counts.any(1, keepdims=True)
        return [(1, (weights / weights.sum(1, keepdims=True))[BLOCKS].T)]

    def apprenticed(self, count: int, method: str) -> Mixture:
        paths = self.paths[:count]
        states, last = paths[:, :-1].ravel(), np.arange(count * EPISODE) % EPISODE == EPISODE - 1
        with tempfile.TemporaryDirectory() as folder:
            steps = {"observations": states, "actions": self.teacher[states], "next_observations": paths[:, 1:].ravel()}
            np.savez(file := Path(folder, "shown.npz"), **steps, terminations=np.zeros_like(last), truncations=last)
            shown = {"demonstrations": {"path": str(file), "episodes": count}, "reward": {"method": method}}
            policy = trained(self.recipe | shown | {"extends": "gridworld-apprenticeship"})[1]
        members = [(x.share, x.weights) for x in policy.mixture] or [(1.0, policy.weights)]
        return [(share, certain(weights["choices"][0].numpy())) for share, weights in members]


METHODS: dict[str, Callable[[World, int], Mixture]] = {
    "projection": lambda world, count: world.apprenticed(count, "projection"),
    "max_margin": lambda world, count: world.apprenticed(count, "max_margin"),
    "cloning": World.cloned,
    "block frequencies": lambda world, count: world.by_block(count, vote=False),
    "block vote": lambda world, count: world.by_block(count, vote=True),
}


def learning_curve(worlds: list[World], method: str) -> Iterator[tuple[int, np.ndarray]]:
    """Shares of the teacher's two returns in each world, until the means of both reach the target."""
    for count in COUNTS:
        shares = np.array([world.returns(METHODS[method](world, count)) / world.best for world in worlds])
        yield count, shares
        if shares.mean(0).min() >= TARGET:
            return


def gridworld(seeds: range, only: str) -> None:
    worlds = [World(seed) for seed in seeds]
    show("method", "demonstrations", "return", "worst world", "discounted return", heading=True)
    for method in (name for name in METHODS if only in f"gridworld {name}"):
        for count, shares in learning_curve(worlds, method):
            plain, discounted = shares.T
            show(method, f"{count:,}", *(f"{x:.1%}" for x in (plain.mean(), plain.min(), discounted.mean())))


def highway(seeds: range) -> None:
    lanes = (lane.replace("_", " ") for lane in LANES)
    show("style", "driver", "return", "worst seed", "collisions", *lanes, heading=True)
    for style in STYLES:
        teacher = {"environment": {"id": "rlcli/Highway-v0", "kwargs": {"style": style}}, "algorithm": "scripted"}
        for driver, recipe in (("teacher", teacher), ("learned", {"extends": f"highway-{style.replace('_', '-')}"})):
            scores = [trained(recipe | {"seed": seed, "evaluation": {"episodes": 20}})[0].score for seed in seeds]
            terms = {name: np.mean([score.terms[name] for score in scores]) for name in scores[0].terms}
            returns = [score.return_mean for score in scores]
            figures = f"{np.mean(returns):,.0f}", f"{min(returns):,.0f}", f"{DRIVE * terms['collisions']:.1f}"
            show(f"`{style}`", driver, *figures, *(f"{terms[lane]:.1%}" for lane in LANES))


def main(only: str = "", first_seed: int = 0, worlds: int = 5, seeds: int = 3) -> None:
    if any(only in f"gridworld {name}" for name in METHODS):
        gridworld(range(first_seed, first_seed + worlds), only)
    if only in "highway":
        highway(range(first_seed, first_seed + seeds))


if __name__ == "__main__":
    typer.run(main)
