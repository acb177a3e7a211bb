"""Settings of one-shot imitation."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from rlcli.plugin import (
    HIDDEN,
    AlgorithmSettings,
    BatchSize,
    Count,
    Demonstrations,
    Fraction,
    Layers,
    Natural,
    Positive,
    SettingError,
    Settings,
    TaskFacts,
)

# Two of a task make a pair to train on, and a third is held out.
FEWEST = 3


def tasks_of(firsts: np.ndarray) -> list[np.ndarray]:
    """The numbers of each task's episodes, from each episode's first hidden state."""
    labels = np.unique(firsts, axis=0, return_inverse=True)[1].ravel()
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


class Objects(Settings):
    """A stretch of the observation that describes like things, one after another."""

    first: Natural = Field(description="Its first entry, counted from 0, with a Dict's visible parts joined.")
    count: Count = Field(ge=2, description="Of the things.")
    size: Count = Field(description="Entries for each.")


class OneShot(AlgorithmSettings):
    """One-shot imitation (Duan et al., 2017): a policy that does what one demonstration shows. A plugin."""

    name: Literal["one_shot"] = "one_shot"
    objects: Objects | None = Field(
        None, description="The demonstration's last state then chooses among them. Default: an LSTM reads it all."
    )
    frames: Count = Field(8, le=100, description="Evenly spaced observations of the demonstration, for the LSTM.")
    net_arch: Layers = Field(
        [128, 128], min_length=1, description="Widths of the hidden layers. The LSTM has the first."
    )
    n_epochs: Count = Field(20, le=10**6, description="Passes over the demonstrated steps.")
    batch_size: BatchSize = 256
    learning_rate: Positive = Field(3e-3, description="Adam's first step size. It falls to zero.")
    validation: Fraction = Field(0.1, gt=0, le=0.5, description="Share of each task's episodes that evaluation shows.")

    learner = "rlcli_plugins.one_shot.learner:OneShotLearner"
    accelerates = ("collection", "update")
    action_spaces = ("Box",)
    takes_reward = False
    uses_demonstrations = takes_demonstration = True
    hidden_state = "passed over"
    epoch_name, epochs_field = "epoch", "n_epochs"

    def epochs(self) -> int:
        return self.n_epochs

    def architecture(self) -> dict[str, Any]:
        return self.model_dump(include={"objects", "frames", "net_arch"})

    def can_carry_on(self, earlier: Self) -> bool:
        return False

    def problems(self, task: TaskFacts, steps: int) -> Iterator[SettingError]:
        seen, objects = task.observations.visible(), self.objects
        if HIDDEN not in task.observations.parts:
            yield SettingError(
                "name", f"one_shot tells which episodes share a task by the observation's part `{HIDDEN}`."
            )
        if seen.has_images or any(part.kind != "Box" for part in seen.parts.values()) or not seen.parts:
            yield SettingError("name", "one_shot takes observations that are real numbers, and no images.")
        if not task.in_own_units:
            yield SettingError("name", "one_shot scales its inputs itself. Leave out `normalize` and `frame_stack`.")
        if objects and objects.first + objects.count * objects.size > seen.vector_size:
            yield SettingError("objects", f"do not fit in the {seen.vector_size} entries that the policy sees.")
        if objects and self.frames != OneShot.model_fields["frames"].default:
            yield SettingError("frames", "has no effect with `objects`. Leave it out.")

    def demonstration_problems(self, task: TaskFacts, episodes: Demonstrations) -> Iterator[SettingError]:
        if HIDDEN in episodes.observations:
            counts = [len(each) for each in tasks_of(episodes.observations[HIDDEN][episodes.starts])]
            if len(counts) < 2 or min(counts) < FEWEST:
                found = f"these show {len(counts):,}, of which the rarest has {min(counts)}"
                yield SettingError("", f"need two tasks or more, with {FEWEST} episodes of each, and {found}.")
