"""The helicopter, the car and the aircraft, and the recipes that learn on them."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlcli.tasks import attitude, canvas
from rlcli.tasks.helicopter_model import ATTITUDE, VELOCITY, targets
from support.commands import recipe, refusal, rlcli, rlcli_json, train

VEHICLES = ["rlcli/Helicopter-v0", "rlcli/RCCar-v0", "rlcli/Aircraft-v0"]


def test_quaternions_agree_with_scipy():
    first, turns = Rotation.random(5, rng=0), np.random.default_rng(0).normal(0, 0.05, (5, 3))
    columns = first.as_quat(scalar_first=True).T
    np.testing.assert_allclose(attitude.matrices(columns).transpose(2, 0, 1), first.as_matrix(), atol=1e-12)
    turned = attitude.turned(columns, turns.T)
    np.testing.assert_allclose(turned.T, (first * Rotation.from_rotvec(turns)).as_quat(scalar_first=True), atol=1e-6)
    np.testing.assert_allclose(attitude.turn_between(columns, turned).T, turns, atol=1e-4)


@pytest.mark.parametrize(("course", "facing"), [("nose_in", 1), ("tail_in", -1)])
def test_a_funnel_goes_sideways_at_five_metres_a_second(course, facing):
    target = targets(course)[:, 200:400]
    nose = attitude.matrices(target[ATTITUDE])[:, 0]
    np.testing.assert_allclose(np.linalg.norm(target[VELOCITY], axis=0), 5, atol=0.01)
    np.testing.assert_allclose(-(nose * target[:3]).sum(0) / 5, facing * np.cos(np.arctan(5 / 9.81)), atol=0.01)
    assert np.abs(np.diff(targets(course)[ATTITUDE])).max() < 0.05


@pytest.mark.parametrize("env_id", VEHICLES)
def test_the_model_is_rough_and_the_film_shows_the_target_and_the_path(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    model, action = env.unwrapped.known_model(), np.array(env.unwrapped.trim) + 0.1
    predicted = env.reset(seed=0)[0][:, None].astype(float)
    for _ in range(25):
        seen, predicted = env.step(action)[0], model.step(predicted, action[:, None], np.array(model.parameters))
    np.testing.assert_allclose(seen[model.state_size :], predicted[model.state_size :, 0], atol=1e-4)
    assert 0.1 < np.linalg.norm((seen - predicted[:, 0])[:2]) < 10
    distances = np.abs(env.render()[:, :, None].astype(int) - [canvas.GOAL, canvas.LIMB, canvas.BODY]).sum(3)
    assert ((distances < 120).sum((0, 1)) > 5).all()


def test_a_helicopter_left_alone_is_lost_and_gains_nothing_by_it():
    env, total, ended = gym.make("rlcli/Helicopter-v0"), 0, False
    env.reset(seed=0)
    while not ended:
        _, reward, ended, truncated, info = env.step(np.zeros(4))
        total += reward
        assert not truncated
    assert not info["is_success"] and total < -600 * 20**2


def test_the_scripted_pilot_flips_and_a_hover_does_not_count():
    keys = {"environment": {"id": "rlcli/Helicopter-v0", "kwargs": {"course": "Flip"}, "max_episode_steps": 200}}
    assert train(algorithm="scripted", steps=None, **keys)["success_rate"] == 1
    hovering = {"name": "scripted", "script": {"course": "hover"}}
    assert train("level", algorithm=hovering, steps=None, **keys)["success_rate"] == 0
    for script, cause in (({"tremour": 1}, "Did you mean tremor?"), ({"class": "os:system"}, "under `imports`")):
        assert cause in refusal("check", recipe(algorithm=hovering | {"script": script}, steps=None, **keys))
    assert "has no scripted teacher" in refusal(
        "check", recipe(algorithm="bc", steps=None, demonstrations={"expert": "scripted"})
    )


def shortened(name, steps, *more):
    settings = [f"environment.max_episode_steps={steps}", "evaluation.episodes=1", *more]
    return ["train", name, "--out", "run", *(part for setting in settings for part in ("--set", setting))]


def test_a_learned_trajectory_is_flown_filmed_packed_and_reported():
    quick = "algorithm={name: trajectory_learning, alignments: 2, lookahead: 1, overrun: 10}"
    assert "two episodes or more" in refusal(
        *shortened("helicopter-trajectory", 60, "demonstrations.episodes=1"), "--force"
    )
    result = rlcli_json(*shortened("helicopter-trajectory", 60, quick), "--force")
    assert result["success_rate"] == 1 and result["terms/distance"] < 0.5
    rlcli("eval", "run", "--video", "flight.gif", "--set", "environment.max_episode_steps=3")
    rlcli("pack", "run", "--out", "run.zip")
    assert rlcli_json("eval", "run.zip")["returns"] == result["returns"]
    assert "helicopter-trajectory" in rlcli("report", "run").stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["helicopter-hover", "helicopter-funnel", "helicopter-flip", "rc-car-figure-eight"])
def test_recipes_meet_their_claims(name):
    assert rlcli_json("train", name)["met"]
