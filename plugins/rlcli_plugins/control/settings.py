"""Settings of LQR and iLQR."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from rlcli.plugin import (
    AlgorithmSettings,
    Count,
    Demonstrations,
    Expression,
    Model,
    Natural,
    Positive,
    RewardSettings,
    SettingError,
    TaskFacts,
    as_data,
    names_in,
)
from rlcli_plugins.control.models import fitted_model, known_model

_MOST_PARAMETERS, _MOST_ENTRIES, _LONGEST_PLAN = 1000, 200, 20_000
_USUAL_ITERATIONS = {"learned": 3, "corrected": 10}
_USUAL_STEP_SECONDS = 0.1

Features = Annotated[
    list[Expression] | None,
    Field(
        min_length=1,
        description="Arithmetic over obs and action, in which a learned model's change of the observation is linear. "
        "Default: the form of the task's own model, or else `[obs, action]`.",
    ),
]


def steps_in(seconds: float, task: TaskFacts) -> int:
    return max(round(seconds / (task.step_seconds or _USUAL_STEP_SECONDS)), 1)


class ControlSettings(AlgorithmSettings):
    """What a learner of this plugin needs of a task."""

    action_spaces = ("Box",)

    @property
    def plays(self) -> bool:
        return bool(getattr(self, "trials", 0))

    def model_for(self, task: TaskFacts, env: Any) -> tuple[Model, np.ndarray]:
        """With its parameters, or a first guess at them. Raises ValueError with a message for the user."""
        raise NotImplementedError

    def model_of(self, task: TaskFacts) -> tuple[Model, np.ndarray]:
        with task.opened() as env:
            return self.model_for(task, env)

    def _has_vectors(self, task: TaskFacts) -> bool:
        (first, *_), actions = task.observations.parts.values(), task.actions.raw
        return not task.observations.keyed and first.kind == "Box" and len(first.raw.shape) == len(actions.shape) == 1

    def task_problems(self, task: TaskFacts) -> Iterator[SettingError]:
        if not self._has_vectors(task):
            yield SettingError("name", f"{self.name} takes observations and actions that are each one vector of reals.")
        elif (entries := task.observations.vector_size + task.actions.raw.shape[0]) > _MOST_ENTRIES:
            yield SettingError("name", f"takes up to {_MOST_ENTRIES} observations and actions, not {entries:,}.")
        if not task.in_own_units or task.n_envs > 1:
            cause = "plans in the task's own units, and tries one episode at a time"
            yield SettingError("name", f"{self.name} {cause}. Leave out `normalize`, `frame_stack` and `n_envs`.")
        if not 0 < (task.max_episode_steps or 0) <= _LONGEST_PLAN:
            yield SettingError(
                "name", f"{self.name} needs environment.max_episode_steps, of at most {_LONGEST_PLAN:,}."
            )

    def model_problems(self, task: TaskFacts, key: str) -> Iterator[SettingError]:
        try:
            model, parameters = self.model_of(task)
            seen, taken = np.zeros((task.observations.vector_size, 2)), np.zeros((*task.actions.raw.shape, 2))
            with np.errstate(all="ignore"):
                if (shape := np.shape(model.step(seen, taken, parameters))) != seen.shape:
                    raise ValueError(f"the model's step gave the shape {shape} for observations of {seen.shape}")
            if getattr(self, "receding", None):
                as_data(model)
        except ValueError as error:
            yield SettingError(key, f"{str(error).rstrip('.')}.")
            return
        if (features := getattr(self, "features", None)) and not any("action" in names_in(x) for x in features):
            yield SettingError(key, "must read the action, or no plan could change anything. Add `action`.")
        if self.uses_demonstrations and len(parameters) > _MOST_PARAMETERS:
            message = f"would have {len(parameters):,} parameters, and the limit is {_MOST_PARAMETERS:,}"
            yield SettingError(key, f"{message}. Give fewer `features`.")

    def demonstration_problems(self, task: TaskFacts, episodes: Demonstrations) -> Iterator[SettingError]:
        if not self.uses_demonstrations or list(self.problems(task, 1)):
            return
        (model, parameters), steps = self.model_of(task), int((episodes.lengths - ~episodes.has_final).sum())
        if steps < (least := 2 * -(-len(parameters) // (model.state_size or task.observations.vector_size))):
            count = (
                f"a model of {len(parameters):,} parameters needs at least {least:,} steps, and these have {steps:,}"
            )
            yield SettingError("", f"too few to fit: {count}.")

    def can_carry_on(self, earlier: Self) -> bool:
        return False


class _Planner(ControlSettings):
    model: Any
    iterations: Count | None = Field(
        None,
        le=10_000,
        description="Times to plan and try. Default: 3 for a learned model, and 10 for a corrected one.",
    )
    trials: Natural | None = Field(None, le=10_000, description="Real episodes that try each controller. Default: 1.")
    lookahead: Count | None = Field(
        None,
        le=10_000,
        description="Steps over which a learned model is fitted to predict. 1 is a one-step fit. Default: two seconds.",
    )
    features: Features = None

    @property
    def epochs_field(self) -> str | None:  # type: ignore[override]
        return None if self.model == "known" else "iterations"

    @property
    def uses_demonstrations(self) -> bool:  # type: ignore[override]
        return self.model == "learned"

    def epochs(self) -> int:
        return self.iterations or _USUAL_ITERATIONS.get(self.model, 1)

    def model_for(self, task: TaskFacts, env: Any) -> tuple[Model, np.ndarray]:
        if self.model == "learned":
            return fitted_model(task, env, self.features)
        try:
            model = known_model(task, env)
        except ValueError as error:
            raise ValueError(f"{error}. `model: learned` fits one to demonstrations") from None
        return model, np.array(model.parameters, float)

    def resolved(self, task: TaskFacts) -> Self:
        if self.model == "known":
            return self
        found = {"iterations": self.epochs(), "trials": 1 if self.trials is None else self.trials}
        usual = steps_in(2, task)
        return self.model_copy(
            update=found | ({"lookahead": self.lookahead or usual} if self.model == "learned" else {})
        )

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        idle = ["iterations", "trials"] * (self.model == "known") + ["lookahead", "features"] * (
            self.model != "learned"
        )
        for key in idle:
            if getattr(self, key) is not None:
                yield SettingError(key, f"has no effect on a {self.model} model. Leave it out.")
        if self.trials == 0 and (self.model == "corrected" or self.epochs() > 1):
            yield SettingError("trials", "are what each further iteration learns from. Give at least 1.")
        yield from list(self.task_problems(task)) or self.model_problems(task, "features" if self.features else "model")

    def reward_problems(self, task: TaskFacts, reward: RewardSettings) -> Iterator[SettingError]:
        if others := [part.name for part in reward.parts if not part.has_formula]:
            cause = f"needs a reward that is arithmetic, to take its slopes, and {others[0]} is not"
            yield SettingError("", f"{self.name} {cause}. Use an expression, or apprenticeship.")
        if any("terminated" in names_in(getattr(part, "expression", "0")) for part in reward.parts):
            yield SettingError(
                "", f"{self.name} plans as if no episode ended early, so `terminated` would have no effect."
            )
        is_needed = any(part.reads_task_reward() for part in reward.parts) and not list(self.problems(task, 1))
        if is_needed and type(self.model_of(task)[0]).reward is Model.reward:
            cause = f"the model of {task.settings.title} does not hold the task's own reward"
            yield SettingError("", f'{cause}. Write one, such as `reward: {{expression: "-sum(next_obs ** 2)"}}`.')


class LQR(_Planner):
    """The linear-quadratic regulator, around the steady state that the reward favours. A plugin."""

    name: Literal["lqr"] = "lqr"
    model: Literal["known", "learned"] = Field("known", description="The task's own, or one fitted to demonstrations.")

    learner = "rlcli_plugins.control.learner:LQRLearner"


class Iterative(ControlSettings):
    max_iterations: Count = Field(100, le=10**6, description="Of the optimizer, for each plan.")
    tolerance: Positive = Field(1e-4, description="It stops when an iteration gains less than this share of the cost.")
    overrun: Natural = Field(
        40, le=_LONGEST_PLAN, description="Steps planned past the time limit, so that the last gains still hold."
    )


class ILQR(_Planner, Iterative):
    """Iterative LQR (Li and Todorov, 2004): a plan for a whole episode, with feedback. A plugin."""

    name: Literal["ilqr"] = "ilqr"
    model: Literal["known", "learned", "corrected"] = Field(
        "known", description="The task's own, one fitted to demonstrations, or the task's own corrected by each trial."
    )
    receding: Count | None = Field(None, le=1000, description="At each step, plan this many ahead again.")
    replans: Count = Field(1, le=1000, description="With `receding`: the optimizer's iterations at each step.")

    learner = "rlcli_plugins.control.learner:ILQRLearner"

    @property
    def export_obstacle(self) -> str | None:  # type: ignore[override]
        return "it plans again at each step. Without `receding`, its gains are fixed" if self.receding else None

    @property
    def needs_imports(self) -> bool:
        return bool(self.receding)

    @classmethod
    def family_with(cls, architecture: dict[str, Any]) -> str:
        return "receding ilqr" if architecture.get("receding") else "ilqr"

    def architecture(self) -> dict[str, Any]:
        return {"receding": self.receding} if self.receding else {}

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.receding and self.model == "corrected":
            yield SettingError("receding", "cannot go with a corrected model, which improves fixed gains.")
        if self.replans > 1 and not self.receding:
            yield SettingError("replans", "has no effect without `receding`. Leave it out.")
