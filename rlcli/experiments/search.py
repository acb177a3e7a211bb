"""A search with Optuna that gives the same trials however many cores it has, and however often it is stopped.

Trials are chosen in batches, each from the batches before it alone. search.json keeps those that have ended.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from pydantic import BaseModel

from rlcli import files
from rlcli.errors import InputError, RunError
from rlcli.experiments.experiment import Experiment, Group, checked
from rlcli.experiments.folders import SEARCH, WINNER
from rlcli.experiments.jobs import Outcome
from rlcli.experiments.points import shown, with_settings
from rlcli.experiments.results import Results, Winner
from rlcli.recipe.document import Document
from rlcli.recipe.loading import LoadedRecipe
from rlcli.recipe.seeds import with_seed
from rlcli.recipe.sweep import Search, Space
from rlcli.recipe.yaml_text import dump_yaml
from rlcli.runs.folder import evaluated_returns
from rlcli.runs.observer import Observer
from rlcli.seeding import Stream, derive_seed

_STATES = {"finished": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Trial(BaseModel):
    # A choice stands as its index.
    drawn: dict[str, int | float]
    status: Literal["finished", "pruned", "failed"]
    # At each evaluation.
    returns: list[float] = []
    error: str | None = None


class Record(BaseModel):
    # What the trials so far were drawn from.
    search: dict[str, Any]
    trials: list[Trial] = []


def _distribution(space: Space) -> BaseDistribution:
    if space.choice:
        return CategoricalDistribution(range(len(space.choice)))
    low, high = space.extremes
    return IntDistribution(low, high) if space.integer else FloatDistribution(low, high, log=bool(space.log_uniform))


class Searching:
    def __init__(
        self, experiment: Experiment, place: str, loaded: LoadedRecipe, search: Search, space: Document
    ) -> None:
        self.experiment, self.place, self.loaded, self.search, self.space = experiment, place, loaded, search, space
        self.seed, self.folder = int(loaded.document.get("seed", 0)), experiment.path / place
        self.distributions = {key: _distribution(space) for key, space in search.space.items()}
        self.record = Record(search=search.model_dump(mode="json", exclude={"trials", "finalists", "finalist_seeds"}))

    def run(self) -> tuple[dict[str, Results], Winner]:
        self._take_up()
        trials = self.record.trials
        while len(trials) < self.search.trials:
            trials += self._batch(range(len(trials), min(len(trials) + self.search.batch, self.search.trials)))
            self._save()
        finished = [number for number, trial in enumerate(trials) if trial.status == "finished"]
        if not finished:
            raise RunError(f"No trial finished. The first one: {trials[0].error}")
        return self._finals(sorted(finished, key=lambda n: -trials[n].returns[-1])[: self.search.finalists])

    def _save(self) -> None:
        files.write_bytes(self.folder / SEARCH, self.record.model_dump_json(indent=1).encode())

    def _take_up(self) -> None:
        if not (path := self.folder / SEARCH).exists():
            self._save()
        try:
            saved = Record.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged.") from error
        if keys := [key for key, value in self.record.search.items() if saved.search.get(key) != value]:
            raise InputError(f"{self.folder} holds a search with another {keys[0]}. Name another folder.")
        self.record = saved
        # The recipe around the search must be the same too.
        for number in [n for n, trial in enumerate(saved.trials) if trial.status != "failed"][:1]:
            self.experiment.set_up(self._group("trials", number, saved.trials[number].drawn))

    def _study(self) -> optuna.Study:
        """With the trials that have ended, and a sampler whose seed follows from their number."""
        search, seed = self.search, derive_seed(self.seed, Stream.SEARCH, len(self.record.trials))
        tpe = optuna.samplers.TPESampler(n_startup_trials=search.startup, constant_liar=True, seed=seed)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(
            direction="maximize",
            sampler=tpe if search.sampler == "tpe" else optuna.samplers.RandomSampler(seed),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=search.startup, n_warmup_steps=1),
        )
        for trial in self.record.trials:
            ended = optuna.trial.create_trial(
                state=_STATES[trial.status],
                value=trial.returns[-1] if trial.returns else None,
                params=trial.drawn,
                distributions=self.distributions,
                intermediate_values=dict(enumerate(trial.returns)),
            )
            study.add_trial(ended)
        return study

    def settings(self, drawn: dict[str, Any]) -> dict[str, Any]:
        return {key: self.space[key]["choice"][x] if self.search.space[key].choice else x for key, x in drawn.items()}

    def _group(self, kind: str, number: int, drawn: dict[str, Any]) -> Group:
        """Raises InputError for settings that do not go together."""
        loaded = with_seed(with_settings(self.loaded, self.settings(drawn), self.space), self.seed)
        name = f"{loaded.document['name']} " * bool(self.place) + f"{kind.removesuffix('s')} {number}"
        loaded.document.put("name", name[-200:], loaded.document.place)
        place = f"{self.place}/{kind}/trial-{number}".lstrip("/")
        return checked({place: loaded}, replace(self.experiment.options, observer=Observer()))[0]

    def _batch(self, numbers: range) -> list[Trial]:
        study, experiment, scenario = self._study(), self.experiment, self.search.scenario
        asked, groups, ended = {number: study.ask(self.distributions) for number in numbers}, {}, {}
        for number, trial in asked.items():
            try:
                groups[number] = self._group("trials", number, trial.params)
            except InputError as error:
                ended[number] = Trial(drawn=trial.params, status="failed", error=str(error))
                experiment.options.observer.note(f"Trial {number} cannot be trained: {error}")
        # They are not among the experiment's listed runs, so that its report and its bundle are of the fresh seeds.
        runs = [run for group in groups.values() for run in experiment.set_up(group)]
        outcomes = experiment.train(runs, [(asked[number], scenario) for number in groups if self.search.prune])
        for number, outcome in zip(groups, outcomes, strict=True):
            ended[number] = self._ended(asked[number].params, outcome)
        return [ended[number] for number in numbers]

    def _ended(self, drawn: dict[str, Any], outcome: Outcome) -> Trial:
        if outcome.status not in ("finished", "pruned"):
            return Trial(drawn=drawn, status="failed", error=outcome.error)
        returns = evaluated_returns(outcome.run, self.search.scenario)
        return Trial.model_validate({"drawn": drawn, "status": outcome.status, "returns": returns})

    def _finals(self, numbers: list[int]) -> tuple[dict[str, Results], Winner]:
        """The best of many trials was also lucky, so the winner is chosen on seeds that no trial had."""
        trials, scenario, path = self.record.trials, self.search.scenario, self.experiment.path
        fresh = list(range(self.seed + 1, self.seed + 1 + self.search.finalist_seeds))
        groups = {n: self._group("finalists", n, trials[n].drawn).with_seeds(fresh) for n in numbers}
        outcomes = self.experiment.train_groups(list(groups.values()))
        results = {
            number: Results(path / group.place, [each for each in outcomes if each.run.parent == path / group.place])
            for number, group in groups.items()
        }
        if not (whole := [number for number in numbers if not results[number].failures]):
            raise RunError(f"No finalist finished on all its seeds. {results[numbers[0]].failures[0]}")
        best = max(whole, key=lambda number: results[number].mean_in(scenario))
        settings, mean = self.settings(trials[best].drawn), results[best].mean_in(scenario)
        described = ", ".join(f"{key}={shown(value)}" for key, value in settings.items())
        summary = (
            f"Trial {best} of a search, with {described}: a mean return of {mean:.6g} on {len(fresh)} fresh seeds."
        )
        recipe = with_seed(with_settings(self.loaded, settings, self.space), fresh[-1] + 1).document
        files.write_text(self.folder / WINNER, dump_yaml(_relative(recipe | {"description": summary}, self.folder)))
        winner = Winner(self.folder / WINNER, settings, trials[best].returns[-1], mean)
        return {groups[number].place: results[number] for number in numbers}, winner


def _relative(value: Any, folder: Path, key: str = "") -> Any:
    """Loading made the recipe's paths absolute."""
    if isinstance(value, dict):
        return {name: item if name == "kwargs" else _relative(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_relative(item, folder, key) for item in value]
    is_path = key in ("imports", "init", "path", "expert", "pairs", "from", "model") and Path(str(value)).is_absolute()
    return os.path.relpath(value, folder.resolve()) if is_path else value
