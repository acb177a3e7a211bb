"""MuJoCo as a model."""

import base64
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout

from rlcli.plugin import Model

_PROBES = 4


@dataclass(frozen=True)
class Simulation(Model):
    """An observation is qpos, qvel and act. The controls are affine in the action, and held for some steps."""

    # The compiled model, compressed and in base 64.
    binary: str
    substeps: int
    offsets: list[float]
    scales: list[list[float]]

    @cached_property
    def _physics(self) -> tuple[Any, Any]:
        model = mujoco.MjModel.from_binary_path(
            "model.mjb", {"model.mjb": zlib.decompress(base64.b64decode(self.binary))}
        )
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        return model, mujoco.MjData(model)

    def step(self, observation: np.ndarray, action: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        model, data = self._physics
        states = np.zeros((action.shape[1], mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS)))
        states[:, 1 : 1 + len(observation)] = observation.T
        controls = (action.T @ self.scales + self.offsets)[:, None].repeat(self.substeps, 1)
        reached = rollout.rollout(model, data, states, controls)[0][:, -1]
        # MuJoCo starts afresh when it goes unstable.
        reached[~np.isclose(reached[:, 0], self.substeps * model.opt.timestep)] = np.nan
        return reached[:, 1 : 1 + len(observation)].T


def _state(data: Any) -> np.ndarray:
    return np.concatenate([data.qpos, data.qvel, data.act])


def simulation_of(env: Any, sees_full_state: bool) -> Simulation:
    """Steps a spare copy of the task, to learn how it drives MuJoCo. Raises ValueError with a message for the user."""
    space, data, records = env.action_space, env.data, []
    for seed in range(space.shape[0] + _PROBES):
        env.reset(seed=seed)
        action = np.random.default_rng(seed).uniform(space.low, space.high).astype(space.dtype)
        before, started = _state(data), data.time
        # After a step, since a first state may be all zeros.
        seen, state = env.step(action)[0], _state(data)
        if not sees_full_state and not (np.shape(seen) == state.shape and np.allclose(seen, state, 1e-6, 1e-12)):
            raise ValueError("MuJoCo's model needs qpos and qvel as the observation. Add `wrappers: [rlcli.FullState]`")
        records.append((before, action, data.ctrl.copy(), state, data.time - started))
    states, actions, controls, reached, seconds = (np.array(column, float) for column in zip(*records, strict=True))
    *scales, offsets = np.linalg.lstsq(np.column_stack([actions, np.ones(len(actions))]), controls)[0].tolist()
    buffer = np.empty(mujoco.mj_sizeModel(env.model), np.uint8)
    mujoco.mj_saveModel(env.model, None, buffer)
    substeps = max(round(seconds[0] / env.model.opt.timestep), 1)
    model = Simulation(base64.b64encode(zlib.compress(buffer.tobytes(), 1)).decode(), substeps, offsets, scales)
    if not np.allclose(model.step(states.T, actions.T, np.zeros(0)).T, reached, rtol=1e-3, atol=1e-3):
        raise ValueError("the task does more in a step than hold MuJoCo's controls. Give it a known_model()")
    return model
