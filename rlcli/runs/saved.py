"""A run's saved policy, opened to be scored, recorded, exported or used."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlcli import registry, trust
from rlcli.compiler.checker import Checker
from rlcli.compiler.conditions import PART_OF_THE_POLICY, Condition, conditions
from rlcli.compiler.handover import space_mismatch
from rlcli.compiler.outline import read_header, stage_documents
from rlcli.errors import InputError, Problem, suggest
from rlcli.policies.card import PolicyCard, read_card
from rlcli.recipe.axes import Axis
from rlcli.recipe.document import Document
from rlcli.recipe.environment import Environment
from rlcli.recipe.evaluation import MAIN_SCENARIO, Evaluation
from rlcli.recipe.loading import Overrides, parse_overrides
from rlcli.recipe.merging import merge, without_claims
from rlcli.recipe.randomization import validate_randomization
from rlcli.runs import gate
from rlcli.runs.checkpoints import Checkpoints
from rlcli.runs.folder import Run
from rlcli.runs.inputs import verify_inputs
from rlcli.runs.observer import Observer
from rlcli.runs.robustness import cells

if TYPE_CHECKING:
    from rlcli.policies.reward import LearnedReward


@dataclass(frozen=True)
class Trial:
    """The conditions under which a saved policy is to play."""

    imports: trust.Imports
    seed: int
    evaluation: Evaluation
    conditions: dict[str, Condition]
    axes: Sequence[Axis] = ()
    cells: Sequence[Condition] = ()


class SavedPolicy:
    def __init__(
        self,
        run: str | os.PathLike[str],
        checkpoint: str,
        stage: str | None,
        trust_code: bool,
        observer: Observer,
        for_reward: bool = False,
    ) -> None:
        self.run, self.trust_code, self.observer = Run.open(run), trust_code, observer
        checkpoints = Checkpoints(self.run.path)
        self.file: Path = (
            checkpoints.reward_file(checkpoint)
            if for_reward and not stage
            else checkpoints.policy_file(checkpoint, stage)
        )
        self.card: PolicyCard = read_card(self.file)
        progress = checkpoints.progress()
        self.exact = not progress or progress.exact
        ends = {(result.name, result.step): result.scores for result in progress.results} if progress else {}
        self.is_final = (moment := (self.card.stage, self.card.step)) in ends
        trained = ends.get(moment, {}).get(MAIN_SCENARIO)
        self.training_return = trained.training_return if trained else None

    def own_imports(self) -> trust.Imports:
        """Runs the recipe's Python only if the network itself is defined there."""
        if self.card.algorithm["name"] in registry.algorithms.installed and not self.card.settings().needs_imports:
            return trust.Imports()
        return self._recipe()[1].imports

    def learned_reward(self) -> "LearnedReward":
        from rlcli.policies.reward import LearnedReward
        from rlcli.policies.snapshot import Snapshot

        if self.card.reward and self.card.reward.settings["name"] not in registry.rewards.installed:
            self._recipe()
        return LearnedReward(Snapshot.read(self.file))

    def _recipe(self, own_imports: Any = None) -> tuple[Document, Checker]:
        verify_inputs(self.run, to_train=False)
        loaded = gate.recipe_of(self.run, self.trust_code, self.observer, own_imports)
        checker = Checker(loaded.problems, gate.services(loaded, run_code=True, trust_code=self.trust_code))
        checker.run_imports(gate.listed_imports(loaded), loaded.document)
        checker.raise_problems()
        return loaded.document, checker

    def trial(self, overrides: Overrides, scenario: str | None, axes: Sequence[Axis] = ()) -> Trial:
        problems: list[Problem] = []
        changes = parse_overrides(overrides, problems)
        recipe, checker = self._recipe(next((change["imports"] for change in changes if "imports" in change), None))
        checker.problems += problems
        seed, stages = read_header(recipe, checker).seed, stage_documents(recipe, checker)
        document = next((stage for stage in stages if str(stage["name"]) == self.card.stage), None)
        if document is None:
            raise InputError(*checker.problems, f"{self.run.path}'s recipe has no stage called {self.card.stage}.")
        if (changes or not self.is_final) and (unclaimed := without_claims(document)) != document:
            self.observer.note("The recipe's claim is not checked: it is about the final policy, with nothing set.")
            document = unclaimed
        for change in changes:
            checker.problems += _unchangeable(change)
            document = merge(document, change)
        if not {"id", "model"} & set(document.get("environment") or ()):
            raise InputError("An SB3 zip does not say what it was trained on. Add such as --set environment=Hopper-v5.")
        evaluation = checker.validated(Evaluation.model_validate, document.get("evaluation"), document, "evaluation")
        environment = checker.validated(
            Environment.model_validate, document.get("environment"), document, "environment"
        )
        task = checker.probed(environment, document, "environment") if environment else None
        if task and (mismatch := space_mismatch(self.card, task)):
            checker.problems.append(Problem(mismatch, "environment", "--set" if changes else ""))
        entries = checker.validated(validate_randomization, document.get("randomization"), document, "randomization")
        if task and entries:
            checker.matched(task, entries, document)
        found = conditions(document, evaluation, task, entries or [], self.card, checker) if evaluation and task else {}
        checker.raise_problems()
        assert evaluation is not None
        if scenario is not None and scenario not in found:
            raise InputError(f"There is no scenario called {scenario}.{suggest(scenario, found)}")
        base = found[scenario] if scenario else replace(found[MAIN_SCENARIO], randomization=[])
        grid = cells(axes, base, checker) if axes else []
        checker.raise_problems()
        return Trial(checker.imports, seed, evaluation, {scenario: base} if scenario else found, axes, grid)


def _unchangeable(change: Document) -> list[Problem]:
    problems = [
        change.problem(
            [key], "only `environment`, `randomization`, `evaluation` and `imports` apply to a trained policy."
        )
        for key in change.without("environment", "randomization", "evaluation", "imports")
    ]
    if isinstance(environment := change.get("environment"), Document):
        message = "is part of the trained policy."
        problems += [change.problem(["environment", key], message) for key in environment.only(*PART_OF_THE_POLICY)]
    return problems
