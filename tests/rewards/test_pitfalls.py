"""The ways in which learning from demonstrations goes silently wrong."""

from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
import torch

from rlcli.demonstrations.transitions import Transitions
from rlcli.rewards.adversarial import GAILModel
from support.commands import QUICK_PPO, policy_bytes, recipe, refusal, rlcli, rows, toy, train
from support.teaching import OFF_POLICY, demonstrate, paid_by, quick
from support.toys import Clock, Toy
from support.trainees import trained

PPO = {"name": "ppo", "n_steps": 128, "batch_size": 256, "learning_rate": 2e-3}


@pytest.mark.parametrize(
    "method", ["gail", "sqil", *(pytest.param(n, marks=pytest.mark.slow) for n in ("airl", "gcl"))]
)
def test_a_bad_teacher_gives_a_bad_policy(method):
    # It falls in about 22 steps, and a reward that is always positive would teach the pole to stay up.
    demonstrate(gym.make("CartPole-v1"), episodes=30, limit=500)
    keys = {"environment": {"id": "CartPole-v1", "n_envs": 8}, "reward": method, "algorithm": PPO, "steps": 30_000}
    keys = {"algorithm": "sqil", "steps": 12_000} if method == "sqil" else keys
    train(demonstrations="shown.npz", **keys)
    assert np.mean([float(row["length_mean"]) for row in rows("run")[-20:] if row["length_mean"]]) < 50


def test_a_reward_that_is_the_same_everywhere_pays_nothing_for_surviving():
    demonstrate(Toy())
    model = trained(environment=toy(), **paid_by("gail")).paying._accounts[0].model
    model.network.net.mlp.dense_final.weight.data.zero_()
    np.testing.assert_allclose(model.score(model.memory.steps), 0, atol=1e-6)


def test_the_reward_sees_both_sides_in_the_same_units():
    demonstrate(Clock(), lambda _: 0, episodes=1, limit=8)
    environment = toy("Clock", normalize=True, frame_stack=2, max_episode_steps=8)
    with mock.patch.object(GAILModel, "update", autospec=True) as update:
        trained(environment=environment, steps=32, **paid_by("gail"))
    model, recent = update.call_args.args
    shown, own = model.setup.demonstrations.take(np.arange(8)), recent.take(slice(8))
    for side in (shown, own):
        assert side.observations["obs"].tolist() == [[max(n - 1, 0), n] for n in range(8)]
        # The last is where the episode stopped, and not where the next one began.
        assert side.next_observations["obs"].tolist() == [[n, n + 1] for n in range(8)]
        assert not side.terminated.any() and side.ended[-1] and not side.rewards.any()


def test_a_schedule_follows_the_whole_stage():
    demonstrate(Toy())
    train(environment=toy(), algorithm=QUICK_PPO | {"learning_rate": {"linear": [1e-3, 0]}}, **paid_by("gail"))
    assert [float(row["train/learning_rate"]) for row in rows("run")] == pytest.approx([7.5e-4, 5e-4, 2.5e-4, 0])


def test_t_or_t_plus_one_observations_clone_alike():
    arrays = demonstrate(Toy(), limit=99)
    ends = np.flatnonzero(arrays["terminations"]) + 1
    np.savez("short.npz", obs=arrays["observations"], acts=arrays["actions"], dones=arrays["terminations"])
    whole = np.insert(arrays["observations"], ends, arrays["next_observations"][ends - 1], axis=0)
    np.savez("long.npz", obs=whole, acts=arrays["actions"], indices=ends[:-1], terminal=np.ones(len(ends), bool))
    for name in ("shown", "short", "long"):
        train(
            name, environment=toy(), demonstrations=f"{name}.npz", algorithm={"name": "bc", "n_epochs": 2}, steps=None
        )
    assert policy_bytes("shown") == policy_bytes("short") == policy_bytes("long")


@pytest.mark.parametrize(("array", "value"), [("actions", 7.0), ("observations", np.nan)])
def test_a_wrong_value_is_named_by_file_episode_and_row(array, value):
    arrays = demonstrate(Toy())
    row = np.flatnonzero(arrays["terminations"] | arrays["truncations"])[0] + 1
    arrays[array][row, 0] = value
    np.savez("shown.npz", **arrays)
    message = refusal("train", recipe(environment=toy(), **paid_by("gail")))
    assert "shown.npz" in message and "episode 1" in message and "row" in message
    assert not Path("runs").exists()


