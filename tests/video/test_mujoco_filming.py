"""MuJoCo tasks, on OpenGL and on ray casting."""

import os
import subprocess
import sys
from contextlib import closing

import av
import gymnasium as gym
import numpy as np
import pytest

from rlcli.errors import RunError
from rlcli.video import opengl
from rlcli.video.cameras import mujoco_backend, open_camera
from rlcli.video.screens import filming


@pytest.fixture(scope="module")
def has_opengl():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MUJOCO_GL", raising=False)
        return mujoco_backend().startswith("OpenGL (")


@pytest.fixture(params=["opengl", "ray casting"])
def renderer(request, monkeypatch, has_opengl):
    if request.param == "opengl" and not has_opengl:
        pytest.skip("OpenGL does not work here")
    monkeypatch.setenv("MUJOCO_GL", "" if request.param == "opengl" else "off")


def make(name, side=96):
    if not name.endswith("v5") or "Maze" in name:
        pytest.importorskip("gymnasium_robotics")
    return gym.make(name, render_mode="rgb_array", disable_env_checker=True, width=side, height=side)


def play(env, steps):
    """Two episodes, as the bytes of everything that they observed."""
    env.action_space.seed(0)
    observations = []
    for seed in range(2):
        observations.append(env.reset(seed=seed)[0])
        observations += [env.step(env.action_space.sample())[0] for _ in range(steps)]
    return [gym.spaces.flatten(env.observation_space, observation).tobytes() for observation in observations]


def changed_share(first, second):
    return (np.abs(first.astype(int) - second).max(axis=2) > 20).mean()


def test_both_episodes_move_at_real_speed_and_are_unchanged(tmp_path, renderer):
    with filming(tmp_path / "a.mp4", watch=False) as film:
        assert play(film(make("Ant-v5")), steps=10) == play(make("Ant-v5"), steps=10)
    with av.open(str(tmp_path / "a.mp4")) as file:
        assert file.duration / av.time_base == pytest.approx(20 * 0.05)
        pictures = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    assert all(picture.std() > 20 for picture in pictures)
    assert changed_share(pictures[0], pictures[9]) > 0.02
    assert changed_share(pictures[10], pictures[19]) > 0.02


@pytest.mark.parametrize("name", ["FetchPush-v4", "HandManipulateBlock-v1"])
def test_goal_markers_leave_the_simulation_alone(tmp_path, monkeypatch, name):
    monkeypatch.setenv("MUJOCO_GL", "off")
    with filming(tmp_path / "a.mp4", watch=False) as film:
        assert play(film(make(name, side=16)), steps=4) == play(make(name), steps=4)


@pytest.mark.parametrize("name", ["FetchReach-v4", "PointMaze_UMaze-v3"])
def test_goal_is_drawn_and_follows_the_episode(renderer, name):
    env, places = make(name, side=200), []
    with closing(open_camera(env)) as camera:
        for seed in (0, 1):
            env.reset(seed=seed)
            red, green, blue = camera.capture().astype(int).transpose(2, 0, 1)
            places.append(np.argwhere((red > 100) & (green < 40) & (blue < 40)))
    assert all(len(place) for place in places)
    assert np.abs(places[0].mean(axis=0) - places[1].mean(axis=0)).max() > 2


def test_runner_keeps_its_camera_and_its_floor(renderer):
    env = make("HalfCheetah-v5")
    env.reset(seed=0)
    task = env.unwrapped
    with closing(open_camera(env)) as camera:
        start = camera.capture()
        task.data.qpos[0] += 10 * task.model.geom_size[0, 0]
        task.set_state(task.data.qpos, task.data.qvel)
        assert camera.capture().mean(axis=(0, 1)) == pytest.approx(start.mean(axis=(0, 1)), abs=4)


@pytest.mark.parametrize("script", ["import os; os._exit(139)", "import time; time.sleep(60)"])
def test_driver_that_crashes_or_hangs_gives_ray_casting(tmp_path, monkeypatch, script):
    (tmp_path / "worker.py").write_text(script)
    monkeypatch.setattr(opengl, "WORKER", tmp_path / "worker.py")
    monkeypatch.setattr(opengl, "START_SECONDS", 0.2)
    monkeypatch.setenv("MUJOCO_GL", "egl")
    assert mujoco_backend() == "ray casting"


def test_driver_that_dies_while_filming_says_what_to_do(monkeypatch, has_opengl):
    if not has_opengl:
        pytest.skip("OpenGL does not work here")
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    with closing(opengl.start_opengl()) as driver:
        driver._process.kill()
        with pytest.raises(RunError, match="MUJOCO_GL=off"):
            driver.draw({}, {})


def test_process_prints_nothing_and_leaves_only_the_films(tmp_path):
    script = """
import gymnasium as gym, mujoco, pathlib
from rlcli.video.screens import filming
for name in ("Hopper-v5", "CartPole-v1"):
    with filming(pathlib.Path(f"{name}.gif"), watch=False) as film:
        env = film(gym.make(name, render_mode="rgb_array"))
        env.reset()
        env.step(env.action_space.sample())
"""
    variables = {name: value for name, value in os.environ.items() if name != "MUJOCO_GL"}
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["CartPole-v1.gif", "Hopper-v5.gif"]
