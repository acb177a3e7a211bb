"""Settings of the algorithms that learn from demonstrations alone. Each trains another algorithm's policy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, field_serializer

from rlcli import registry
from rlcli.algorithms.library import BatchSize, LearningRate
from rlcli.algorithms.networks import NOT_ARCHITECTURE
from rlcli.algorithms.off_policy import OffPolicySettings
from rlcli.algorithms.settings import ACCELERATED, AlgorithmSettings
from rlcli.errors import SettingError
from rlcli.recipe.fields import Count, NonNegative, Real
from rlcli.recipe.schedules import Schedule, Scheduled

if TYPE_CHECKING:
    from rlcli.environments.facts import TaskFacts

Student = Annotated[SerializeAsAny[AlgorithmSettings], BeforeValidator(registry.algorithms.validate)]
POLICY_KEYS = ("name", "policy", "use_sde", "policy_kwargs")


class Imitating(AlgorithmSettings):
    student: Any = None

    takes_reward = False
    uses_demonstrations = True

    @property
    def acting(self) -> AlgorithmSettings:
        return self.student

    def resolved(self, task: "TaskFacts") -> Self:
        return self.model_copy(update={"student": self.student.resolved(task)})

    def as_students(self, errors: Iterator[SettingError]) -> Iterator[SettingError]:
        for error in errors:
            yield SettingError(f"student.{error.key}", str(error))

    def user_classes(self) -> dict[str, str]:
        return {f"student.{key}": dotted for key, dotted in self.student.user_classes().items()}

    def can_carry_on(self, earlier: Self) -> bool:
        return False


class ForStudent(Imitating):
    """Trains the policy of another algorithm, of which it takes only the shape."""

    student: Student = Field(
        "ppo",
        validate_default=True,
        description="The algorithm whose policy is trained: its `name`, and its `policy`, `use_sde` and "
        "`policy_kwargs`. Default: that of the policy that this starts from, or of the next stage, or `ppo`.",
    )

    @classmethod
    def expand(cls, written: Any) -> Any:
        """The policy's keys may also stand beside the algorithm's own."""
        if not (isinstance(written, dict) and (own := written.keys() & POLICY_KEYS[1:])):
            return written
        student = written.get("student") or "ppo"
        student = dict(student if isinstance(student, dict) else {"name": student})
        for key in own:
            both = isinstance(student.get(key), dict) and isinstance(written[key], dict)
            student[key] = student[key] | written[key] if both else written[key]
        return {key: value for key, value in written.items() if key not in own} | {"student": student}

    def resolved(self, task: "TaskFacts") -> Self:
        whole = self.student.resolved(task)
        shape = {key: getattr(whole, key) for key in POLICY_KEYS if hasattr(whole, key)}
        return self.model_copy(update={"student": self.student.model_copy(update=shape)})

    @field_serializer("student")
    def _only_the_policy(self, student: AlgorithmSettings) -> dict[str, Any]:
        return {"name": student.name} | student.architecture()

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        student: Any = self.student
        yield from self.as_students(student.shape_problems(task))
        unused = student.model_fields_set - {*POLICY_KEYS}
        unused |= {f"policy_kwargs.{key}" for key in NOT_ARCHITECTURE if getattr(student.policy_kwargs, key, None)}
        for key in sorted(unused):
            yield SettingError(f"student.{key}", f"has no effect: {self.name} takes only the shape of the policy.")


class Cloning(ForStudent):
    batch_size: BatchSize = 32
    learning_rate: LearningRate = 1e-3
    ent_weight: NonNegative = Field(1e-3, description="Weight of the entropy bonus, where the policy has an entropy.")
    l2_weight: NonNegative = Field(0.0, description="Weight of half the squared size of the parameters.")

    needs_imitation = True

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        if self.student.clonable:
            yield from super().problems(task, steps)
        else:
            fitting = "ppo, a2c, sac, tqc, td3, ddpg and dqn can, among others"
            yield SettingError("student", f"a policy of {self.student.name} cannot be cloned. Those of {fitting}.")

    def update_size(self, task: "TaskFacts") -> int:
        return self.student.model_copy(update={"batch_size": self.batch_size}).update_size(task) // 2


class BC(Cloning):
    """Behavioural cloning, on imitation's loss. It takes no `steps`: each epoch counts as one."""

    name: Literal["bc"] = "bc"
    learning_rate: LearningRate = Schedule(linear=(3e-3, 0))
    n_epochs: Count = Field(100, le=10**6, description="Passes over the demonstrations.")
    validation: Real = Field(
        0.1, ge=0, lt=1, description="Share of the demonstrations that is held out, and chooses the `best` checkpoint."
    )

    learner = "rlcli.algorithms.cloning.bc:BCLearner"
    epoch_name, epochs_field = "epoch", "n_epochs"
    accelerates = ACCELERATED

    def epochs(self) -> int:
        return self.n_epochs


