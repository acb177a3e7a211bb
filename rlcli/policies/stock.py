"""Exports a policy as a model that stock SB3 opens, without rlcli."""

import warnings
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.preprocessing import is_image_space_channels_first
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from rlcli.environments.formats import HIDDEN, with_plain_sizes
from rlcli.environments.normalization import load_statistics, normalizing
from rlcli.errors import InputError
from rlcli.policies.card import PolicyCard
from rlcli.policies.policy import Policy
from rlcli.policies.probes import check_against
from rlcli.policies.snapshot import Snapshot
from rlcli.trust import Imports


class _Spaces(gym.Env[Any, Any]):
    def __init__(self, card: PolicyCard) -> None:
        self.observation_space, self.action_space = with_plain_sizes(deepcopy(card.observations.raw)), card.actions.raw


def normalizer_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.vecnormalize.pkl")


def _obstacle(card: PolicyCard) -> str | None:
    """What this policy does that an SB3 model has no place for."""
    parts = card.observations.parts.values()
    if HIDDEN in card.observations.parts:
        return "was trained beside a hidden state"
    if card.frame_stack > 1:
        return "stacks frames"
    if np.any(card.actions.start) or any(part.offset for part in parts):
        return "has a space that does not count from 0"
    if isinstance(card.observations.raw, gym.spaces.Tuple):
        return "takes Tuple observations"
    for space in (card.actions.raw, *(part.raw for part in parts)):
        if len(space.shape) > 1 and not isinstance(space, gym.spaces.Box):
            return f"has a {type(space).__name__} space of several dimensions"
    if len(card.actions.raw.shape) > 1:
        return "has actions of several dimensions"
    for part in parts:
        if part.is_image and (
            len(part.raw.shape) == 2 or is_image_space_channels_first(part.raw) == part.channels_last
        ):
            return f"takes images of the shape {part.raw.shape}"
    return None


def export_stock(snapshot: Snapshot, imports: Imports, path: Path) -> dict[str, Any]:
    """Writes the model at `path`, and its VecNormalize, if it has one, at `normalizer_path`."""
    card, blueprint = snapshot.card, snapshot.blueprint(imports)
    own_classes = getattr(getattr(blueprint.settings, "policy_kwargs", None), "features_extractor_class", None)
    own_classes = own_classes or ", ".join(blueprint.settings.user_classes().values())
    if obstacle := f"uses {own_classes}" if own_classes else _obstacle(card):
        raise InputError(f"This policy {obstacle}, which an SB3 zip cannot hold. Export .onnx or .pt2.")
    bare = DummyVecEnv([lambda: _Spaces(card)])
    env = normalizing(bare, card.normalize, card.observations, getattr(blueprint.settings, "gamma", 0.99))
    load_statistics(env, snapshot.statistics)
    blueprint = replace(blueprint, observation_space=card.observations.raw, action_space=card.actions.raw)
    model = blueprint.settings.load_learner().to_sb3(blueprint, env, snapshot.weights)
    with path.open("wb") as file:
        model.save(file)
    if isinstance(env, VecNormalize):
        env.training = False
        env.save(str(normalizer_path(path)))
    with warnings.catch_warnings(action="ignore"), path.open("rb") as written:
        loaded: Any = type(model).load(written, device="cpu")

    state = None

    def exported(observations: dict[str, np.ndarray], mask: np.ndarray | None, first: bool) -> np.ndarray:
        nonlocal state
        observation = card.observations.join(observations)
        observation = env.normalize_obs(observation) if isinstance(env, VecNormalize) else observation
        masks = {} if mask is None else {"action_masks": mask}
        action, state = loaded.predict(observation, state=None if first else state, deterministic=True, **masks)
        return action

    return {
        "opens_with": f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}",
        "largest_difference": check_against(Policy(snapshot, imports), exported),
    }
