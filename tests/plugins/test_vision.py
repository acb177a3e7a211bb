"""Feature points, their training, and the rewards on them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from PIL import Image
from safetensors.numpy import load

import rlcli as api
from rlcli_plugins.vision.points import SpatialSoftmax
from rlcli_plugins.vision.settings import SpatialSoftmax as PointSettings
from support.commands import QUICK_PPO, policy_bytes, recipe, refusal, rlcli, rlcli_json, rows, train
from support.seeing import AUTOENCODER, POINTS, POSE, picture, reaching
from support.teaching import quick

CONTROLLERS = {"name": "linear_gaussian", "iterations": 1, "samples": 2, "components": 1, "policy_kwargs": POINTS}
STAGED = {"algorithm": None, "steps": None, "evaluation": {"episodes": 1, "every": 0}}


def convolutions(run, checkpoint="last"):
    saved = load(policy_bytes(run, checkpoint))
    return [
        value for name, value in sorted(saved.items()) if name.startswith("actor") and name.endswith("layers.0.weight")
    ]


def test_a_point_is_where_its_feature_is_across_and_then_down():
    extractor = SpatialSoftmax(Box(0, 255, (1, 32, 64), np.uint8), PointSettings(points=1, channels=(1, 1)))
    for layer in extractor.layers:
        torch.nn.init.dirac_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    extractor.log_sharpness.data.fill_(3)
    image = torch.zeros(1, 1, 32, 64)
    image[..., 8:10, 48:50] = 1
    np.testing.assert_allclose(extractor(image).detach(), [[49 / 32 - 1, 9 / 16 - 1]], atol=1e-5)


def test_pose_regression_finds_the_target():
    environment = reaching(size=40)
    environment["commands"]["target"]["every"] = 0.05
    algorithm = POSE | {"images": 200, "n_epochs": 25, "learning_rate": 1e-2, "batch_size": 16}
    algorithm["policy_kwargs"] = {"features_extractor_class": "spatial_softmax"}
    train(environment=environment, **STAGED | {"algorithm": algorithm})
    # The targets lie 12 cm from their middle.
    assert float(rows("run")[-1]["train/pose_error"]) < 0.03


@pytest.mark.parametrize(
    "algorithm", [QUICK_PPO, pytest.param(quick("sac"), marks=pytest.mark.slow)], ids=["ppo", "sac"]
)
def test_any_algorithm_starts_from_the_points_and_never_reads_the_hidden_state(algorithm):
    algorithm = algorithm | {"policy_kwargs": POINTS, "learning_rate": 1e-12}
    train(
        environment=reaching(),
        stages=[{"name": "see", "algorithm": POSE}, {"algorithm": algorithm, "steps": 32}],
        **STAGED,
    )
    first = api.load("run", stage="see").graph.actor.state_dict()
    np.testing.assert_allclose(
        convolutions("run")[0], next(x for name, x in first.items() if name.endswith("layers.0.weight")), atol=1e-6
    )
    actor = api.load("run").graph.actor
    seen = {"pixels": 255 * torch.rand(1, 3, 16, 16), "joints": torch.rand(1, 4)}
    actions = [actor(seen | {"hidden_state": torch.full((1, 4), x)}, {}, None, True)[0] for x in (0.0, 9.0)]
    assert torch.equal(*actions)
    if algorithm["name"] == "sac":
        assert rlcli_json("export", "run", "--out", "policy.onnx")["inputs"] == ["pixels", "joints"]


def pushed(reward, **keys):
    last = {"environment": {"conditions": 1}, "reward": reward, "algorithm": CONTROLLERS}
    return {"environment": reaching(False), "stages": [{"algorithm": AUTOENCODER}, last]} | STAGED | keys


def test_the_goal_image_pays_most_for_itself_and_goes_with_the_run():
    train(**pushed({"name": "goal_image", "image": picture()}))
    goal, reward = np.array(Image.open("goal.png")), api.load_reward("run")
    paid = [
        reward.predict(seen := {"pixels": x, "joints": np.zeros(4)}, [0, 0], seen) for x in (goal, goal[::-1].copy())
    ]
    assert paid[0] == pytest.approx(0, abs=1e-6) and paid[1] < -1e-5
    Path("goal.png").unlink()
    assert rlcli_json("reproduce", "run")["verdict"] == "identical"
    for name, flags in (("plain.gif", []), ("marked.gif", ["--points"])):
        rlcli("eval", "run", "--video", name, *flags, "--set", "environment.max_episode_steps=1")
    plain, marked = (np.array(Image.open(name).convert("L"), int) for name in ("plain.gif", "marked.gif"))
    assert 20 < (np.abs(plain - marked) > 40).sum() < 1000


def test_gcl_learns_a_cost_on_the_points(monkeypatch):
    train("teacher", environment=reaching(False), algorithm="random", steps=1)
    keys = pushed(
        {"name": "gcl", "vision": "points", "updates": 1}, demonstrations={"expert": "teacher", "episodes": 2}
    )
    train(**keys)
    saved = load(policy_bytes("run"))
    np.testing.assert_array_equal(saved["reward.encoder.parts.0.weight_0"], convolutions("run")[0])
    assert rlcli_json("eval", "run")["learned_return_mean"]
    monkeypatch.setattr("rlcli_plugins.gcl.model.GCLModel._with_points", lambda _, steps: steps)
    train("from_pictures", **keys)
    once, each_time = (float(rows(run)[-1]["gcl/loss"]) for run in ("run", "from_pictures"))
    assert once == pytest.approx(each_time, rel=1e-4)


def test_refusals():
    Path("broken.png").write_text("no picture")
    for mode in ("L", "I;16", "RGBA"):
        Image.new(mode, (16, 16)).save(f"{mode}.png")
    for image, cause in (
        ("broken.png", "cannot be read as a picture"),
        ("L.png", "is grey"),
        ("I;16.png", "more than 8 bits"),
        ("RGBA.png", "partly transparent"),
        ("lost.png", "No such file"),
        (picture(size=(16, 32)), "not the camera's shape"),
    ):
        assert cause in " ".join(refusal("check", recipe(**pushed({"name": "goal_image", "image": image}))).split())
    untrained = {
        "algorithm": QUICK_PPO | {"policy_kwargs": POINTS},
        "reward": {"name": "goal_image", "image": picture()},
    }
    assert "already trained" in refusal("check", recipe(environment=reaching(False), **untrained))
    assert "takes one image" in refusal("check", recipe(algorithm=QUICK_PPO | {"policy_kwargs": POINTS}))
    wrong = QUICK_PPO | {"policy_kwargs": POINTS | {"features_extractor_kwargs": {"point": 3}}}
    assert "Did you mean points?" in refusal("check", recipe(environment=reaching(False), algorithm=wrong))
    train()
    assert "this policy has none" in refusal("eval", "run", "--video", "film.gif", "--points")
