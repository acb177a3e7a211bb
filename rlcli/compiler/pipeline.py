"""Compiles a whole recipe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli.compiler.checker import Checker, Services
from rlcli.compiler.outline import read_header, stage_documents
from rlcli.compiler.resources import default_threads, resource_problems
from rlcli.compiler.roles import as_used, refuse_unused
from rlcli.compiler.stages import StagePlan, checked_algorithm, compile_stage
from rlcli.errors import InputError, UntrustedError
from rlcli.policies.card import read_card
from rlcli.recipe.loading import LoadedRecipe
from rlcli.recipe.models import Header, resolved_recipe
from rlcli.trust import Imports


@dataclass(frozen=True)
class Pipeline:
    header: Header
    # Without the stages that could not be verified.
    stages: list[StagePlan]
    imports: Imports
    init: Path | None
    unverified: list[str]

    def recipe(self) -> dict[str, Any]:
        return resolved_recipe(self.header, [stage.settings for stage in self.stages])


def compile_recipe(loaded: LoadedRecipe, services: Services, disk: Path | None = None) -> Pipeline:
    """Raises InputError with every problem."""
    document, checker = loaded.document, Checker(list(loaded.problems), services)
    header = read_header(document, checker)
    checker.imports.unrun = bool(header.imports)
    if services.run_code and not any(problem.key.startswith("imports") for problem in checker.problems):
        checker.run_imports(header.imports, document)

    init = policy = None
    if header.init:
        try:
            init = services.find_policy(Path(header.init))
            policy = read_card(init)
        except InputError as error:
            if isinstance(error, UntrustedError) and not services.run_code:
                checker.cannot_verify(f"whether the policy in {Path(header.init).name} fits")
            else:
                checker.refuse(document, ["init"], str(error))

    if "stages" in document and isinstance(base := document.get("algorithm"), dict) and "name" in base:
        # Every stage may name another algorithm, which would leave this one unread.
        checked_algorithm(document, checker)
    stages: list[StagePlan] = []
    before = None
    documents = stage_documents(document, checker)
    for index, stage_document in enumerate(documents):
        own = document["stages"][index] if document.get("stages") else document
        used = as_used(stage_document, own, documents[index + 1 :], policy, checker)
        before = compile_stage(used, checker, policy, before, [stage.card for stage in stages])
        policy = before.card if before else None
        stages += [before] if before else []
    if len(stages) == len(documents):
        refuse_unused(document, stages, checker)
    checker.problems += resource_problems(stages, disk)
    checker.raise_problems()
    if checker.blind:
        checker.cannot_verify(f"the code in {', '.join(Path(entry).name for entry in header.imports)}")
    header = header.model_copy(update={"threads": header.threads or default_threads(stages)})
    return Pipeline(header, stages, checker.imports, init, checker.unverified)
