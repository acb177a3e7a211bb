"""Recipes and runs are data, and code enters through `imports` alone."""

import os
from pathlib import Path

import pytest

import rlcli as api
from support.commands import QUICK_PPO, recipe, refusal, rlcli, rlcli_json, toy, train

TELLTALE = "open('ran', 'w').close()\n"
EXTRACTOR = """
from stable_baselines3.common.torch_layers import FlattenExtractor
class Halved(FlattenExtractor):
    def forward(self, observations):
        return super().forward(observations) / 2
"""


@pytest.fixture
def someone_elses_run(monkeypatch):
    Path("toys.py").write_text(Path("toys.py").read_text() + TELLTALE)
    train(environment=toy())
    Path("ran").unlink()
    monkeypatch.setenv("XDG_STATE_HOME", os.environ["XDG_STATE_HOME"] + "-another-user")


@pytest.mark.parametrize(
    "command",
    [
        ["eval", "run"],
        ["record", "run", "--out", "demos.npz"],
        ["train", "--resume", "run"],
        ["train", "run"],
        ["train", "child.yaml"],
    ],
)
def test_someone_elses_code_needs_trust(someone_elses_run, command):
    Path("child.yaml").write_text("extends: run/recipe.yaml")
    assert "--trust-code" in refusal(*command)
    assert not Path("ran").exists()
    rlcli(*command, "--trust-code")
    assert Path("ran").exists()


def test_what_needs_no_code_runs_none(someone_elses_run):
    assert api.load("run").predict([0, 0, 1]).shape == (3,)
    rlcli("export", "run", "--out", "policy.zip")
    report = rlcli_json("check", "recipe.yaml")["recipes"][0]
    assert report["unverified"] == [
        "the environment toys:Toy, and whether the algorithm fits it",
        "the code in toys.py",
    ]
    assert not Path("ran").exists()


def test_a_network_from_imports_needs_them_to_load(monkeypatch):
    Path("nets.py").write_text(EXTRACTOR)
    train(imports=["nets.py"], algorithm=QUICK_PPO | {"policy_kwargs": {"features_extractor_class": "nets.Halved"}})
    rlcli("export", "run", "--out", "policy.onnx")
    assert "nets.Halved" in refusal("export", "run", "--out", "policy.zip")
    monkeypatch.setenv("XDG_STATE_HOME", os.environ["XDG_STATE_HOME"] + "-another-user")
    with pytest.raises(api.InputError, match="trust-code"):
        api.load("run")


def test_my_own_run_opens_after_a_move_but_not_after_its_code_changes():
    Path("mine.py").write_text("from toys import Toy\nclass Mine(Toy): pass\n")
    returns = train(imports=["mine.py"], environment="mine:Mine")["returns"]
    Path("toys.py").write_text("raise SystemExit")
    moved = Path("run").rename("a run é")
    result = rlcli("eval", moved, "--json")
    assert "toys.py has changed" in result.stderr and str(returns) in result.stdout
    (moved / "inputs/toys.py").write_text(TELLTALE)
    assert "--trust-code" in refusal("eval", moved)


@pytest.mark.parametrize(
    "keys",
    [
        {"environment": "telltale:Env-v0"},
        {"environment": {"id": "CartPole-v1", "wrappers": ["telltale.Wrapper"]}},
        {
            "environment": {
                "id": "CartPole-v1",
                "wrappers": [{"name": "gymnasium.wrappers.RecordVideo", "kwargs": {"video_folder": "ran"}}],
            }
        },
        {"algorithm": {"name": "ppo", "policy_kwargs": {"features_extractor_class": "telltale.Net"}}},
        {"algorithm": {"name": "ppo", "policy_kwargs": "dict(x=open('ran', 'w'))"}},
        {"algorithm": {"name": "ppo", "policy_kwargs": {"activation_fn": "telltale.Net"}}},
    ],
)
def test_no_other_key_runs_code(keys, monkeypatch):
    Path("telltale.py").write_text(TELLTALE)
    monkeypatch.syspath_prepend(Path.cwd())
    assert "recipe.yaml:" in refusal("train", recipe(**keys))
    assert not Path("ran").exists()


def test_a_broken_import_names_its_line():
    Path("broken.py").write_text("\n1 / 0\n")
    assert "broken.py failed at line 2: ZeroDivisionError" in refusal("train", recipe(imports=["broken.py"]))
