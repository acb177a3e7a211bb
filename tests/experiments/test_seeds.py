import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest

import rlcli as api
from rlcli.experiments.machines import ThisMachine
from rlcli.runs.manifest import Manifest
from support.commands import assert_same_run, fussy_fault, recipe, refusal, rlcli, rlcli_json, toy


def status(run):
    return json.loads(Path(run, "manifest.json").read_text())["status"]


def assert_as_alone(folder, seeds):
    for seed in seeds:
        rlcli("train", "recipe.yaml", "--set", f"seed={seed}", "--out", f"alone-{seed}")
        assert_same_run(f"alone-{seed}", f"{folder}/seed-{seed}")


def test_each_seed_gives_what_it_would_alone_and_the_claim_is_about_their_mean():
    def claiming(value):
        return recipe(seeds=[7, 0, 3], evaluation={"episodes": 2, "expect": {"return": value}})

    result = rlcli_json("train", claiming(0), "--out", "set")
    means = [run["return_mean"] for run in result["runs"]]
    assert [run["run"] for run in result["runs"]] == ["set/seed-7", "set/seed-0", "set/seed-3"]
    assert min(means) < result["return_mean"] == fmean(means) < max(means)
    assert_as_alone("set", [7, 0, 3])
    assert [run["return_mean"] for run in rlcli_json("eval", "set")["runs"]] == means
    assert "Name one, such as set/seed-0" in refusal("export", "set", "--out", "policy.onnx")
    assert "--resume set" in refusal("train", "recipe.yaml", "--out", "set")
    assert "differs in: evaluation.expect.return" in refusal("train", claiming(1), "--out", "set", "--continue")
    for value, exit_status in ((fmean(means), 0), (max(means), 1)):
        for path in Path("set").glob("*/checkpoints/last/progress.json"):
            progress = json.loads(path.read_text())
            progress["results"][0]["scores"]["default"]["expect"]["return"] = value
            path.write_text(json.dumps(progress))
        rlcli("train", "--resume", "set", status=exit_status)


@pytest.mark.parametrize(("fault", "cause"), [("crash", "the arm does not answer"), ("SIGKILL", "killed by signal 9")])
def test_a_seed_that_fails_leaves_the_others_and_the_set_resumes(fault, cause):
    recipe(environment=toy("Fussy"), checkpoint_every=32)
    with fussy_fault(fault):
        result = rlcli_json("train", "recipe.yaml", "--seeds", 2, "--jobs", 1, "--out", "set", status=1)
    ((failure,), (finished,)) = result["failures"], result["runs"]
    assert cause in failure["error"] and (failure["run"], finished["run"]) == ("set/seed-0", "set/seed-1")
    assert "set/seed-0  failed" in rlcli("report", "set").stdout
    assert len(rlcli_json("train", "--resume", "set")["runs"]) == 2
    assert_as_alone("set", [0, 1])


def test_a_signal_checkpoints_the_running_seeds_and_starts_no_other():
    command = [sys.executable, "-m", "rlcli", "train", recipe(environment=toy("Fussy"), steps=256)]
    with fussy_fault("SIGTERM parent"):
        stopped = subprocess.run([*command, "--seeds=2", "--jobs=1", "--out=set"], capture_output=True, text=True)
    assert stopped.returncode == 143 and "rlcli train --resume set" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert [status(f"set/seed-{seed}") for seed in (0, 1)] == ["interrupted", "waiting"]
    Path("set").rename("moved")
    assert len(api.resume("moved", jobs=1).runs) == 2
    assert_as_alone("moved", [0, 1])


def test_each_job_of_an_array_takes_one_run_and_survives_a_requeue():
    job = ["train", recipe(environment=toy("Fussy"), evaluation={"episodes": 2, "expect": {"return": 1e6}})]
    job += ["--seeds", 3, "--out", "set", "--index"]
    with fussy_fault("SIGTERM"):
        rlcli(*job, 2, status=143)
    assert "Resuming" in rlcli(*job, 2).stderr
    rlcli(*job, 0)
    assert "--array=0-2" in refusal(*job, 3)
    assert rlcli_json("report", "set")["left_out"] == [{"run": "set/seed-1", "status": "not started", "detail": ""}]
    rlcli("train", "recipe.yaml", "--set", "seed=2", "--out", "alone", status=1)
    assert_same_run("alone", "set/seed-2")


def test_force_replaces_every_run_once_a_new_one_has_a_checkpoint_and_keeps_the_users_files():
    def listing():
        return {
            str(path): path.read_bytes() for path in Path("set").rglob("*") if path.is_file() and path.name != ".lock"
        }

    for index in (0, 1):
        rlcli("train", recipe(environment=toy("Fussy")), "--seeds", "0,5", "--out", "set", "--index", index)
    Path("set/seed-0/notes.txt").write_text("mine")
    before, again = listing(), ["train", "recipe.yaml", "--out", "set", "--force"]
    assert "holds several runs. Add --seeds" in refusal(*again)
    assert "init is in set" in refusal(*again, "--seeds", 1, "--set", "init=set/seed-5")
    with fussy_fault("crash"):
        rlcli(*again, "--seeds", 1, status=1)
    assert listing() == before
    rlcli(*again, "--seeds", 1, "--set", "steps=32")
    assert sorted(path.name for path in Path("set").iterdir()) == ["experiment.json", "seed-0"]
    assert Path("set/seed-0/notes.txt").exists() and rlcli_json("report", "set")["scores"][0]["steps"] == 32


def test_seed_and_seeds_replace_one_another():
    Path("child.yaml").write_text(f"extends: {recipe(seeds=4)}\nseed: 9")

    def resolved(*arguments):
        written = rlcli_json("check", *arguments)["recipes"][0]["resolved"]
        return written.get("seeds") or written["seed"]

    assert resolved("recipe.yaml") == [0, 1, 2, 3]
    assert resolved("child.yaml") == resolved("recipe.yaml", "--set", "seed=9") == 9
    assert resolved("child.yaml", "--set", "seeds=[4,2]") == [4, 2]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"seeds": 0}, "a count from 1 to 1,000"),
        ({"seeds": 10**9}, "a count from 1 to 1,000"),
        ({"seeds": [1, 2, 1]}, "lists 1 twice"),
        ({"seeds": [-1]}, "greater than or equal to 0"),
        ({"seeds": 2, "seed": 1}, "Keep one"),
    ],
)
def test_wrong_seeds(keys, cause):
    assert cause in refusal("train", recipe(**keys))
    assert not Path("runs").exists()


def test_runs_share_a_machine_only_while_their_threads_and_memory_fit(monkeypatch):
    monkeypatch.setattr("rlcli.experiments.machines.usable_cores", lambda: 4)
    monkeypatch.setattr("rlcli.experiments.machines.total_memory", lambda: 10**10)

    def needing(threads, gigabytes):
        return Manifest(threads=threads, memory_bytes=gigabytes * 10**9, inputs={})

    machine = ThisMachine(None)
    assert machine._has_room_for(needing(8, 20))
    machine._busy["worker"] = needing(2, 4)
    assert [machine._has_room_for(needing(*need)) for need in ((2, 4), (3, 0), (1, 5))] == [True, False, False]
