"""One stage's learner, reward and environments, and how they go into and come out of a checkpoint."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.vec_env import VecNormalize
from threadpoolctl import threadpool_limits

from rlcli.algorithms.learner import Blueprint, Setup
from rlcli.compiler.pipeline import Pipeline
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.transitions import Demonstrated
from rlcli.engine.choice import Engine
from rlcli.engine.normalizer import Normalizer
from rlcli.environments.batch import Batch
from rlcli.environments.building import build_task
from rlcli.environments.normalization import load_statistics, normalizing, statistics
from rlcli.policies.card import POLICY_FILE
from rlcli.policies.reward import saved_network
from rlcli.policies.snapshot import Snapshot
from rlcli.rewards.model import RewardSetup
from rlcli.rewards.networks import RewardBlueprint
from rlcli.rewards.paying import Paying, TasksOwn
from rlcli.rewards.policy_view import PolicyView
from rlcli.runs import segments
from rlcli.runs.checkpoints import PROGRESS_FILE, Checkpoints, Progress
from rlcli.runs.randomness import generator_states, restore_generators, seed_generators
from rlcli.runs.state_files import read_state, write_state
from rlcli.runs.teachers import load_expert
from rlcli.runs.workers import Workers
from rlcli.seeding import Stream, derive_seed


class Trainee:
    def __init__(
        self,
        pipeline: Pipeline,
        index: int,
        engine: Engine,
        cleanup: ExitStack,
        episodes: Demonstrations | None = None,
        saved_reward: Path | None = None,
    ) -> None:
        self.plan = plan = pipeline.stages[index]
        self.index, self.seed = index, pipeline.header.seed
        algorithm, environment, reward = plan.settings.algorithm, plan.settings.environment, plan.settings.reward
        seed = derive_seed(pipeline.header.seed, Stream.LEARNER, index)
        seed_generators(seed)
        tasks = [
            cleanup.enter_context(closing(build_task(environment, pipeline.imports, plan.settings.randomization)))
            for _ in range(environment.n_envs)
        ]
        threads = min(engine.threads, plan.task.stepping_threads)
        self.batch = Batch(tasks, pipeline.header.seed, index, threads, environment.conditions)
        self.paying = None if reward.is_the_tasks_own and algorithm.takes_reward else Paying(self.batch)
        # Nothing says that the user's own network runs the same operations at each call.
        engine = replace(engine, fast=engine.fast and not algorithm.user_classes())
        gamma, normalizer = getattr(algorithm, "gamma", 1), Normalizer if engine.fast else VecNormalize
        paid = self.paying or self.batch
        self.env = normalizing(paid, environment.normalize, plan.task.observations, gamma, normalizer)
        setup = Setup(
            Blueprint(algorithm, plan.task.observations.space(), self.env.action_space, pipeline.imports),
            self.env,
            self._learner_steps(),
            seed,
            bool(index or pipeline.init),
            engine,
            plan.task,
            tasks[0].env.unwrapped,
            self.paying or TasksOwn(),
            Workers(pipeline, index, engine.fast, saved_reward, self.env),
            demonstrations=Demonstrated(episodes, plan.task.observations, plan.task.actions) if episodes else None,
            teacher=load_expert(plan, pipeline.imports) if algorithm.asks_expert else None,
            rescore=self.paying.rescore if self.paying and reward.changes else None,
        )
        self.learner = algorithm.load_learner()(setup)
        self.reward_network: Any = None
        if self.paying and algorithm.takes_reward:
            given = saved_network(Snapshot.read(saved_reward)) if saved_reward else plan.sources.pairs
            self._engage(self.paying, index, gamma, given)

    def _learner_steps(self) -> int:
        return self.plan.settings.steps

    def is_finished(self, done: int) -> bool:
        return self.learner.is_finished(done)

    def _engage(self, paying: Paying, stage: int, gamma: float, given: Any) -> None:
        setup, task, policy = self.learner.setup, self.plan.task, PolicyView(self.learner, self.env)
        models = []
        for part in self.plan.settings.reward.parts:
            blueprint = RewardBlueprint(part, task.observations, task.actions, gamma)
            shown, bare = setup.demonstrations, setup.bare
            own = RewardSetup(blueprint, setup.engine, setup.steps, stage, policy, shown, task, bare, given)
            models.append(part.load_model()(own))
        paying.engage(models)
        self.reward_network = models[0].network

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        def after_both(done: int) -> None:
            if self.paying:
                self.paying.update_models()
            self.follow_schedule(done)
            after_update(done)

        self.follow_schedule(done)
        # NumPy and SciPy would take every core, and their last bits would depend on how many there are.
        with threadpool_limits(1, "blas"):
            self.learner.learn(done, after_both)

    def follow_schedule(self, done: int) -> None:
        if self.batch.curriculum:
            self.batch.curriculum.follow(done / self.plan.settings.steps)

    def metrics(self) -> dict[str, float]:
        parts: Any = filter(None, (self.learner, self.paying, self.batch.curriculum))
        return {name: value for part in parts for name, value in part.metrics().items()}

    def snapshot(self, step: int) -> Snapshot:
        card = self.plan.card.model_copy(update={"step": step})
        return Snapshot.take(card, self.learner.actor, statistics(self.env), self.reward_network)

    def is_finite(self) -> bool:
        return all(bool(value.isfinite().all()) for value in self.learner.actor.state_dict().values())

    def inherit(self, policy_file: Path) -> None:
        earlier = Snapshot.read(policy_file)
        self.learner.inherit(earlier.weights, earlier.card.trainer)
        # The spread of another reward's returns says nothing of this one's.
        kinds = ("observations", "returns") if earlier.card.paid == self.plan.card.paid else ("observations",)
        load_statistics(self.env, {name: x for name, x in earlier.statistics.items() if name.startswith(kinds)})

    def inherit_curriculum(self, checkpoint: Path) -> None:
        if (curriculum := self.batch.curriculum) and (
            earlier := (read_state(checkpoint)["batch"] or {}).get("curriculum")
        ):
            curriculum.inherit(earlier)

    def _ring_label(self, progress: Progress) -> str:
        return str(progress.stage)

    def _state(self) -> dict[str, Any]:
        return {
            "learner": self.learner.state(),
            "batch": self.batch.state() if self.batch.has_begun else None,
            "reward": self.paying and self.paying.state(),
            "discounted_returns": self.env.returns if isinstance(self.env, VecNormalize) else None,
            "generators": generator_states(),
        }

    def _restore_policy(self, snapshot: Snapshot, state: dict[str, Any]) -> None:
        self.learner.actor.load_state_dict(snapshot.weights)
        load_statistics(self.env, snapshot.statistics)

    def save(self, checkpoints: Checkpoints, snapshot: Snapshot, progress: Progress) -> None:
        buffer = checkpoints.folder / "buffer"
        if ring := self.learner.ring():
            label = self._ring_label(progress)
            progress.segments = segments.save_ring(buffer, ring, progress.segments, label)
        state = self._state()
        with checkpoints.writing("last") as folder:
            snapshot.write(folder / POLICY_FILE)
            write_state(folder, state)
            (folder / PROGRESS_FILE).write_text(progress.model_dump_json(indent=1), encoding="utf-8")
        segments.delete_unused(buffer, progress.segments)

    def restore(self, checkpoints: Checkpoints, progress: Progress) -> bool:
        """Says whether the environments are back in the middle of their episodes."""
        policy_file = checkpoints.policy_file()
        snapshot, state = Snapshot.read(policy_file), read_state(policy_file.parent)
        self._restore_policy(snapshot, state)
        if isinstance(self.env, VecNormalize):
            self.env.returns = state["discounted_returns"]
        if ring := self.learner.ring():
            segments.load_ring(checkpoints.folder / "buffer", ring, progress.segments)
        self.learner.restore(state["learner"])
        if self.reward_network:
            self.reward_network.load_state_dict(snapshot.reward)
        if self.paying:
            self.paying.restore(state["reward"])
        if not (replayed := not state["batch"] or self.batch.restore(state["batch"], self.plan.task.replayable)):
            self.learner.abandon_episodes()
        restore_generators(state["generators"])
        return replayed
