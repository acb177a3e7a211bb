"""Settings of the random policy."""

from typing import Literal

from rlcli.plugin import AlgorithmSettings


class Random(AlgorithmSettings):
    """Uniformly random actions, in evaluation too. It learns nothing. A plugin."""

    name: Literal["random"] = "random"

    learner = "rlcli_plugins.uniform.learner:RandomLearner"
    accelerates = ("collection", "update")
    stochastic = True
    hidden_state = "passed over"
    takes_reward = False
    export_obstacle = "its actions are random, and an export is one fixed function of the observation"
