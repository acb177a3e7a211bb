"""Real episodes: a teacher's, and a controller's own."""

from typing import Any

import numpy as np
import torch

from rlcli.plugin.learning import Actor, Demonstrated
from rlcli_plugins.control.fitting import Flight


def demonstrated_flights(shown: Demonstrated) -> list[Flight]:
    flights = []
    for start, length, _ in zip(*shown.runs(), strict=True):
        if length:
            steps = shown.take(np.arange(start, start + length))
            (seen,), (following,) = steps.observations.values(), steps.next_observations.values()
            flights.append(Flight(np.vstack([seen, following[-1:]]).astype(float), steps.actions.astype(float)))
    return flights


@torch.no_grad()
def fly(env: Any, actor: Actor, start: np.ndarray) -> tuple[Flight, float, np.ndarray]:
    """One episode from the observation that `env` has just given: with its return, and the next one's start."""
    seen, taken, total, memory = [start], [], 0.0, actor.initial_memory()
    while True:
        action, memory = actor(torch.tensor(seen[-1][None], dtype=torch.float32), memory, None, True)
        taken.append(action[0].numpy().clip(env.action_space.low, env.action_space.high))
        (observation,), (reward,), (ended,), (info,) = env.step(taken[-1][None])
        seen.append(info["terminal_observation"] if ended else observation)
        total += float(reward)
        if ended:
            return Flight(np.array(seen, float), np.array(taken, float)), total, observation.astype(float)
