"""Finds a stage's demonstrations, and holds them against its environment."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rlcli import registry
from rlcli.algorithms.scripted import Scripted
from rlcli.compiler.checker import Checker
from rlcli.compiler.handover import space_mismatch
from rlcli.demonstrations.episodes import Demonstrations
from rlcli.demonstrations.sources import FORMATS
from rlcli.environments.facts import TaskFacts
from rlcli.environments.formats import ObservationFormat
from rlcli.errors import InputError, SettingError
from rlcli.machine import total_memory
from rlcli.policies.card import PolicyCard, read_card
from rlcli.recipe.demonstrations import SCRIPTED, DemonstrationSettings
from rlcli.recipe.environment import Normalize
from rlcli.recipe.loading import bundled_recipes, find_recipe


@dataclass(frozen=True)
class Expert:
    # A recipe is trained before the run starts, and is a policy from then on.
    kind: Literal["policy", "recipe", "zip", "script"]
    path: Path
    script: Scripted | None = None


def read_episodes(settings: DemonstrationSettings, task: TaskFacts, checker: Checker) -> Demonstrations:
    """Stages that name the same episodes share them."""
    from rlcli.demonstrations.reading import read_demonstrations

    if (path := Path(settings.path or "")).name and _is_an_expert(path):
        raise SettingError("path", f"{path.name} is a run, a recipe or a model. Write it as `expert`.")
    key = settings.model_dump_json(), repr((task.observations.raw, task.actions.raw, task.max_episode_steps))
    if key not in checker.episodes:
        checker.episodes[key] = read_demonstrations(
            settings, task, trust_code=checker.services.trust_code, memory=total_memory()
        )
    return checker.episodes[key]


def _is_an_expert(path: Path) -> bool:
    if not os.path.exists(path):  # noqa: PTH110 (false for any unusable name)
        return path.name in bundled_recipes()
    return path.suffix.lower() in (".zip", ".yaml", ".yml") or (path / "checkpoints").is_dir()


def _scripted_expert(settings: DemonstrationSettings, task: TaskFacts) -> Expert:
    # The teacher sees the task as it is, however the learner's observations are prepared.
    plain = task.settings.model_copy(update={"normalize": Normalize.model_validate(False)})
    task = replace(task, settings=plain, observations=ObservationFormat(task.observations.raw, 1))
    script = Scripted(script=settings.script or {}).resolved(task)
    for problem in script.problems(task, 1):
        raise SettingError("script" if settings.script else "expert", str(problem))
    if not settings.deterministic:
        raise SettingError("deterministic", "a script has no distribution to sample from.")
    return Expert("script", Path(), script)


def find_expert(settings: DemonstrationSettings, task: TaskFacts, checker: Checker) -> Expert:
    if (settings.expert or "").lower() == SCRIPTED:
        return _scripted_expert(settings, task)
    try:
        expert, card = _expert_and_card(settings.expert or "", checker)
    except InputError as error:
        raise SettingError("expert", str(error).replace("\n", "\n  ")) from None
    if card:
        check_expert(card, settings, task)
    return expert


def check_expert(card: PolicyCard, settings: DemonstrationSettings, task: TaskFacts) -> None:
    if mismatch := space_mismatch(card, task):
        raise SettingError("expert", mismatch)
    if card.transforms != task.transforms:
        theirs, ours = (", ".join(names) or "no wrapper" for names in (card.transforms, task.transforms))
        raise SettingError("expert", f"was trained behind {theirs}, and this environment has {ours}.")
    if card.algorithm["name"] not in registry.algorithms.names():
        return
    if card.settings().masked and not task.has_action_masks:
        raise SettingError("expert", "needs an environment with `action_masks()`.")
    if not settings.deterministic and not card.settings().stochastic:
        raise SettingError("deterministic", f"an expert trained by {card.algorithm['name']} cannot sample.")


def _expert_and_card(name: str, checker: Checker) -> tuple[Expert, PolicyCard | None]:
    path, services = Path(name), checker.services
    if path.suffix.lower() in FORMATS:
        raise InputError(f"{path.name} holds episodes, and no policy. Write it as `path`.")
    if path.suffix.lower() == ".zip":
        if not path.is_file():
            raise InputError(f"there is no file {path}.")
        if services.run_code and not services.trust_code:
            raise InputError(f"{path.name} holds pickles, which can run code. If you trust it, pass --trust-code.")
        checker.cannot_verify(f"the SB3 model {path.name}, which is opened only to train")
        return Expert("zip", path), None
    if path.is_absolute() and (path.is_dir() or path.suffix == ".safetensors"):
        file = services.find_policy(path)
        return Expert("policy", file), read_card(file)
    try:
        recipe = find_recipe(name)
    except FileNotFoundError as error:
        raise InputError(str(error).replace("a recipe file", "a run, an SB3 zip, a recipe file")) from None
    if (card := services.card_of_recipe(recipe)) is None:
        checker.cannot_verify(f"whether the expert {recipe.name} fits the environment")
    return Expert("recipe", recipe), card
