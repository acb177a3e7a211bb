"""GCL against a problem whose partition function can be summed."""

from itertools import product

import numpy as np
import pytest
import torch

from rlcli_plugins.gcl.model import Trajectories
from rlcli_plugins.gcl.objective import likelihood_loss, mixture_log_density, regularizers
from support.commands import rlcli, toy, train
from support.teaching import demonstrate, paid_by, quick
from support.toys import Clock, Toy
from support.trainees import trained

# A walk of five steps on a line, with a cost for each place.
STEPS = np.array(list(product((0, 1), repeat=5)))
PLACES = torch.tensor(5 + np.cumsum(2 * STEPS - 1, axis=1))
WEIGHTS = torch.tensor(np.random.default_rng(0).normal(size=11) / 2, requires_grad=True)


def log_density(right):
    """Of each walk, under a controller that goes right with this chance."""
    return np.log(np.where(STEPS, right, 1 - right)).sum(1)


def gradient(loss):
    return torch.autograd.grad(loss, WEIGHTS)[0].numpy()


def error(count, weighted=True):
    random, teacher, policies = (
        np.random.default_rng(count),
        log_density(0.8),
        np.array([log_density(p) for p in (0.2, 0.5)]),
    )
    shown = random.choice(32, count, p=np.exp(teacher))
    own = np.concatenate([random.choice(32, count // 2, p=np.exp(policy)) for policy in policies])
    walks = np.concatenate([shown, own])
    densities = mixture_log_density(teacher[walks], policies[:, walks]) * weighted
    estimate = gradient(likelihood_loss(WEIGHTS[PLACES[walks]].sum(1), torch.tensor(densities))[0])
    costs = WEIGHTS[PLACES].sum(1)
    exact = gradient(costs @ torch.tensor(np.exp(teacher)) + (-costs).logsumexp(0))
    return np.linalg.norm(estimate - exact) / np.linalg.norm(exact)


def test_the_gradient_converges_to_the_exact_one_only_with_importance_weights():
    assert error(100) > error(10_000) > error(400_000)
    assert error(400_000) < 0.005
    assert error(400_000, weighted=False) > 0.1


def test_the_loss_is_bounded_however_cheap_the_demonstrations():
    loss, size = likelihood_loss(torch.tensor([-1e4, -1e4, 0, 0]), torch.zeros(4))
    assert (loss.item(), size.item()) == pytest.approx((np.log(0.5), 2), abs=1e-3)


def test_in_pairs_the_true_cost_is_kept_though_one_start_is_dearer():
    """The teacher and the sampler both follow the true cost. The second start costs 5 more, whatever is done."""
    surcharge = torch.tensor(5.0, dtype=torch.float64, requires_grad=True)
    costs = WEIGHTS[PLACES].sum(1)
    densities = (-costs).log_softmax(0).detach()
    walks = np.random.default_rng(0).choice(32, 400_000, p=densities.exp().numpy())
    paid = costs[walks] + surcharge * (torch.arange(len(walks)) % 2)

    def steepest(paired):
        loss = likelihood_loss(paid, densities[walks], paired)[0]
        return max(x.abs().max() for x in torch.autograd.grad(loss, (WEIGHTS, surcharge), retain_graph=True))

    assert steepest(paired=True) < 0.005
    assert steepest(paired=False) == pytest.approx(0.5 - 1 / (1 + np.exp(5)), abs=0.005)


def test_with_conditions_each_sample_starts_as_its_demonstration_does():
    environment = {"id": "Pendulum-v1", "conditions": 3, "max_episode_steps": 4}
    train("teacher", environment=environment, algorithm="random", steps=8)
    rlcli("record", "teacher", "--episodes", "6", "--out", "shown.npz")
    keys = paid_by("gcl")
    keys["reward"] |= {"batch_size": 12, "every": 16}
    model = trained(environment=environment, algorithm=quick("ppo"), **keys).paying._accounts[0].model
    _, observations, *_ = next(model._minibatches())
    shown, own = observations["obs"].reshape(2, 12, 4, -1)
    assert (shown[:, 0] == own[:, 0]).all() and len(np.unique(shown[:, 0], axis=0)) == 3
    assert (shown[:, 1] != own[:, 1]).any()


def test_the_regularizers():
    costs, real = torch.tensor([[0.0, 3, 4, 99], [5, 1, 1, 1]]), torch.tensor([[1.0, 1, 1, 0], [1, 1, 1, 1]])
    bends, climbs = regularizers(costs, real, margin=-1)
    assert (bends.item(), climbs.item()) == ((2**2 + 4**2) / 2, 2**2)


def test_trajectories_are_whole_episodes_scored_by_the_policies_that_are_kept():
    demonstrate(Clock(ends_at=7))
    environment = toy("Clock", {"ends_at": 7}, n_envs=2, max_episode_steps=9)
    model = (
        trained(environment=environment, algorithm=quick("ppo") | {"learning_rate": 0.05}, **paid_by("gcl"))
        .paying._accounts[0]
        .model
    )
    assert len(model.past) == 2 and model.figures["effective_sample_size"] >= 1
    # Rollouts of 8 steps cut the episodes of 7.
    drawn = Trajectories(model.past[-1][1], 9).draw(1)
    assert drawn.steps.observations["obs"][:7, 0].tolist() == list(range(7))
    assert drawn.absorbed.tolist() == [False] * 7 + [True] * 2
    steps = drawn.steps.take(slice(7))
    first, second = (np.exp(model.setup.policy.log_probs(steps, policy).sum()) for policy, _ in model.past)
    teacher = np.exp(model.demonstrator.log_probs(steps.observations, steps.actions).sum())
    assert first != pytest.approx(second, rel=0.01)
    assert np.exp(model._log_densities(drawn, drawn)) == pytest.approx(teacher / 2 + (first + second) / 4, rel=1e-4)


def test_no_effort_is_the_cheapest_action_whatever_is_usual():
    demonstrate(Toy())
    network = trained(environment=toy(max_episode_steps=9), algorithm=quick("ppo"), **paid_by("gcl"))
    network = network.paying._accounts[0].model.network
    network.encoder.action.observe(np.full((1000, network.action_size), 0.7, np.float32))
    idle, usual = network.action_cost(
        network.encoder.action(torch.tensor([[0.0], [0.7]]).expand(2, network.action_size))
    )
    assert idle == 0 < usual
