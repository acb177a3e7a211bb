"""The policy that every tabular method trains: an action for each state, and the action values behind it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin import RunError
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup
from rlcli_plugins.tabular.numbering import Numbering
from rlcli_plugins.tabular.solving import Plan


class Lookup(Actor):
    """With a horizon it remembers the time, and starts its plan again when that is used up."""

    compilable = True
    action_values: Tensor
    choices: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.numbering, self.horizon = Numbering(blueprint.observation_space), blueprint.settings.planned_steps
        states, actions = self.numbering.count, int(blueprint.action_space.n)  # type: ignore[attr-defined]
        self.strides = torch.tensor(self.numbering.strides)
        self.register_buffer("action_values", torch.zeros(states, actions, dtype=torch.float64))
        kind = torch.uint8 if actions <= 256 else torch.int32
        self.register_buffer("choices", torch.zeros(self.horizon or 1, states, dtype=kind))

    def initial_memory(self) -> dict[str, Tensor]:
        return {"time": torch.zeros(1, 1)} if self.horizon else {}

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        states = (torch.cat(self.numbering.parts(observation), 1).long() * self.strides).sum(1)
        if self.horizon:
            time = memory["time"]
            states = states + self.numbering.count * time[:, 0].long()
            memory = {"time": (time + 1) * (time + 1 < self.horizon)}
        return self.choices.view(-1).index_select(0, states).long(), memory

    def adopt(self, plan: Plan) -> None:
        self.action_values.numpy()[:], self.choices.numpy()[:] = plan.action_values.T, plan.choices

    def values(self) -> np.ndarray:
        return self.action_values.numpy().max(1)

    def draw(self, figure: Any, env: Any) -> None:
        from rlcli_plugins.tabular.picture import draw_table  # Training need not load Matplotlib.

        when = f", with {self.horizon:,} steps to go" if self.horizon else ""
        draw_table(figure, env, self.action_values.numpy(), self.choices.numpy()[0], when)


class TableLearner(Learner):
    actor: Lookup

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.actor, self.settings = self.build_actor(setup.blueprint), setup.blueprint.settings
        self.numbering, self.n_actions = self.actor.numbering, self.actor.action_values.shape[1]

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Lookup:
        return Lookup(blueprint)

    def states_of(self, observations: Any) -> Any:
        """A list for a batch, and a number for one observation."""
        try:
            return self.numbering.states(observations).tolist()
        except ValueError:
            raise RunError("The environment gave an observation outside its space, so no table has it.") from None

    def ending(self, info: dict[str, Any]) -> tuple[int, bool]:
        """The state in which an episode stopped, and whether the task itself ended it."""
        return self.states_of(info["terminal_observation"]), not info["TimeLimit.truncated"]
