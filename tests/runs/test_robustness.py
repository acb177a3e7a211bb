from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.commands import refusal, rlcli, rlcli_json, rows, train
from support.worlds import declared

# One step under a steady force of 6 N, which pays the speed that it gives a 2 kg ball in 0.02 s.
BALL = """<mujoco><option gravity="0 0 0"/><worldbody><body name="ball"><joint name="x" type="slide" axis="1 0 0"/>
<geom size="0.1" mass="2"/></body></worldbody><actuator><motor joint="x" ctrlrange="-1e-9 1e-9"/></actuator></mujoco>"""
FORCE = {"parameter": "push", "set": [6, 0, 0]}


@pytest.fixture(autouse=True)
def _run(_own_folder):
    environment = declared(BALL, rewards={"speed": "50 * qvel[0]"}, max_episode_steps=1)
    entries = [FORCE, {"parameter": "body_mass", "scale": {"uniform": [0.5, 2]}}]
    scenarios = {"pushed": {"randomization": [FORCE]}, "still": {"randomization": None}}
    train(environment=environment, randomization=entries, steps=32, evaluation={"episodes": 3, "scenarios": scenarios})


def test_scenarios_stand_side_by_side_and_the_draws_explain_each_return():
    result = rlcli_json("eval", "run", "--draws", "run/draws.csv")
    assert [result["scenarios"][name]["return_mean"] for name in ("pushed", "still")] == pytest.approx([3, 0], abs=1e-6)
    drawn = [row for row in rows("run", "draws.csv") if row["scenario"] == "default"]
    assert [float(row["return"]) for row in drawn] == result["returns"] and len(set(result["returns"])) == 3
    assert [6 / float(row["body_mass/ball"]) for row in drawn] == pytest.approx(result["returns"])
    assert rlcli_json("eval", "run", "--set", "randomization=[]")["return_mean"] == pytest.approx(0, abs=1e-6)


def test_a_map_over_two_parameters():
    axes = ["--map", "body_mass:ball.set=1,2,3", "--map", "push.set=0:12:3"]
    found = rlcli_json("eval", "run", *axes, "--plot", "map.png")["map"]
    np.testing.assert_allclose(found["return_mean"], [[0, 6, 12], [0, 3, 6], [0, 2, 4]], atol=1e-5)
    assert len(np.unique(np.asarray(Image.open("map.png")).reshape(-1, 4), axis=0)) > 100
    assert "Down: body_mass of ball, set. Across: push, set" in rlcli("eval", "run", *axes).stdout


def test_a_map_over_one_parameter_varies_a_scenario():
    found = rlcli_json("eval", "run", "--scenario", "default", "--map", "body_mass=0.5:1.5:3", "--plot", "map.svg")[
        "map"
    ]
    assert found["return_mean"] == pytest.approx([6, 3, 2]) and Path("map.svg").stat().st_size


def test_refusals():
    for axes, message in (
        (["body_mass"], "is not such as"),
        (["body_mass=1:2:500"], "up to 50 values"),
        (["body_mass=-1:1"], "--map  the body_mass of ball could become -2"),
        (["body_mass:bal=1,2"], "Did you mean ball?"),
        (["mass=1,2"], "there is no parameter called mass"),
        (["body_mass=nan,1"], "must be a number"),
        (["gravity=1,2"] * 3, "one or two axes"),
    ):
        assert message in refusal("eval", "run", *(f"--map={axis}" for axis in axes))
    assert "Give its axes with --map" in refusal("eval", "run", "--plot", "map.png")
    assert "must end in .csv" in refusal("eval", "run", "--draws", "draws.txt")
