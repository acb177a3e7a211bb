"""Builds one copy of a recipe's environment."""

import inspect
import sys
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rlcli.environments import lookup
from rlcli.environments.shortcuts import stop_mujocos_profiler, take_shortcut
from rlcli.environments.task import Scorekeeper, Task
from rlcli.environments.wrappers import find_wrapper
from rlcli.errors import FOREIGN_ERRORS, InputError, SettingError, describe, suggest
from rlcli.recipe.environment import Atari, Environment
from rlcli.trust import Imports

Film = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


def with_defaults(settings: Environment, spec: EnvSpec) -> Environment:
    """Writes out the defaults that depend on the task."""
    atari = settings.atari
    if not lookup.is_atari(spec):
        if atari and atari.enabled:
            raise SettingError("atari", f"{spec.id} is not an Atari game.")
    elif atari is None:
        atari = Atari(enabled=(spec.kwargs | settings.kwargs).get("obs_type", "rgb") == "rgb")
    frame_stack = settings.frame_stack or (4 if atari and atari.enabled else 1)
    env_id = spec.id if ":" not in settings.id and spec.id in gym.registry else settings.id
    return settings.model_copy(update={"id": env_id, "atari": atari, "frame_stack": frame_stack})


def build_task(settings: Environment, imports: Imports, *, scoring: bool = False, film: Film | None = None) -> Task:
    """With `scoring`, an Atari episode is a whole game."""
    spec = lookup.find_environment(settings.id, imports)
    settings = with_defaults(settings, spec)
    atari = settings.atari if settings.atari and settings.atari.enabled else None
    limit = settings.max_episode_steps
    kwargs = settings.kwargs | ({"render_mode": "rgb_array"} if film else {})
    if atari:
        if kwargs.setdefault("frameskip", 1) != 1:
            raise SettingError("kwargs.frameskip", "would skip frames twice. Set `atari: {frame_skip: N}`.")
        limit = limit and limit * atari.frame_skip
    if "render_mode" in settings.kwargs:
        raise SettingError("kwargs.render_mode", "is set for you. Use `rlcli eval RUN --watch`, or `--video FILE`.")
    env = _make(spec, kwargs, limit, filmed=bool(film))
    take_shortcut(env.unwrapped)
    stop_mujocos_profiler()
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
            env = wrapper_class(env, **wrapper.kwargs)
        except FOREIGN_ERRORS as error:
            raise SettingError(f"wrappers.{index}", f"{wrapper.name} cannot be built: {describe(error)}") from error
    return Task(env, score, settings.frame_stack or 1, has_lives=bool(atari), whole_games=scoring)


def _make(spec: EnvSpec, kwargs: dict[str, Any], limit: int | None, filmed: bool) -> gym.Env[Any, Any]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(is out of date|precision lowered|pkg_resources)")
            creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
            if (
                filmed
                and "rgb_array" not in getattr(creator, "metadata", {"render_modes": ["rgb_array"]})["render_modes"]
            ):
                raise InputError(f"{spec.id} cannot be filmed: its metadata lists no `rgb_array` render mode.")
            _check_arguments(creator, kwargs, "kwargs")
            _silence_libraries()
            return gym.make(spec, max_episode_steps=limit, disable_env_checker=True, **kwargs)
    except (SettingError, InputError):
        raise
    except FOREIGN_ERRORS as error:
        cause = describe(error).split(" was raised from the environment creator")[0]
        raise SettingError("kwargs" if kwargs else "id", f"{spec.id} cannot be built: {cause}") from error


def _silence_libraries() -> None:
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
