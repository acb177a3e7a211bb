"""The environments in which a stage's policy is scored."""

from dataclasses import dataclass

from rlcli.compiler.checker import Checker
from rlcli.compiler.handover import space_mismatch
from rlcli.compiler.varying import refuse_training_keys
from rlcli.environments.facts import TaskFacts
from rlcli.errors import listing
from rlcli.policies.card import PolicyCard
from rlcli.recipe.document import Document, as_document
from rlcli.recipe.environment import Environment
from rlcli.recipe.evaluation import EPISODE_CAP, MAIN_SCENARIO, Evaluation, Expect
from rlcli.recipe.merging import merge_environment
from rlcli.recipe.randomization import Entry

PART_OF_THE_POLICY = ("normalize", "frame_stack")


@dataclass(frozen=True)
class Condition:
    environment: Environment
    randomization: list[Entry]
    expect: Expect | None
    # The step at which an episode is cut, where the task itself would not end it.
    cap: int | None


def conditions(
    document: Document,
    evaluation: Evaluation,
    task: TaskFacts,
    randomization: list[Entry],
    card: PolicyCard,
    checker: Checker,
) -> dict[str, Condition]:
    """The training environment first, and then each scenario."""

    def condition(facts: TaskFacts, entries: list[Entry], expect: Expect | None, *path: str) -> Condition:
        for term in (expect.at_most or {}) if expect else ():
            if term not in (terms := facts.terms):
                message = f"the task has no reward term called {term}.{listing(term, terms)}"
                checker.refuse(document, [*path, "expect", "at_most", term], message)
        cap = evaluation.max_episode_steps or (None if facts.max_episode_steps else EPISODE_CAP)
        return Condition(facts.settings, entries, expect, cap)

    found = {MAIN_SCENARIO: condition(task, randomization, evaluation.expect, "evaluation")}
    for name, scenario in evaluation.scenarios.items():
        path = ("evaluation", "scenarios", name)
        if name == MAIN_SCENARIO:
            checker.refuse(document, path, "is the name of the training environment's own score. Choose another.")
        if scenario.expect and scenario.expect.training_return is not None:
            message = "is about training, which no scenario is. Write it under `evaluation.expect`."
            checker.refuse(document, [*path, "expect", "training_return"], message)
        for key in scenario.environment.keys() & {*PART_OF_THE_POLICY, "n_envs"}:
            checker.refuse(document, [*path, key], "belongs to training, so a scenario cannot change it.")
        merged = merge_environment(as_document(task.settings.model_dump(), ""), as_document(scenario.environment, ""))
        settings = checker.validated(Environment.model_validate, merged, document, *path)
        if facts := settings and checker.probed(settings, document, *path):
            if mismatch := space_mismatch(card, facts):
                checker.refuse(document, path, mismatch)
            entries = randomization if scenario.randomization is None else scenario.randomization
            refuse_training_keys(scenario.randomization or [], document, [*path, "randomization"], checker)
            if scenario.randomization is not None or scenario.environment:
                checker.matched(facts, entries, document, *path)
            found[name] = condition(facts, entries, scenario.expect, *path)
    return found
