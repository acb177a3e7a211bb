"""What the compiler learns about an environment by building it once, without stepping it."""

from dataclasses import dataclass

import gymnasium as gym

from rlcli.environments import lookup
from rlcli.environments.building import build_task, with_defaults
from rlcli.environments.formats import ActionFormat, ObservationFormat
from rlcli.environments.wrappers import can_transform, find_wrapper, library_name
from rlcli.recipe.environment import Environment
from rlcli.trust import Imports

ATARI_PREPROCESSING = "Atari preprocessing"
# With fewer copies, waking a thread costs what it saves. With more threads, they wait for Python's lock.
_COPIES_PER_THREAD, _MOST_THREADS = 4, 4


@dataclass(frozen=True)
class TaskFacts:
    settings: Environment
    observations: ObservationFormat
    actions: ActionFormat
    max_episode_steps: int | None
    has_goals: bool
    has_action_masks: bool
    replayable: bool
    wrappers: list[str]
    # What lies between the bare environment and the policy, and is no part of an export.
    transforms: list[str]
    # Seconds of simulated time in a step, where the task says.
    step_seconds: float | None
    # The most threads among which it pays to share out the copies.
    stepping_threads: int
    # Whether the stage carries on with the experience of the one before.
    carries_on: bool = False

    @property
    def n_envs(self) -> int:
        return self.settings.n_envs


def probe(settings: Environment, imports: Imports) -> TaskFacts:
    spec = lookup.find_environment(settings.id, imports)
    settings = with_defaults(settings, spec)
    task = build_task(settings, imports)
    try:
        env, atari = task.env, bool(settings.atari and settings.atari.enabled)
        names = [library_name(wrapper.name) or wrapper.name for wrapper in settings.wrappers]
        transforms = [name for name in names if can_transform(find_wrapper(name, imports))]
        goals = {"achieved_goal", "desired_goal"} <= task.observations.parts.keys()
        # Gymnasium's MuJoCo tasks share no state, and release Python's lock while they simulate.
        parallel = type(env.unwrapped).__module__.startswith("gymnasium.envs.mujoco.") and not names
        step_seconds = getattr(env.unwrapped, "dt", None)
        return TaskFacts(
            settings=settings,
            observations=task.observations,
            actions=task.actions,
            max_episode_steps=settings.max_episode_steps if atari and settings.max_episode_steps else _time_limit(env),
            has_goals=goals and env.has_wrapper_attr("compute_reward"),
            has_action_masks=env.has_wrapper_attr("action_masks"),
            replayable=lookup.is_simulator(spec) if settings.replayable is None else settings.replayable,
            wrappers=names,
            transforms=[ATARI_PREPROCESSING] * atari + transforms,
            step_seconds=float(step_seconds) if isinstance(step_seconds, float) else None,
            stepping_threads=min(max(settings.n_envs // _COPIES_PER_THREAD, 1), _MOST_THREADS) if parallel else 1,
        )
    finally:
        task.close()


def _time_limit(env: gym.Env) -> int | None:
    limits = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    # The emulator counts frames itself, and a step is at least one.
    if env.spec and (frames := env.spec.kwargs.get("max_num_frames_per_episode")):
        limits.append(frames)
    return min(limits, default=None)
