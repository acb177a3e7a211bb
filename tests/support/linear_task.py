"""A user's own linear task, with a scripted teacher. A recipe imports a copy of this file."""

import os
import signal
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcli.plugin import Model, Script

A, B = np.array([[1.0, 0.1, 0], [0.05, 1.0, 0.1], [0, 0, 0.9]]), np.array([[0.0, 0], [0.1, 0], [0.02, 0.2]])
Q, R = np.array([[2.0, 0.5, 0], [0.5, 1, 0], [0, 0, 0.3]]), np.diag([0.5, 0.2])


@dataclass(frozen=True)
class Exact(Model):
    scale: float = 1.0

    def step(self, observation, action, parameters):
        return A @ observation + self.scale * B @ action

    def reward(self, observation, action, next_observation):
        return -(observation * (Q @ observation)).sum(0) - (action * (R @ action)).sum(0)


@dataclass(frozen=True)
class Teacher(Script):
    noise: float = 0.5

    def act(self, observation, memory):
        return -np.array([[2.0, 2, 0], [0, 0, 1]]) @ observation + self.noise * np.random.normal(size=2)


class Bare(gym.Env):
    def __init__(self, drift=0.0, sensing=0.0, limit=50.0, scale=1.0):
        self.drift, self.sensing, self.scale, self.steps = drift, sensing, scale, 0
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64)
        self.action_space = gym.spaces.Box(-limit, limit, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([1.0, -0.5, 0.2]) + (0 if self.drift else 0.3) * self.np_random.normal(size=3)
        return self.state, {}

    def step(self, action):
        self.steps += 1
        if self.steps == int(os.environ.get("TOY_AT", 0)):
            os.kill(os.getpid(), signal.SIGTERM)
        reward = -self.state @ Q @ self.state - action @ R @ action
        self.state = A @ self.state + B @ action + [0, self.drift, 0]
        return self.state + self.sensing * self.np_random.normal(size=3), reward, False, False, {}

    def teacher(self):
        return Teacher()


class Modelled(Bare):
    def known_model(self):
        return Exact(self.scale)
