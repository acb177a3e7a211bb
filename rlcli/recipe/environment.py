"""The `environment` section."""

from typing import Any

from pydantic import Field

from rlcli.recipe.fields import Count, Natural, Positive, Settings


class Normalize(Settings):
    """Running normalization. `true` and `false` set both switches."""

    observations: bool = Field(True, description="Standardize Box observations, other than images.")
    rewards: bool = Field(True, description="Scale rewards by the spread of the return, at the algorithm's `gamma`.")
    clip_observations: Positive = Field(10.0, description="Bound on a normalized observation.")
    clip_rewards: Positive = Field(10.0, description="Bound on a normalized reward.")

    short_form = "boolean"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"observations": written, "rewards": written} if isinstance(written, bool) else written


class Atari(Settings):
    """The standard Atari preprocessing. Scores are always whole games, with unclipped rewards."""

    enabled: bool = Field(True, description="Whether to preprocess. `atari: false` is short for false here.")
    noop_max: Natural = Field(30, le=1000, description="Most idle frames at the start of a game.")
    frame_skip: Count = Field(4, le=100, description="Frames per action.")
    screen_size: Count = Field(84, le=1024, description="Side of the grey image, in pixels.")
    terminal_on_life_loss: bool = Field(True, description="The learner sees a lost life as the end of an episode.")
    clip_reward: bool = Field(True, description="The learner sees only the sign of each reward.")

    short_form = "boolean"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"enabled": written} if isinstance(written, bool) else written


class Wrapper(Settings):
    """A Gymnasium wrapper. A bare string is its name."""

    name: str = Field(description="Dotted name: one of `rlcli list wrappers`, or a class from `imports`.")
    kwargs: dict[str, Any] = Field({}, description="Arguments of its constructor.")

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"name": written} if isinstance(written, str) else written


class Environment(Settings):
    """The task. A bare string is its id."""

    id: str = Field(description="A Gymnasium id, or `module:Class` for a class from `imports`.")
    kwargs: dict[str, Any] = Field({}, description="Arguments of the environment's constructor.")
    n_envs: Count = Field(1, le=4096, description="Copies that collect experience side by side.")
    max_episode_steps: Count | None = Field(None, description="Time limit of an episode. Default: the task's own.")
    normalize: Normalize = Field(
        Normalize.model_construct(observations=False, rewards=False),
        description="Running normalization of observations and rewards. Off by default.",
    )
    frame_stack: Count | None = Field(
        None, le=256, description="Recent observations that the policy sees at once. Default: 4 for Atari, else 1."
    )
    wrappers: list[Wrapper] = Field([], description="Gymnasium wrappers, innermost first.")
    atari: Atari | None = Field(None, description="Atari preprocessing. Default: on for Atari games, seen as images.")
    replayable: bool | None = Field(
        None,
        description="Whether resuming may replay the current episode's actions. Default: true for the simulators of "
        "Gymnasium and the extras, false for any other, which may be a real robot.",
    )

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"id": written} if isinstance(written, str) else written
