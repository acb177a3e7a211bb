"""From the same weights and batch, our steps are those of imitation's own trainers."""

import subprocess
import sys
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from scipy import integrate, stats

from rlcli import imitation_library
from rlcli.algorithms.densities import bounded_normal
from rlcli.demonstrations.fragments import Drawn
from rlcli.imitation_library import imitation
from support.commands import recipe, rlcli, toy
from support.teaching import demonstrate, paid_by
from support.toys import Toy
from support.trainees import trained


def quiet_logger():
    return imitation("util.logger").configure("logs", [])


def fresh(optimizer):
    for state in optimizer.stock.state.values():
        for value in state.values():
            value.zero_()


def test_cloning():
    arrays = demonstrate(Toy(actions="discrete"))
    size = len(arrays["actions"])
    settings = {"batch_size": size, "l2_weight": 0.01, "ent_weight": 0.1}
    algorithm = {"name": "bc", "n_epochs": 1, "validation": 0, "learning_rate": 1e-3} | settings
    keys = {"environment": toy(kwargs={"actions": "discrete"}), "demonstrations": "shown.npz", "steps": None}
    learner = trained(algorithm=algorithm, **keys).learner
    policy = learner.build_actor(learner.setup.blueprint).policy
    policy.load_state_dict(learner.actor.policy.state_dict())
    theirs = imitation("algorithms.bc").BC(
        observation_space=policy.observation_space,
        action_space=policy.action_space,
        policy=policy,
        demonstrations=[{"obs": arrays["observations"], "acts": arrays["actions"]}],
        rng=np.random.default_rng(0),
        custom_logger=quiet_logger(),
        device="cpu",
        **settings,
    )
    theirs.train(n_epochs=3, progress_bar=False)
    fresh(learner.optimizer)
    for _ in range(3):
        learner.fit(np.arange(size), 0)
    torch.testing.assert_close(learner.actor.policy.state_dict(), policy.state_dict(), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["gail", "airl"])
def test_the_discriminator(name):
    demonstrate(Toy())
    model = trained(environment=toy(), **paid_by(name, gradient_penalty=0)).paying._accounts[0].model
    drawn = Drawn.join(model.demonstrated.draw(8), Drawn(model.memory.steps.take(slice(8)), np.zeros(8, bool)))
    tensors = torch.utils._pytree.tree_map(torch.tensor, drawn.inputs)
    state, action, following = (part.detach().numpy() for part in model.network.encode(*tensors))
    network, log_probs = deepcopy(model.network.net), model.log_probs(drawn)
    env = gym.Env()
    env.observation_space, env.action_space = network.observation_space, network.action_space
    env.reset = lambda **_: (env.observation_space.sample(), {})
    generator = sb3.PPO("MlpPolicy", env, device="cpu")
    sides = [
        {"obs": state[rows], "acts": action[rows], "next_obs": following[rows], "dones": np.zeros(8, bool)}
        for rows in (slice(8), slice(8, 16))
    ]
    theirs = getattr(imitation(f"algorithms.adversarial.{name}"), name.upper())(
        demonstrations=sides[:1],
        demo_batch_size=8,
        venv=generator.env,
        gen_algo=generator,
        reward_net=network,
        custom_logger=quiet_logger(),
    )
    theirs._get_log_policy_act_prob = lambda *_: None if log_probs is None else torch.tensor(log_probs)
    losses = [theirs.train_disc(gen_samples=sides[1])["disc_loss"] for _ in range(3)]
    fresh(model.optimizer)
    model.fit([(log_probs, *drawn.inputs)] * 3)
    assert model.figures["loss"] == pytest.approx(np.mean(losses), abs=1e-5)
    torch.testing.assert_close(model.network.net.state_dict(), network.state_dict(), rtol=0, atol=1e-4)
    encoded = [torch.tensor(part) for part in (state, action, following)]
    torch.testing.assert_close(model.network.value(*encoded), theirs.reward_test(*encoded, None), rtol=0, atol=1e-3)


@pytest.mark.parametrize("squashed", [False, True])
def test_an_actions_probabilities_sum_to_one(squashed):
    def probability(action):
        values = (torch.tensor([[x]], dtype=torch.float64) for x in (action, 2.5, 1.5, -1, 3))
        return bounded_normal(*values, squashed).exp().item()

    edge = 0.995 if squashed else 1
    inside = integrate.quad(lambda scaled: probability(1 + 2 * scaled), -edge, edge)[0]
    assert probability(3) == pytest.approx(stats.norm(2.5, 1.5).sf(np.arctanh(edge) if squashed else 3))
    assert probability(-1) + inside + probability(3) == pytest.approx(1, abs=1e-5)


def test_a_failed_fetch_says_how_to_supply_the_library(monkeypatch, tmp_path):
    demonstrate(Toy())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    failure = subprocess.CompletedProcess([], 1, "", "ERROR: No matching distribution found\n")
    monkeypatch.setattr(imitation_library.subprocess, "run", lambda *_, **__: failure)
    message = rlcli("train", recipe(environment=toy(), **paid_by("gail")), "--out", "run", status=1).stderr
    assert "No matching distribution" in message and f"copy that folder to {tmp_path}" in message
    assert not imitation_library.folder().exists()


def test_check_needs_neither_torch_nor_imitation():
    demonstrate(gym.make("CartPole-v1"))
    program = "import sys; from rlcli.runs.gate import check_recipe; check_recipe('recipe.yaml'); "
    recipe(**paid_by("airl", bonuses=["vime"]))
    subprocess.run([sys.executable, "-c", program + "assert not {'torch', 'imitation'} & {*sys.modules}"], check=True)