def test_what_would_bypass_the_reward_is_refused():
    demonstrate(Toy())
    hindsight = {"name": "dqn", "her": True, **OFF_POLICY}
    keys = {"environment": toy("Line", max_episode_steps=6), "algorithm": hindsight}
    assert "algorithm.her: pays by the task's compute_reward" in refusal(
        "train", recipe(**keys, **paid_by("expression"))
    )
    keys = {"environment": toy(), "algorithm": quick("sac") | {"n_steps": 3}}
    assert "algorithm.n_steps: sums stored rewards" in refusal("train", recipe(**keys, **paid_by("gail")))


def test_n_step_returns_sum_the_recipes_reward():
    algorithm = quick("dqn") | {"n_steps": 3, "gamma": 0.5, "buffer_size": 1000}
    buffer = trained(
        environment=toy("Clock"), algorithm=algorithm, reward={"expression": "-4"}
    ).learner.model.replay_buffer
    assert buffer.sample(200).rewards.min() == -4 - 2 - 1


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_replay_is_scored_by_the_current_reward_and_keeps_its_time_limits(engine):
    demonstrate(Clock(), limit=5)
    keys = paid_by("gail", bonuses=[{"name": "expression", "expression": "10 * obs[0]"}])
    trainee = trained(environment=toy("Clock", max_episode_steps=5), algorithm=quick("dqn"), engine=engine, **keys)
    with mock.patch.object(GAILModel, "score", lambda _, steps: steps.next_observations["obs"][:, 0]):
        sample = trainee.learner.model.replay_buffer.sample(200)
    assert (sample.rewards == 11 * sample.observations + 1).all()
    assert sample.next_observations.max() == 5 and not sample.dones.any()


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_a_rollout_keeps_its_bootstrap_under_another_reward(engine):
    algorithm = QUICK_PPO | {"learning_rate": 0, "gamma": 0.5}
    keys = {"environment": toy("Clock", max_episode_steps=4), "reward": {"expression": "2"}, "engine": engine}
    model = trained(algorithm=algorithm, **keys).learner.model
    beyond = model.policy.predict_values(torch.tensor([[4.0]])).item()
    assert abs(beyond) > 0.01
    assert model.rollout_buffer.rewards[:4, 0].tolist() == pytest.approx([2, 2, 2, 2 + 0.5 * beyond], abs=1e-5)


def test_a_time_out_that_imitation_calls_terminal_is_no_termination():
    counts = np.tile(np.arange(6, dtype=np.float32), 2)[:, None]
    np.savez("shown.npz", obs=counts, acts=np.zeros(10, int), indices=[5], terminal=[True, True])
    trainee = trained(environment=toy("Clock", max_episode_steps=5), **paid_by("gail"))
    assert not trainee.learner.setup.demonstrations.take(np.arange(10)).terminated.any()
    assert not trainee.reward_network.absorbs


def test_the_policy_normalizes_its_own_input_for_log_probabilities():
    demonstrate(Clock())
    trainee = trained(environment=toy("Clock", normalize=True, max_episode_steps=50), **paid_by("airl"))
    model, policy = trainee.paying._accounts[0].model, trainee.learner.model.policy
    policy.action_net.weight.data *= 100
    steps = Transitions.combine(np.copy, model.memory.steps)
    raw, actions = steps.observations["obs"], torch.tensor(steps.actions[:, 0])
    right, wrong = (
        policy.evaluate_actions(torch.tensor(x), actions)[1].detach() for x in (trainee.env.normalize_obs(raw), raw)
    )
    assert (right - wrong).abs().max() > 0.1
    frozen = model.setup.policy.freeze()
    np.testing.assert_allclose(model.setup.policy.log_probs(steps), right, atol=1e-5)
    trainee.env.obs_rms.mean = trainee.env.obs_rms.mean + 9
    policy.action_net.weight.data.zero_()
    np.testing.assert_allclose(model.setup.policy.log_probs(steps, frozen), right, atol=1e-5)


class Touching:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled_unasked():
    arrays = demonstrate(Toy())
    np.savez("shown.npz", infos=np.array([Touching()]), **arrays)
    train(environment=toy(), **paid_by("gail"))
    np.savez("shown.npz", **arrays | {"actions": np.array([Touching()] * len(arrays["actions"]))})
    assert "--trust-code" in refusal("train", "recipe.yaml")
    assert not Path("unpickled").exists()
    rlcli("export", "run", "--out", "expert.zip")
    keys = paid_by("gail") | {"demonstrations": {"expert": "expert.zip"}}
    assert "holds pickles" in refusal("train", recipe(environment=toy(), **keys))
