from pathlib import Path

import numpy as np
from gymnasium import spaces

from rlcli.demonstrations.summary import describe
from support.toys import space


def test_narrow_observations_are_listed_beside_their_bounds(arrays, read, make_task):
    np.savez("a.npz", **arrays)
    task = make_task(spaces.Box(np.float32([-np.inf, 0]), np.float32([np.inf, 11])))
    assert describe(read("a.npz", task), task) == [
        ("episodes", "2, with 5 steps"),
        ("lengths", "2 to 3, mean 2.5"),
        ("returns", "3 to 12, mean 7.5"),
        ("endings", "1 terminated, 1 truncated"),
        (
            "observations",
            "0 to 12 (unbounded); 0.5 to 12.5 (bounds 0 to 11); "
            "outside the bounds in 2 of 5 steps, as at [1]: 0.5 to 12.5 (bounds 0 to 11)",
        ),
        ("actions", "-1 to 1 (bounds -2 to 2)"),
    ]


def test_wide_observations_are_summed_up(read, make_task):
    task = make_task(spaces.Dict(camera=space("small_image"), joints=spaces.Box(-9, 9, (5,))), space("offset"), 9)
    observations = {"obs/camera": np.full((4, 16, 16, 3), 7), "obs/joints": np.eye(4, 5)}
    np.savez("a.npz", acts=[1, 1, -1, 1], **observations)
    assert dict(describe(read("a.npz", task), task)) == {
        "episodes": "1, with 4 steps",
        "lengths": "4",
        "returns": "not recorded",
        "endings": "not recorded (see `ends`); 1 with no final observation",
        "observations/camera": "16x16x3 images, 7 to 7 (bounds 0 to 255)",
        "observations/joints": "5 values, 0 to 1 (bounds -9 to 9)",
        "actions": "-1 in 25%, 0 in 0%, 1 in 75%",
    }


def test_it_lists_a_logs_columns_in_the_order_read(read, make_task):
    Path("log.csv").write_text("Act,obs_10,note,obs_2\n0,1,,2\n")
    assert dict(describe(read("log.csv"), make_task()))["columns"] == "observations: obs_2, obs_10; actions: Act"
