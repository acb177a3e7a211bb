"""What a reward or a bonus declares about itself, without importing torch."""

import re
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from rlcli import registry
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, Settings

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts
    from rlcli.rewards.model import RewardModel

Every = Annotated[
    Count | None,
    Field(
        description="Steps between its updates, which follow the algorithm's. Default: about 1,024, or 128 with replay."
    ),
]


class RewardPart(Settings):
    name: str

    # The RewardModel subclass as "module:Class", imported only to train or to score.
    model: ClassVar[str]
    # Whether training changes it, so that a replayed transition must be scored again.
    learns: ClassVar[bool] = False
    # Whether an update is given the episodes that have ended, and not the latest steps.
    whole_episodes: ClassVar[bool] = False
    # Whether it asks the policy how likely an action is.
    needs_density: ClassVar[bool] = False
    needs_imitation: ClassVar[bool] = False
    # Whether its model gives `terms`, which a planner can differentiate and save.
    has_formula: ClassVar[bool] = False

    @classmethod
    def load_model(cls) -> "type[RewardModel]":
        return resolve_name(cls.model)

    def resolved(self, task: "TaskFacts", algorithm: AlgorithmSettings, steps: int) -> Self:
        """A copy in which the defaults that depend on the task or the algorithm are written out."""
        return self

    def problems(self, task: "TaskFacts", algorithm: AlgorithmSettings) -> Iterator[SettingError]:
        """Every reason why it cannot pay this algorithm on this task."""
        yield from ()

    @property
    def takes_points(self) -> bool:
        """Whether it reads an image through the policy's feature points, and so can be given those in its place."""
        return False

    def reads_task_reward(self) -> bool:
        """If not, it is shown zeros."""
        return False

    def held_steps(self, task: "TaskFacts") -> int:
        """The most transitions that it keeps in memory."""
        return getattr(self, "every", 0) + getattr(self, "memory", 0)


class BonusSettings(RewardPart):
    """Subclass it with `name: Literal["mine"] = "mine"`, for something that is added to any reward."""


class RewardSettings(RewardPart):
    """Subclass it with `name: Literal["mine"] = "mine"`, for something that takes the place of the task's reward."""

    bonuses: list[Annotated[SerializeAsAny[BonusSettings], BeforeValidator(registry.bonuses.validate)]] = Field(
        [], max_length=20, description="Added to the reward: each a name, or a mapping with one."
    )

    @property
    def parts(self) -> list[RewardPart]:
        return [self, *self.bonuses]

    @property
    def is_the_tasks_own(self) -> bool:
        return self.name == "environment" and not self.bonuses

    @property
    def changes(self) -> bool:
        return any(part.learns for part in self.parts)

    @property
    def is_saved(self) -> bool:
        """Whether its model has a `network`, which goes into each checkpoint."""
        return False

    def round_count(self) -> int | None:
        """The most times that the algorithm solves the task anew, if its model has `judge`."""
        return None

    def uses_demonstrations(self) -> bool:
        return False

    def demonstration_problems(self, episodes: Demonstrations) -> Iterator[SettingError]:
        """Every reason why it cannot learn from these, which were read from a file."""
        yield from ()


def validate_reward(written: Any) -> RewardSettings:
    written = {} if written is None else written
    if isinstance(written, dict) and re.search(r"[\[(*]", str(written.get("name"))):
        raise ValueError(f'takes a name. For arithmetic, write {{expression: "{written["name"]}"}}.')
    if isinstance(written, dict) and "name" not in written:
        written = {"name": "expression" if "expression" in written else "environment"} | written
    return registry.rewards.validate(written)


def update_period(task: "TaskFacts", algorithm: AlgorithmSettings, steps: int, least: int = 1) -> int:
    """Whole rollouts. A learner that replays gets further in each step, so its reward must follow sooner."""
    usual = min(128 if algorithm.replays(task) else 1024, steps // 4)
    rollout = algorithm.rollout_steps(task.n_envs)
    return -(-max(usual, least) // rollout) * rollout
