"""Runs the primitive beside the task, and turns its state into actions."""

from typing import Any

import torch
from torch import Tensor

from rlcli.plugin.learning import Actor, Blueprint
from rlcli_plugins.primitives.motion import Equations

_STATE = ("start", "position", "velocity", "last_seen")


class Primitive(Actor):
    compilable = True
    weights: Tensor
    # The goal, unless it is observed.
    goal: Tensor
    duration: Tensor
    # Where the demonstration started, for the picture.
    start: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.settings = settings = blueprint.settings
        self.equations, self.size = Equations(settings.bases, settings.alpha), len(settings.positions)
        self._keys = list(getattr(blueprint.observation_space, "spaces", ()))
        self.register_buffer("weights", torch.zeros(settings.bases, self.size))
        self.register_buffer("goal", torch.zeros(self.size))
        self.register_buffer("start", torch.zeros(self.size))
        self.register_buffer("duration", torch.ones(1))
        self.kp, self.kd, self.inertia = map(torch.tensor, (settings.kp, settings.kd, settings.inertia))
        self.scale, self.offset = map(torch.tensor, (settings.action_scale, settings.action_offset))
        self._entries = {
            key: torch.tensor(entries)
            for key in ("positions", "velocities", "goal_entries")
            if (entries := getattr(settings, key))
        }

    def initial_memory(self) -> dict[str, Tensor]:
        return {"steps": torch.zeros(1, 1)} | {name: torch.zeros(1, self.size) for name in _STATE}

    def read(self, observation: Any) -> dict[str, Tensor]:
        """The entries that the settings name. A Dict's parts are joined in order."""
        joined = torch.cat([observation[key] for key in self._keys], 1) if self._keys else observation
        return {key: joined.index_select(1, entries) for key, entries in self._entries.items()}

    def _advance(self, state: dict[str, Tensor], goal: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        equations, step = self.equations, self.settings.step_seconds / self.duration
        time = step * (state["steps"] + 0.5)
        forcing = (equations.shares(time)[..., None] * weights).sum(1)
        anchor = goal + equations.phase(time) * (forcing - (goal - state["start"]))
        position, velocity = equations.advance(state["position"], state["velocity"] * self.duration, anchor, step)
        return position, velocity / self.duration

    def act(self, observation: Any, memory: dict[str, Tensor], weights: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Each row may have weights of its own."""
        read, seconds, begun = self.read(observation), self.settings.step_seconds, memory["steps"] > 0
        seen = read["positions"]
        speed = read.get("velocities", torch.where(begun, (seen - memory["last_seen"]) / seconds, 0 * seen))
        first = {"start": seen, "position": seen, "velocity": speed}
        state = memory | {name: torch.where(begun, memory[name], value) for name, value in first.items()}
        position, velocity = self._advance(state, read.get("goal_entries", self.goal), weights)
        correction = self.kp * (state["position"] - seen)
        if self.settings.control == "position":
            command = position
        elif self.settings.control == "velocity":
            command = correction + (position - state["position"]) / seconds
        else:
            acceleration = (velocity - state["velocity"]) / seconds
            command = correction + self.kd * (state["velocity"] - speed) + self.inertia * acceleration
        moved = {"steps": state["steps"] + 1, "position": position, "velocity": velocity, "last_seen": seen}
        return (command - self.offset) / self.scale, state | moved

    def forward(self, observation: Any, memory: Any, mask: Any, deterministic: bool) -> tuple[Tensor, Any]:
        return self.act(observation, memory, self.weights)

    def draw(self, figure: Any, env: Any) -> None:
        seconds = self.settings.step_seconds
        state = self.initial_memory() | {"start": self.start[None], "position": self.start[None]}
        path = [self.start]
        for _ in range(round(1.25 * self.duration.item() / seconds)):
            state["position"], state["velocity"] = self._advance(state, self.goal, self.weights)
            state["steps"] += 1
            path.append(state["position"][0])
        axes = figure.subplots()
        for entry, values, goal in zip(self.settings.positions, torch.stack(path).T, self.goal, strict=True):
            (line,) = axes.plot(seconds * torch.arange(len(path)), values, label=f"entry {entry}")
            axes.plot(self.duration, goal, "o", color=line.get_color())
        axes.set(xlabel="seconds", ylabel="position", title="from the demonstration's start, with the goal as a dot")
        axes.legend()
