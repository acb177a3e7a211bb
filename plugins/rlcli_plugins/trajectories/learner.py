"""Learns the trajectory and its models, and has iLQR follow the one in the others."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from rlcli.plugin.learning import Blueprint
from rlcli_plugins.control.actors import Gains
from rlcli_plugins.control.expansion import Cost
from rlcli_plugins.control.fitting import fit
from rlcli_plugins.control.learner import ControlLearner
from rlcli_plugins.control.planning import Diverged, Plan, Window
from rlcli_plugins.control.trials import demonstrated_flights
from rlcli_plugins.trajectories.inference import inferred
from rlcli_plugins.trajectories.local_models import local_parameters


class Follower(Gains):
    # The learned trajectory's state at each step.
    target: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.keep(target=np.zeros((0, 0)))


def tracking_cost(target: Plan, size: int, weights: np.ndarray) -> Cost:
    aims = np.hstack([target.observations[1:, :size], target.actions]).T

    def cost(steps: np.ndarray, observation: np.ndarray, action: np.ndarray, following: np.ndarray) -> np.ndarray:
        return weights @ (np.concatenate([following[:size], action]) - aims[:, steps]) ** 2

    return cost


class TrajectoryLearner(ControlLearner):
    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Gains:
        return Follower(blueprint)

    def iterate(self, done: int) -> None:
        assert self.setup.demonstrations
        settings, problem, flights = self.settings, self.nominal, demonstrated_flights(self.setup.demonstrations)
        overall = fit(problem.model, problem.parameters, flights, settings.lookahead)
        try:
            found = inferred(replace(problem, parameters=overall), flights, settings.alignments)
        except np.linalg.LinAlgError:
            raise Diverged("the smoother's covariances are singular") from None
        local = local_parameters(problem.model, overall, flights, found, settings.lookahead, settings.width)
        observations, actions = (np.pad(rows, ((0, settings.overrun), (0, 0)), "edge") for rows in found[:2])
        target = Plan(observations, actions, np.zeros((*actions.shape, problem.size)))
        weights = np.array(settings.weights or 1 / found.variances)
        window = Window(
            replace(problem, parameters=local, cost=tracking_cost(target, problem.size, weights)), self.start
        )
        plan = window.solved([window.improved(target)], settings.max_iterations, settings.tolerance)
        self.actor.take(plan)
        self.actor.keep(target=found.observations[:, : problem.size])
        self.figures = {"train/tracking_cost": plan.cost}
