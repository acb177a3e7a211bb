"""Runs rlcli's commands as a user would, in this process."""

import csv
import json
import os
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from rlcli.cli.app import app
from rlcli.recipe.yaml_text import dump_yaml

QUICK_PPO = {"name": "ppo", "n_steps": 32, "batch_size": 16, "n_epochs": 1}
QUICK_DQN = {"name": "dqn", "learning_starts": 16, "batch_size": 8, "buffer_size": 1000}


def rlcli(*arguments, status=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rlcli_json(*arguments, status=0):
    return json.loads(rlcli(*arguments, "--json", status=status).stdout)


def refusal(*arguments):
    return rlcli(*arguments, status=2).stderr


def recipe(file="recipe.yaml", **keys):
    """Writes a recipe that trains in a moment, with `keys` in place of its own."""
    data = {"environment": "CartPole-v1", "algorithm": QUICK_PPO, "steps": 128, "evaluation": {"episodes": 2}} | keys
    data = ({"imports": ["toys.py"]} if "toys" in str(data) else {}) | data
    Path(file).write_text(dump_yaml({key: value for key, value in data.items() if value is not None}))
    return file


def toy(name="Toy", kwargs=None, **keys):
    return {"id": f"toys:{name}", "kwargs": kwargs or {}, "replayable": True} | keys


def train(out="run", **keys):
    return rlcli_json("train", recipe(**keys), "--out", out)


def toy_fault(fault, at):
    """Makes a toy misbehave at its `at`th step."""
    return mock.patch.dict(os.environ, TOY_FAULT=fault, TOY_AT=str(at))


def fussy_fault(fault):
    """Such as `crash`, `SIGKILL` or `SIGTERM parent`, for one copy of the toy Fussy."""
    Path("once").write_text(fault)
    return mock.patch.dict(os.environ, TOY_ONCE=str(Path("once").resolve()))


def rows(run, table="metrics.csv"):
    with Path(run, table).open(newline="") as file:
        return [{key: value for key, value in row.items() if key != "time"} for row in csv.DictReader(file)]


def policy_bytes(run, checkpoint="last"):
    return Path(run, "checkpoints", checkpoint, "policy.safetensors").read_bytes()


def assert_same_run(one, other):
    assert rows(one) == rows(other)
    assert rows(one, "evaluations.csv") == rows(other, "evaluations.csv")
    for checkpoint in ("last", "best"):
        assert policy_bytes(one, checkpoint) == policy_bytes(other, checkpoint), checkpoint
