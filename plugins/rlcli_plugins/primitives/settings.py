"""Settings of a dynamic movement primitive."""

from collections.abc import Iterator
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from rlcli.plugin import (
    AlgorithmSettings,
    Count,
    Demonstrations,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    Real,
    SettingError,
    TaskFacts,
)

_MOST_SEARCHED = 10**7
# One number stands for all the dimensions.
_Listed = BeforeValidator(
    lambda written: written if isinstance(written, list) else [written], json_schema_input_type=Real | list[Real]
)
_Bounded = Field(ge=-1e6, le=1e6)
Numbers = Annotated[list[Annotated[Real, _Bounded]], _Listed]
Gains = Annotated[list[Annotated[NonNegative, Field(le=1e6)]], _Listed]
Entries = Annotated[list[Natural], _Listed]
_UNUSED_BY = {"position": ("kp", "kd", "inertia"), "velocity": ("kd", "inertia"), "pd": ()}
_OF_THE_SEARCH = ("population", "repeats", "elite_share", "init_std")
_SHARED = ("kp", "kd", "inertia", "action_scale", "action_offset")


class DMP(AlgorithmSettings):
    """A dynamic movement primitive (Ijspeert, Nakanishi and Schaal, 2002), fitted, then improved by CEM. A plugin."""

    name: Literal["dmp"] = "dmp"
    positions: Entries | None = Field(None, description="The observation's entries that move, one for each action.")
    velocities: Entries | None = Field(None, description="The entries of their velocities. Default: differences.")
    goal: Numbers | None = Field(None, description="A fixed goal. Default: where the demonstration ends.")
    goal_entries: Entries | None = Field(None, description="The entries from which the goal is read at each step.")
    duration: Positive | None = Field(None, description="Of the movement, in seconds. Default: the demonstration's.")
    step_seconds: Positive | None = Field(None, ge=1e-6, le=1e6, description="Default: the environment's `dt`.")
    control: Literal["position", "velocity", "pd"] = Field(
        "pd", description="An action is the primitive's position, its velocity, or a force that tracks it."
    )
    kp: Gains = Field([0.0], description="Gain on the position's error, for `pd` and `velocity`.")
    kd: Gains = Field([0.0], description="Gain on the velocity's error, for `pd`.")
    inertia: Gains = Field([0.0], description="Times the primitive's acceleration, it is added to `pd`'s force.")
    action_scale: Numbers = Field([1.0], description="An action a stands for action_offset + action_scale * a.")
    action_offset: Numbers = Field([0.0], description="What an action of 0 stands for.")
    bases: Count = Field(20, ge=2, le=500, description="Gaussians in the forcing of each dimension.")
    alpha: Positive = Field(25.0, ge=1, le=1000, description="The spring's damping. Its stiffness is alpha² / 4.")
    iterations: Natural = Field(0, description="Of the search. With 0, the primitive is only fitted.")
    population: Count = Field(20, ge=2, le=100_000, description="Candidates in an iteration.")
    repeats: Count = Field(1, le=1000, description="Trials of each candidate, for a task that varies.")
    elite_share: Fraction = Field(0.25, gt=0, lt=1, description="The best share, to which the next are fitted.")
    init_std: Positive = Field(
        0.05, le=100, description="The search's first deviation, as a share of the demonstration's widest range."
    )

    learner = "rlcli_plugins.primitives.learner:PrimitiveLearner"
    action_spaces = ("Box",)
    uses_demonstrations = True
    epochs_field = "iterations"

    @property
    def plays(self) -> bool:
        return self.iterations > 0

    def epochs(self) -> int:
        return max(self.iterations, 1)

    def architecture(self) -> dict[str, Any]:
        return {"positions": self.positions, "bases": self.bases, "alpha": self.alpha}

    def resolved(self, task: TaskFacts) -> Self:
        return self.model_copy(update={"step_seconds": self.step_seconds or task.step_seconds})

    def reward_obstacle(self, task: TaskFacts, changes: bool) -> SettingError | None:
        if not self.iterations:
            return SettingError("iterations", "is 0, so nothing would learn from the recipe's `reward`. Raise it.")
        return super().reward_obstacle(task, changes)

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        if task.observations.has_images or any(part.kind != "Box" for part in task.observations.parts.values()):
            yield SettingError("name", "dmp reads positions from Box observations, and takes no images.")
            return
        if not task.in_own_units:
            yield SettingError("name", "dmp works in the task's own units. Leave out `normalize` and `frame_stack`.")
        if not self.step_seconds:
            yield SettingError("step_seconds", f"is needed, since {task.settings.title} has no `dt`.")
        elif self.duration and not self.step_seconds <= self.duration <= 1e6 * self.step_seconds:
            yield SettingError("duration", f"must be from one step ({self.step_seconds:g} s) to a million.")
        elif self.duration and (late := self._overrun(self.duration / self.step_seconds, task)):
            yield SettingError("duration", f"is in seconds, and {late}")
        yield from self._size_problems(task)
        yield from self._idle_problems()
        if self.control == "pd" and not any(self.kp):
            yield SettingError("kp", "`control: pd` needs a gain. Give `kp` and `kd`, or choose another `control`.")
        if 0 in self.action_scale:
            yield SettingError("action_scale", "must not be 0.")
        if self.goal and self.goal_entries:
            yield SettingError("goal", "give this or `goal_entries`, not both.")
        if self.iterations:
            yield from self._search_problems(task)

    def _overrun(self, steps: float, task: TaskFacts) -> str | None:
        if round(steps) > (limit := task.max_episode_steps or steps + 1):
            return f"the movement would take {steps:,.0f} steps of an episode's {limit:,}. Give a shorter `duration`."
        return None

    def demonstration_problems(self, task: TaskFacts, episodes: Demonstrations) -> Iterator[SettingError]:
        if not self.duration and (late := self._overrun((episodes.lengths - ~episodes.has_final).mean(), task)):
            yield SettingError("", late)

    def _size_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        actions, observed = prod(task.actions.raw.shape), task.observations.vector_size // task.observations.frame_stack
        if self.positions is None:
            yield SettingError("positions", f"is needed: the {actions} entries of the observation that actions move.")
        for key in ("positions", "velocities", "goal", "goal_entries", *_SHARED):
            if (given := getattr(self, key)) is not None and len(given) not in (actions, 1 if key in _SHARED else -1):
                yield SettingError(key, f"needs one entry for each of the {actions} actions, and has {len(given)}.")
        taken = list[int]()
        for key in ("positions", "velocities", "goal_entries"):
            for entry in getattr(self, key) or ():
                if entry >= observed:
                    yield SettingError(key, f"the observation has no entry {entry}: it has {observed}, counted from 0.")
                elif entry in taken:
                    yield SettingError(key, f"entry {entry} is named twice.")
                taken.append(entry)

    def _idle_problems(self) -> Iterator[SettingError]:
        idle = dict.fromkeys(_UNUSED_BY[self.control], f"`control: {self.control}`")
        for key, cause in (idle | dict.fromkeys(() if self.iterations else _OF_THE_SEARCH, "`iterations: 0`")).items():
            if getattr(self, key) != type(self).model_fields[key].default:
                yield SettingError(key, f"has no effect with {cause}. Leave it out.")

    def _search_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        trials = self.population * self.repeats
        if task.max_episode_steps is None:
            yield SettingError("iterations", "the search waits for episodes to end. Set environment.max_episode_steps.")
        if trials % task.n_envs:
            yield SettingError("population", f"an iteration's {trials} trials must be a multiple of n_envs.")
        if trials * self.bases * len(self.positions or ()) > _MOST_SEARCHED:
            yield SettingError("population", f"an iteration would try over {_MOST_SEARCHED:,} weights. Lower it.")
