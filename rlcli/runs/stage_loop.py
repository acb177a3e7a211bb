"""What happens between a learner's updates: logging, evaluation, checkpoints and stopping."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import fmean

from rlcli.compiler.pipeline import Pipeline
from rlcli.engine.choice import Engine
from rlcli.errors import FOREIGN_ERRORS, GaveUp, InputError, Interrupted, RunError, failed
from rlcli.policies.card import POLICY_FILE, read_card
from rlcli.policies.policy import Policy
from rlcli.policies.reward import LearnedReward
from rlcli.policies.snapshot import Snapshot
from rlcli.recipe.evaluation import MAIN_SCENARIO
from rlcli.runs.checkpoints import SCORE_FILE, Checkpoints, Progress, StageResult
from rlcli.runs.episodes import Player
from rlcli.runs.folder import EVALUATIONS, METRICS, Run
from rlcli.runs.inputs import verify_models_in_place
from rlcli.runs.logs import Logs
from rlcli.runs.observer import Observer
from rlcli.runs.rounds import RoundsTrainee
from rlcli.runs.scores import Score
from rlcli.runs.signals import StopRequest
from rlcli.runs.teachers import demonstrations_for
from rlcli.runs.trainee import Trainee

CHECKPOINT_SECONDS = 120
# Training stops once this many episodes, and this share of all, have ended in diverging physics.
UNSTABLE_COUNT, UNSTABLE_SHARE = 10, 0.05


@dataclass
class StageLoop:
    run: Run
    pipeline: Pipeline
    progress: Progress
    logs: Logs
    observer: Observer

    def __post_init__(self) -> None:
        self.plan = self.pipeline.stages[self.progress.stage]
        self.checkpoints = Checkpoints(self.run.path)
        self.stop = StopRequest()

    def train(self) -> None:
        """Takes the stage from `progress` to its end, and adds its result there."""
        progress, settings = self.progress, self.plan.settings
        title = self.pipeline.header.name + (f", stage {settings.name}" if len(self.pipeline.stages) > 1 else "")
        try:
            # An expert plays before the training environments open, in case there is only one robot.
            episodes = demonstrations_for(self.pipeline, progress.stage, self.checkpoints, self.observer)
            source = self.plan.sources.saved
            saved_reward = self.checkpoints.policy_file(stage=source) if isinstance(source, str) else source
            with ExitStack() as cleanup:
                cleanup.enter_context(self.stop)
                manifest = self.run.manifest
                engine = Engine(manifest.engine == "fast", manifest.device, manifest.threads)
                kind = RoundsTrainee if self.plan.rounds else Trainee
                self.trainee = kind(self.pipeline, progress.stage, engine, cleanup, episodes, saved_reward)
                self._take_up()
                self.observer.stage_started(
                    self.run.path, title, progress.done, self.plan.rounded_steps, self.plan.unit
                )
                self._started = self._saved = time.monotonic()
                self._seconds_before = progress.seconds
                if not self.trainee.is_finished(progress.done):
                    self._learn()
            if not self.trainee.is_finished(progress.done):
                name = settings.algorithm.name
                raise RunError(f"{name} returned, and gave after_update only {progress.done:,} steps.")
        except (InputError, OSError):
            raise
        except FOREIGN_ERRORS as error:
            raise self._failure(error) from error
        # The training environments are closed by now, in case there is only one robot.
        saved = Snapshot.read(self.checkpoints.policy_file())
        scores = self._evaluate(saved)
        scores[MAIN_SCENARIO].training_return = self._training_return()
        trials = progress.episodes if self.plan.unit not in ("step", "epoch") else None
        progress.results.append(StageResult(name=settings.name, step=progress.step, scores=scores, trials=trials))
        progress.tables = self.logs.marks()
        self.checkpoints.update_progress(progress)

    def _learn(self) -> None:
        try:
            self.trainee.learn(self.progress.done, self._after_update)
        except GaveUp:
            self._save()
            raise

    def _save(self) -> None:
        self.progress.tables = self.logs.marks()
        self.trainee.save(self.checkpoints, self._sound_snapshot(), self.progress)
        self.observer.checkpointed()
        self._saved = time.monotonic()

    def _training_return(self) -> float | None:
        own = (row for row in self.logs.rows(METRICS) if row["stage"] == self.plan.settings.name)
        returns = [float(row["return_mean"]) for row in own if row["return_mean"]]
        return fmean(returns) if returns else None

    def _take_up(self) -> None:
        progress, trainee = self.progress, self.trainee
        progress.exact &= not self.plan.settings.algorithm.worker_count()
        if progress.done or self.plan.task.carries_on:
            if not trainee.restore(self.checkpoints, progress) and 0 < progress.done < self.plan.settings.steps:
                progress.exact = False
                cause = "did not repeat its last episode" if self.plan.task.replayable else "is not `replayable`"
                self.observer.note(f"The environment {cause}, so new episodes start and the run is marked inexact.")
            return
        progress.segments = []
        if source := self.checkpoints.policy_file() if progress.stage else self.pipeline.init:
            trainee.inherit(source)
            if (
                progress.stage
                and self.pipeline.stages[progress.stage - 1].card.environment == self.plan.card.environment
            ):
                trainee.inherit_curriculum(source.parent)

    def _after_update(self, done: int) -> None:
        progress, settings = self.progress, self.plan.settings
        before, progress.done, now = progress.done, done, time.monotonic()
        progress.seconds = self._seconds_before + now - self._started
        finished = self.trainee.is_finished(done)

        def due(period: int | None) -> bool:
            return bool(period and done // period > before // period)

        if self.trainee.batch.finished:
            self._count_episodes()
        self.observer.progressed(done)
        if finished or due(settings.log_every):
            self._log()
        if not finished and due(settings.evaluation.every):
            self._evaluate(self._sound_snapshot())
        overdue = not settings.checkpoint_every and now - self._saved > CHECKPOINT_SECONDS
        if (signal_number := self.stop.signal_number) or finished or overdue or due(settings.checkpoint_every):
            self._save()
        if signal_number:
            raise Interrupted(signal_number)

    def _count_episodes(self) -> None:
        progress, episodes = self.progress, self.trainee.batch.finished
        recent = Counter(progress.recent)
        for episode in episodes:
            recent.update({"episodes": 1, "return": episode.total_reward, "length": episode.length})
            recent.update({f"terms/{name}": total for name, total in episode.terms.items()})
            if episode.success is not None:
                recent.update({"success": episode.success})
            if episode.unstable and not progress.unstable:
                self.observer.note("MuJoCo went unstable. Such episodes are cut there, and counted in metrics.csv.")
            progress.unstable += episode.unstable
        progress.episodes, progress.recent = progress.episodes + len(episodes), {k: float(v) for k, v in recent.items()}
        episodes.clear()
        if progress.unstable >= max(UNSTABLE_COUNT, UNSTABLE_SHARE * progress.episodes):
            raise RunError(
                f"MuJoCo went unstable in {progress.unstable} of {progress.episodes} episodes. "
                "Shorten the model's timestep, or weaken its actuators."
            )

    def _log(self) -> None:
        progress, recent = self.progress, self.progress.recent
        self._check_weights()
        row = {**self._when(), "stage": self.plan.settings.name, "episodes": progress.episodes}
        for total, column in (("return", "return_mean"), ("length", "length_mean"), ("success", "success_rate")):
            if total in recent:
                row[column] = recent[total] / recent["episodes"]
        row |= {name: total / recent["length"] for name, total in recent.items() if name.startswith("terms/")}
        row |= {"unstable": progress.unstable} if progress.unstable else {}
        row |= {name: float(value) for name, value in self.trainee.metrics().items()}
        progress.recent = {}
        self.logs.append(METRICS, row)
        self.observer.logged(row)

    def _when(self) -> dict[str, object]:
        return {"step": self.progress.step, "time": round(self.progress.seconds, 3)}

    def _sound_snapshot(self) -> Snapshot:
        self._check_weights()
        return self.trainee.snapshot(self.progress.step)

    def _check_weights(self) -> None:
        if not self.trainee.is_finite():
            raise RunError("The policy is not finite.")

    def _evaluate(self, snapshot: Snapshot) -> dict[str, Score]:
        settings, imports = self.plan.settings, self.pipeline.imports
        evaluation = settings.evaluation
        verify_models_in_place(self.run)
        policy, reward = Policy(snapshot, imports), LearnedReward(snapshot) if snapshot.card.reward else None
        seed = self.pipeline.header.seed
        player = Player(policy, imports, seed, evaluation.deterministic, self.observer, reward=reward)
        scores = {
            name: player.score(name, condition, evaluation.episodes) for name, condition in self.plan.conditions.items()
        }
        for name, score in scores.items():
            self.logs.append(
                EVALUATIONS, self._when() | {"scenario": name} | score.summary() | {"stage": settings.name}
            )
        if (merit := self._merit(main := scores[MAIN_SCENARIO])) > self._best_merit():
            with self.checkpoints.writing("best") as folder:
                snapshot.write(folder / POLICY_FILE)
                (folder / SCORE_FILE).write_text(
                    json.dumps(main.model_dump() | {"merit": merit}, indent=1), encoding="utf-8"
                )
        self.observer.evaluated(self.progress.step, scores)
        return scores

    def _merit(self, score: Score) -> float:
        if self.plan.sees_task_reward:
            return score.return_mean
        if self.plan.sources.saved and score.learned:
            return sum(score.learned.returns) / len(score.learned.returns)
        # A reward that is still being learned cannot rank policies of different moments.
        merit = None if self.plan.rounds else self.trainee.learner.merit()
        return self.progress.step if merit is None else merit

    def _best_merit(self) -> float:
        best = self.checkpoints.current("best")
        if not best or read_card(best / POLICY_FILE).stage != self.plan.settings.name:
            return float("-inf")
        return json.loads((best / SCORE_FILE).read_bytes())["merit"]

    def _failure(self, error: BaseException) -> RunError:
        if hasattr(self, "trainee") and not self.trainee.is_finite():
            return RunError("The policy's weights became NaN. Lower the learning rate, or set `normalize: true`.")
        return error if isinstance(error, RunError) else failed("Training", error)
