"""CEM and CMA-ES."""

from pathlib import Path

import numpy as np
import pytest

from rlcli.runs.gate import check_recipe
from rlcli_plugins.evolution.settings import CEM, CMAES
from rlcli_plugins.evolution.strategies import CovarianceAdaptation, CrossEntropy
from support.commands import recipe, refusal, rlcli, rows, toy, train
from support.teaching import demonstrate
from support.toys import Toy
from support.trainees import trained


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (CrossEntropy, CEM(elite_share=0.2, extra_generations=60)),
        (CovarianceAdaptation, CMAES(population=20)),
        (CovarianceAdaptation, CMAES(population=20, covariance="diagonal")),
    ],
)
def test_it_finds_the_top_of_a_quadratic(kind, settings):
    top, before, search = np.arange(6.0), set(Path().iterdir()), kind(settings, np.zeros(6), 1.0, seed=0)
    for _ in range(120):
        search.tell(candidates := search.ask(), -np.square(candidates - top) @ np.logspace(0, 1, 6))
    np.testing.assert_allclose(search.mean, top, atol=1e-3)
    assert set(Path().iterdir()) == before


def test_cem_fits_its_elite_and_adds_noise_that_fades():
    search = CrossEntropy(
        CEM(population=4, elite_share=0.5, extra_std=2, extra_generations=4), np.zeros(1), 1.0, seed=0
    )
    search.tell(np.array([[1.0], [9], [5], [7]]), np.array([3, 0, 2, 1]))
    assert (search.mean.item(), search.spread.item() ** 2) == pytest.approx((3, 4 + 3))


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_each_candidate_is_scored_by_an_episode_of_its_own(engine):
    algorithm = {"name": "cem", "population": 7, "policy_kwargs": {"net_arch": []}}
    environment = toy("Bowl", n_envs=3, max_episode_steps=1)
    population = trained(environment=environment, algorithm=algorithm, steps=1, engine=engine).learner.population
    # The log deviations, the weights, and the biases.
    candidates = np.array([[-20, -20, 0, 0, 1 + number, -2] for number in range(7)])
    scores, steps = population.scores(candidates, 0.9)
    assert (scores.tolist(), steps) == (pytest.approx([-(number**2) for number in range(7)], abs=1e-4), 9)


def test_a_score_is_the_discounted_return_in_the_tasks_units():
    algorithm = {"name": "cma_es", "gamma": 0.5}
    environment = toy("Clock", max_episode_steps=3, normalize=True)
    assert trained(environment=environment, algorithm=algorithm, steps=1).metrics()["train/best_score"] == 1.75


@pytest.mark.parametrize("actions", ["box", "multi_discrete", "multi_binary"])
@pytest.mark.parametrize("policy", ["MlpPolicy", "MlpLstmPolicy"])
def test_check_counts_the_parameters(actions, policy):
    keys = {"environment": toy(kwargs={"actions": actions}, max_episode_steps=3), "steps": 1}
    keys["algorithm"] = {"name": "cem", "population": 2, "policy": policy}
    plan = check_recipe(recipe(**keys), trust_code=True).stages[0]
    assert plan.settings.algorithm.parameter_count(plan.task) == len(trained(**keys).learner.strategy.mean)


@pytest.mark.parametrize("name", ["cem", "cma_es"])
def test_it_learns_to_balance(name):
    algorithm = {"name": name, "population": 40, "policy_kwargs": {"net_arch": []}}
    environment = {"id": "rllab/CartPoleBalancing-v0", "n_envs": 10}
    assert train(environment=environment, algorithm=algorithm, steps=60_000)["return_mean"] > 1000
    # A search from a trained policy keeps near it.
    assert (
        train("more", environment=environment, algorithm=algorithm | {"population": 10}, init="run", steps=1)[
            "training_return"
        ]
        > 1000
    )


def test_a_full_covariance_that_is_too_large_is_refused_with_the_remedy():
    file = recipe(algorithm={"name": "cma_es", "policy_kwargs": {"net_arch": [256, 256]}})
    message = refusal("train", file, "--out", "run")
    assert "67,586 parameters" in message and "covariance: diagonal" in message and not Path("run").exists()
    rlcli("check", file, "--set", "algorithm.covariance=diagonal")


def test_its_policy_can_be_cloned_first():
    stages = [{"algorithm": {"name": "bc", "n_epochs": 1}}, {"algorithm": "cma_es", "steps": 1}]
    demonstrate(Toy())
    train(environment=toy(max_episode_steps=9), demonstrations="shown.npz", stages=stages, algorithm=None, steps=None)
    assert [row["stage"] for row in rows("run")] == ["stage-1", "stage-2"]
