"""Every algorithm with every reward and bonus: the reward reaches the learner's loss, or `check` says why not."""

from pathlib import Path
from unittest import mock

import gymnasium as gym
import pytest
import torch

from rlcli import registry
from rlcli.errors import InputError
from rlcli.runs.gate import check_recipe
from support.commands import recipe, toy, train
from support.teaching import QUICK, QUICK_BONUSES, TABULAR, demonstrate, paid_by, quick
from support.toys import Toy
from support.trainees import trained

ALGORITHMS = sorted(registry.algorithms.installed)
PARTS = [(catalog, name) for catalog in (registry.rewards, registry.bonuses) for name in sorted(catalog.installed)]
# It needs pictures, and points that an earlier stage has trained.
PARTS.remove((registry.rewards, "goal_image"))
REASONS = {
    "probability of an action": "1",
    "compares whole returns": "2",
    "takes no reward": "3",
    "in each worker": "4",
    "each worker of": "4",
    "needs a table": "5",
    "needs a fixed reward": "6",
    "would replay old rewards": "6",
    "a reward that is arithmetic": "7",
    "which the task's own does not give": "8",
}


def actions_of(algorithm):
    return "box" if "Box" in registry.algorithms.find(algorithm).action_spaces else "discrete"


def keys_for(algorithm, catalog, name, pay=1.0):
    kwargs = {"actions": actions_of(algorithm), "pay": pay}
    keys = (
        paid_by(name)
        if catalog is registry.rewards
        else {"reward": {"bonuses": [{"name": name} | QUICK_BONUSES[name]]}}
    )
    if name == "saved":
        keys["reward"]["from"] = kwargs["actions"]
    if algorithm in ("cem", "cma_es") and name == "preferences":
        # A search sees only ranks, which a slight change in the reward leaves as they were.
        keys["reward"]["learning_rate"] = 0.3
    keys |= {
        "environment": toy(kwargs=kwargs, n_envs=2, max_episode_steps=9),
        "steps": 192 if algorithm in ("ars", "cem", "cma_es") else 64,
    }
    if algorithm in QUICK:
        return keys | {"algorithm": quick(algorithm)}
    if algorithm in ("a3c", "random"):
        return keys | {"algorithm": algorithm} | ({"demonstrations": None} if algorithm == "random" else {})
    shown = {"expert": kwargs["actions"]}
    return keys | {"algorithm": algorithm, "demonstrations": shown, "steps": None if algorithm == "bc" else 1000}


def prepare(actions):
    """Demonstrations, and a run that serves as an expert and as a saved reward."""
    demonstrate(Toy(actions=actions))
    train(actions, environment=toy(kwargs={"actions": actions}), steps=32, **paid_by("gail"))


def verdict(keys):
    try:
        check_recipe(recipe(**keys), trust_code=True)
    except InputError as error:
        marks = [next(mark for reason, mark in REASONS.items() if reason in each.message) for each in error.problems]
        return max(marks)
    return "yes"


OWN_TASKS = dict.fromkeys(TABULAR, "FrozenLake-v1") | dict.fromkeys(
    ("dmp", "gps", "ilqr", "linear_gaussian", "lqr"), "Pendulum-v1"
)
OWN_SETTINGS = {"dmp": {"positions": [2], "control": "position", "iterations": 1, "bases": 3}}
NO_REWARD = ("hierarchical", "one_shot", "pose_regression", "scripted", "spatial_autoencoder", "trajectory_learning")


def on_its_own_task(algorithm, catalog, name, task):
    keys = keys_for("ppo", catalog, name) | {"environment": {"id": task, "max_episode_steps": 9}}
    if algorithm in ("gps", "linear_gaussian"):
        keys["environment"]["conditions"] = 1
    keys["algorithm"] = {"name": algorithm} | QUICK.get(algorithm, {}) | OWN_SETTINGS.get(algorithm, {})
    if "demonstrations" in keys or algorithm == "dmp":
        keys["demonstrations"] = f"{task}.npz"
    if name == "saved":
        keys["reward"]["from"] = task
    if name == "expression" and catalog is registry.rewards:
        keys["reward"]["expression"] = "sum(action)"
    return keys | ({"steps": None} if registry.algorithms.validate(keys["algorithm"]).epochs() else {})


