"""The window, on SDL's invisible driver and a clock that the tests control."""

from types import SimpleNamespace

import gymnasium as gym
import pygame
import pytest

from rlcli.errors import InputError
from rlcli.video import window
from rlcli.video.screens import filming


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(window, "time", clock)
    monkeypatch.setattr(window, "INVISIBLE_DRIVERS", ())
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    return clock


def start(film, env=None):
    env = film(env or gym.make("MountainCar-v0", render_mode="rgb_array"))
    env.reset(seed=0)
    return env


def test_window_shows_the_task_at_real_speed_beside_a_file(tmp_path, clock):
    with filming(tmp_path / "a.mp4", watch=True) as film:
        env = start(film)
        for _ in range(15):
            env.step(0)
        assert pygame.surfarray.array3d(pygame.display.get_surface()).std() > 10
    assert clock.now == pytest.approx(15 / 30)
    assert (tmp_path / "a.mp4").exists()


def test_slow_renderer_costs_frames_and_not_speed(clock):
    task = gym.make("MountainCar-v0", render_mode="rgb_array")
    render = task.render
    task.render = lambda: clock.sleep(0.1) or render()
    with filming(None, watch=True) as film:
        env = start(film, task)
        for _ in range(60):
            env.step(0)
    assert clock.now == pytest.approx(60 / 30, abs=0.25)


def test_closing_the_window_interrupts(clock):
    with pytest.raises(KeyboardInterrupt), filming(None, watch=True) as film:
        env = start(film)
        env.step(0)
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        env.step(0)


@pytest.mark.parametrize("driver", ["", "dummy", "missing"])
def test_no_display_suggests_a_file(monkeypatch, driver):
    monkeypatch.setattr(window, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    with pytest.raises(InputError, match="--video"), filming(None, watch=True):
        pytest.fail("The block must not start.")
