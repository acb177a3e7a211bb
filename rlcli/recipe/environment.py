"""The `environment` section."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rlcli.recipe.fields import Count, Natural, Positive, Settings, Text, unless_given
from rlcli.recipe.robot import Declared

Side = Annotated[Count, Field(le=1024)]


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


class Pixels(Settings):
    """A camera's picture, as height x width x 3 bytes."""

    camera: Text | None = Field(None, description="One of a MuJoCo model's cameras. Default: the one that films it.")
    size: Annotated[
        tuple[Side, Side],
        BeforeValidator(
            lambda size: size if isinstance(size, list | tuple) else (size, size),
            json_schema_input_type=Side | tuple[Side, Side],
        ),
    ] = Field((64, 64), description="The side, or [height, width].")
    renderer: Literal["auto", "opengl", "rays"] = Field(
        "auto", description="For MuJoCo. `auto` is OpenGL where that works. The run keeps the one that it began with."
    )

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {} if written is None or written is True else written


class Observe(Settings):
    """A picture, alone or in a Dict with the readings that are asked for. `pixels` alone is short for the first."""

    pixels: Pixels = Field(description="The picture.")
    joints: bool = Field(False, description="Adds the positions and then the velocities of the driven joints.")
    state: Literal[False, True, "hidden"] = Field(
        False, description="Adds the task's own observation. If `hidden`, only rewards and training see it."
    )

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, str) and written.lower() != "pixels":
            raise ValueError(f"must be state, pixels or a mapping such as {{pixels: {{size: 64}}}}, not {written!r}.")
        return {"pixels": {}} if isinstance(written, str) else written


class _Registered(Settings):
    id: str | None = unless_given("A Gymnasium id, or `module:Class` for a class from `imports`.")


class Environment(Declared, _Registered):
    """The task. A bare string is its id."""

    kwargs: dict[str, Any] = Field({}, description="Arguments of the environment's constructor.")
    n_envs: Count = Field(1, le=4096, description="Copies that collect experience side by side.")
    max_episode_steps: Count | None = Field(None, description="Time limit of an episode. Default: the task's own.")
    conditions: Annotated[Count, Field(le=100_000)] | None = unless_given(
        "Episodes start in turn from only this many fixed seeds, in evaluation too. Default: a new seed for each."
    )
    normalize: Normalize = Field(
        Normalize.model_construct(observations=False, rewards=False),
        description="Running normalization of observations and rewards. Off by default.",
    )
    frame_stack: Count | None = Field(
        None, le=256, description="Recent observations that the policy sees at once. Default: 4 for Atari, else 1."
    )
    observe: Annotated[
        Observe | None, BeforeValidator(lambda value: None if str(value).lower() == "state" else value)
    ] = unless_given("What the policy sees. Default: `state`, the task's own observation.")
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

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.id is None) == (self.model is None):
            raise ValueError("give either `id`, for a Gymnasium task, or `model`, for an MJCF file.")
        if self.id is not None and (own := [key for key in Declared.model_fields if getattr(self, key) is not None]):
            raise ValueError(f"`{own[0]}` declares a task on a `model`, and {self.id} has its own.")
        if self.model is not None and (self.kwargs or self.atari):
            raise ValueError(f"a task on a `model` takes no `{'kwargs' if self.kwargs else 'atari'}`.")
        if self.model is not None and not self.rewards:
            raise ValueError("a task on a `model` needs `rewards`. `rlcli new --model FILE` writes a first recipe.")
        shows_state = not self.observe or bool(self.observe.state)
        if self.model is not None and shows_state != bool(self.observations):
            unseen = "`observations` would go unseen. Add `state: true` to `observe`, or leave them out."
            raise ValueError("a task on a `model` needs `observations`." if shows_state else unseen)
        return self

    @property
    def title(self) -> str:
        return Path(self.model).name if self.model else str(self.id)
