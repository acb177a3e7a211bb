"""Builds one copy of a recipe's environment."""

import inspect
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rlcli.environments import lookup
from rlcli.environments.pixels import Pixels
from rlcli.environments.randomization.wrapper import Randomized
from rlcli.environments.shortcuts import stop_mujocos_profiler, take_shortcut
from rlcli.environments.task import Scorekeeper, Task
from rlcli.environments.wrappers import arguments_of, find_wrapper
from rlcli.errors import FOREIGN_ERRORS, InputError, SettingError, SettingErrors, describe, suggest
from rlcli.recipe.environment import Atari, Environment
from rlcli.recipe.randomization import Entry
from rlcli.trust import Imports

_USUAL_EPISODE_STEPS = 1000

Film = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


def with_defaults(settings: Environment, imports: Imports) -> Environment:
    """Writes out the defaults that depend on the task."""
    if settings.model is not None:
        limit = settings.max_episode_steps or _USUAL_EPISODE_STEPS
        return settings.model_copy(update={"max_episode_steps": limit, "frame_stack": settings.frame_stack or 1})
    spec, atari = lookup.find_environment(str(settings.id), imports), settings.atari
    if not lookup.is_atari(spec):
        if atari and atari.enabled:
            raise SettingError("atari", f"{spec.id} is not an Atari game.")
    elif settings.observe:
        raise SettingError("observe", "an Atari game is seen as pixels already.")
    elif atari is None:
        atari = Atari(enabled=(spec.kwargs | settings.kwargs).get("obs_type", "rgb") == "rgb")
    frame_stack = settings.frame_stack or (4 if atari and atari.enabled else 1)
    env_id = spec.id if ":" not in str(settings.id) and spec.id in gym.registry else settings.id
    return settings.model_copy(update={"id": env_id, "atari": atari, "frame_stack": frame_stack})


def build_task(
    settings: Environment,
    imports: Imports,
    randomization: Sequence[Entry] = (),
    *,
    scoring: bool = False,
    film: Film | None = None,
) -> Task:
    """With `scoring`, an Atari episode is a whole game."""
    settings = with_defaults(settings, imports)
    atari = settings.atari if settings.atari and settings.atari.enabled else None
    if settings.model:
        is_resized = any(entry.parameter == "geom_size" for entry in randomization)
        env = _declared(settings, whole=bool(film or settings.observe or is_resized))
    else:
        env = _registered(settings, imports, atari, filmed=bool(film))
    stop_mujocos_profiler()
    try:
        env = Pixels(env, settings, settings.observe) if settings.observe else env
        env = randomized = Randomized(env, randomization, time_limit(env)) if randomization else env
    except (SettingError, SettingErrors):
        env.close()
        raise
    env = score = Scorekeeper(film(env) if film else env)
    if atari:
        env = _preprocessed(env, atari)
    for index, wrapper in enumerate(settings.wrappers):
        try:
            wrapper_class = find_wrapper(wrapper.name, imports)
        except LookupError as error:
            raise SettingError(f"wrappers.{index}", str(error)) from None
        _check_arguments(wrapper_class, wrapper.kwargs, f"wrappers.{index}.kwargs")
        try:
            env = wrapper_class(env, **arguments_of(wrapper))
        except FOREIGN_ERRORS as error:
            raise SettingError(f"wrappers.{index}", f"{wrapper.name} cannot be built: {describe(error)}") from error
    draws = randomized if isinstance(randomized, Randomized) else None
    return Task(env, score, draws, settings.frame_stack or 1, has_lives=bool(atari), whole_games=scoring)


def time_limit(env: gym.Env[Any, Any]) -> int | None:
    limits = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    # The emulator counts frames itself, and a step is at least one.
    if env.spec and (frames := env.spec.kwargs.get("max_num_frames_per_episode")):
        limits.append(frames)
    return min(limits, default=None)


def _declared(settings: Environment, whole: bool) -> gym.Env[Any, Any]:
    from rlcli.environments.robots.env import RobotEnv
    from rlcli.environments.robots.robot import load_robot

    silence_libraries()
    return gym.wrappers.TimeLimit(
        RobotEnv(load_robot(settings), whole), settings.max_episode_steps or _USUAL_EPISODE_STEPS
    )


def _registered(settings: Environment, imports: Imports, atari: Atari | None, filmed: bool) -> gym.Env[Any, Any]:
    spec, limit, kwargs = (
        lookup.find_environment(str(settings.id), imports),
        settings.max_episode_steps,
        settings.kwargs,
    )
    if "render_mode" in kwargs:
        raise SettingError("kwargs.render_mode", "is set for you. Use `rlcli eval RUN --watch`, or `--video FILE`.")
    if atari:
        if (kwargs := {"frameskip": 1} | kwargs)["frameskip"] != 1:
            raise SettingError("kwargs.frameskip", "would skip frames twice. Set `atari: {frame_skip: N}`.")
        limit = limit and limit * atari.frame_skip
    env = _make(spec, kwargs, limit, filmed, observed=bool(settings.observe))
    take_shortcut(env.unwrapped)
    return env


def _make(spec: EnvSpec, kwargs: dict[str, Any], limit: int | None, filmed: bool, observed: bool) -> gym.Env[Any, Any]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(is out of date|precision lowered|pkg_resources)")
            creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
            draws = "rgb_array" in getattr(creator, "metadata", {"render_modes": ["rgb_array"]})["render_modes"]
            # A MuJoCo task's pixels are drawn from its model, whatever its own `render` does.
            if draws and (filmed or observed):
                kwargs = kwargs | {"render_mode": "rgb_array"}
            elif filmed and not observed:
                raise InputError(f"{spec.id} cannot be filmed: its metadata lists no `rgb_array` render mode.")
            _check_arguments(creator, kwargs, "kwargs")
            silence_libraries()
            return gym.make(spec, max_episode_steps=limit, disable_env_checker=True, **kwargs)
    except (SettingError, InputError):
        raise
    except FOREIGN_ERRORS as error:
        cause = describe(error).split(" was raised from the environment creator")[0]
        raise SettingError("kwargs" if kwargs else "id", f"{spec.id} cannot be built: {cause}") from error


def silence_libraries() -> None:
    if mujoco := sys.modules.get("mujoco"):
        # MuJoCo would write its warnings to a file in the working folder. The Scorekeeper reads their counts.
        mujoco.set_mju_user_warning(lambda _: None)
    if ale := sys.modules.get("ale_py"):
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)


def _check_arguments(creator: Any, kwargs: dict[str, Any], key: str) -> None:
    parameters = inspect.signature(creator).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, value in kwargs.items():
        if name not in parameters and not takes_any:
            hint = suggest(name, [known for known in parameters if known not in ("env", "render_mode")])
            raise SettingError(f"{key}.{name}", f"{creator.__name__} takes no such argument.{hint}")
        default = parameters[name].default if name in parameters else None
        if isinstance(default, bool) and isinstance(value, str):
            raise SettingError(f"{key}.{name}", f"must be true or false, without quotes, not {value!r}.")
        if isinstance(default, str) and isinstance(value, bool):
            raise SettingError(f"{key}.{name}", "must be text. Put quotes around a word such as 'no' or 'on'.")


def _preprocessed(env: gym.Env[Any, Any], atari: Atari) -> gym.Env[Any, Any]:
    if find_spec("cv2") is None:
        raise SettingError("id", f"Atari preprocessing needs the atari extra: {lookup.install_command('atari')}")
    from stable_baselines3.common.atari_wrappers import AtariWrapper

    return AtariWrapper(env, **atari.model_dump(exclude={"enabled"}))
