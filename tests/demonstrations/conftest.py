from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from rlcli.demonstrations.reading import read_demonstrations
from rlcli.environments.facts import probe
from rlcli.environments.formats import ActionFormat, ObservationFormat
from rlcli.errors import SettingError
from rlcli.recipe.demonstrations import DemonstrationSettings
from rlcli.recipe.environment import Environment
from rlcli.trust import Imports


@pytest.fixture(scope="session")
def make_task():
    """By default: two numbers are observed, one action lies within ±2, and episodes last at most 3 steps."""
    pendulum, plane = probe(Environment(id="Pendulum-v1"), Imports()), spaces.Box(-100, 100, (2,))

    def make(observations=None, actions=None, limit=3):
        return replace(
            pendulum,
            observations=ObservationFormat(plane if observations is None else observations, 1),
            actions=pendulum.actions if actions is None else ActionFormat(actions),
            max_episode_steps=limit,
        )

    return make


@pytest.fixture(scope="session")
def read(make_task):
    def read(path=None, task=None, trust_code=False, memory=2**32, **keys):
        settings = DemonstrationSettings(path=path and str(Path(path).absolute()), **keys)
        return read_demonstrations(settings, task or make_task(), trust_code=trust_code, memory=memory)

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(*arguments, **keys):
        with pytest.raises(SettingError) as caught:
            read(*arguments, **keys)
        return f"{caught.value.key}: {caught.value}".replace(f"{Path.cwd()}/", "")

    return refusal


@pytest.fixture
def arrays():
    """As `rlcli record` writes them: an episode that terminates after 2 steps, and one that times out after 3."""
    return {
        "observations": np.array([[0, 0.5], [1, 1.5], [10, 10.5], [11, 11.5], [12, 12.5]]),
        "next_observations": np.array([[1, 1.5], [2, 2.5], [11, 11.5], [12, 12.5], [13, 13.5]]),
        "actions": np.array([[-1], [-0.5], [0], [0.5], [1]]),
        "rewards": np.array([1.0, 2, 3, 4, 5]),
        "terminations": np.array([0, 1, 0, 0, 0], bool),
        "truncations": np.array([0, 0, 0, 0, 1], bool),
    }


@pytest.fixture(scope="session")
def assert_the_two_episodes():
    def check(demonstrations, has_final=True):
        assert demonstrations.observations["obs"].dtype == demonstrations.actions.dtype == np.float32
        assert demonstrations.observations["obs"].tolist() == [[x, x + 0.5] for x in (0, 1, 10, 11, 12)]
        assert demonstrations.actions.tolist() == [[-1], [-0.5], [0], [0.5], [1]]
        assert demonstrations.lengths.tolist() == [2, 3]
        assert demonstrations.returns.tolist() == [3, 12]
        assert demonstrations.terminated.tolist() == [True, False]
        assert demonstrations.has_final.tolist() == [has_final] * 2
        finals = (2, 13) if has_final else (1, 12)
        assert demonstrations.final_observations["obs"].tolist() == [[x, x + 0.5] for x in finals]

    return check
