"""A real Ray cluster of two nodes on this machine. They are started in other folders than the sweep's."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import QUICK_DQN, assert_same_run, fussy_fault, recipe, rlcli, toy


@pytest.fixture
def two_nodes(tmp_path, monkeypatch):
    # On the loopback alone, and with no token in the user's home.
    for name, value in {
        "USAGE_STATS_ENABLED": 0,
        "ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "AUTH_MODE": "token",
        "AUTH_TOKEN": "a" * 32,
    }.items():
        monkeypatch.setenv(f"RAY_{name}", str(value))
    from ray.cluster_utils import Cluster

    small = {"num_cpus": 1, "object_store_memory": 100 * 2**20}
    # Ray's worker is the parent of the process that trains.
    with fussy_fault("SIGKILL parent"):
        cluster = Cluster()
        for name, keywords in (("head", {"include_dashboard": False}), ("other", {})):
            (folder := tmp_path / name).mkdir()
            with monkeypatch.context() as there:
                there.chdir(folder)
                there.setenv("XDG_STATE_HOME", str(folder))
                cluster.add_node(**small, **keywords)
    yield cluster.address
    cluster.shutdown()


@pytest.mark.slow
def test_a_sweep_gives_the_same_weights_as_a_local_one_though_a_worker_is_killed(two_nodes):
    environment, sweep = toy("Fussy"), {"grid": {"algorithm.gamma": [0.5, 0.9]}}
    recipe(environment=environment, algorithm=QUICK_DQN | {"name": "sac"}, checkpoint_every=32, threads=1, sweep=sweep)
    command = [sys.executable, "-m", "rlcli", "sweep", "recipe.yaml", "--out", "there", "--ray", two_nodes, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert Path("once.done").exists() and "lost its worker, and goes on from its last checkpoint" in done.stderr
    rlcli("sweep", "recipe.yaml", "--out", "here")
    runs = json.loads(done.stdout)["runs"]
    assert len(runs) == 2 and all(run["exact"] for run in runs)
    for run in runs:
        here = run["run"].replace("there", "here")
        assert_same_run(run["run"], here)
        names = [sorted(str(path.relative_to(top)) for path in Path(top).rglob("*")) for top in (run["run"], here)]
        assert names[0] == names[1]


def test_an_address_with_no_cluster_is_refused_at_once():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        command = [sys.executable, "-m", "rlcli", "train", recipe(seeds=2), "--ray", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "no cluster answers" in done.stderr and not Path("runs").exists()
