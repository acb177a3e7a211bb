"""Learns a linear-Gaussian controller for each condition, from a few rollouts at a time (Levine and Abbeel, 2014)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from rlcli.plugin import GaveUp, InputError, RunError
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup
from rlcli_plugins.control.problem import bounds
from rlcli_plugins.guided.actor import Controllers, StateReader
from rlcli_plugins.guided.expanding import imagined_cost, local_problem
from rlcli_plugins.guided.improving import LocalProblem
from rlcli_plugins.guided.regression import Conditional, Prior

# Of an entry's variance along the rollouts, the share that its start may vary by within a condition.
_LOOSEST_START = 0.25
_STEP_CHANGES, _STEP_SHARES = (0.1, 5), (0.5, 3)


class Rollouts(NamedTuple):
    """Indexed by condition, rollout and step."""

    # One more than the actions, which are as they were drawn and not yet clipped.
    states: np.ndarray
    actions: np.ndarray
    observations: dict[str, np.ndarray]

    def changes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.concatenate([self.states[:, :, :-1], self.actions], 3), np.diff(self.states, axis=2)


class ControllerLearner(Learner):
    # Whether the rollouts' observations are needed later.
    keeps_observations = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor = setup.blueprint.settings, self.build_actor(setup.blueprint)
        self.reader: Any = getattr(self.actor, "reader", None) or StateReader(setup.blueprint.observation_space)
        self.count, self.length = setup.task.settings.conditions or 1, setup.task.max_episode_steps or 0
        self.observation: Any = None
        self.controllers: list[Conditional] = []
        # The latest iterations', newest last.
        self.recent: list[Rollouts] = []
        # The share of `kl_step` that is taken, and the costs that the last step was to lead from and to.
        self.share, self.foreseen = 1.0, list[float]()

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return Controllers(blueprint)

    def first_controllers(self) -> list[Conditional]:
        low, high = bounds(self.setup.env.action_space)
        noise = np.tile(np.diag((self.settings.init_std * (high - low) / 2) ** 2), (self.length, 1, 1))
        # A stage that has trained only its points leaves it one step long.
        if isinstance(actor := self.actor, Controllers) and (shape := actor.gains.shape[:2])[1] > 1:
            if shape != (self.count, self.length):
                cause = f"It starts from {shape[0]} controllers of {shape[1]} steps"
                raise InputError(f"{cause}. Give it as many `conditions`, and that time limit.")
            return [
                Conditional(x.double().numpy(), y.double().numpy(), noise)
                for x, y in zip(actor.gains, actor.offsets, strict=True)
            ]
        gains = np.zeros((self.length, len(low), sum(self.reader.sizes.values())))
        return [Conditional(gains, np.tile((low + high) / 2, (self.length, 1)), noise)] * self.count

    def mean_action(self, controller: Conditional, step: int, state: np.ndarray) -> np.ndarray:
        return controller.matrices[step] @ state + controller.offsets[step]

    @torch.no_grad()
    def _read(self, observation: Any) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        parts = self.setup.task.observations.parts_of(observation)
        state = self.reader({key: torch.from_numpy(part).float() for key, part in parts.items()})[0]
        return state.double().numpy(), parts if self.keeps_observations else {}

    def _rollout(self, controller: Conditional) -> Rollouts:
        env: Any = self.setup.env
        seen, actions, limits = [self._read(self.observation)], [], bounds(env.action_space)
        noises = np.linalg.cholesky(controller.covariances) @ np.random.normal(size=(*controller.offsets.shape, 1))
        for step, noise in enumerate(noises[..., 0]):
            actions.append(self.mean_action(controller, step, seen[-1][0]) + noise)
            self.observation, _, (ended,), _ = env.step(actions[-1].clip(*limits)[None])
            seen.append(self._read(env.unwrapped.arrivals))
            if ended and step + 1 < self.length:
                raise RunError(
                    f"An episode ended after {step + 1} steps, and {self.settings.name} needs each to run to the limit."
                )
        parts = {key: np.concatenate([parts[key] for _, parts in seen[:-1]]) for key in seen[0][1]}
        return Rollouts(np.array([state for state, _ in seen]), np.array(actions), parts)

    def _sample(self) -> Rollouts:
        """The environment goes through its conditions in turn."""
        played = [self._rollout(each) for _ in range(self.settings.samples) for each in self.controllers]

        def arranged(arrays: Any) -> np.ndarray:
            return np.stack(arrays).reshape(-1, self.count, *arrays[0].shape).swapaxes(0, 1)

        states, actions, parts = zip(*played, strict=True)
        found = Rollouts(
            arranged(states), arranged(actions), {key: arranged([x[key] for x in parts]) for key in parts[0]}
        )
        overall = found.states.var((0, 1, 2))
        if (
            not self.recent
            and np.mean(found.states[:, :, 0].var(1, ddof=1).mean(0)[overall > 0] / overall[overall > 0])
            > _LOOSEST_START
        ):
            cause = "cannot be reset to a fixed condition: with the same seed, it started from different states"
            raise InputError(f"{self.setup.task.settings.title} {cause}. Its reset must draw from `self.np_random`.")
        return found

    def references(self) -> list[Conditional]:
        """What each new controller must stay near."""
        return self.controllers

    def adopt(self, done: int) -> None:
        """Brings the actor up to date with the controllers."""
        self.actor.take(self.recent[-1].states[:, :, 0].mean(1), self.controllers)  # type: ignore[operator]

    def _improve(self) -> None:
        latest, settings = self.recent[-1], self.settings
        inputs, outputs = (np.concatenate(side, 1) for side in zip(*map(Rollouts.changes, self.recent), strict=True))
        prior, own = Prior(inputs, outputs, settings.components), zip(*latest[:2], *latest.changes(), strict=True)
        scorer = imagined_cost(self.setup.reward.score, self.reader.sizes)
        problems = [
            local_problem(scorer, states, actions, prior.fitted(joined, moved, settings.prior_strength))
            for states, actions, joined, moved in own
        ]
        cost = np.mean([problem.cost(each) for problem, each in zip(problems, self.controllers, strict=True)])
        if self.foreseen and not self.setup.rescore:
            predicted, actual = self.foreseen[0] - self.foreseen[1], self.foreseen[0] - cost
            change = np.clip(predicted / (2 * max(predicted - actual, 1e-4)), *_STEP_CHANGES)
            self.share = float(np.clip(self.share * change, *_STEP_SHARES))
        bound, references = self.share * settings.kl_step * self.length, self.references()
        steps = [x.improved(near, bound, settings.entropy) for x, near in zip(problems, references, strict=True)]
        self.controllers = [controller for controller, _ in steps]
        self.foreseen = [
            float(np.mean(list(map(LocalProblem.cost, problems, side)))) for side in (references, self.controllers)
        ]
        largest = max(divergence for _, divergence in steps)
        self.figures |= {"train/kl": largest / self.length, "train/kl_bound": bound / self.length}

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if self.observation is None:
            self.observation = self.setup.env.reset()
        if not done:
            self.controllers, self.recent = self.first_controllers(), []
        for iteration in range(done, self.setup.steps):
            self.recent = [*self.recent, self._sample()][-self.settings.memory :]
            try:
                self._improve()
                self.adopt(iteration)
            except np.linalg.LinAlgError as error:
                raise GaveUp(f"Iteration {iteration + 1} failed, and the policy before it is kept: {error}") from None
            after_update(iteration + 1)

    def state(self) -> dict[str, Any]:
        plain = {"controllers": list(map(tuple, self.controllers)), "recent": list(map(tuple, self.recent))}
        return plain | {key: getattr(self, key) for key in ("observation", "share", "foreseen", "figures")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.controllers, self.recent = (
            [Conditional(*x) for x in state["controllers"]],
            [Rollouts(*x) for x in state["recent"]],
        )

    def abandon_episodes(self) -> None:
        self.observation = None
