"""VIME's half-cheetah, which is paid only once it has travelled five metres."""

from typing import Any

import mujoco
import numpy as np
from gymnasium import spaces, utils
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv

_PAID_BEYOND = 5.0
_POSITION_NOISE, _VELOCITY_NOISE = 0.01, 0.1


class SparseHalfCheetah(HalfCheetahEnv):
    """Observes HalfCheetah-v5's 17 numbers, and then the centre of mass."""

    def __init__(self, frame_skip: int = 1, render_mode: str | None = None) -> None:
        super().__init__(frame_skip=frame_skip, render_mode=render_mode)
        utils.EzPickle.__init__(self, frame_skip, render_mode)
        self.observation_space = spaces.Box(-np.inf, np.inf, self._get_obs().shape, np.float64)

    def _get_obs(self) -> np.ndarray:
        # A step leaves the bodies' places as they were before it.
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        return np.concatenate([self.data.qpos[1:], self.data.qvel, self.data.subtree_com[0]])

    def reset_model(self) -> np.ndarray:
        self.set_state(
            self.np_random.normal(self.init_qpos, _POSITION_NOISE),
            self.np_random.normal(self.init_qvel, _VELOCITY_NOISE),
        )
        return self._get_obs()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        self.do_simulation(action, self.frame_skip)
        observation = self._get_obs()
        if self.render_mode == "human":
            self.render()
        travelled = observation.item(-3)
        return observation, float(travelled > _PAID_BEYOND), False, False, {"x_position": travelled}
