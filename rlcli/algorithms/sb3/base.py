"""Runs an SB3 algorithm as a learner, pausing between its updates."""

import inspect
import warnings
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar

import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from rlcli.algorithms.learner import Actor, Blueprint, Learner, Setup, Tensors
from rlcli.algorithms.sb3.actors import SB3Actor
from rlcli.algorithms.sb3.arguments import policy_arguments
from rlcli.algorithms.sb3.privileged import privileged_weights, with_privileged_critic
from rlcli.engine.optimizer import without_torchs_compiler
from rlcli.environments.privileged import DRAWS
from rlcli.errors import RunError
from rlcli.recipe.schedules import Schedule

# SB3 calls these as functions of the progress. Any other schedule is an attribute, set before each rollout.
_SCHEDULED_BY_SB3 = {"learning_rate", "clip_range", "clip_range_vf", "delta_std"}


class Pausing:
    """Overrides for any SB3 algorithm."""

    pause: Callable[[], None]
    _total_timesteps: int

    @staticmethod
    def _wrap_env(env: VecEnv, *_: Any, **__: Any) -> VecEnv:
        # SB3 would guess from the sizes whether images need transposing, and they never do.
        return env

    def _update_current_progress_remaining(self, num_timesteps: int, _: int) -> None:
        # ARS passes the steps left to this call of learn(), which would restart a resumed schedule.
        self._current_progress_remaining = 1.0 - num_timesteps / self._total_timesteps

    def collect_rollouts(self, *arguments: Any, **keywords: Any) -> Any:
        self.pause()
        return super().collect_rollouts(*arguments, **keywords)  # type: ignore[misc]


