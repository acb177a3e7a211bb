"""Turns one entry of an RL Zoo hyperparameter file into a recipe."""

import re
from typing import Any

from rlcli import registry
from rlcli.environments.wrappers import library_name
from rlcli.errors import Problem
from rlcli.recipe.document import Document
from rlcli.zoo.literals import literal
from rlcli.zoo.tasks import Task

_NORMALIZE = {
    "norm_obs": "observations",
    "norm_reward": "rewards",
    "clip_obs": "clip_observations",
    "clip_reward": "clip_rewards",
}
_OPTIMIZERS = {"RMSpropTFLike": "rmsprop_tf_like"}
_WRAPPERS = {
    "TimeFeatureWrapper": "TimeFeature",
    "FrameSkip": "FrameSkip",
    "HistoryWrapper": "History",
    "YAMLCompatResizeObservation": "ResizeObservation",
}
_HINDSIGHT = ("n_sampled_goal", "goal_selection_strategy", "copy_info_dict")
_WITHOUT_EFFECT = {
    "online_sampling": "SB3 no longer has it, and always samples online.",
    "max_episode_length": "SB3 no longer has it, and reads each episode's length.",
    "monitor_kwargs": "it only added columns to RL Zoo's log.",
    "handle_timeout_termination": "a time limit is always handled.",
}


class Conversion:
    """`problems` are what cannot be carried over. `notes` are what differs, and does not stop it."""

    def __init__(self, entry: Document, algorithm: str, task: Task) -> None:
        self.entry, self.task = entry, task
        self.problems: list[Problem] = []
        self.notes, self.imports = list(task.notes), list(task.imports)
        self.environment: dict[str, Any] = {"id": task.id} | ({"atari": False} if task.is_atari else {})
        self.algorithm: dict[str, Any] = {"name": algorithm}
        self.steps: Any = None
        for key, value in entry.items():
            try:
                self._take(str(key), value)
            except (ValueError, TypeError, AttributeError) as error:
                self.problems.append(
                    entry.problem([key], str(error) if type(error) is ValueError else "has the wrong form.")
                )
        self._settle()

    def recipe(self) -> dict[str, Any]:
        sections = {"imports": self.imports, "environment": self.environment, "randomization": self.task.randomization}
        # RL Zoo samples an Atari policy's actions when it evaluates one.
        can_sample = registry.algorithms.find(self.algorithm["name"]).stochastic
        evaluation = (
            {"deterministic": False} if (self.task.is_atari or "minigrid" in self.imports) and can_sample else {}
        )
        sections |= {"algorithm": self.algorithm, "steps": self.steps, "evaluation": evaluation}
        return {key: value for key, value in sections.items() if value}

    def _take(self, key: str, value: Any) -> None:
        if key in _WITHOUT_EFFECT:
            self.notes.append(f"{key} is left out: {_WITHOUT_EFFECT[key]}")
        elif key in ("n_envs", "frame_stack"):
            self.environment[key] = value
        elif key in _HINDSIGHT:
            self.algorithm.setdefault("her", {})[key] = value
        elif key in ("callback", "vec_env_wrapper"):
            raise ValueError("names Python that runs inside SB3's own loop, which a recipe has no place for.")
        elif method := getattr(self, f"_take_{key}", None):
            method(value)
        elif isinstance(value, str) and (linear := re.fullmatch(r"lin_([-+.\deE]+)", value)):
            self.algorithm[key] = {"linear": [float(linear[1]), 0]}
        elif key != "model_class" and not (key == "clip_range_vf" and value is not None and value < 0):
            # Counts are often written as `!!float 1e6`.
            self.algorithm[key] = (
                int(value) if isinstance(value, float) and value >= 100 and value.is_integer() else value
            )

    def _take_n_timesteps(self, value: Any) -> None:
        self.steps = int(value)

    def _take_env_kwargs(self, value: Any) -> None:
        self.environment["kwargs"] = dict(literal(value))

    def _take_normalize(self, value: Any) -> None:
        if not isinstance(value := literal(value), dict):
            self.environment["normalize"] = value
        elif unknown := value.keys() - _NORMALIZE.keys():
            raise ValueError(f"its {min(unknown)} cannot be set here.")
        else:
            self.environment["normalize"] = {_NORMALIZE[key]: item for key, item in value.items()}

    def _take_policy_kwargs(self, value: Any) -> None:
        self.algorithm["policy_kwargs"] = network = dict(literal(value))
        if name := network.get("optimizer_class"):
            network["optimizer_class"] = _OPTIMIZERS.get(name, name.lower())
        if isinstance(layers := network.get("net_arch"), list) and len(layers) == 1 and isinstance(layers[0], dict):
            (network["net_arch"],) = layers

    def _take_noise_type(self, value: Any) -> None:
        self.algorithm.setdefault("action_noise", {})["name"] = value.strip().replace("-", "_")

    def _take_noise_std(self, value: Any) -> None:
        self.algorithm.setdefault("action_noise", {})["sigma"] = value

    def _take_replay_buffer_class(self, value: Any) -> None:
        if literal(value) != "HerReplayBuffer":
            raise ValueError("only HerReplayBuffer can be carried over.")
        self.algorithm.setdefault("her", {})

    def _take_replay_buffer_kwargs(self, value: Any) -> None:
        for key, item in literal(value).items():
            if key not in (*_HINDSIGHT, *_WITHOUT_EFFECT):
                raise ValueError(f"its {key} cannot be set here.")
            self._take(key, item)

    def _take_env_wrapper(self, value: Any) -> None:
        for item in value if isinstance(value, list) else [value]:
            ((dotted, arguments),) = (item if isinstance(item, dict) else {item: None}).items()
            self._wrap(dotted, dict(arguments or {}))

    def _wrap(self, dotted: str, arguments: dict[str, Any]) -> None:
        module, _, name = dotted.rpartition(".")
        package = module.partition(".")[0]
        if name == "AtariWrapper":
            self.environment["atari"] = arguments or True
            return
        if package in ("gym", "gymnasium", "rl_zoo3", "utils", "sb3_contrib"):
            if not (known := library_name(_WRAPPERS.get(name, name))):
                raise ValueError(f"{name} has no counterpart here. Copy it into a file of your own, under `imports`.")
            dotted = known
        elif package in self.imports:
            self.imports.append(module)
        else:
            raise ValueError(f"{dotted} is from a package that rlcli does not know. Add it by hand, with `imports`.")
        self.environment.setdefault("wrappers", []).append(
            {"name": dotted, "kwargs": arguments} if arguments else dotted
        )

    def _settle(self) -> None:
        if self.steps is None:
            self.problems.append(self.entry.problem(["n_timesteps"], "is required, and missing."))
        if "her" in self.algorithm or "model_class" in self.entry:
            self.algorithm["her"] = self.algorithm.get("her") or True
            # Older entries say MlpPolicy, from before goals were a Dict.
            self.algorithm.pop("policy", None)
        if self.task.is_atari:
            self.environment.setdefault("frame_stack", 1)
        normalize = self.environment.get("normalize")
        if (
            normalize
            and self.environment.get("frame_stack", 1) > 1
            and (normalize is True or normalize.get("observations", True))
        ):
            self.notes.append("RL Zoo normalizes each frame and then stacks them. Here the stack is normalized.")
