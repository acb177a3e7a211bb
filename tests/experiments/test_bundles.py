import json
import shutil
import zipfile
from pathlib import Path

import pytest

import rlcli as api
from support.commands import QUICK_PPO, policy_bytes, recipe, refusal, rlcli, rlcli_json, toy, train
from support.made_up import rescore


def members(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(contents):
    with zipfile.ZipFile("altered.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return "altered.zip"


@pytest.mark.parametrize("large", [False, True], ids=["small inputs", "inputs that the run left in place"])
def test_a_bundle_reproduces_bit_for_bit_after_its_originals_are_gone(large, monkeypatch, tmp_path):
    if large:
        monkeypatch.setattr("rlcli.runs.inputs._MOST_COPIED_BYTES", 0)
    train("teacher", environment="Pendulum-v1")
    rlcli("record", "teacher", "--out", "shown/episodes.npz")
    train(
        environment="Pendulum-v1",
        init="teacher",
        demonstrations="shown/episodes.npz",
        randomization=[{"parameter": "attribute", "names": ["m"], "scale": {"uniform": [0.5, 2]}}],
        stages=[
            {"name": "clone", "algorithm": {"name": "bc", "n_epochs": 1}},
            {"name": "infer", "reward": "airl", "algorithm": QUICK_PPO},
            {"name": "adapt", "reward": {"name": "saved", "from": "infer"}},
        ],
    )
    rlcli("pack", "run", "--out", tmp_path / "shared.zip")
    weights, makers = policy_bytes("run"), Path.cwd()
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(makers)
    assert not [name for name, content in members("shared.zip").items() if str(makers.parent).encode() in content]
    result = rlcli_json("reproduce", "shared.zip", "--out", "again")
    assert (result["verdict"], result["differences"], result["install"]) == ("identical", {}, None)
    assert policy_bytes("again/seed-0") == weights
    rlcli("export", "shared.zip", "--reward", "--out", "reward.pt2")


def test_a_bundle_of_seeds_opens_directly_and_a_changed_result_is_different():
    train("start")
    trained = rlcli_json("train", recipe(init="start"), "--seeds", 4, "--out", "set")
    rlcli("pack", "set", "--out", "set.zip")
    returns = [run["returns"] for run in trained["runs"]]
    assert [run["returns"] for run in rlcli_json("eval", "set.zip")["runs"]] == returns
    assert rlcli_json("eval", "set.zip/seed-2")["returns"] == returns[2]
    assert rlcli_json("report", "set.zip")["scores"] == rlcli_json("report", "set")["scores"]
    assert "set.zip holds several runs. Name one, such as set.zip/seed-0" in refusal(
        "export", "set.zip", "--out", "p.pt2"
    )
    assert api.load("set.zip/seed-1").predict([0, 0, 0, 0]) in (0, 1)
    train("onwards", init="set.zip/seed-1")
    assert Path("onwards/inputs/init.safetensors").read_bytes() == policy_bytes("set/seed-1")

    def verdict(original, status=0):
        return rlcli_json("reproduce", original, "--out", "again", "--continue", status=status)

    assert verdict("set.zip")["verdict"] == "identical"
    rescore("set/seed-0", trained["runs"][0]["return_mean"] + 0.5)
    manifest = json.loads(Path("set/seed-0/manifest.json").read_text())
    manifest["versions"] |= {"torch": "2.0.1+cpu", "numpy": "1.26; rm -rf ~"}
    Path("set/seed-0/manifest.json").write_text(json.dumps(manifest))
    found = verdict("set")
    assert (found["verdict"], found["install"]) == ("consistent", "pip install torch==2.0.1 numpy==1.26")
    assert found["differences"]["torch"]["original"] == "2.0.1+cpu"
    assert verdict("set/seed-0")["verdict"] == "inconclusive"
    (more,) = rlcli_json("reproduce", "set/seed-1", "--seeds", 3, "--out", "again", "--continue")["comparisons"]
    assert more["reproduced"] == [run["return_mean"] for run in trained["runs"][1:]]
    for seed in range(4):
        rescore(f"set/seed-{seed}", 1000.0 + seed)
    assert verdict("set", status=1)["verdict"] == "different"


def test_a_models_files_travel(monkeypatch, tmp_path):
    monkeypatch.setattr("rlcli.runs.inputs._MOST_COPIED_BYTES", 0)
    Path("robot/parts").mkdir(parents=True)
    shutil.copy(Path(api.__file__).parent / "environments/robots/models/puck.xml", "robot/parts")
    Path("robot/scene.xml").write_text('<mujoco><include file="parts/puck.xml"/></mujoco>')
    task = {"model": "robot/scene.xml", "observations": ["qpos"], "rewards": {"x": "qpos[0]"}, "max_episode_steps": 9}
    returns = train(environment=task)["returns"]
    rlcli("pack", "run", "--out", "robot.zip")
    shutil.rmtree("robot")
    assert rlcli_json("eval", "robot.zip")["returns"] == returns


def test_nothing_in_a_bundle_runs_without_trust_even_for_its_maker():
    train(environment=toy())
    rlcli("pack", "run", "--out", "own.zip")
    for command in ("eval", "reproduce"):
        assert "own.zip runs its own Python. Unzip it" in refusal(command, "own.zip")
    assert "--trust-code" in refusal("report", "own.zip", "--out", "page.html", "--video")
    rlcli("report", "own.zip", "--out", "page.html")
    assert rlcli_json("reproduce", "own.zip", "--trust-code")["verdict"] == "identical"


def test_a_damaged_bundle_is_refused_by_the_name_of_the_file(monkeypatch):
    train()
    rlcli("pack", "run", "--out", "good.zip")
    good, whole, policy = members("good.zip"), Path("good.zip").read_bytes(), "checkpoints/best/policy.safetensors"
    index = json.loads(good["bundle.json"])

    def listing(name):
        return good | {"bundle.json": json.dumps(index | {"files": index["files"] | {name: index["files"][policy]}})}

    for contents, cause in [
        (good | {"metrics.csv": b"step\n"}, "metrics.csv fails its hash"),
        ({name: x for name, x in good.items() if name != policy}, f"{policy} is missing"),
        (good | {"inputs/extra.py": b""}, "inputs/extra.py has been added"),
        (listing("../outside"), "../outside would lie outside it"),
        (listing(str(Path("outside").resolve())), "would lie outside it"),
        (listing("checkpoints"), "is both a file and a folder"),
        (good | {"bundle.json": b"{"}, "bundle.json cannot be read"),
        (good | {"bundle.json": json.dumps(index | {"format_version": 2})}, "from a newer rlcli"),
    ]:
        assert cause in refusal("eval", rewritten(contents))
    middle = whole.index(policy.encode(), whole.index(b"PK\x03\x04", 4)) + 1000
    Path("altered.zip").write_bytes(whole[:middle])
    assert f"is cut off in {policy}" in refusal("reproduce", "altered.zip")
    Path("altered.zip").write_bytes(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
    assert f"{policy} fails its hash" in refusal("report", "altered.zip")
    monkeypatch.setattr("rlcli.runs.bundle_files.MOST_BYTES", 1000)
    assert "over a bundle's limit" in refusal("eval", "good.zip")
    assert not Path("outside").exists()


def test_packing_refuses_a_path_of_this_machine_and_an_unfinished_run(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    train(description=f"See {Path.cwd()}/notes.txt")
    assert "description holds a path of this machine" in refusal("pack", "run", "--out", "run.zip")
    manifest = Path("run/manifest.json")
    manifest.write_text(manifest.read_text().replace('"finished"', '"interrupted"'))
    assert "is not finished" in refusal("pack", "run", "--out", "run.zip")
    assert not Path("run.zip").exists()