class SB3Learner(Learner):
    algorithm: ClassVar[type[BaseAlgorithm]]
    # The library class that an exported zip opens as, if `algorithm` is not one itself.
    stock_algorithm: ClassVar[type[BaseAlgorithm] | None] = None
    actor_class: ClassVar[type[SB3Actor]] = SB3Actor
    overrides: ClassVar[type] = Pausing
    # Further overrides on the fast engine.
    fast_overrides: ClassVar[type | None] = None
    # The model's attributes that resuming needs, beside its networks, its optimizers and those of the base classes.
    saved_attributes: ClassVar[tuple[str, ...]] = (
        "_n_updates",
        "_episode_num",
        "_current_progress_remaining",
        "_last_obs",
        "_last_original_obs",
        "_last_episode_starts",
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        fast = [self.fast_overrides] if self.fast_overrides and setup.engine.fast else []
        algorithm = type(self.algorithm.__name__, (self.overrides, *fast, self.algorithm), {"engine": setup.engine})
        arguments, own_space = self.arguments(), setup.blueprint.observation_space
        if isinstance(space := setup.env.observation_space, spaces.Dict) and DRAWS in space.spaces:
            arguments["policy"] = with_privileged_critic(algorithm.policy_aliases[arguments["policy"]], own_space)  # type: ignore[attr-defined]
        self.model: Any = _construct(algorithm, setup.env, arguments, seed=setup.seed, device=setup.device)
        self._saved = [name for kind in type(self).__mro__ for name in vars(kind).get("saved_attributes", ())]
        if missing := [name for name in self._saved if not hasattr(self.model, name)]:
            raise RunError(f"saved_attributes names {missing[0]}, which a new {algorithm.__name__} does not have.")
        self.model.set_logger(Logger(None, []))
        for part in (attrgetter(name)(self.model) for name in self.model._get_torch_save_params()[0]):
            for group in part.param_groups if isinstance(part, torch.optim.Optimizer) else ():
                # Fewer Python calls, which torch chooses by itself only on a GPU. Fusing changes the last bits.
                group["fused" if setup.engine.fast and "fused" in group else "foreach"] = True
        self.actor = self.actor_class(self.model.policy)
        self._schedules = {key: value for key, value in setup.blueprint.settings if isinstance(value, Schedule)}

    @classmethod
    def stock_arguments(cls, blueprint: Blueprint) -> dict[str, Any]:
        """The constructor's arguments, in the library's own types only."""
        arguments = {key: value for key, value in blueprint.settings if key != "name"}
        for key, value in arguments.items():
            if isinstance(value, Schedule):
                straight = LinearSchedule(value.at(0), value.at(1), 1.0)
                arguments[key] = straight if key in _SCHEDULED_BY_SB3 else value.at(0)
        return arguments | {"policy_kwargs": policy_arguments(blueprint)}

    def arguments(self) -> dict[str, Any]:
        arguments = self.stock_arguments(self.setup.blueprint)
        for key, value in self.setup.blueprint.settings:
            if isinstance(value, Schedule) and key in _SCHEDULED_BY_SB3:
                arguments[key] = lambda remaining, schedule=value: schedule.at(1.0 - remaining)
        return arguments

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        arguments = policy_arguments(blueprint)
        if getattr(blueprint.settings, "use_sde", False):
            arguments["use_sde"] = True
        policy_class: Any = cls.algorithm.policy_aliases[blueprint.settings.policy]
        if "lr_schedule" in inspect.signature(policy_class).parameters:
            arguments |= {"lr_schedule": ConstantSchedule(0.0), "optimizer_class": _no_optimizer}
        actor = cls.actor_class(policy_class(blueprint.observation_space, blueprint.action_space, **arguments))
        actor.compilable = not blueprint.settings.user_classes()
        return actor

    @classmethod
    def to_sb3(cls, blueprint: Blueprint, env: VecEnv, weights: Tensors) -> BaseAlgorithm:
        algorithm = cls.stock_algorithm or cls.algorithm
        if algorithm.__module__.partition(".")[0] not in ("stable_baselines3", "sb3_contrib"):
            return super().to_sb3(blueprint, env, weights)
        known = inspect.signature(algorithm).parameters
        arguments = {key: value for key, value in cls.stock_arguments(blueprint).items() if key in known}
        model = _construct(algorithm, env, arguments, device="cpu")
        model.policy.load_state_dict({name.removeprefix("policy."): value for name, value in weights.items()})
        return model

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        model = self.model

        def pause() -> None:
            self.before_rollout()
            if model.num_timesteps > done:
                after_update(model.num_timesteps)

        model.pause, model.num_timesteps = pause, done
        model.learn(self.setup.steps - done, log_interval=None, reset_num_timesteps=False)
        after_update(model.num_timesteps)

    def before_rollout(self) -> None:
        for key, schedule in self._schedules.items():
            if key not in _SCHEDULED_BY_SB3:
                setattr(self.model, key, schedule.at(self.model.num_timesteps / self.setup.steps))

    def metrics(self) -> dict[str, float]:
        figures = self.model.logger.name_to_value | getattr(self.model, "late_figures", dict)()
        return {name: float(value) for name, value in figures.items()}

    def state(self) -> dict[str, Any]:
        return {
            "optimizers": {name: value for name, value in self.model.get_parameters().items() if name != "policy"},
            "attributes": {name: getattr(self.model, name) for name in self._saved},
            "action_space": self.model.action_space.np_random.bit_generator.state,
            "metrics": self.metrics(),
        } | {f"{DRAWS} {index}": weight for index, weight in enumerate(privileged_weights(self.model.policy))}

    def restore(self, state: dict[str, Any]) -> None:
        self.model.set_parameters(state["optimizers"], exact_match=False)
        for index, weight in enumerate(privileged_weights(self.model.policy)):
            weight.data.copy_(state[f"{DRAWS} {index}"])
        vars(self.model).update({name: state["attributes"][name] for name in self._saved})
        self.model.action_space.np_random.bit_generator.state = state["action_space"]
        self.model.logger.name_to_value.update(state["metrics"])

    def abandon_episodes(self) -> None:
        self.model._last_obs = None


def _no_optimizer(*_: Any, **__: Any) -> None:
    """An actor that is only played needs none."""


def _construct(algorithm: Any, env: VecEnv, arguments: dict[str, Any], **more: Any) -> BaseAlgorithm:
    with warnings.catch_warnings(), without_torchs_compiler():
        # A shorter last minibatch is harmless, and the compiler has checked the memory that will really be used.
        warnings.filterwarnings("ignore", "You have specified a mini-batch size|This system does not have apparently")
        # `auto` takes a GPU for a large MLP on purpose, and the advice names classes and arguments that no recipe has.
        warnings.filterwarnings("ignore", r"You are trying to run \w+ on the GPU")
        return algorithm(env=env, **arguments, **more)
