import json
import os
import subprocess
import sys
from pathlib import Path

import av
import jsonschema
import pytest
from rich.console import Console

from rlcli.cli.display import LiveDisplay
from rlcli.recipe.loading import bundled_recipes
from rlcli.recipe.yaml_text import read_yaml
from support.commands import recipe, refusal, rlcli, rlcli_json, toy, train


def test_training_makes_a_folder_and_ends_with_commands_that_work():
    result = rlcli("train", recipe("my pole.yaml"))
    assert "Training my pole for 128 steps" in result.stderr and "\x1b" not in result.output
    assert Path("runs/latest").resolve().name.startswith("my-pole-")
    suggestions = [
        line.partition("#")[0].split()[1:] for line in result.stdout.splitlines() if line.startswith("  rlcli ")
    ]
    assert len(suggestions) == 3
    for suggestion in suggestions:
        rlcli(*suggestion)


def test_json_is_all_of_stdout_even_if_the_environment_prints():
    command = [sys.executable, "-m", "rlcli", "train", recipe(environment=toy("GlobalNoise")), "--json"]
    result = json.loads(subprocess.run(command, capture_output=True).stdout)
    assert {"run", "steps", "episodes", "return_mean", "return_std", "returns"} <= result.keys()
    assert rlcli_json("check", recipe(steps=0), status=2)["problems"][0]["key"] == "steps"


def test_filming_does_not_change_the_score_and_runs_at_real_speed():
    returns = train(environment={"id": "Pendulum-v1", "max_episode_steps": 20}, evaluation={"episodes": 3})["returns"]
    assert rlcli_json("eval", "run", "--video", "clips/swing.mp4")["returns"] == returns
    with av.open("clips/swing.mp4") as video:
        assert video.duration / 1e6 == pytest.approx(2 * 20 * 0.05, abs=0.06)
    assert "--force" in refusal("eval", "run", "--video", "clips/swing.mp4")


def test_an_environment_that_cannot_render_is_refused_a_film():
    train(environment=toy())
    assert "cannot be filmed" in refusal("eval", "run", "--video", "toy.mp4")
    assert not Path("toy.mp4").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train"], "Name a recipe"),
        (["train", "cartpole-pp"], "Did you mean cartpole-ppo?"),
        (["train", "cartpole-ppo", "--set", "gamma"], "KEY=VALUE"),
        (["train", "cartpole-ppo", "--continue"], "needs --out"),
        (["train", "cartpole-ppo", "--resume", "x"], "Leave out RECIPE"),
        (["eval", "."], "is not a run"),
        (["eval", "run", "--episodes", "0"], "from 1 to"),
        (["new", "--from", "nothing"], "not a recipe file"),
        (["verify", "pong-dqn"], "makes no claim"),
    ],
)
def test_wrong_arguments(arguments, cause):
    assert cause in refusal(*arguments)


def test_a_recipes_text_stays_text():
    output = rlcli("train", recipe(name="[bold]x[/] \x1b[2J")).stderr
    assert "[bold]x[/]" in output and "\x1b" not in output


@pytest.mark.parametrize("source", [[], ["--from", "hopper-ppo"], ["--from", "recipe.yaml"]])
def test_new_writes_a_valid_recipe(source):
    recipe()
    rlcli("new", "robots/first", *source)
    assert ": valid" in rlcli("check", "robots/first.yaml").stdout
    assert Path("robots/rlcli.schema.json").is_file()
    assert "--force" in refusal("new", "robots/first.yaml")


def test_the_schema_takes_what_rlcli_takes_and_describes_every_key():
    schema = json.loads(rlcli("schema").stdout)
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    for name, path in bundled_recipes().items():
        validator.validate(read_yaml(path, name, []))
    validator.validate(json.loads(json.dumps(rlcli_json("check", "cartpole-memory")["recipes"][0]["resolved"])))
    validator.validate({"algorithm": "ppo", "steps": "100_000", "stages": [{"environment": {"normalize": True}}]})
    for wrong in (
        {"algorithm": {"name": "ppo", "tau": 1}},
        {"algorithm": {"name": "sac", "gamma": 2}},
        {"reward": {"name": "gail", "eta": 1}},
        {"reward": {"bonuses": ["gail"]}},
        {"steps": 0},
        {"step": 1},
    ):
        assert not validator.is_valid(wrong), wrong
    for name, model in [("recipe", schema), *schema["$defs"].items()]:
        for key, field in model.get("properties", {}).items():
            assert {"description", "const"} & field.keys() or "/properties/" in field.get("$ref", ""), (name, key)


def test_list_and_doctor():
    listed = rlcli_json("list")
    assert "trpo" in [entry["name"] for entry in listed["algorithms"]]
    assert {"name": "FetchReach-v4"} in rlcli_json("list", "environments")["environments"]
    assert rlcli_json("doctor")["checks"]["mujoco"] == {"ok": True, "detail": "Hopper-v5 runs"}


def test_the_shell_completes_recipe_names():
    variables = {"_RLCLI_COMPLETE": "complete_bash", "COMP_WORDS": "rlcli train hop", "COMP_CWORD": "2"}
    completed = subprocess.run(
        [sys.executable, "-m", "rlcli"], env=os.environ | variables, capture_output=True, text=True
    )
    assert completed.stdout.split() == ["hopper-adr", "hopper-gail", "hopper-ppo", "hopper-quick", "hopper-robust"]


def test_the_live_display_shows_progress_and_a_rising_curve():
    display, console = LiveDisplay(), Console(width=80, record=True)
    display.stage_started(Path("run"), "pole", 0, 1000, "step")
    for step in range(1, 6):
        display.progressed(100 * step)
        display.logged({"return_mean": 10 * step})
    console.print(display)
    _, bar, top, *_, bottom, status = console.export_text().splitlines()
    assert "500/1,000 steps" in bar and "left" in bar
    assert (top.strip(), bottom.strip(), status.strip()) == ("50 │    █", "10 │▁████", "training return 50.0")
