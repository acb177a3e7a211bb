from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rlcli.demonstrations.pairs import read_pairs
from rlcli.errors import SettingError

HEADER = "first_episode,first_step,second_episode,second_step,preferred\n"


@pytest.fixture
def demonstrations(arrays, read):
    np.savez("a.npz", **arrays)
    return read("a.npz")


def pairs(text, demonstrations):
    Path("pairs.csv").write_text(text, encoding="utf-8")
    return tuple(array.tolist() for array in read_pairs(Path("pairs.csv"), demonstrations, 2))


def test_pairs(demonstrations):
    text = HEADER + "0,1,1,0,first\n1,1.0,0,,second\n0,0,1,1e0,equal\n"
    expected = [[[0, 1], [1, 0]], [[1, 1], [0, 0]], [[0, 0], [1, 1]]], [1, 0, 0.5]
    assert pairs(text, demonstrations) == expected
    saved = "\ufeffMy labels\n\n" + text.upper().replace(",", "; ").replace("_", " ").replace(".", ",")
    assert pairs(saved, demonstrations) == expected
    assert pairs("preferred,second_episode,first_episode\nsecond,0,1", demonstrations) == ([[[1, 0], [0, 0]]], [0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,0,2,0,first", "line 2: `second_episode` is 2, but the episodes are numbered 0 to 1."),
        (HEADER + "0,2,1,0,first", "line 2: `first_step` is 2, but the steps of episode 0 are numbered 0 to 1."),
        (HEADER + "0,0,1,2,first", "line 2: a fragment of 2 steps from step 2 runs past the end of episode 1"),
        (HEADER + "\n0,-1,1,0,first", "line 3: `first_step` is '-1'"),
        (HEADER + "0,1.000,1,0,first", "line 2: `first_step` is '1.000'"),
        (HEADER + "0,0,1,0,1", "line 2: `preferred` is '1', but must be first, second or equal."),
        (HEADER.replace("second_step", "second_stp"), "line 1: the header has no column `second_step`"),
        (HEADER.replace("step", "start"), "line 1: the header has no column `first_step`"),
        (HEADER, "line 1: no rows follow the header."),
    ],
)
def test_bad_pairs(text, message, demonstrations):
    with pytest.raises(SettingError) as caught:
        pairs(text, demonstrations)
    assert caught.value.key == "pairs" and str(caught.value).startswith(f"pairs.csv, {message}")


def test_no_fragment_outruns_an_episode_whose_ending_is_open(demonstrations):
    with pytest.raises(SettingError, match="ends: terminated"):
        pairs(HEADER + "0,1,1,0,first", replace(demonstrations, terminated=None))


def test_a_missing_file(demonstrations):
    with pytest.raises(SettingError, match="No such file"):
        read_pairs(Path("none.csv"), demonstrations, 2)
