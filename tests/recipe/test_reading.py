"""Recipes as people really save them."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlcli.recipe.schedules import Schedule
from rlcli.recipe.yaml_text import dump_yaml, parse_yaml
from support.commands import recipe, refusal, rlcli_json, train

CLEAN = """\
name: pole
environment: {id: CartPole-v1, n_envs: 2}
steps: 100000
algorithm:
  name: ppo
  learning_rate: 0.0003
  policy_kwargs: {net_arch: {pi: [8], vf: [8]}, activation_fn: relu}
"""
ORDINARY = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.replace("ppo", "PPO").replace("relu", "ReLU").replace("steps", "Steps").replace("CartP", "cartp"),
    "torch name": CLEAN.replace("relu", "nn.ReLU"),
    "exponents": CLEAN.replace("0.0003", "3e-4").replace("100000", "1e5"),
    "grouped digits": CLEAN.replace("100000", "100_000"),
    "zoo float": CLEAN.replace("100000", "!!float 1e5"),
    "anchors": CLEAN.replace("pi: [8], vf: [8]", "pi: &layers [8], vf: *layers"),
    "comments and markers": f"# é, 漢字\n\n---\n{CLEAN}\n\n...\n",
    "no version": CLEAN.replace("-v1", ""),
}


def resolved(file, *flags):
    return rlcli_json("check", file, *flags)["recipes"][0]["resolved"]


def written(text, file="r.yaml"):
    Path(file).write_bytes(text.encode() if isinstance(text, str) else text)
    return file


@pytest.mark.parametrize("variant", ORDINARY)
def test_an_ordinary_file_resolves_as_a_clean_one(variant):
    assert resolved(written(ORDINARY[variant], "mon robot é.yaml")) == resolved(written(CLEAN))


def test_every_fault_comes_at_once_with_its_line():
    text = "environment: CartPole-v9\nsteps: -5\nsteps: 7\n"
    text += "algorithm:\n  name: ppo\n  learning_rat: 1e-5\n  gamma: 2\nreward: gcll\n"
    lines = refusal("train", written(text)).splitlines()
    assert [line.split(": ")[0] for line in lines] == [
        "r.yaml:1  environment.id",
        "r.yaml:2  steps",
        "r.yaml:3  steps",
        "r.yaml:6  algorithm.learning_rat",
        "r.yaml:7  algorithm.gamma",
        "r.yaml:8  reward",
    ]
    assert "Did you mean CartPole-v1?" in lines[0]
    assert lines[3].endswith("ppo has no such setting. Did you mean learning_rate?")
    assert not Path("runs").exists()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("- a\n", "not a mapping"),
        ("environment:\n\tid: x\n", "not tabs"),
        (CLEAN.replace("steps: ", "steps:\xa0"), "no-break spaces"),
        (f"```yaml\n{CLEAN}```", "Remove the ``` lines"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("steps: !!python/object/apply:os.mkdir [made]\n", "plain data"),
        (CLEAN + "---\nsteps: 1\n", "second YAML document"),
        (CLEAN + "#" * 300_000, "limit of 256 KiB"),
        ("a: " + "[" * 5000, "limit of 32 levels"),
        (BOMB, "limit of 50,000 values"),
        (CLEAN + "extends: r.yaml\n", "leads back"),
        (CLEAN.replace("0.0003", ".nan"), "finite"),
        (CLEAN.replace("0.0003", "0,0003"), "must be a number"),
        (CLEAN.replace("100000", "true"), "must be a number"),
        (CLEAN.replace("0.0003", "{linear: [1, 0], cosine: [1, 0]}"), "one of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(text, cause):
    assert cause in refusal("check", written(text))
    assert not Path("made").exists()


@pytest.mark.parametrize("word", ["no", "No", "off", "false"])
def test_no_is_false(word):
    text = f"environment: {{id: FrozenLake-v1, kwargs: {{is_slippery: {word}}}}}\nalgorithm: ppo\nsteps: 1"
    assert resolved(written(text))["environment"]["kwargs"]["is_slippery"] is False
    assert "must be true or false" in refusal("check", written(text.replace(f": {word}", f": '{word}'")))


def test_extends_merges_mappings_replaces_lists_and_leaves_the_claim():
    Path("base").mkdir()
    algorithm = {"name": "ppo", "gamma": 0.5, "policy_kwargs": {"net_arch": [4, 4]}}
    recipe("base/a.yaml", algorithm=algorithm, evaluation={"episodes": 3, "expect": {"return": 9}})
    child = resolved(written("extends: base/a.yaml\nalgorithm: {policy_kwargs: {net_arch: [7]}}", "child.yaml"))
    assert (child["name"], child["algorithm"]["gamma"], child["algorithm"]["policy_kwargs"]["net_arch"]) == (
        "child",
        0.5,
        [7],
    )
    assert (child["evaluation"]["episodes"], child["evaluation"]["expect"]) == (3, None)
    assert resolved(written("extends: base/a.yaml\nalgorithm: a2c"))["algorithm"]["gamma"] == 0.99


def test_only_a_seed_engine_or_device_keeps_the_claim():
    assert resolved("cartpole-ppo", "--set", "seed=4", "--set", "device=cpu")["evaluation"]["expect"]["return"] == 475
    changed = resolved("cartpole-ppo", "--set", "algorithm.learning_rate=1e-5")
    assert (changed["algorithm"]["learning_rate"], changed["evaluation"]["expect"]) == (1e-5, None)


def test_a_resolved_recipe_trains_the_same_run():
    first = train(environment={"id": "Pendulum-v1", "normalize": True})
    assert rlcli_json("train", "run/recipe.yaml", "--out", "again")["returns"] == first["returns"]
    assert Path("again/recipe.yaml").read_text() == Path("run/recipe.yaml").read_text()


@pytest.mark.parametrize(
    ("shape", "values"),
    [
        ({"linear": [4, 0]}, [4, 3, 0]),
        ({"exponential": [16, 1]}, [16, 8, 1]),
        ({"cosine": [2, 0]}, [2, 1 + math.sqrt(0.5), 0]),
        ({"piecewise": [[0.1, 0], [0.4, 6], [0.5, 1]]}, [0, 3, 1]),
    ],
)
def test_schedules(shape, values):
    assert [Schedule(**shape).at(done) for done in (0, 0.25, 1.1)] == pytest.approx(values)


WORDS = st.text(max_size=8) | st.sampled_from(["no", "1e5", "1_0", "null", "~", "<<", "007", ".inf"])
SCALARS = st.none() | st.booleans() | st.integers(-(10**18), 10**18) | st.floats(allow_nan=False) | WORDS


@given(st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3)))
def test_what_is_written_reads_back(data):
    assert parse_yaml(dump_yaml({"key": data}), "text", []) == {"key": data}


def test_a_change_is_not_hidden_by_the_same_key_in_a_stage():
    recipe(stages=[{"name": "a", "steps": 500, "algorithm": {"gamma": 0.1}}, {"name": "b", "algorithm": "a2c"}])

    def stages(*arguments):
        return [(s["name"], s["steps"], s["algorithm"]["gamma"]) for s in resolved(*arguments)["stages"]]

    expected = [("a", 64, 0.5), ("b", 64, 0.99)]
    assert stages("recipe.yaml", "--set", "steps=64", "--set", "algorithm.gamma=0.5", "--set", "name=x") == expected
    assert stages(written("extends: recipe.yaml\nsteps: 64\nalgorithm: {gamma: 0.5}")) == expected
    assert stages("recipe.yaml", "--set", "stages.b.steps=7") == [("a", 500, 0.1), ("b", 7, 0.99)]
