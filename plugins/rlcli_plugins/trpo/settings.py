"""TRPO's settings. Those that sb3-contrib also has keep its names and defaults."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from rlcli.plugin import (
    BatchSize,
    Count,
    NonNegative,
    OnPolicySettings,
    Positive,
    Real,
    Scheduled,
    SettingError,
    TaskFacts,
)


class TRPO(OnPolicySettings):
    """Trust region policy optimization with GAE (Schulman et al., 2015 and 2016), a plugin."""

    name: Literal["trpo"] = "trpo"
    learning_rate: Scheduled = Field(1e-3, description="Step size of the Adam value fit: a number or a schedule.")
    batch_size: BatchSize = 128
    target_kl: Positive = Field(0.01, description="Bound on the mean KL divergence of one step.")
    kl: Literal["sb3_contrib", "paper"] = Field(
        "sb3_contrib",
        description="What target_kl bounds. `paper`: KL(old, new) of the whole action. `sb3_contrib`: KL(new, old), "
        "divided by the size of a Box action, as that library's tuned values assume.",
    )
    cg_max_steps: Count = Field(15, le=10_000, description="Most iterations of conjugate gradient.")
    cg_damping: NonNegative = Field(0.1, description="Added to the diagonal of the curvature.")
    line_search_shrinking_factor: Real = Field(0.8, gt=0, lt=1, description="Shrinks a step that was refused.")
    line_search_max_iter: Count = Field(10, le=1000, description="Steps tried before the policy is left as it was.")
    sub_sampling_factor: Count = Field(1, description="The policy step uses one sample in this many.")
    value_fit: Literal["adam", "trust_region"] = Field(
        "adam", description="Minibatch Adam, or the GAE paper's one constrained step on the whole rollout."
    )
    n_critic_updates: Count = Field(10, le=10_000, description="Passes of the Adam value fit over each rollout.")
    value_epsilon: Positive = Field(0.01, description="Size of the trust region of the `trust_region` value fit.")

    learner = "rlcli_plugins.trpo.learner:TRPOLearner"
    accelerates = ("collection", "update")

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        yield from super().problems(task, steps)
        if self.sub_sampling_factor > 1 and self.sub_sampling_factor >= self.rollout_steps(task.n_envs):
            yield SettingError("sub_sampling_factor", "leaves one sample of the rollout. Lower it.")
        unused = ("value_epsilon",) if self.value_fit == "adam" else ("learning_rate", "batch_size", "n_critic_updates")
        for key in unused:
            if getattr(self, key) != TRPO.model_fields[key].default:
                yield SettingError(key, f"has no effect with `value_fit: {self.value_fit}`. Leave it out.")

    def update_size(self, task: TaskFacts) -> int:
        # Most of the time goes into the minibatches of the value fit, or else into passes over the whole rollout.
        whole = self.model_copy(update={"batch_size": self.rollout_steps(task.n_envs)})
        return OnPolicySettings.update_size(self if self.value_fit == "adam" else whole, task)
