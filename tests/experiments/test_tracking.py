"""The real clients: Weights & Biases offline, and MLflow on a local store."""

import json
import struct
from pathlib import Path

from rlcli.runs import tracking
from support.commands import assert_same_run, recipe, refusal, rlcli, rows, toy, toy_fault, train


def stop_and_resume(tracker):
    train("untracked", environment=toy(), log_every=32)
    with toy_fault("SIGTERM", at=40):
        rlcli("train", "recipe.yaml", "--out", "run", "--track", tracker, status=143)
    rlcli("train", "--resume", "run", "--track", tracker)
    assert_same_run("untracked", "run")
    return [(int(row["step"]), float(row["return_mean"])) for row in rows("run")]


def test_mlflow_gets_one_run_with_the_recipe_and_every_row(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('store.db').resolve()}")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    expected = stop_and_resume("mlflow")
    from mlflow import MlflowClient

    client = MlflowClient()
    (run,) = client.search_runs([client.get_experiment_by_name("rlcli").experiment_id])
    assert (run.info.status, run.data.params["algorithm.n_steps"]) == ("FINISHED", "32")
    assert [(m.step, m.value) for m in client.get_metric_history(run.info.run_id, "rollout/return_mean")] == expected
    assert "evaluation/default/return_mean" in run.data.metrics


def records_in(log, block=32768):
    """LevelDB's log format, after a header of seven bytes. A record may lie in pieces across blocks."""
    at, record = 7, b""
    while (at := at + (block - at % block) * (block - at % block < 7)) + 7 <= len(log):
        length, kind = struct.unpack_from("<4xHB", log, at)
        record, at = record + log[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield record
            record = b""


def test_wandb_gets_one_run_with_every_row(monkeypatch):
    for name, value in {
        "MODE": "offline",
        "ERROR_REPORTING": "false",
        "DIR": Path.cwd(),
        "CACHE_DIR": Path.cwd(),
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    expected = stop_and_resume("wandb")
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record

    wandb.teardown()
    logged, files = [], sorted(Path("wandb").glob("offline-run-*/*.wandb"))
    for path in files:
        for data in records_in(path.read_bytes()):
            items = Record.FromString(data).history.item
            logged.append({item.key or item.nested_key[0]: json.loads(item.value_json) for item in items})
    assert len({path.name for path in files}) == 1
    assert [(row["step"], row["rollout/return_mean"]) for row in logged if "rollout/return_mean" in row] == expected


def test_a_tracker_that_fails_midway_does_not_stop_training(monkeypatch):
    class Failing:
        def __init__(self, *_):
            pass

        def log(self, *_):
            raise ConnectionError("gone")

    monkeypatch.setitem(tracking._TRACKERS, "mlflow", Failing)
    assert rlcli("train", recipe(), "--track", "mlflow").stderr.count("Logging to mlflow failed") == 1
    assert "Did you mean wandb?" in refusal("train", "recipe.yaml", "--track", "wand")
