"""Stopping, failing and resuming."""

import errno
import json
import signal
from pathlib import Path
from unittest import mock

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rlcli.algorithms.sb3.base import SB3Learner
from rlcli.environments.task import Task
from rlcli.runs.folder import locked
from support.commands import (
    QUICK_DQN,
    QUICK_PPO,
    assert_same_run,
    recipe,
    refusal,
    rlcli,
    rlcli_json,
    rows,
    toy,
    toy_fault,
    train,
)


def manifest(run="run"):
    return json.loads(Path(run, "manifest.json").read_text())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("crash", "ConnectionError: the arm does not answer"), ("nan", "the reward nan"), ("exit", "SystemExit")],
)
def test_a_failing_environment_stops_the_run_and_the_logs_roll_back(fault, cause):
    train(out="whole", environment=toy(), steps=256, checkpoint_every=96)
    with toy_fault(fault, at=170):
        failure = rlcli("train", "recipe.yaml", "--out", "run", status=1).stderr
    assert cause in failure and "The last checkpoint is at step 96" in failure
    assert (manifest()["status"], rows("run")[-1]["step"], rlcli_json("eval", "run")["steps"]) == ("failed", "160", 96)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
    events = EventAccumulator("run/tensorboard").Reload().Scalars("rollout/return_mean")
    assert [event.step for event in events] == list(range(32, 257, 32))
    assert [event.value for event in events] == pytest.approx([float(row["return_mean"]) for row in rows("run")])


def test_nan_weights_stop_the_run_and_never_reach_a_checkpoint():
    rate = {"piecewise": [[0.4, 1e-3], [0.5, 1e30]]}
    file = recipe(
        environment="Pendulum-v1", algorithm=QUICK_PPO | {"learning_rate": rate}, steps=320, checkpoint_every=32
    )
    assert "became NaN" in rlcli("train", file, "--out", "run", status=1).stderr
    assert rlcli_json("eval", "run")["steps"] == 128


def test_a_full_disk_leaves_the_last_good_checkpoint():
    train(out="whole", algorithm=QUICK_DQN, checkpoint_every=32)
    write = Path.write_bytes

    def fill_up(path, content):
        if path.name == "state.safetensors" and Path("run/checkpoints/last").exists():
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with mock.patch.object(Path, "write_bytes", fill_up):
        assert "No space left on device" in rlcli("train", "recipe.yaml", "--out", "run", status=1).stderr
    assert rlcli_json("eval", "run")["steps"] == 32
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")


def test_a_kill_between_any_two_renames_leaves_a_run_that_resumes():
    class Killed(BaseException):
        pass

    train(out="whole", algorithm=QUICK_DQN, steps=64, checkpoint_every=32, evaluation={"episodes": 1, "every": 32})
    rename = Path.rename
    for fatal in range(1, 8):
        calls = iter(range(1, 100))

        def dying(path, target, fatal=fatal, calls=calls):
            if next(calls) == fatal:
                raise Killed
            return rename(path, target)

        with mock.patch.object(Path, "rename", dying), pytest.raises(Killed):
            rlcli("train", "recipe.yaml", "--out", f"run{fatal}")
        rlcli("train", "--resume", f"run{fatal}")
        assert_same_run("whole", f"run{fatal}")


def test_a_checkpoint_writes_only_the_new_part_of_the_buffer_and_drops_the_overwritten():
    train(algorithm=QUICK_DQN | {"buffer_size": 100}, steps=320, checkpoint_every=40)
    pieces = sorted(path.stem for path in Path("run/checkpoints/buffer").iterdir())
    assert pieces == ["0-199-240", "0-239-280", "0-279-320"]


@pytest.mark.parametrize(
    ("environment", "cause"), [(toy(replayable=None), "is not `replayable`"), (toy("Unseeded"), "did not repeat")]
)
def test_an_episode_that_cannot_be_replayed_marks_the_run_inexact(environment, cause):
    with toy_fault("SIGINT", at=40):
        rlcli("train", recipe(environment=environment), "--out", "run", status=130)
    assert manifest()["status"] == "interrupted"
    with mock.patch.object(Task, "replay", autospec=True, side_effect=Task.replay) as replay:
        assert cause in rlcli("train", "--resume", "run").stderr
    assert replay.called == bool(environment["replayable"])
    assert (manifest()["status"], manifest()["exact"]) == ("finished", False)