def cell(algorithm, catalog, name):
    kind = registry.algorithms.find(algorithm)
    if name == "max_entropy" and kind.takes_reward and "Discrete" in kind.action_spaces and not kind.masked:
        return verdict(on_its_own_task(algorithm, catalog, name, "FrozenLake-v1"))
    if algorithm in OWN_TASKS:
        return verdict(on_its_own_task(algorithm, catalog, name, OWN_TASKS[algorithm]))
    if algorithm in NO_REWARD:
        assert not kind.takes_reward
        return "unseen" if name == "environment" else "3"
    return verdict(keys_for(algorithm, catalog, name)).replace("yes", "yes" if kind.takes_reward else "unseen")


def test_the_docs_show_the_table():
    for task in {*OWN_TASKS.values()}:
        demonstrate(gym.make(task), file=f"{task}.npz")
        train(task, environment=task, steps=32, **paid_by("gail") | {"demonstrations": f"{task}.npz"})
    cells = {}
    for actions in ("box", "discrete"):
        prepare(actions)
        for algorithm in (name for name in ALGORITHMS if actions_of(name) == actions):
            cells[algorithm] = [cell(algorithm, *part) for part in PARTS]
    assert {cell for name in ("ppo", "trpo") for cell in cells[name]} == {"yes"}
    heading = ["", *(f"{'+ ' * (catalog is registry.bonuses)}{name}" for catalog, name in PARTS)]
    table = [heading, ["---"] * len(heading), *([name, *cells[name]] for name in ALGORITHMS)]
    text = "".join(f"| {' | '.join(row)} |\n" for row in table)
    assert text in (Path(__file__).parents[2] / "docs" / "rewards.md").read_text(), f"\n{text}"


def cases():
    """The default run has each reward with ppo and sac, and one reward of each other algorithm."""
    for row, algorithm in enumerate(name for name in ALGORITHMS if name in QUICK):
        # The rewards on features are tested with their plugin.
        parts = [part for part in PARTS if part[1] not in ("apprenticeship", "max_entropy")]
        for column, (catalog, name) in enumerate(parts):
            usual = algorithm in ("ppo", "sac") or column == (row + 3) % len(parts)
            marks = [] if usual else pytest.mark.slow
            yield pytest.param(algorithm, catalog, name, marks=marks, id=f"{algorithm}-{name}-{catalog.noun}")


def weights(keys):
    return torch.cat([value.flatten().float() for value in trained(**keys).learner.actor.state_dict().values()])


@pytest.mark.parametrize(("algorithm", "catalog", "name"), list(cases()))
def test_the_reward_reaches_the_loss(algorithm, catalog, name):
    prepare(actions_of(algorithm)) if name == "saved" else demonstrate(Toy(actions=actions_of(algorithm)))
    if verdict(keys := keys_for(algorithm, catalog, name)) != "yes":
        with pytest.raises(InputError, match=name if name != "potential" else "shaping"):
            trained(**keys)
        return
    plain, model = weights(keys), catalog.find(name).load_model()
    # The task's reward matters only where the recipe keeps it, or where a scripted teacher reads it.
    keeps_it = catalog is registry.bonuses or name in ("environment", "preferences")
    assert torch.equal(weights(keys_for(algorithm, catalog, name, pay=-3.0)), plain) != keeps_it
    if name != "environment":
        score = model.score
        with mock.patch.object(model, "score", lambda self, steps: score(self, steps) * -30):
            assert not torch.equal(weights(keys), plain)
