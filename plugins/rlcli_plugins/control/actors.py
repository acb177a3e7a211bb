"""A plan as a policy: with its gains fixed, or planned again at each step."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin import InputError, Model, RunError, as_data, from_data
from rlcli.plugin.learning import Blueprint, TableActor
from rlcli_plugins.control.planning import Diverged, Ending, Plan, Window
from rlcli_plugins.control.problem import Problem, bounds, written_cost
from rlcli_plugins.control.riccati import Quadratic

_MOST_DRAWN = 12


class Gains(TableActor):
    """Past the time limit it keeps that step's gains. The plan's own last steps would let go."""

    observations: Tensor
    actions: Tensor
    gains: Tensor

    compilable = True

    def __init__(self, blueprint: Blueprint, is_timed: bool = True) -> None:
        super().__init__()
        self.blueprint, self.is_timed = blueprint, is_timed
        (seen,), (taken,) = blueprint.observation_space.shape or (), blueprint.action_space.shape or ()
        self.take(Plan(np.zeros((2, seen)), np.zeros((1, taken)), np.zeros((1, taken, seen))))

    def take(self, plan: Plan) -> None:
        self.keep(observations=plan.observations, actions=plan.actions, gains=plan.gains)

    @property
    def plan(self) -> Plan:
        return Plan(self.observations.double().numpy(), self.actions.double().numpy(), self.gains.double().numpy())

    def initial_memory(self) -> dict[str, Tensor]:
        return {"step": torch.zeros(1, 1)} if self.is_timed else {}

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        last = max(len(self.actions) - 1 - getattr(self.blueprint.settings, "overrun", 0), 0)
        step = memory["step"][:, 0].clamp(0, last).long() if self.is_timed else slice(1)
        gap = (observation - self.observations[step])[:, None, : self.gains.shape[-1]]
        return self.actions[step] + (self.gains[step] * gap).sum(2), {name: x + 1 for name, x in memory.items()}

    def draw(self, figure: Any, env: Any) -> None:
        left, right = figure.subplots(1, 2)
        plan = self.plan
        if not self.is_timed:
            left.bar(range(plan.gains.shape[-1]), plan.observations[0, : plan.gains.shape[-1]])
            left.set(title="the state that is held", xlabel="entry of the observation")
            reach = np.abs(plan.gains).max()
            figure.colorbar(right.imshow(plan.gains[0], "RdBu_r", vmin=-reach, vmax=reach, aspect="auto"))
            right.set(
                title="gains", xlabel="entry of the observation", ylabel="action", yticks=range(len(plan.gains[0]))
            )
            return
        for axes, name, rows in (
            (left, "obs", plan.observations[:, : plan.gains.shape[-1]]),
            (right, "action", plan.actions),
        ):
            # Those that move most.
            for entry in sorted(np.argsort(-rows.std(0))[:_MOST_DRAWN]):
                axes.plot(rows[:, entry], label=f"{name}[{entry}]", linestyle="-" if entry < 10 else "--")
            axes.set(title=f"planned {name}", xlabel="step")
            axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


class Replanner(Gains):
    """Plans a window ahead, which the whole plan's cost to go ends. It holds its model and its reward."""

    description: Tensor
    model_parameters: Tensor
    hessians: Tensor
    gradients: Tensor

    compilable = False

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.keep(torch.uint8, description=[])
        self.keep(torch.float64, model_parameters=[], hessians=[], gradients=[])

    def describe(self, problem: Problem, terms: list[Any], values: Quadratic) -> None:
        text = json.dumps({"model": as_data(problem.model), "terms": terms})
        self.keep(torch.uint8, description=np.frombuffer(text.encode(), np.uint8))
        self.keep(torch.float64, model_parameters=problem.parameters, hessians=values[0], gradients=values[1])
        self._forget()

    def _forget(self) -> None:
        vars(self).pop("_planning", None)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self._forget()

    @cached_property
    def _planning(self) -> tuple[Problem, Plan]:
        if not len(self.description):
            raise InputError("This policy has no plan: its training failed before one was found.")
        saved = json.loads(self.description.numpy().tobytes())
        try:
            model = from_data(saved["model"], Model, self.blueprint.imports)
        except ValueError as error:
            raise InputError(f"The policy's model cannot be built: {error}") from None
        cost, size, limits = (
            written_cost(saved["terms"], model),
            self.gains.shape[-1],
            bounds(self.blueprint.action_space),
        )
        return Problem(model, self.model_parameters.numpy(), cost, size, *limits), self.plan

    def initial_memory(self) -> dict[str, Tensor]:
        count = self.blueprint.settings.receding
        shapes = {"observations": self.observations.shape[1:], "actions": self.actions.shape[1:]}
        ahead = {name: torch.zeros(1, count, *shape, dtype=torch.float64) for name, shape in shapes.items()}
        return super().initial_memory() | ahead

    def _replanned(self, step: int, start: np.ndarray, observations: np.ndarray, actions: np.ndarray) -> Plan:
        (problem, whole), settings = self._planning, self.blueprint.settings
        end = min(step + len(actions), len(whole.actions) - settings.overrun)
        value = Quadratic(self.hessians[end].numpy(), self.gradients[end].numpy())
        window = Window(problem, start, step, Ending(whole.observations[end, : problem.size], value))
        if step:
            last = problem.advance(step + len(actions) - 1, observations[-1, :, None], actions[-1, :, None])
            plan = Plan(np.vstack([observations, last.T]), actions, np.zeros((*actions.shape, problem.size)))
            for _ in range(settings.replans):
                plan = window.improved(plan)
            if np.isfinite(plan.cost):
                return plan
        candidates = [
            *window.first_plans(window.guessed(len(actions))),
            window.followed(whole.part(step, len(actions))),
        ]
        try:
            return window.solved(candidates, settings.max_iterations, settings.tolerance)
        except Diverged as cause:
            raise RunError(f"Replanning diverged at step {step}: {cause}.") from None

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        earlier = (memory[name].numpy() for name in ("step", "observations", "actions"))
        cases = zip(observation.double().numpy(), *earlier, strict=True)
        plans = [self._replanned(int(step[0]), start, *ahead) for start, step, *ahead in cases]
        seen, taken = np.array([plan.observations[1:] for plan in plans]), np.array([plan.actions for plan in plans])
        shifted = np.concatenate([taken[:, 1:], taken[:, -1:]], 1)
        ahead = {"observations": torch.from_numpy(seen), "actions": torch.from_numpy(shifted)}
        return torch.from_numpy(taken[:, 0]).float(), ahead | {"step": memory["step"] + 1}
