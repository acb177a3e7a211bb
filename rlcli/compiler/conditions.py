"""The environments in which a stage's policy is scored."""

from dataclasses import dataclass

from rlcli.compiler.checker import Checker
from rlcli.compiler.handover import space_mismatch
from rlcli.environments.facts import TaskFacts
from rlcli.policies.card import PolicyCard
from rlcli.recipe.document import Document, as_document
from rlcli.recipe.environment import Environment
from rlcli.recipe.evaluation import EPISODE_CAP, MAIN_SCENARIO, Evaluation, Expect
from rlcli.recipe.merging import merge

PART_OF_THE_POLICY = ("normalize", "frame_stack")


@dataclass(frozen=True)
class Condition:
    environment: Environment
    expect: Expect | None
    # The step at which an episode is cut, where the task itself would not end it.
    cap: int | None


def conditions(
    document: Document, evaluation: Evaluation, task: TaskFacts, card: PolicyCard, checker: Checker
) -> dict[str, Condition]:
    """The training environment first, and then each scenario."""

    def condition(facts: TaskFacts, expect: Expect | None) -> Condition:
        cap = evaluation.max_episode_steps or (None if facts.max_episode_steps else EPISODE_CAP)
        return Condition(facts.settings, expect, cap)

    found = {MAIN_SCENARIO: condition(task, evaluation.expect)}
    for name, scenario in evaluation.scenarios.items():
        path = ("evaluation", "scenarios", name)
        if name == MAIN_SCENARIO:
            checker.refuse(document, path, "is the name of the training environment's own score. Choose another.")
        for key in scenario.environment.keys() & {*PART_OF_THE_POLICY, "n_envs"}:
            checker.refuse(document, [*path, key], "belongs to training, so a scenario cannot change it.")
        merged = merge(as_document(task.settings.model_dump(), ""), as_document(scenario.environment, ""))
        settings = checker.validated(Environment.model_validate, merged, document, *path)
        if facts := settings and checker.probed(settings, document, *path):
            if mismatch := space_mismatch(card, facts):
                checker.refuse(document, path, mismatch)
            found[name] = condition(facts, scenario.expect)
    return found
