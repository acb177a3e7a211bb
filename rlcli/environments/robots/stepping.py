"""The calls to MuJoCo that make one step of a declared task."""

from collections.abc import Callable
from functools import partial

import mujoco

Calls = list[Callable[[], None]]


def step_calls(model: mujoco.MjModel, data: mujoco.MjData, substeps: int, undisturbed: bool) -> Calls:
    """`undisturbed` says that only controls and applied forces have changed since the last step or reset.

    A step leaves places and sensors as they were before its last part, so `mj_step1` brings them up to date. That is
    also the first half of the next part, which need not be computed twice, except by Runge-Kutta.
    """
    reuses = undisturbed and model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4
    calls: Calls = [partial(mujoco.mj_step2, model, data)] * reuses
    calls += [partial(mujoco.mj_step, model, data, substeps - reuses)] * (substeps > reuses)
    return [*calls, partial(mujoco.mj_step1, model, data)]
