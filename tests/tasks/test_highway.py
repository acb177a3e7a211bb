import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlcli.tasks.highway import Highway
from rlcli.tasks.highway_traffic import EMPTY, LANES, STATES, Scene
from support.commands import recipe, refusal, rows, train


def test_it_is_a_sound_environment():
    check_env(gym.make("rlcli/Highway-v0", render_mode="rgb_array").unwrapped)
    assert "right_lane_nasty" in refusal(
        "check", recipe(environment={"id": "rlcli/Highway-v0", "kwargs": {"style": 1}})
    )


def test_a_state_gives_the_lane_and_the_gap_as_the_docs_say():
    scene = Scene.of(states := np.arange(STATES))
    assert (scene.state == states).all() and (scene.lane == states % 5).all()
    assert (scene.collides == (np.isin(states % 5, (1, 2, 3)) & (states // 5 % 11 == 7))).all()


def test_a_car_is_hit_once_in_three_steps_of_contact():
    env = Highway("nasty")
    env.reset(seed=0)
    env.scene = Scene(6, 0, [EMPTY, EMPTY, 5])
    assert [env.step(3)[1] for _ in range(9)] == [0, 0, 0, 0, 0, 1, 1, 1, 0]
    assert list(env.reward_term_totals().values()) == [1, 0, 0, 1, 8, 0]


def test_the_table_describes_the_steps():
    env, random = Highway(), np.random.default_rng(0)
    table = env.transition_table()
    pairs = table["state"].astype(int) * 5 + table["action"]
    assert np.allclose(np.bincount(pairs, table["probability"]), 1)
    order = np.argsort(keys := pairs * STATES + table["next_state"])
    keys, (state, _), surprise = keys[order], env.reset(seed=0), []
    for action in random.integers(5, size=2000).repeat(3):
        reached, reward, *_ = env.step(action)
        row = order[np.searchsorted(keys, (state * 5 + action) * STATES + reached)]
        assert [table[name][row] for name in ("state", "next_state", "reward")] == [state, reached, reward]
        state = reached
        surprise.append(-np.log(table["probability"][row]))
        first, last = np.searchsorted(keys, np.array([pairs[row], pairs[row] + 1]) * STATES)
        chances = table["probability"][order[first:last]]
        surprise[-1] += chances @ np.log(chances)
    # Outcomes are as surprising as the table expects only if they come with its chances.
    assert abs(np.mean(surprise)) < 3 * np.std(surprise) / len(surprise) ** 0.5


@pytest.mark.parametrize(
    ("style", "hits", "lanes"),
    [
        ("nice", (0, 0), ["right_lane", "middle_lane"]),
        ("nasty", (55, 85), []),
        ("right_lane_nice", (0, 0), ["right_lane", "right_shoulder"]),
        ("right_lane_nasty", (18, 32), ["right_shoulder", "right_lane"]),
        ("middle_lane", (18, 32), ["middle_lane"]),
    ],
)
def test_each_teacher_drives_in_its_style(style, hits, lanes):
    environment = {"id": "rlcli/Highway-v0", "kwargs": {"style": style}}
    train(environment=environment, algorithm="scripted", steps=None, evaluation={"episodes": 1})
    row = rows("run", "evaluations.csv")[-1]
    terms = {name: float(row[f"terms/{name}"]) for name in ("collisions", *LANES)}
    assert hits[0] <= round(1200 * terms.pop("collisions")) <= hits[1]
    assert sorted(terms, key=terms.get, reverse=True)[: len(lanes)] == lanes
    assert not lanes or sum(terms[lane] for lane in lanes) > 0.9
