"""Learned rewards, through every command."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load

import rlcli as api
from support.commands import (
    assert_same_run,
    policy_bytes,
    recipe,
    refusal,
    rlcli,
    rlcli_json,
    rows,
    toy,
    toy_fault,
    train,
)
from support.teaching import QUICK_BONUSES, demonstrate, paid_by, quick
from support.toys import Toy

VIME = {"bonuses": [{"name": "vime"} | QUICK_BONUSES["vime"]]}
SLOW = pytest.mark.slow


def keys_for(reward, algorithm, observations, actions):
    demonstrate(Toy(observations, actions))
    kwargs = {"observations": observations, "actions": actions}
    environment = toy(kwargs=kwargs, n_envs=2, normalize=True, max_episode_steps=9, frame_stack=2)
    keys = {"reward": VIME} if reward == "vime" else paid_by(reward, every=24)
    return keys | {
        "environment": environment,
        "algorithm": quick(algorithm),
        "steps": 112,
        "log_every": 40,
        "threads": 1,
    }


@pytest.mark.parametrize(
    "case",
    [
        ("gail", "dqn", "dict", "offset"),
        ("airl", "sac", "matrix", "matrix"),
        ("gcl", "trpo", "offset", "multi_offset"),
        ("preferences", "ppo", "multi_binary", "multi_binary"),
        ("vime", "ppo", "box", "box"),
        pytest.param(("gcl", "tqc", "dict", "box"), marks=SLOW),
        pytest.param(("gcl", "a2c", "box", "multi_binary"), marks=SLOW),
        pytest.param(("airl", "ppo", "image", "discrete"), marks=SLOW),
        pytest.param(("airl", "crossq", "box", "box"), marks=SLOW),
        pytest.param(("gail", "ars", "multi_discrete", "box"), marks=SLOW),
        pytest.param(("preferences", "td3", "image", "box"), marks=SLOW),
        pytest.param(("vime", "qrdqn", "discrete", "discrete"), marks=SLOW),
    ],
    ids="-".join,
)
def test_it_resumes_exactly_and_exports(case):
    file = recipe(**keys_for(*case))
    trained = rlcli_json("train", file, "--out", "whole")
    with toy_fault("SIGTERM", at=43):
        rlcli("train", file, "--out", "run", status=143)
    Path("shown.npz").unlink()
    assert rlcli_json("train", "--resume", "run")["exact"]
    assert_same_run("whole", "run")
    assert float(rows("run")[-1][f"{case[0]}/loss"])
    if case[0] == "vime":
        assert "has no learned reward" in refusal("export", "run", "--reward", "--out", "reward.onnx")
        return

    rlcli("record", "run", "--out", "played.npz")
    played, inputs = dict(np.load("played.npz")), {}
    for name, values in played.items():
        side, _, key = name.partition("/")
        name = {"observations": key or "obs", "next_observations": f"next_{key or 'obs'}"}.get(side, name)
        inputs[{"actions": "action", "terminations": "terminated"}.get(name, name)] = values.astype(np.float32)
    names = rlcli_json("export", "run", "--reward", "--out", "reward.onnx")["inputs"]
    (exported,) = onnxruntime.InferenceSession("reward.onnx").run(["reward"], {name: inputs[name] for name in names})
    before, after = (
        played.get(side, {key.partition("/")[2]: x for key, x in played.items() if key.startswith(f"{side}/")})
        for side in ("observations", "next_observations")
    )
    predicted = api.load_reward("run").predict(before, played["actions"], after, played["terminations"])
    np.testing.assert_allclose(exported, predicted, atol=1e-4)
    assert rlcli_json("eval", "run")["learned_return_mean"] == trained["learned_return_mean"]


@pytest.mark.parametrize(
    "case", [("airl", "ppo"), ("gcl", "ppo"), ("preferences", "sac"), ("vime", "sac")], ids="-".join
)
def test_the_engines_agree(case):
    for engine in ("auto", "reference"):
        train(engine, engine=engine, **keys_for(*case, "box", "box") | {"steps": 48})
    # A preference leaves the last bias free, and Adam turns its gradient's rounding into whole steps.
    free = {"reward.net.mlp.dense_final.bias": None}
    torch.testing.assert_close(*(load(policy_bytes(run)) | free for run in ("auto", "reference")), rtol=0, atol=1e-3)


def judged_by_a_scripted_teacher():
    """It prefers fragments whose first action entry is high."""
    arrays = demonstrate(Toy(), episodes=60)
    starts = np.append(0, np.flatnonzero(arrays["terminations"] | arrays["truncations"])[:-1] + 1)
    worth = [arrays["actions"][start : start + 2, 0].sum() for start in starts]
    pairs = np.random.default_rng(0).integers(60, size=(300, 2))
    lines = [f"{a};{b};{'First' if worth[a] > worth[b] else 'second'}" for a, b in pairs if a != b]
    Path("pairs.csv").write_text("\n".join(["first_episode;second_episode;preferred", *lines]))
    return {"name": "preferences", "pairs": "pairs.csv", "fragment": 2}


def test_a_file_of_pairs_teaches_a_reward_that_another_run_reuses():
    train("judged", environment=toy(), reward=judged_by_a_scripted_teacher(), demonstrations="shown.npz")
    reward, seen = api.load_reward("judged"), [0, 2, 2]
    assert reward.predict(seen, [0.8, 2, 2], seen) > reward.predict(seen, [-1.8, 2, 2], seen) + 1

    with pytest.raises(api.InputError, match=r"action has the shape \(\), where \(3,\)"):
        reward.predict(seen, 0.5, seen)

    keys = {"environment": toy(kwargs={"pay": -1}), "algorithm": quick("sac") | {"learning_rate": 0.01}, "steps": 400}
    train("reused", reward={"name": "saved", "from": "judged"}, **keys)
    shutil.rmtree("judged")
    assert api.load("reused").predict(seen)[0] > 0.3
    assert api.load_reward("reused").predict(seen, seen, seen) == reward.predict(seen, seen, seen)
    rlcli("train", "--resume", "reused", "--set", "steps=4")
    best = json.loads(Path("reused/checkpoints/best/score.json").read_text())
    assert best["merit"] == pytest.approx(np.mean(best["learned"]["returns"]))


def test_eval_shows_the_learned_reward_beside_the_tasks():
    algorithm = {"name": "ppo", "n_steps": 1000, "n_epochs": 1}
    reward = {"name": "preferences", "updates": 100, "fragment": 5, "teacher": "-reward"}
    train(environment="Pendulum-v1", algorithm=algorithm, reward=reward, steps=4000)
    assert rlcli_json("eval", "run")["reward_correlation"] < -0.8
    assert "learned return  correlation" in " ".join(rlcli("eval", "run").stdout.split("\n")).replace("   ", "  ")


def test_the_tasks_reward_does_not_choose_the_best_checkpoint():
    demonstrate(Toy())
    for pay in (1, -1):
        evaluation = {"every": 32, "episodes": 2}
        algorithm = quick("ppo") | {"learning_rate": 0.1}
        train(
            f"run{pay}",
            environment=toy(kwargs={"pay": pay}),
            algorithm=algorithm,
            evaluation=evaluation,
            **paid_by("gail"),
        )
    assert len({row["return_mean"] for row in rows("run1", "evaluations.csv")}) > 2
    assert policy_bytes("run1", "best") == policy_bytes("run-1", "best") == policy_bytes("run1")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reward": "gcl"}, "reward: gcl learns from demonstrations, and this recipe has none."),
        ({"demonstrations": "shown.npz"}, "demonstrations: neither ppo nor its reward learns from them."),
        ({"reward": "vime"}, "Write it as `reward: {bonuses: [vime]}`."),
        ({"algorithm": "gail"}, "Write it as `reward: gail`."),
        ({"reward": {"bonuses": [{"name": "vime", "etta": 1}]}}, "reward.bonuses[0].etta: vime has no such setting"),
        (paid_by("gail", bonuses=[{"name": "expression", "expression": "reward"}]), "which is hidden while gail"),
        (paid_by("gail", every=500), "reward.every: gail would learn nothing in 128 steps."),
        ({"reward": "obs[0]-1"}, 'For arithmetic, write {expression: "obs[0]-1"}.'),
        (paid_by("saved"), "reward.from: earlier is neither an earlier stage nor a run."),
        (paid_by("preferences", fragment=30), "reward.fragment: is longer than an episode"),
        (paid_by("gail") | {"demonstrations": "unmarked.npz"}, "demonstrations.ends: the episodes do not say why"),
        (paid_by("gcl") | {"environment": toy(max_episode_steps=20)}, "a demonstration was cut off after 9"),
        ({"reward": VIME, "environment": toy(kwargs={"observations": "image"})}, "has no network for images"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_refusals(keys, message):
    arrays = demonstrate(Toy())
    np.savez("unmarked.npz", obs=arrays["observations"][:3], acts=arrays["actions"][:3])
    assert message in refusal("train", recipe(**{"environment": toy(max_episode_steps=9)} | keys))


def test_further_steps_bring_further_comparisons():
    train(environment="Pendulum-v1", **paid_by("preferences"))
    assert float(rows("run")[-1]["preferences/comparisons"]) == 20
    rlcli("train", "--resume", "run", "--set", "steps=128")
    assert float(rows("run")[-1]["preferences/comparisons"]) == 40