class DAgger(Cloning):
    """Dataset aggregation (Ross, Gordon and Bagnell, 2011): an expert labels the states that the student reaches."""

    name: Literal["dagger"] = "dagger"
    n_steps: Count = Field(1000, description="Steps that each copy of the environment adds in a round.")
    n_batches: Count = Field(2000, le=10**8, description="Minibatches after each round, and before the first.")
    beta: Scheduled = Field(0.0, description="The chance that the expert's action is taken: a number or a schedule.")

    learner = "rlcli.algorithms.cloning.dagger:DAggerLearner"
    accelerates = ACCELERATED
    asks_expert = True

    def rollout_steps(self, n_envs: int) -> int:
        return self.n_steps * n_envs

    def buffer_bytes(self, task: "TaskFacts", steps: int) -> int:
        return (steps + self.rollout_steps(task.n_envs)) * (task.observations.bytes + task.actions.bytes)

    def checkpoint_bytes(self, task: "TaskFacts", steps: int) -> int:
        return self.buffer_bytes(task, steps)


SQIL_STUDENTS: dict[str, dict[str, Any]] = {
    "Discrete": {
        "name": "dqn",
        "learning_rate": {"linear": [1e-3, 0]},
        "batch_size": 128,
        "gamma": 0.95,
        "target_update_interval": 250,
    },
    "Box": {"name": "sac", "learning_rate": 1e-3, "ent_coef": 0.05, "policy_kwargs": {"net_arch": [64, 64]}},
}


class SQIL(Imitating):
    """Soft Q imitation learning (Reddy, Dragan and Levine, 2020), inside any algorithm with a replay buffer."""

    name: Literal["sqil"] = "sqil"
    student: Student | None = Field(
        None, description="That algorithm, with its settings. Default: `dqn` for Discrete actions, `sac` for a Box."
    )

    learner = "rlcli.algorithms.sb3.sqil:SQILLearner"
    accelerates = ACCELERATED
    action_spaces = ("Box", "Discrete")
    needs_endings = True

    def resolved(self, task: "TaskFacts") -> Self:
        usual = SQIL_STUDENTS.get(task.actions.kind, SQIL_STUDENTS["Box"])
        return self.model_copy(update={"student": (self.student or registry.algorithms.validate(usual)).resolved(task)})

    def problems(self, task: "TaskFacts", steps: int) -> Iterator[SettingError]:
        if not isinstance(student := self.student, OffPolicySettings):
            yield SettingError(
                "student", f"must have a replay buffer, as dqn and sac do, and {self.acting.name} has none."
            )
            return
        yield from self.as_students(student.problems(task, steps))
        if student.her or student.n_steps > 1:
            key = "her" if student.her else "n_steps"
            yield SettingError(f"student.{key}", "cannot be applied to the demonstrated half of a minibatch.")

    def engine_summary(self, task: "TaskFacts") -> str:
        return self.acting.engine_summary(task)

    def can_carry_on(self, earlier: Self) -> bool:
        return self.acting.can_carry_on(earlier.acting)

    def continued(self) -> Self:
        return self.model_copy(update={"student": self.acting.continued()})

    def rollout_steps(self, n_envs: int) -> int:
        return self.acting.rollout_steps(n_envs)

    def buffer_bytes(self, task: "TaskFacts", steps: int) -> int:
        return self.acting.buffer_bytes(task, steps)

    def checkpoint_bytes(self, task: "TaskFacts", steps: int) -> int:
        return self.acting.checkpoint_bytes(task, steps)

    def update_size(self, task: "TaskFacts") -> int:
        return self.acting.update_size(task)
