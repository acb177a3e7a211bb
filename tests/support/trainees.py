"""Trains a recipe's learner in memory, to look at what it has stored."""

from contextlib import ExitStack

from rlcli.engine.choice import Engine
from rlcli.runs.gate import check_recipe
from rlcli.runs.trainee import Trainee
from support.commands import recipe


def trained(**keys):
    with ExitStack() as cleanup:
        pipeline = check_recipe(recipe(**keys), trust_code=True)
        engine = Engine(keys.get("engine") != "reference", threads=keys.get("threads", 1))
        sources = pipeline.stages[0].sources
        trainee = Trainee(pipeline, 0, engine, cleanup, sources.episodes, sources.saved)
        trainee.learn(0, lambda _: None)
    return trainee
