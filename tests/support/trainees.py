"""Trains a recipe's learner in memory, to look at what it has stored."""

from contextlib import ExitStack

from rlcli.engine.choice import Engine
from rlcli.runs.gate import check_recipe
from rlcli.runs.trainee import Trainee
from support.commands import recipe


def trained(**keys):
    with ExitStack() as cleanup:
        trainee = Trainee(
            check_recipe(recipe(**keys), trust_code=True), 0, Engine(keys.get("engine") != "reference"), cleanup
        )
        trainee.learner.learn(0, lambda _: None)
    return trainee
