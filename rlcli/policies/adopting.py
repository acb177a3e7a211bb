"""Turns a model that SB3 or sb3-contrib saved into one of our policies. Opening one unpickles it."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import ValidationError
from stable_baselines3.common.preprocessing import is_image_space

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.environments.formats import ObservationFormat
from rlcli.environments.normalization import EPSILON, normalized_keys, statistics
from rlcli.environments.stored_spaces import space_to_data
from rlcli.errors import InputError, RunError, SettingError
from rlcli.policies.card import PolicyCard
from rlcli.policies.foreign import open_model
from rlcli.policies.policy import Policy
from rlcli.policies.probes import check_against
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.environment import Normalize
from rlcli.recipe.fields import explain
from rlcli.recipe.models import FIRST_STAGE
from rlcli.trust import Imports

# By a part of the name of the policy's module, since a zip does not name its algorithm.
_BY_MODULE = {name: name for name in ("sac", "td3", "dqn", "qrdqn", "tqc", "crossq", "ars")}
_BY_MODULE |= {"recurrent": "recurrent_ppo", "maskable": "maskable_ppo"}
_ATARI_STACK = (4, 84, 84)


def _algorithm(data: dict[str, Any]) -> str:
    name = next((_BY_MODULE[part] for part in data["policy_class"].__module__.split(".") if part in _BY_MODULE), None)
    if name == "td3" and not data["target_noise_clip"]:
        return "ddpg"
    return name or ("trpo" if "cg_max_steps" in data else "ppo" if "clip_range" in data else "a2c")


def _settings(path: Path, data: dict[str, Any], policy: Any) -> AlgorithmSettings:
    name, kind = _algorithm(data), data["policy_class"]
    model = registry.algorithms.find(name)
    aliases = model.model_construct().load_learner().algorithm.policy_aliases
    if kind not in aliases.values():
        raise InputError(f"{path} holds a {kind.__name__}, which is not one of SB3's own policies.")
    network = {key: getattr(value, "__name__", value) for key, value in data["policy_kwargs"].items()}
    network = {key: value for key, value in network.items() if not key.startswith(("optimizer_", "use_sde"))}
    written = {"name": name, "policy": next(alias for alias in aliases if aliases[alias] is kind)}
    written |= {key: data[key] for key in ("gamma", "use_sde") if key in model.model_fields}
    layers = {"net_arch": policy.net_arch} if hasattr(policy, "net_arch") else {}
    try:
        settings = model.model_validate(written | {"policy_kwargs": network | layers})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path} cannot be taken over: {'.'.join(map(str, fault['loc']))}: {explain(fault)}") from None
    if own := settings.user_classes():
        raise InputError(f"{path} uses {', '.join(own.values())}, which rlcli cannot take over.")
    return settings


def _as_the_task_gives(space: Any) -> Any:
    """SB3 keeps images with their channels first, having moved them there."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _as_the_task_gives(part)) for key, part in space.items()])
    return spaces.Box(0, 255, (*space.shape[1:], space.shape[0]), np.uint8) if is_image_space(space) else space


def _normalize(path: Path, normalizer: Any, observations: ObservationFormat) -> Normalize:
    if not normalizer:
        return Normalize(observations=False, rewards=False)
    switches = {"observations": normalizer.norm_obs, "rewards": normalizer.norm_reward}
    settings = Normalize(**switches, clip_observations=normalizer.clip_obs, clip_rewards=normalizer.clip_reward)
    scaled = {name.split(".")[1] for name in statistics(normalizer) if name.startswith("observations.")}
    if scaled != set(normalized_keys(settings, observations)) or (scaled and normalizer.epsilon != EPSILON):
        raise InputError(f"The VecNormalize beside {path} has another epsilon, or other keys, than `normalize` has.")
    return settings


def adopted(path: Path) -> Snapshot:
    """It is checked against the model's own actions."""
    data, policy, normalizer = open_model(path)
    settings, space, stack = _settings(path, data, policy), _as_the_task_gives(policy.observation_space), 1
    if policy.observation_space.shape == _ATARI_STACK:
        space, stack = spaces.Box(0, 255, (*_ATARI_STACK[1:], 1), np.uint8), _ATARI_STACK[0]
    try:
        observations = ObservationFormat(space, stack)
    except SettingError as error:
        raise InputError(f"{path} cannot be taken over: {error}") from None
    card = PolicyCard(
        stage=FIRST_STAGE,
        step=data["num_timesteps"],
        environment=path.stem,
        algorithm=settings.model_dump(mode="json"),
        family=settings.family or settings.name,
        architecture=settings.architecture(),
        observation_space=space_to_data(space),
        action_space=space_to_data(policy.action_space),
        frame_stack=stack,
        normalize=_normalize(path, normalizer, observations),
        transforms=[],
        step_seconds=None,
    )
    moments = {name: value.reshape(-1) if value.ndim else value for name, value in statistics(normalizer).items()}
    weights = {f"policy.{name}": value.clone() for name, value in policy.state_dict().items()}
    snapshot, memory = Snapshot(card, weights, moments, {}), None

    def theirs(parts: dict[str, np.ndarray], mask: np.ndarray | None, first: bool) -> np.ndarray:
        nonlocal memory
        seen, masks = observations.join(parts), {} if mask is None else {"action_masks": mask}
        seen = normalizer.normalize_obs(seen) if normalizer else seen
        action, memory = policy.predict(seen, None if first else memory, deterministic=True, **masks)
        return action

    try:
        ours = Policy(snapshot, Imports())
        if stack == 1:
            check_against(ours, theirs)
    except (RunError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path} cannot be taken over: its network is not the one that rlcli builds. {error}"
        ) from None
    return snapshot
