from contextlib import ExitStack
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlcli.engine.choice import Engine
from rlcli.environments.building import build_task
from rlcli.environments.stored_spaces import space_from_data, space_to_data
from rlcli.policies.policy import Policy
from rlcli.recipe.environment import Environment
from rlcli.runs.gate import check_recipe
from rlcli.runs.trainee import Trainee
from rlcli.trust import Imports
from support.commands import QUICK_DQN, assert_same_run, recipe, refusal, rlcli, rlcli_json, rows, toy, train
from support.toys import space
from support.trainees import trained

KINDS = ["box", "matrix", "offset", "multi_offset", "multi_binary", "image", "dict", "tuple", "unbounded"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_space_survives_storage(kind):
    assert space_from_data(space_to_data(space(kind))) == space(kind)


@pytest.mark.parametrize("kind", ["matrix", "multi_offset", "dict", "tuple"])
def test_the_saved_policy_sees_what_the_learner_saw(kind):
    environment = toy(kwargs={"observations": kind}, frame_stack=3, normalize=True)
    trainee = trained(environment=environment, steps=32)
    env, task, policy = trainee.env, trainee.batch.tasks[0], Policy(trainee.snapshot(32), Imports())
    env.training = False
    seen = env.reset()
    for _ in range(30):
        action = trainee.learner.model.predict(seen, deterministic=True)[0]
        ours = policy.act({key: part[None] for key, part in task.observation.items()}, None, True)
        np.testing.assert_allclose(ours, action, atol=1e-6)
        seen, _, ended, _ = env.step(action)
        if ended[0]:
            policy.reset()


def test_actions_of_a_space_that_starts_below_zero_cover_it():
    train(environment=toy(kwargs={"actions": "offset"}), evaluation={"deterministic": False})
    rlcli("record", "run", "--out", "demos.npz")
    assert set(np.load("demos.npz")["actions"]) == {-1, 0, 1}


def test_a_wrapper_changes_what_is_learned_from_and_not_the_score():
    environment = toy("Clock", {"ends_at": 6}, wrappers=["toys.Doubled"])
    assert trained(environment=environment, algorithm=QUICK_DQN).learner.model.replay_buffer.rewards[0] == 2
    assert train(environment=environment)["returns"] == [6, 6]
    assert rows("run")[0]["return_mean"] == "6.0"


def fragile_hopper(timestep):
    model = (Path(gym.__file__).parent / "envs/mujoco/assets/hopper.xml").read_text()
    Path("fragile.xml").write_text(model.replace('timestep="0.002"', f'timestep="{timestep}"'))
    return {"id": "Hopper-v5", "kwargs": {"xml_file": "fragile.xml", "terminate_when_unhealthy": False}}


def test_diverging_physics_ends_the_episode_and_earns_nothing():
    task = build_task(Environment(id="HalfCheetah-v5"), Imports())
    task.reset(0)
    before, reward, *_ = task.step(np.zeros(6, np.float32))
    task.env.unwrapped.data.qvel[0] = 1e30
    after, *outcome, _ = task.step(np.zeros(6, np.float32))
    assert outcome == [0, False, True] and after is before
    assert (task.finished.unstable, task.finished.total_reward) == (True, reward)
    task.reset(1)
    assert not task.step(np.zeros(6, np.float32))[3]


def test_frequently_diverging_physics_stops_the_run():
    result = rlcli("train", recipe(environment=fragile_hopper(0.5), steps=5000), "--out", "run", status=1)
    assert "MuJoCo went unstable in" in result.stderr
    assert not Path("MUJOCO_LOG.TXT").exists()


def test_a_model_file_travels_with_its_run():
    returns = train(environment=fragile_hopper(0.001) | {"max_episode_steps": 20})["returns"]
    Path("fragile.xml").unlink()
    assert rlcli_json("eval", Path("run").rename("moved"))["returns"] == returns


ATARI = {"id": "SpaceInvadersNoFrameskip-v4"}


def test_atari_is_scored_on_whole_games_and_unclipped_rewards():
    algorithm = QUICK_DQN | {"policy_kwargs": {"features_extractor_kwargs": {"features_dim": 8}}}
    trainee = trained(environment=ATARI, algorithm=algorithm | {"learning_starts": 999}, steps=1000)
    buffer, game = trainee.learner.model.replay_buffer, trainee.batch.finished[0]
    assert buffer.observations.shape[2:] == (4, 84, 84)
    assert buffer.dones[: game.length].sum() == 3
    assert buffer.rewards.max() == 1 and game.total_reward >= 5 * buffer.rewards[: game.length].sum() > 0

    task = build_task(Environment(**ATARI), Imports(), scoring=True)
    task.reset(0)
    while not any(task.step(np.int64(1))[2:4]):
        pass
    assert task.env.unwrapped.ale.game_over() and task.finished.total_reward >= 5


@pytest.mark.parametrize("env_id", ["ALE/Breakout-v5", "FetchPush-v4", "Ant-v5", "Taxi", "Blackjack-v1"])
def test_an_episode_replays_in_a_fresh_copy(env_id):
    played, fresh = (build_task(Environment(id=env_id), Imports()) for _ in range(2))
    played.reset(0)
    played.env.action_space.seed(0)
    for step in range(130):
        terminated = played.step(np.asarray(played.env.action_space.sample()))[2]
        if played.finished:
            played.reset(step)
        elif terminated:
            played.next_life()
    assert fresh.replay(played.state())


def test_atari_goes_through_training_and_export():
    environment = {"id": "ALE/Pong-v5", "max_episode_steps": 20}
    assert train(environment=environment, algorithm=QUICK_DQN, steps=32)["lengths"][0] <= 20
    assert "Atari preprocessing" in refusal("export", "run", "--out", "pong.onnx")


def test_a_goal_task_reports_its_success_rate():
    result = train(environment=toy("Line", max_episode_steps=5), evaluation={"episodes": 40, "deterministic": False})
    reached = [total == 1 - length for total, length in zip(result["returns"], result["lengths"], strict=True)]
    assert 0 < result["success_rate"] == np.mean(reached) < 1
    assert "success_rate" in rows("run")[0]


def test_no_two_streams_share_an_episode():
    def seeds_of(*command):
        rlcli(*command)
        seeds = Path("seeds.txt").read_text().split()
        Path("seeds.txt").unlink()
        return seeds

    file = recipe(environment=toy("SeedLogger", {"ends_at": 4}, n_envs=4), evaluation={"episodes": 5})
    zero, one = (seeds_of("train", file, "--set", f"seed={seed}", "--out", seed) for seed in (0, 1))
    assert seeds_of("eval", 0) == zero[-5:]
    everything = zero + one + seeds_of("record", 0, "--out", "demos.npz")
    assert len(set(everything)) == len(everything) > 70


def test_one_seed_gives_one_run_whatever_the_environment_draws_from():
    file = recipe(environment=toy("GlobalNoise"))
    results = [rlcli_json("train", file, "--out", out, "--set", f"seed={seed}") for out, seed in ("a1", "b1", "c2")]
    assert_same_run("a", "b")
    assert results[0]["returns"] != results[2]["returns"]


@given(st.integers(0, 2**31 - 1))
def test_the_hidden_velocity_task_is_cartpole_without_its_velocities(seed):
    ours, theirs = gym.make("rlcli/CartPoleNoVelocity-v0"), gym.make("CartPole-v1")
    np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0][::2])
    np.testing.assert_array_equal(ours.step(seed % 2)[0], theirs.step(seed % 2)[0][::2])


def test_copies_that_step_in_threads_give_the_same_experience():
    pipeline = check_recipe(recipe(environment={"id": "Hopper-v5", "n_envs": 13}), trust_code=False)
    actions, seen = np.random.default_rng(0).uniform(-1, 1, (60, 13, 3)), []
    for threads in (1, 8):
        with ExitStack() as cleanup:
            batch = Trainee(pipeline, 0, Engine(True, "cpu", threads), cleanup).batch
            batch.reset()
            seen.append([batch.step(action)[:3] for action in actions])
    assert len(batch._other_shares) == 2 and batch.finished
    np.testing.assert_equal(*seen)
