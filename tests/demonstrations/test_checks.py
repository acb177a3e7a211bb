"""Endings, values and shapes, which every format shares."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from support.toys import space


def save(arrays):
    np.savez("a.npz", **arrays)
    return "a.npz"


@pytest.mark.parametrize(
    ("flags", "ends", "lengths", "terminated"),
    [
        ({"terminals": "001010", "timeouts": "001000"}, None, [3, 2, 1], [1, 1, 0]),
        ({"dones": "011001", "timeouts": "001000"}, None, [2, 1, 3], [1, 0, 1]),
        ({"dones": "001011"}, None, [3, 2, 1], [0, 1, 1]),
        ({"dones": "001011"}, "truncated", [3, 2, 1], [0, 0, 0]),
        ({"dones": "000010"}, None, [5, 1], [0, 0]),
        ({"terminals": "100001"}, None, [1, 3, 2], [1, 0, 1]),
        ({"terminals": "001001"}, None, [3, 3], [0, 0]),
        ({"timeouts": "010100"}, None, [2, 2, 2], None),
        ({"timeouts": "010100"}, "terminated", [2, 2, 2], [0, 0, 1]),
        ({}, "terminated", [3, 3], [0, 0]),
        ({"episode_starts": "100101"}, None, [3, 2, 1], None),
        ({"episode_starts": "100101"}, "terminated", [3, 2, 1], [0, 1, 1]),
        ({"episode_starts": "100101"}, "truncated", [3, 2, 1], [0, 0, 0]),
    ],
)
def test_endings(flags, ends, lengths, terminated, read):
    arrays = {key: np.array(list(text), int) for key, text in flags.items()}
    loaded = read(save(arrays | {"obs": np.zeros((6, 2)), "acts": np.zeros(6)}), ends=ends)
    assert loaded.lengths.tolist() == lengths
    assert (None if loaded.terminated is None else loaded.terminated.tolist()) == terminated


def test_unmarked_episodes_are_not_guessed(read, refusal):
    assert "nothing marks where episodes end" in refusal(save({"obs": np.zeros((5, 2)), "acts": np.zeros(5)}))
    assert read(save({"obs": np.zeros((6, 2)), "acts": np.zeros(5)})).lengths.tolist() == [5]


def test_one_extra_observation_closes_only_the_last_episode(arrays, read):
    arrays["observations"] = np.vstack([arrays["observations"], arrays.pop("next_observations")[-1:]])
    loaded = read(save(arrays))
    assert loaded.has_final.tolist() == [False, True]
    assert loaded.final_observations["obs"][:, 0].tolist() == [1, 13]


def test_jumps(arrays, read, refusal, assert_the_two_episodes):
    del arrays["terminations"], arrays["truncations"]
    assert "a.npz, episode 0, row 1: `next_observations` differs from the following row" in refusal(save(arrays))
    assert_the_two_episodes(read("a.npz", split_at_jumps=True, ends="terminated"))


@pytest.mark.parametrize(
    ("key", "index", "value", "message"),
    [
        ("observations", (3, 1), np.nan, "episode 1, row 3: `observations[1]` is nan"),
        ("observations", (1, 0), 1e300, "episode 0, row 1: `observations[0]` is 1e+300"),
        ("next_observations", (4, 0), np.inf, "episode 1, row 4: `next_observations[0]` is inf"),
        ("actions", (2, 0), -2.01, "episode 1, row 2: `actions[0]` is -2.01, outside the task's range, -2 to 2."),
        ("rewards", 1, np.nan, "episode 0, row 1: `rewards` is nan"),
        ("truncations", 4, 0.5, "episode 1, row 4: `truncations` is 0.5, but must be a whole number from 0 to 1."),
    ],
)
def test_bad_values(key, index, value, message, arrays, refusal):
    arrays[key] = arrays[key].astype(float)
    arrays[key][index] = value
    assert refusal(save(arrays)).startswith(f"path: a.npz, {message}")


@pytest.mark.parametrize(
    ("key", "values", "message"),
    [
        ("observations", np.zeros((5, 3)), "each row of `observations` has the shape (3,), but the task's is (2,)."),
        ("observations", np.zeros((4, 2)), "`observations` has 4 rows, for 5 actions in 2 episodes."),
        ("actions", np.zeros((5, 2)), "each row of `actions` has the shape (2,)"),
        ("actions", np.array(list("abcde")), "`actions` must hold real numbers"),
        ("actions", np.zeros((0, 1)), "`actions` has no rows."),
        ("actions", np.float32(1), "`actions` must be an array"),
        ("rewards", np.zeros(4), "`rewards` has 4 rows, for 5 actions."),
        ("terminations", np.zeros(6), "`terminations` has 6 rows, for 5 actions."),
    ],
)
def test_bad_shapes(key, values, message, arrays, refusal):
    del arrays["next_observations"]
    assert message in refusal(save(arrays | {key: values}))


@pytest.mark.parametrize("value", [2, -2, 0.5, np.nan])
def test_discrete_values_are_whole_and_in_range(value, refusal, make_task):
    task, bad = make_task(space("offset"), space("offset")), np.array([1, value])
    for key in ("obs", "acts"):
        message = refusal(save({"obs": np.zeros(2), "acts": np.zeros(2), key: bad}), task)
        assert message.endswith(f"row 1: `{key}` is {value}, but must be a whole number from -1 to 1.")


def test_images_are_not_rescaled_or_transposed(refusal, make_task):
    task = make_task(space("small_image"))
    assert "from 0 to 255" in refusal(save({"obs": np.full((1, 16, 16, 3), 0.5), "acts": [0]}), task)
    assert "has the shape (3, 16, 16)" in refusal(save({"obs": np.zeros((1, 3, 16, 16)), "acts": [0]}), task)


def test_rounded_actions_are_clipped_and_observations_left_alone(read):
    loaded = read(save({"obs": [[500, 0]], "acts": [2.0001]}))
    assert (loaded.observations["obs"].tolist(), loaded.actions.tolist()) == ([[500, 0]], [[2]])


def test_episodes_past_those_wanted_are_not_read(arrays, read):
    arrays["observations"][2] = np.nan
    loaded = read(save(arrays), episodes=1)
    assert (loaded.returns.tolist(), loaded.final_observations["obs"].tolist()) == ([3], [[2, 2.5]])


KINDS = ["box", "matrix", "offset", "multi_offset", "multi_binary"]


@given(
    kinds=st.tuples(st.sampled_from([*KINDS, "small_image", "tuple", "keyed"]), st.sampled_from(KINDS)),
    episodes=st.lists(st.tuples(st.integers(1, 7), st.booleans()), min_size=1, max_size=8),
    name=st.sampled_from(["a.npz", "a.h5", "a.csv"]),
    block=st.integers(1, 40),
    extra_rows=st.booleans(),
)
def test_round_trip_in_blocks_of_any_size(kinds, episodes, name, block, extra_rows, read, make_task):
    keyed = spaces.Dict(mode=space("offset"), joints=space("box"))
    task = make_task(keyed if kinds[0] == "keyed" else space(kinds[0]), space(kinds[1]), limit=9)
    lengths, terminated = map(np.array, zip(*episodes, strict=True))
    is_step = np.concatenate([[True] * length + [False] for length in lengths])
    is_last = np.roll(~is_step, -1)

    def sample(raw, count):
        raw.seed(block)
        return np.array([raw.sample() for _ in range(count)])

    seen = {key: sample(part.raw, len(is_step)) for key, part in task.observations.parts.items()}
    steps = {"actions": sample(task.actions.raw, len(is_step))}
    steps["terminated"] = is_last & np.repeat(terminated, lengths + 1)
    steps["truncated"] = is_last & ~steps["terminated"]
    stored = {key: values[is_step] for key, values in steps.items()}
    for key, values in seen.items():
        suffix = f"/{key}" if task.observations.keyed else ""
        stored[f"obs{suffix}"] = values if extra_rows else values[is_step]
        if not extra_rows:
            stored[f"next_obs{suffix}"] = np.roll(values, -1, axis=0)[is_step]
    write(name, stored, is_step if extra_rows else is_step[is_step])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rlcli.demonstrations.values._BLOCK_VALUES", block)
        patch.setattr("rlcli.demonstrations.tables._BLOCK_CELLS", block)
        loaded = read(name, task)
    assert (loaded.lengths.tolist(), loaded.terminated.tolist()) == (lengths.tolist(), terminated.tolist())
    assert loaded.has_final.all()
    np.testing.assert_array_equal(loaded.actions, stored["actions"].astype(loaded.actions.dtype), strict=True)
    for key, part in task.observations.parts.items():
        np.testing.assert_array_equal(loaded.observations[key], seen[key][is_step].astype(part.dtype), strict=True)
        np.testing.assert_array_equal(loaded.final_observations[key], seen[key][~is_step].astype(part.dtype))


def write(name, stored, is_step):
    if name.endswith(".npz"):
        np.savez(name, **stored)
    elif name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            file.update(stored)
    else:
        columns = []
        for key, values in stored.items():
            cells = np.full((len(is_step), values[0].size), "", object)
            cells[is_step if len(values) < len(is_step) else slice(None)] = values.reshape(len(values), -1).tolist()
            heading = key.replace("obs/", "")
            columns.append(
                [[heading if values.ndim == 1 else f"{heading}[{i}]" for i in range(cells.shape[1])], *cells]
            )
        Path(name).write_text("\n".join(",".join(map(str, row)) for row in np.hstack(columns)))
