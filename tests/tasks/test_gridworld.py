from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from rlcli.tasks.block_world import BlockWorld
from rlcli.tasks.gridworld import Gridworld
from support.commands import recipe, refusal

SMALL_BLOCKS = {"size": 8, "block": 2}
TASKS = [("Gridworld", {}), ("Bandit", {}), ("BlockWorld", SMALL_BLOCKS)]


@pytest.mark.parametrize(("name", "kwargs"), TASKS)
def test_it_follows_gymnasiums_rules(name, kwargs):
    check_env(gym.make(f"rlcli/{name}-v0", render_mode="rgb_array", **kwargs).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("name", "kwargs"), TASKS)
def test_its_steps_follow_its_model(name, kwargs):
    env, outcomes, trials = gym.make(f"rlcli/{name}-v0", **kwargs).unwrapped, Counter(), 3000
    env.reset(seed=0)
    for _ in range(trials):
        state = env.reset()[0]
        outcome = env.step(3)[:3]
        assert outcome in [listed[1:] for listed in env.P[state][3]]
        outcomes[outcome[0] - state, outcome[2] * outcome[1]] += 1 / trials
    for state, start in enumerate(env.initial_state_distrib):
        for chance, following, reward, ends in env.P[state][3]:
            outcomes[following - state, ends * reward] -= start * chance
    assert max(map(abs, outcomes.values())) < 0.025


def test_a_move_slips_to_either_side_and_a_wall_stops_it():
    assert sorted(Gridworld().P[6][2]) == [(0.1, 2, -0.04, False), (0.1, 10, -0.04, False), (0.8, 7, -1, True)]
    assert (0.8, 6, -0.04, False) in Gridworld().P[6][0]


@given(
    gap=st.sampled_from(["", " ", "  ", "\t", "\u00a0"]),
    indent=st.sampled_from(["", "   ", "\t"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    case=st.sampled_from([str.lower, str.upper]),
    lead=st.sampled_from(["", "\ufeff", "\n"]),
    form=st.sampled_from([str, lambda text: text.replace(" ", "").split("\n"), lambda text: [text]]),
)
def test_a_map_is_the_same_however_it_was_saved(gap, indent, newline, case, lead, form):
    text = lead + "".join(indent + gap.join(case(row)) + newline for row in ("...G", ".#.X", "S..."))
    assert Gridworld(form(text)).P == Gridworld().P


def test_symbols_may_be_the_users_own():
    env = Gridworld([["s", 1, "$"]], rewards={1: -3, "$": 7}, terminal="$", slip=0)
    env.reset()
    assert [env.step(2)[1:3] for _ in range(2)] == [(-3, False), (7, True)]


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"map": "S..\n\n.G"}, "row 2: it has 2 cells, and row 1 has 3"),
        ({"map": ["S..", ".?G"]}, "row 2, column 2: '?' is no known symbol"),
        ({"map": "S...\n.. G"}, "row 2: spaces part only some"),
        ({"map": ["S . .", ". . G"]}, "loses all from its first wall"),
        ({"map": "maze.txt"}, "no file"),
        ({"map": ["S..", None]}, "row 2: YAML read it as nothing"),
        ({"map": ["S..", 101]}, "row 2: YAML read it as 101"),
        ({"map": ". . G S . ."}, "Write a block after"),
        ({"map": ["..G"]}, "no start"),
        ({"map": "\n"}, "no rows"),
        ({"map": 3}, "must be a list of rows"),
        ({"map": ["S" * 513]}, "at most 512"),
        ({"rewards": {"goal": 1}}, "one character"),
        ({"rewards": {"g": 1, "G": 2}}, "twice"),
        ({"rewards": {"G": "much"}}, "must be a number"),
        ({"terminal": "Q"}, "a symbol with a reward"),
        ({"slip": 1.5}, "slip must be a number from 0 to 1"),
    ],
)
def test_a_malformed_world_is_refused_with_its_cause(kwargs, message):
    environment = {"id": "rlcli/Gridworld-v0", "kwargs": kwargs}
    assert message in " ".join(refusal("check", recipe(environment=environment, algorithm="sarsa")).split())


@pytest.mark.parametrize("seed", range(5))
def test_the_block_worlds_reward_is_sparse_and_constant_in_a_block(seed):
    env = BlockWorld(weights_seed=seed)
    assert 2 <= np.count_nonzero(env.weights) < 20 and env.weights.sum() == pytest.approx(1)
    row, column = np.divmod(np.arange(128**2), 128)
    assert (env.pay(row * 128 + column, None) == env.weights[row // 16 * 8 + column // 16]).all()


def test_blocks_must_fill_the_world():
    with pytest.raises(ValueError, match="multiple of block"):
        BlockWorld(size=10, block=4)
