"""The models that a task need not offer itself, and the choice among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.plugin import Model, TaskFacts, formulas

FULL_STATE = "rlcli.FullState"
PLAIN_FEATURES = ["obs", "action"]


@dataclass(frozen=True)
class Pendulum(Model):
    """Gymnasium's."""

    swing: float
    strength: float
    seconds: float
    top_speed: float

    def step(self, observation: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        angle = np.arctan2(observation[1], observation[0])
        speed = observation[2] + self.seconds * (self.swing * np.sin(angle) + self.strength * action[0])
        speed = np.minimum(np.maximum(speed, -self.top_speed), self.top_speed)
        angle += self.seconds * speed
        return np.array([np.cos(angle), np.sin(angle), speed])

    def reward(self, observation: np.ndarray, action: np.ndarray, next_observation: np.ndarray) -> np.ndarray:
        return -(np.arctan2(observation[1], observation[0]) ** 2) - 0.1 * observation[2] ** 2 - 0.001 * action[0] ** 2


@dataclass(frozen=True)
class Regression(Model):
    """The change in the observation is linear in some features."""

    features: list[str]

    def inputs(self, observation: np.ndarray, action: np.ndarray) -> np.ndarray:
        count, values = action.shape[1], {"obs": observation, "action": action}
        return np.concatenate([*formulas.entries(self.features, values, count), np.ones((1, count))])

    def step(self, observation: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        return observation + parameters.reshape(len(observation), -1) @ self.inputs(observation, action)


def known_model(task: TaskFacts, env: Any) -> Model:
    """Raises ValueError with a message for the user."""
    if altered := task.alterations(but=[FULL_STATE]):
        raise ValueError(f"a model describes the task's own observations, and here there is {altered}")
    if FULL_STATE not in task.transforms and hasattr(env, "known_model"):
        if not isinstance(model := env.known_model(), Model):
            raise ValueError(f"known_model() of {task.settings.title} must give an rlcli.plugin.Model")
        return model
    if (type(env).__module__, type(env).__name__) == ("gymnasium.envs.classic_control.pendulum", "PendulumEnv"):
        return Pendulum(1.5 * env.g / env.l, 3 / (env.m * env.l**2), env.dt, env.max_speed)
    if type(getattr(env, "data", None)).__name__ == "MjData":
        from rlcli_plugins.control.simulation import simulation_of

        with task.opened() as spare:
            return simulation_of(spare, sees_full_state=FULL_STATE in task.transforms)
    raise ValueError(f"{task.settings.title} has no model: it is no MuJoCo task, and has no known_model()")


def fitted_model(task: TaskFacts, env: Any, features: list[str] | None) -> tuple[Model, np.ndarray]:
    """The task's own if it has parameters, with their first guess. Raises ValueError with a message for the user."""
    if features is None and not task.alterations() and hasattr(env, "known_model"):
        try:
            if (own := known_model(task, env)).parameters:
                return own, np.array(own.parameters, float)
        except ValueError:
            pass
    model, size = Regression(features or PLAIN_FEATURES), task.observations.vector_size
    inputs = model.inputs(np.zeros((size, 1)), np.zeros((task.actions.raw.shape[0], 1)))
    return model, np.zeros(size * len(inputs))