def test_a_run_keeps_its_threads_on_a_machine_with_other_cores():
    used, learn = [], SB3Learner.learn
    file = recipe(environment=toy())
    with toy_fault("SIGTERM", at=40), mock.patch("rlcli.compiler.pipeline.default_threads", return_value=2):
        rlcli("train", file, "--out", "run", "--continue", status=143)

    def watched(learner, *arguments):
        used.extend([torch.get_num_threads(), learner.setup.engine.threads])
        learn(learner, *arguments)

    with mock.patch.object(SB3Learner, "learn", watched):
        rlcli("train", file, "--out", "run", "--continue")
    assert set(used) == {2} == {manifest()["threads"]}


def test_continue_resumes_this_recipes_run_and_no_other():
    first = train()
    assert rlcli_json("train", "recipe.yaml", "--out", "run", "--continue") == first
    assert "differs in: algorithm.gamma" in refusal(
        "train", "recipe.yaml", "--out", "run", "--continue", "--set", "algorithm.gamma=0.5"
    )


def test_two_processes_cannot_write_one_run():
    train()
    with locked(Path("run")):
        assert "Another process" in refusal("train", "--resume", "run")
        assert "Another process" in refusal("train", "recipe.yaml", "--out", "run", "--force")
        rlcli("eval", "run")


def test_nothing_is_replaced_unasked_and_force_replaces_only_a_run():
    train()
    Path("run/notes.txt").write_text("mine")
    assert "holds a run" in refusal("train", "recipe.yaml", "--out", "run")
    assert "is not a run" in refusal("train", "recipe.yaml", "--out", ".", "--force")
    assert "is a file" in refusal("train", "recipe.yaml", "--out", "toys.py")
    rlcli("train", "recipe.yaml", "--out", "run", "--force", "--set", "init=run", "--set", "steps=32")
    assert (len(rows("run")), Path("run/notes.txt").read_text()) == (1, "mine")


def test_nothing_in_a_run_is_a_pickle_or_names_this_folder():
    train(environment=toy(kwargs={"actions": "discrete"}, normalize=True), algorithm=QUICK_DQN)
    contents = [path for path in Path("run").rglob("*") if path.is_file() and path.name != ".lock"]
    assert {path.suffix for path in contents} == {".json", ".yaml", ".csv", ".safetensors", ".py", ".rlcli"}
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in contents)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("manifest.json", '{"format_version": 99}', "newer rlcli"),
        ("manifest.json", "[", "damaged"),
        ("checkpoints/last/policy.safetensors", "", "damaged"),
        ("checkpoints/last/progress.json", "{", "damaged"),
        ("checkpoints/last/state.safetensors", "x", "damaged"),
        ("checkpoints/buffer/0-0-128.safetensors", "x", "damaged"),
    ],
)
def test_a_damaged_run_is_refused(file, content, cause):
    train(algorithm=QUICK_DQN)
    Path("run", file).write_text(content)
    assert cause in refusal("train", "--resume", "run", "--set", "steps=32")


def test_a_closed_terminal_checkpoints_first():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with toy_fault("SIGHUP", at=40):
        assert "at step 64" in rlcli("train", recipe(environment=toy()), status=129).stderr
    signal.signal(signal.SIGHUP, earlier)


def test_a_run_can_go_on_with_mended_code():
    sound = Path("toys.py").read_text()
    Path("toys.py").write_text(sound.replace("taken += 1", "taken += 1; assert Toy.steps_taken < 70"))
    rlcli("train", recipe(environment=toy(), checkpoint_every=32), "--out", "run", status=1)
    Path("toys.py").write_text(sound)
    assert "pass --set 'imports=" in rlcli("eval", "run").stderr
    assert rlcli_json("train", "--resume", "run", "--set", "imports=toys.py")["exact"] is False
    assert Path("run/inputs/toys.py").read_text() == sound
    assert "has changed" not in rlcli("eval", "run").stderr


def test_force_keeps_the_old_run_if_the_new_one_cannot_take_a_step():
    returns = train(environment="Pendulum-v1")["returns"]
    failure = rlcli("train", "recipe.yaml", "--out", "run", "--force", "--set", "environment.kwargs.g=9,81", status=1)
    assert "The environment failed" in failure.stderr
    assert rlcli_json("eval", "run")["returns"] == returns
