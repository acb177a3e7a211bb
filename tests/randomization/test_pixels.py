import av
import numpy as np
import pytest

import rlcli as api
from rlcli.video.cameras import mujoco_backend
from support.commands import assert_same_run, recipe, rlcli, toy_fault, train
from support.worlds import built, declared, refused, rollout

OPENGL = pytest.mark.skipif("mujoco_backend() == 'ray casting'", reason="needs OpenGL")
RENDERERS = ["rays", pytest.param("opengl", marks=OPENGL)]
assert mujoco_backend


def seeing(renderer, size=48, **observe):
    pixels = {"camera": "side", "size": size, "renderer": renderer}
    return declared(observe={"pixels": pixels} | observe, **{} if observe.get("state") else {"observations": None})


@pytest.mark.parametrize("renderer", RENDERERS)
def test_the_picture_shows_the_robot_where_it_is(renderer):
    task = built(seeing(renderer, [48, 96], joints=True, state=True))
    seen = task.reset(0)
    assert {key: part.shape for key, part in seen.items()} == {"pixels": (48, 96, 3), "joints": (4,), "state": (4,)}
    np.testing.assert_allclose(seen["joints"], [0.2, -0.4, 0, 0])
    red, green, blue = seen["pixels"].astype(int).transpose(2, 0, 1)
    # The upper arm's middle is at x = 0.147 and z = 0.570, 1.5 m from a camera at z = 0.5 that sees 45 degrees.
    pixels_in_a_metre = 24 / np.tan(np.pi / 8) / 1.5
    middle = np.argwhere((red > 60) & (red > 3 * green) & (red > 3 * blue)).mean(0)
    np.testing.assert_allclose(middle, [23.5 - 0.07 * pixels_in_a_metre, 47.5 + 0.147 * pixels_in_a_metre], atol=1)


LOOKS = [
    {"parameter": "color", "names": ["upper"], "set": {"uniform": [0, 1]}},
    {"parameter": "camera_position", "add": {"uniform": [-0.2, 0.2]}},
    {"parameter": "camera_rotation", "add": {"uniform": [-0.2, 0.2]}},
    {"parameter": "camera_fov", "scale": {"uniform": [0.5, 1.5]}},
    {"parameter": "distractors", "set": 8},
    {"parameter": "pixel_noise", "set": 0.1},
]
LIT = [
    {"parameter": "texture", "set": {"choice": ["flat", "gradient", "checker", "noise"]}},
    {"parameter": "sky_color", "set": {"uniform": [0, 1]}},
    {"parameter": "light_color", "scale": {"uniform": [0, 2]}},
    {"parameter": "light_position", "add": {"uniform": [-1, 1]}},
    {"parameter": "light_direction", "add": {"uniform": [-1, 1]}},
]


@pytest.mark.parametrize(
    ("renderer", "entry"),
    [("rays", entry) for entry in LOOKS] + [pytest.param("opengl", entry, marks=OPENGL) for entry in [LOOKS[4], *LIT]],
    ids=lambda value: value if isinstance(value, str) else value["parameter"],
)
def test_each_changes_the_picture_by_the_seed_alone_and_never_the_physics(renderer, entry):
    plain, one, other = (built(seeing(renderer, state=True), *entries) for entries in ([], [entry], [entry]))
    first = rollout(one, seed=1, steps=2, key="pixels")
    assert (first != rollout(plain, seed=1, steps=2, key="pixels")).any(3).mean() > 0.005
    assert (first != rollout(other, seed=2, steps=2, key="pixels")).any(3).mean() > 0.005
    np.testing.assert_array_equal(rollout(other, seed=1, steps=2, key="pixels"), first)
    np.testing.assert_array_equal(rollout(one, steps=3, key="state"), rollout(plain, steps=3, key="state"))


def test_a_tracking_camera_moves_too():
    environment = {"id": "Hopper-v5", "observe": {"pixels": {"size": 40, "renderer": "rays"}}}
    for entry in LOOKS[1:3]:
        assert (built(environment, entry).reset(0)["obs"] != built(environment).reset(0)["obs"]).mean() > 0.05


@pytest.mark.parametrize("renderer", RENDERERS)
def test_a_run_from_pixels_resumes_exactly_exports_and_is_filmed_as_it_sees(renderer):
    environment = seeing(renderer, 36, joints=True) | {"n_envs": 2, "wrappers": ["toys:Misbehaving"]}
    green = [{"parameter": "color", "names": ["floor"], "set": [0, 1, 0]}, LOOKS[4]]
    train("whole", environment=environment | {"max_episode_steps": 5}, randomization=green)
    with toy_fault("SIGTERM", at=30):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
    assert api.export("run", "policy.pt2")["observe"]["pixels"] == {
        "camera": "side",
        "size": [36, 36],
        "renderer": renderer,
    }
    rlcli("eval", "run", "--episodes", 1, "--video", "seen.mp4")
    red, green, _ = next(av.open("seen.mp4").decode(video=0)).to_ndarray(format="rgb24")[400:].mean((0, 1))
    assert green > 2 * red


def test_a_run_keeps_its_renderer(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "off")
    train(environment=seeing("auto", 36), steps=32)
    monkeypatch.delenv("MUJOCO_GL")
    assert "ray casting" in rlcli("check", "run").stdout
    monkeypatch.setenv("MUJOCO_GL", "off")
    assert "libegl1" in refused(seeing("opengl"))


def test_any_task_that_renders_gives_pixels():
    frames = rollout(built({"id": "CartPole-v1", "observe": "pixels"}), steps=8)
    assert frames.shape == (9, 64, 64, 3) and (frames[0] != frames[-1]).any()


def test_refusals():
    hopper = {"id": "Hopper-v5", "observe": {"pixels": {"camera": "trak"}}}
    assert "no camera is called trak. Did you mean track? There are: track." in refused(hopper)
    assert "are for MuJoCo tasks" in refused(hopper | {"id": "CartPole-v1"})
    assert "would go unseen" in refused(declared(observe="pixels"))
    assert "needs one of the model's cameras" in refused(declared(observe="pixels", observations=None), LOOKS[1])
    assert "valid" in rlcli("check", recipe(environment={"id": "Hopper-v5", "observe": "state"})).stdout
