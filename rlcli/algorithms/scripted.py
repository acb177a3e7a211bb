"""Settings of a scripted policy."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from rlcli.algorithms.offered import CLASS, as_data, from_data
from rlcli.algorithms.settings import AlgorithmSettings
from rlcli.errors import SettingError
from rlcli.tasks.offers import Script

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts


class Scripted(AlgorithmSettings):
    """The task's scripted teacher, or a script of your own, to be scored and filmed like any policy."""

    name: Literal["scripted"] = "scripted"
    script: dict[str, Any] = Field(
        {}, description="Settings of the task's teacher. With `class`, a Script from `imports` and its settings."
    )

    learner = "rlcli.algorithms.script_actor:ScriptLearner"
    takes_reward = False
    hidden_state = "read"
    export_obstacle = "it is a Python script"

    @property
    def needs_imports(self) -> bool:
        return True

    def epochs(self) -> int:
        return 1

    def _whole_script(self, task: "TaskFacts") -> dict[str, Any]:
        if CLASS in self.script:
            return self.script
        with task.opened() as env:
            if not hasattr(env, "teacher"):
                raise ValueError(f"{task.settings.title} has no scripted teacher. Name a `class` of your own.")
            return as_data(env.teacher()) | self.script

    def resolved(self, task: "TaskFacts") -> Self:
        with suppress(ValueError):
            return self.model_copy(update={"script": self._whole_script(task)})
        return self

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        if altered := task.alterations():
            yield SettingError("name", f"a script reads the task's own observations, and here there is {altered}.")
        try:
            script = self._whole_script(task)
            if not task.imports.unrun:
                from_data(script, Script, task.imports)
        except ValueError as error:
            yield SettingError("script", str(error))
