"""Files: what they show, how long they last, and what cannot be filmed."""

import av
import gymnasium as gym
import numpy as np
import pytest

from rlcli.errors import InputError
from rlcli.video.screens import VIDEO_SUFFIXES, filming

COLOURS = np.array([(200, 120, 40), (20, 90, 160), (140, 200, 130)], np.uint8)


class Slides(gym.Env):
    """Shows one flat colour for each step of an episode, at an odd size."""

    observation_space = action_space = gym.spaces.Discrete(1)
    render_mode = "rgb_array"

    def __init__(self, fps=None):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        self.renders = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, self.np_random.random(), False, False, {}

    def render(self):
        self.renders += 1
        self.np_random.random()
        return np.tile(COLOURS[self.steps % len(COLOURS)], (21, 33, 1))


def play(env, steps, episodes=1):
    rewards = []
    for seed in range(episodes):
        env.reset(seed=seed)
        rewards += [env.step(0)[1] for _ in range(steps)]
    return rewards


def read(path):
    """The pictures of a file, and the seconds for which each is shown."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        return [f.to_ndarray(format="rgb24") for f in frames], [float(f.duration * f.time_base) for f in frames]


@pytest.mark.parametrize(("suffix", "shortest"), [(".mp4", 1 / 60), (".gif", 0.02)])
@pytest.mark.parametrize("fps", [4, 29.97, None, 60, 125, 500])
def test_duration_is_simulated_time(tmp_path, suffix, shortest, fps):
    path, env = tmp_path / f"a{suffix}", Slides(fps)
    with filming(path, watch=False) as film:
        play(film(env), steps=17, episodes=9)
    _, seconds = read(path)
    assert sum(seconds) == pytest.approx(17 * 9 / (fps or 30), abs=0.03)
    assert min(seconds) >= shortest - 1e-9
    assert env.renders <= len(seconds) + 9


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_slow_task_shows_every_state_in_its_true_colour(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    with filming(path, watch=False) as film:
        play(film(Slides(fps=4)), steps=2)
    pictures, _ = read(path)
    np.testing.assert_allclose([picture[10, 10] for picture in pictures], COLOURS[[0, 1, 1, 2]].astype(int), atol=5)


def test_mp4_is_what_browsers_play(tmp_path):
    with filming(tmp_path / "a.MP4", watch=False) as film:
        play(film(Slides()), steps=3)
    with av.open(str(tmp_path / "a.MP4")) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 34, 22)
    content = (tmp_path / "a.MP4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_cartpole_moves_without_a_display(tmp_path):
    with (
        filming(tmp_path / "a.mp4", watch=False) as film,
        film(gym.make("CartPole-v1", render_mode="rgb_array")) as env,
    ):
        play(env, steps=7, episodes=2)
    pictures, seconds = read(tmp_path / "a.mp4")
    assert sum(seconds) == pytest.approx(14 * 0.02)
    for first, last in ((0, 6), (7, 13)):
        assert (np.abs(pictures[first].astype(int) - pictures[last]) > 50).sum() > 500


@pytest.mark.parametrize("frameskip", [1, 4])
def test_atari_runs_at_sixty_frames_a_second(tmp_path, frameskip):
    pytest.importorskip("ale_py")
    with filming(tmp_path / "a.mp4", watch=False) as film:
        play(film(gym.make("ALE/Pong-v5", render_mode="rgb_array", frameskip=frameskip)), steps=12)
    assert sum(read(tmp_path / "a.mp4")[1]) == pytest.approx(12 * frameskip / 60)


def test_render_cannot_use_up_random_numbers(tmp_path):
    with filming(tmp_path / "a.mp4", watch=False) as film:
        assert play(film(Slides()), steps=5) == play(Slides(), steps=5)


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_failure_keeps_the_old_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), filming(path, watch=False) as film:
        play(film(Slides()), steps=5)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("metadata", {"render_modes": ["ansi"]}, r"rgb_array is not among its render modes \(ansi\)"),
        ("render", lambda self: None, "returned None"),
        ("render", lambda self: np.zeros((4, 4)), r"float64 of shape \(4, 4\)"),
        ("render", lambda self: np.zeros((4 + self.steps, 4, 3), np.uint8), "changed shape"),
        ("render", gym.Env.render, "raised NotImplementedError"),
    ],
)
def test_refuses_an_environment_without_rgb_frames(tmp_path, attribute, value, cause):
    env = Slides()
    setattr(env, attribute, value.__get__(env) if callable(value) else value)
    with (
        pytest.raises(InputError, match=f"Slides cannot be filmed: .*{cause}"),
        filming(tmp_path / "a.mp4", watch=False) as film,
    ):
        play(film(env), steps=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [("a.avi", "must end in .mp4 or .gif"), ("a.gif", "nothing to film")])
def test_refuses_a_file_that_could_not_play(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), filming(tmp_path / name, watch=False) as film:
        film(Slides()).reset()
    assert not list(tmp_path.iterdir())
