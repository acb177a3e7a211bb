"""What an algorithm declares about itself, without importing torch."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from rlcli.errors import SettingError
from rlcli.recipe.fields import Settings

if TYPE_CHECKING:
    from rlcli.algorithms.learner import Learner
    from rlcli.demonstrations.episodes import Demonstrations
    from rlcli.environments.facts import TaskFacts
    from rlcli.rewards.settings import RewardSettings

ALL_ACTIONS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
ACCELERATED = ("collection", "update")


class AlgorithmSettings(Settings):
    """Subclass it with `name: Literal["mine"] = "mine"`, and one field for each hyperparameter."""

    name: str

    # The Learner subclass as "module:Class", imported only to train or to act.
    learner: ClassVar[str]
    action_spaces: ClassVar[tuple[str, ...]] = ALL_ACTIONS
    # Whether the trained policy can sample, for `deterministic: false`.
    stochastic: ClassVar[bool] = False
    # Whether the policy is given the environment's `action_masks()`.
    masked: ClassVar[bool] = False
    # Algorithms of one family have the same actor, and so can hand a policy to each other.
    family: ClassVar[str | None] = None
    # Whether the actor has `log_prob`: as a true density, which some rewards need, or at least as a loss to clone by.
    has_density: ClassVar[bool] = False
    clonable: ClassVar[bool] = False
    # Whether the actor has `episode_log_prob` in their place, which serves rewards that see whole episodes.
    has_episode_density: ClassVar[bool] = False
    # Whether the trained policy is shown one demonstration of what to do, through its actor's `shown` and `example`.
    takes_demonstration: ClassVar[bool] = False
    # What the actor does with the observation's part `hidden_state`. Only a teacher may read it.
    hidden_state: ClassVar[Literal["refused", "passed over", "read"]] = "refused"
    # Whether it is an SB3Learner whose policy has SB3's critic beside the actor, which can be told the drawn values.
    has_separate_critic: ClassVar[bool] = False
    # What the learner learns from. One that takes no reward is paid zeros.
    takes_reward: ClassVar[bool] = True
    uses_demonstrations: ClassVar[bool] = False
    needs_endings: ClassVar[bool] = False
    asks_expert: ClassVar[bool] = False
    needs_imitation: ClassVar[bool] = False
    # Which of "collection" and "update" the learner runs on the fast engine. Declare it beside `learner`.
    accelerates: ClassVar[tuple[str, ...]] = ()
    # Why its policy cannot be exported, if it cannot.
    export_obstacle: ClassVar[str | None] = None
    # For settings with `epochs()`: what it counts, and the field that holds the number, if one does.
    epoch_name: ClassVar[str] = "iteration"
    epochs_field: ClassVar[str | None] = None

    @classmethod
    def load_learner(cls) -> "type[Learner]":
        return resolve_name(cls.learner)

    @classmethod
    def family_with(cls, architecture: dict[str, Any]) -> str:
        """Its family, when its policy has that shape."""
        return cls.family or cls.model_fields["name"].default

    @property
    def acting(self) -> "AlgorithmSettings":
        """The algorithm whose policy this one trains."""
        return self

    @property
    def scales_rewards(self) -> bool:
        """Whether `normalize` applies to its rewards."""
        return hasattr(self, "gamma")

    @property
    def bootstraps(self) -> bool:
        """Whether it credits an episode that a time limit cuts with the value of where it stopped."""
        return hasattr(self, "gamma")

    @property
    def plays(self) -> bool:
        """Whether it takes steps in the environment."""
        return not self.epochs()

    @property
    def needs_imports(self) -> bool:
        """Whether its saved policy may hold a class from the recipe's `imports`."""
        return bool(self.user_classes())

    def worker_count(self) -> int:
        """The processes that learn side by side, if it is asynchronous."""
        return 0

    def engine_summary(self, task: "TaskFacts") -> str:
        """What `check` says of the fast engine."""
        if self.user_classes():
            return f"reference, because of {', '.join(self.user_classes())}"
        # A subclass with a learner of its own does not inherit the claim.
        own = next(vars(kind) for kind in type(self).__mro__ if "learner" in vars(kind))
        fast = own.get("accelerates", ())
        if slow := [part for part in ACCELERATED if part not in fast]:
            return f"fast {fast[0]}, reference {slow[0]}" if fast else "reference collection and update"
        return "fast" + ", with any convolutions trained in torch" * task.observations.has_images

    def resolved(self, task: "TaskFacts") -> Self:
        """A copy in which the defaults that depend on the task are written out."""
        return self

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        """Every reason why these settings cannot train on the task."""
        yield from ()

    def shape_problems(self, task: "TaskFacts") -> Iterator[SettingError]:
        """Those that remain where another algorithm trains its policy."""
        yield from self.problems(task, 10**12)

    def replays(self, task: "TaskFacts") -> bool:
        """Whether it learns from a step again in later updates."""
        return self.checkpoint_bytes(task, 1) > 0

    def is_paid_entropy(self, task: "TaskFacts") -> bool:
        """Whether a maximum-entropy reward adds the policy's entropy by default."""
        # In a replayed step, -log pi would pay most for whatever the policy has stopped doing.
        return not self.replays(task)

    def reward_obstacle(self, task: "TaskFacts", changes: bool) -> SettingError | None:
        """Why a recipe's own reward, or one that `changes` in training, would not reach the learner's loss."""
        if changes and self.epochs():
            return SettingError("name", f"{self.name} needs a fixed reward, and this one changes in training.")
        if changes and self.worker_count():
            cause = "has a copy of the reward in each worker, and this one changes in training"
            return SettingError("name", f"{self.name} {cause}. A reward that is `saved` earlier can be used.")
        if changes and self.replays(task):
            return SettingError("name", f"{self.name} would replay old rewards, and this reward changes in training.")
        return None

    def reward_problems(self, task: "TaskFacts", reward: "RewardSettings") -> Iterator[SettingError]:
        """For a planner: why it cannot tell what this reward, even the task's own, would pay for an imagined step."""
        yield from ()

    def demonstration_problems(self, task: "TaskFacts", episodes: "Demonstrations") -> Iterator[SettingError]:
        """Every reason why it cannot learn from these. An expert's are checked once it has played them."""
        yield from ()

    def epochs(self) -> int | None:
        """For a learner whose work is not measured in steps of the environment, the number that stands in for them."""
        return None

    def user_classes(self) -> dict[str, str]:
        """The dotted names that must come from the recipe's `imports`, by the key that holds each."""
        return {}

    def architecture(self) -> dict[str, Any]:
        """The settings that shape the policy. A later stage inherits them, and cannot change them."""
        return {}

    def can_carry_on(self, earlier: Self) -> bool:
        """Whether the earlier stage's optimizer and experience fit these settings."""
        return self == earlier

    def continued(self) -> Self:
        """The settings for a stage that is added to a finished run."""
        return self

    def rollout_steps(self, n_envs: int) -> int:
        """The steps between updates, to a multiple of which a stage is rounded."""
        return 1

    def buffer_bytes(self, task: "TaskFacts", steps: int) -> int:
        """The memory that stored experience takes by the end of the stage."""
        return 0

    def checkpoint_bytes(self, task: "TaskFacts", steps: int) -> int:
        """The part of that experience which checkpoints keep on disk."""
        return 0

    def update_size(self, task: "TaskFacts") -> int:
        """Roughly the multiplications in one minibatch's forward pass, which decides the default `threads`."""
        return 0
