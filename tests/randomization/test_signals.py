import numpy as np
import pytest

from support.commands import toy
from support.worlds import built, declared, rollout


def counting(**keys):
    """Observes the number of steps twice, and the torques."""
    return declared(observations=["[time, time] * 50", "torque"], max_episode_steps=5000, **keys)


def test_noise_and_bias_reach_only_the_named_entries():
    entries = [
        {"parameter": "observation_noise", "names": ["0"], "set": 0.5},
        {"parameter": "observation_bias", "names": ["torque"], "set": {"uniform": [1, 2]}},
    ]
    error = rollout(built(counting(), *entries), steps=2000) - rollout(built(counting()), steps=2000)
    assert error[:, 0].std() == pytest.approx(0.5, rel=0.05) and abs(error[:, 0].mean()) < 0.05
    assert not error[:, 1].any() and np.ptp(error[:, 2:], axis=0).max() < 1e-5
    assert 1 < error[0, 2] != error[0, 3] > 1


def test_an_observation_arrives_late_and_none_comes_from_the_episode_before():
    task = built(counting(), {"parameter": "observation_delay", "names": ["time\\[1\\]"], "set": 2})
    for _ in range(2):
        assert rollout(task, steps=4)[:, :2].round().T.tolist() == [[0, 1, 2, 3, 4], [0, 0, 0, 1, 2]]


def test_a_mask_hides_entries_by_chance():
    entries = [{"parameter": "observation_mask", "names": [name], "set": p} for name, p in (("0", 1), ("1", 0.25))]
    seen = rollout(built(counting(), *entries), steps=2000)[1:]
    assert not seen[:, 0].any() and (seen[:, 1] == 0).mean() == pytest.approx(0.25, abs=0.03)


def test_an_action_arrives_late_and_last_action_is_the_policys_own():
    task = built(declared(observations=["torque", "last_action"]), {"parameter": "action_delay", "set": 2})
    for _ in range(2):
        task.reset(0)
        seen = np.array([task.step(np.float32([n / 8, 0]))[0]["obs"] for n in range(1, 5)])
        assert seen[:, 0].tolist() == [0, 0, 1, 2] and (8 * seen[:, 2]).tolist() == [1, 2, 3, 4]


def test_action_noise_stays_within_the_bounds():
    task = built(counting(), {"parameter": "action_noise", "names": ["first"], "set": 0.25})
    task.reset(0)
    torques = np.array([task.step(np.float32([n % 2, 0]))[0]["obs"][2:] for n in range(2000)])
    assert torques[::2, 0].std() == pytest.approx(2, rel=0.08) and torques[:, 0].max() == 8 and not torques[:, 1].any()


@pytest.mark.parametrize("observations", ["discrete", "dict", "tuple", "image"])
def test_any_space_can_be_delayed(observations):
    environment = toy(kwargs={"observations": observations, "actions": "discrete"})
    late = [{"parameter": name, "set": 1} for name in ("observation_delay", "action_delay")]
    task, plain = built(environment, *late), built(environment)
    for key in task.observations.parts:
        np.testing.assert_array_equal(rollout(task, steps=3, key=key)[1:], rollout(plain, steps=3, key=key)[:-1])


def test_goals_are_spared_unless_they_are_named():
    task, plain = built(toy("Line"), {"parameter": "observation_bias", "set": 0.5}), built(toy("Line"))
    shifted = {key: bool((task.reset(0)[key] != plain.reset(0)[key]).any()) for key in task.observations.parts}
    assert shifted == {"observation": True, "achieved_goal": False, "desired_goal": False}
