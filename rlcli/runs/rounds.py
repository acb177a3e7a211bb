"""A stage whose reward has the algorithm solve the task anew in each round, and whose result mixes the policies."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.demonstrations.transitions import Demonstrated, Transitions
from rlcli.environments.normalization import load_statistics, statistics
from rlcli.policies.policy import Policy
from rlcli.policies.snapshot import Member, Snapshot
from rlcli.recipe.evaluation import EPISODE_CAP
from rlcli.rewards.model import Verdict
from rlcli.rewards.policy_view import PolicyView
from rlcli.runs.checkpoints import Progress
from rlcli.runs.episodes import Player, Transition, as_demonstrations
from rlcli.runs.observer import Observer
from rlcli.runs.randomness import isolated
from rlcli.runs.trainee import Trainee
from rlcli.seeding import Stream, condition_seed, derive_seed, episode_seed


class RoundsTrainee(Trainee):
    def __init__(self, *arguments: Any) -> None:
        self.members: list[Member] = []
        self.verdict: Verdict | None = None
        # The policy from which every round starts, if the stage inherits one.
        self.origin: dict[str, Any] | None = None
        # The learner's round, the steps of those before it, and its own.
        self.round, self.spent, self.inner = 0, 0, 0
        super().__init__(*arguments)
        self.first_statistics = statistics(self.env)

    def _learner_steps(self) -> int:
        settings = self.plan.settings
        return settings.algorithm.epochs() or settings.steps // (settings.reward.round_count() or 1)

    def is_finished(self, done: int) -> bool:
        return bool(self.verdict and self.verdict.finished) or len(self.members) == self.plan.rounds

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        counts_rounds = self.plan.unit == "round"

        def after_inner(inner: int) -> None:
            self.inner = inner
            if self.learner.is_finished(inner) and self.round == len(self.members):
                self._end_round()
            # A checkpoint at step 0 would not be resumed from.
            if self.members or not counts_rounds:
                after_update(len(self.members) if counts_rounds else self.spent + inner)

        while not self.is_finished(done):
            if self.round < len(self.members):
                self.spent, self.inner = self.spent + self.inner, 0
                self._begin_round(self.round + 1)
            super().learn(self.inner, after_inner)
            if self.round == len(self.members):
                return

    def follow_schedule(self, done: int) -> None:
        """Each round goes through the whole of it."""
        if self.batch.curriculum:
            self.batch.curriculum.follow(done / self.learner.setup.steps)

    def _begin_round(self, number: int) -> None:
        assert self.paying
        self.round, seed = number, derive_seed(self.seed, Stream.LEARNER, self.index, number)
        load_statistics(self.env, self.first_statistics)
        self.learner = type(self.learner)(replace(self.learner.setup, seed=seed))
        for model in self.paying.models:
            model.setup = replace(model.setup, policy=PolicyView(self.learner, self.env))
        if self.origin:
            self.learner.inherit(**self.origin)

    def _end_round(self) -> None:
        assert self.paying
        solved = super().snapshot(0)
        self.members.append(Member(solved.weights, solved.statistics))
        self.verdict = self.paying.models[0].judge(partial(self._visits, solved))

    def _visits(self, solved: Snapshot, gamma: float, episodes: int) -> tuple[Transitions, np.ndarray]:
        if expected := self.learner.expected_steps(gamma):
            return expected
        steps: list[Transition] = []
        task, facts, imports = self.batch.tasks[0], self.plan.task, self.learner.setup.blueprint.imports
        deterministic, lengths = self.plan.settings.evaluation.deterministic, []
        player = Player(Policy(solved, imports), imports, self.seed, deterministic, Observer(), on_step=steps.append)
        # On a training copy, in case there is only one robot.
        with isolated(threads=1):
            for number in range(episodes):
                seed = episode_seed(self.seed, Stream.TRAINING, self.index, self.batch.num_envs, self.round, number)
                start = condition_seed(number, self.batch.conditions) if self.batch.conditions else None
                self.batch.finished.append(
                    player.play(task, seed, None if facts.max_episode_steps else EPISODE_CAP, start)
                )
                lengths.append(task.length)
        self.env.reset()
        played = Demonstrated(as_demonstrations(steps, lengths), facts.observations, facts.actions)
        return played.discounted(gamma)

    def snapshot(self, step: int) -> Snapshot:
        current = super().snapshot(step)
        if not self.verdict:
            return current
        closest = self.members[self.verdict.closest]
        shared = zip(self.members, self.verdict.shares, strict=True)
        mixture = [replace(member, share=float(share)) for member, share in shared if share > 0]
        closest, mixture = (mixture[0], []) if len(mixture) == 1 else (closest, mixture)
        return replace(current, weights=closest.weights, statistics=closest.statistics, mixture=mixture)

    def inherit(self, policy_file: Path) -> None:
        super().inherit(policy_file)
        earlier = Snapshot.read(policy_file)
        self.origin = {"weights": earlier.weights, "algorithm": earlier.card.trainer}
        self.first_statistics = statistics(self.env)

    def _ring_label(self, progress: Progress) -> str:
        """Each round has a buffer of its own."""
        label = f"{progress.stage}.{self.round}"
        progress.segments = [segment for segment in progress.segments if segment.file.startswith(f"{label}-")]
        return label

    def _state(self) -> dict[str, Any]:
        rounds = {
            "members": [vars(member) for member in self.members],
            "verdict": self.verdict and tuple(self.verdict),
            "origin": self.origin,
            "first_statistics": self.first_statistics,
            "counts": (self.round, self.spent, self.inner),
            "weights": dict(self.learner.actor.state_dict()),
            "statistics": statistics(self.env),
        }
        return super()._state() | {"rounds": rounds}

    def _restore_policy(self, snapshot: Snapshot, state: dict[str, Any]) -> None:
        saved = state["rounds"]
        self.members, self.origin = [Member(**member) for member in saved["members"]], saved["origin"]
        self.verdict, self.first_statistics = saved["verdict"] and Verdict(*saved["verdict"]), saved["first_statistics"]
        number, self.spent, self.inner = saved["counts"]
        if number:
            self._begin_round(number)
        self.learner.actor.load_state_dict(saved["weights"])
        load_statistics(self.env, saved["statistics"])
