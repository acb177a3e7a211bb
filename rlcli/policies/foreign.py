"""A model that SB3 or sb3-contrib saved, as an expert. Opening one unpickles it."""

import inspect
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.save_util import load_from_zip_file

from rlcli.environments.facts import TaskFacts
from rlcli.errors import FOREIGN_ERRORS, InputError, describe
from rlcli.policies.stock import normalizer_path


def normalizer_beside(path: Path) -> Path | None:
    """Where `rlcli export` puts it, or RL Zoo."""
    places = normalizer_path(path), path.with_suffix("") / "vecnormalize.pkl", path.with_name("vecnormalize.pkl")
    return next((place for place in places if place.is_file()), None)


class SB3Expert:
    def __init__(self, path: Path, task: TaskFacts, deterministic: bool) -> None:
        _, self.policy, self.normalizer = open_model(path)
        self.form, self.actions = task.observations, task.actions
        self.masked = type(self.policy).__name__.startswith("Maskable")
        self.memory: list[np.ndarray] = []
        if self.policy.action_space != task.actions.raw or not self._takes_observations():
            raise InputError(
                f"{path} takes {self.policy.observation_space} and gives {self.policy.action_space}, and "
                f"{task.settings.title} here has {task.observations.raw} and {task.actions.raw}."
            )
        # SB3's other policies pass over the flag.
        if not deterministic and not any(hasattr(part, "action_dist") for part in self.policy.modules()):
            raise InputError(f"demonstrations.deterministic: the {type(self.policy).__name__} in {path} cannot sample.")

    def _takes_observations(self) -> bool:
        blank = {key: np.zeros((1, *part.raw.shape), part.raw.dtype) for key, part in self.form.parts.items()}
        try:
            self.policy.obs_to_tensor(self.form.join(blank))
        except (AssertionError, LookupError, ValueError):
            return False
        return True

    def reset(self) -> None:
        self.memory = []

    def act(self, observations: dict[str, np.ndarray], mask: Any, deterministic: bool) -> np.ndarray:
        observation = self.form.join(observations)
        observation = self.normalizer.normalize_obs(observation) if self.normalizer else observation
        masks = {"action_masks": mask} if self.masked else {}
        actions, state = self.policy.predict(observation, tuple(self.memory) or None, None, deterministic, **masks)
        self.memory = list(state or ())
        return self.actions.cast(actions)


def open_model(path: Path) -> tuple[dict[str, Any], Any, Any]:
    """The model's attributes, its policy, and any VecNormalize beside it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            data, policy = _policy_in(path)
        beside = normalizer_beside(path)
        normalizer = beside and pickle.loads(beside.read_bytes())
    except FOREIGN_ERRORS as error:
        raise InputError(f"{path} cannot be opened as an SB3 model: {describe(error)}") from error
    # An on-policy model that has been trained keeps this only under VecNormalize. Any other shows no sign.
    if "buffer_size" not in data and "n_steps" in data and data.get("_last_obs") is not None:
        if data.get("_last_original_obs") is None:
            return data, policy, None
        if not normalizer:
            name = normalizer_path(path).name
            raise InputError(f"{path} was trained under VecNormalize. Put its file beside it, as {name}.")
    if beside and beside.parent == path.parent and beside != normalizer_path(path):
        warnings.warn(f"{path.name} is given the normalization in {beside}.", stacklevel=1)
    return data, policy, normalizer


def _policy_in(path: Path) -> tuple[dict[str, Any], Any]:
    """Not the whole model, since a zip does not name its algorithm."""
    data, weights, _ = load_from_zip_file(path, device="cpu")
    assert data is not None
    scheduled = "lr_schedule" in inspect.signature(data["policy_class"]).parameters
    arguments = ({"lr_schedule": lambda _: 0.0} if scheduled else {}) | data["policy_kwargs"]
    arguments |= {"use_sde": True} if data.get("use_sde") else {}
    policy = data["policy_class"](data["observation_space"], data["action_space"], **arguments)
    policy.load_state_dict(weights["policy"])
    return data, policy
