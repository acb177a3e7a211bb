"""What a saved policy says about itself, readable without torch."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.environments.formats import ActionFormat, ObservationFormat
from rlcli.environments.stored_spaces import space_from_data
from rlcli.errors import InputError
from rlcli.recipe.environment import Normalize
from rlcli.rewards.settings import RewardSettings

POLICY_FILE = "policy.safetensors"
METADATA_KEY = "rlcli"


class RewardCard(BaseModel):
    """What it takes to build a learned reward's network."""

    settings: dict[str, Any]
    gamma: float

    def validated(self) -> RewardSettings:
        try:
            return registry.rewards.validate(self.settings)
        except ValueError as error:
            raise InputError(f"The saved {self.settings['name']} reward needs its plugin: {error}") from error


class PolicyCard(BaseModel):
    stage: str
    step: int
    environment: str
    algorithm: dict[str, Any]
    # The algorithm's family and architecture, so that `init` can be checked without that algorithm's code.
    family: str
    architecture: dict[str, Any]
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    frame_stack: int
    normalize: Normalize
    transforms: list[str]
    step_seconds: float | None
    # A declared task's joints, observations and actuators, and the camera of a policy that sees pixels.
    robot: dict[str, Any] | None = None
    observe: dict[str, Any] | None = None
    # The algorithm that trained it, if that is not `algorithm` itself.
    imitator: str | None = None
    # The reward that it was trained on, if that is not the task's own.
    paid: dict[str, Any] | None = None
    reward: RewardCard | None = None

    @property
    def trainer(self) -> str:
        return self.imitator or self.algorithm["name"]

    def settings(self) -> AlgorithmSettings:
        if (name := self.algorithm["name"]) not in registry.algorithms.names():
            raise InputError(f"This policy was trained by {name}, a plugin that is not installed. Install its package.")
        try:
            return registry.algorithms.validate(self.algorithm)
        except ValueError as error:
            raise InputError(f"The installed {name} does not take this policy's settings: {error}") from error

    @cached_property
    def observations(self) -> ObservationFormat:
        return ObservationFormat(space_from_data(self.observation_space), self.frame_stack)

    @cached_property
    def actions(self) -> ActionFormat:
        return ActionFormat(space_from_data(self.action_space))


def read_card(path: Path) -> PolicyCard:
    try:
        with safe_open(path, "numpy") as file:
            return PolicyCard.model_validate_json((file.metadata() or {})[METADATA_KEY])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a policy that rlcli saved.") from error
