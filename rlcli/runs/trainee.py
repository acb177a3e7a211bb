"""One stage's learner and environments, and how they go into and come out of a checkpoint."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from stable_baselines3.common.vec_env import VecNormalize

from rlcli.algorithms.learner import Blueprint, Setup
from rlcli.compiler.pipeline import Pipeline
from rlcli.engine.choice import Engine
from rlcli.engine.normalizer import Normalizer
from rlcli.environments.batch import Batch
from rlcli.environments.building import build_task
from rlcli.environments.normalization import load_statistics, normalizing, statistics
from rlcli.policies.card import POLICY_FILE
from rlcli.policies.snapshot import Snapshot
from rlcli.runs import segments
from rlcli.runs.checkpoints import PROGRESS_FILE, Checkpoints, Progress
from rlcli.runs.randomness import generator_states, restore_generators, seed_generators
from rlcli.runs.state_files import read_state, write_state
from rlcli.seeding import Stream, derive_seed


class Trainee:
    def __init__(self, pipeline: Pipeline, index: int, engine: Engine, cleanup: ExitStack) -> None:
        self.plan = plan = pipeline.stages[index]
        algorithm, environment = plan.settings.algorithm, plan.settings.environment
        seed = derive_seed(pipeline.header.seed, Stream.LEARNER, index)
        seed_generators(seed)
        tasks = [
            cleanup.enter_context(closing(build_task(environment, pipeline.imports))) for _ in range(environment.n_envs)
        ]
        self.batch = Batch(tasks, pipeline.header.seed, index, min(engine.threads, plan.task.stepping_threads))
        # Nothing says that the user's own network runs the same operations at each call.
        engine = replace(engine, fast=engine.fast and not algorithm.user_classes())
        gamma, normalizer = getattr(algorithm, "gamma", 1), Normalizer if engine.fast else VecNormalize
        self.env = normalizing(self.batch, environment.normalize, plan.task.observations, gamma, normalizer)
        blueprint = Blueprint(algorithm, self.env.observation_space, self.env.action_space, pipeline.imports)
        inherits = bool(index or pipeline.init)
        setup = Setup(blueprint, self.env, plan.settings.steps, seed, inherits, engine)
        self.learner = algorithm.load_learner()(setup)

    def snapshot(self, step: int) -> Snapshot:
        return Snapshot.take(self.plan.card.model_copy(update={"step": step}), self.learner.actor, statistics(self.env))

    def is_finite(self) -> bool:
        return all(bool(value.isfinite().all()) for value in self.learner.actor.state_dict().values())

    def inherit(self, policy_file: Path) -> None:
        earlier = Snapshot.read(policy_file)
        self.learner.inherit(earlier.weights, earlier.card.algorithm["name"])
        load_statistics(self.env, earlier.statistics)

    def save(self, checkpoints: Checkpoints, snapshot: Snapshot, progress: Progress) -> None:
        buffer = checkpoints.folder / "buffer"
        if ring := self.learner.ring():
            progress.segments = segments.save_ring(buffer, ring, progress.segments, progress.stage)
        state = {
            "learner": self.learner.state(),
            "batch": self.batch.state(),
            "discounted_returns": self.env.returns if isinstance(self.env, VecNormalize) else None,
            "generators": generator_states(),
        }
        with checkpoints.writing("last") as folder:
            snapshot.write(folder / POLICY_FILE)
            write_state(folder, state)
            (folder / PROGRESS_FILE).write_text(progress.model_dump_json(indent=1), encoding="utf-8")
        segments.delete_unused(buffer, progress.segments)

    def restore(self, checkpoints: Checkpoints, progress: Progress) -> bool:
        """Says whether the environments are back in the middle of their episodes."""
        policy_file = checkpoints.policy_file()
        snapshot, state = Snapshot.read(policy_file), read_state(policy_file.parent)
        self.learner.actor.load_state_dict(snapshot.weights)
        load_statistics(self.env, snapshot.statistics)
        if isinstance(self.env, VecNormalize):
            self.env.returns = state["discounted_returns"]
        if ring := self.learner.ring():
            segments.load_ring(checkpoints.folder / "buffer", ring, progress.segments)
        self.learner.restore(state["learner"])
        if not (replayed := self.batch.restore(state["batch"], self.plan.task.replayable)):
            self.learner.abandon_episodes()
        restore_generators(state["generators"])
        return replayed
