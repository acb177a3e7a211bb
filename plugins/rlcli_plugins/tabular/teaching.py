"""What the model learner takes from a teacher's episodes."""

from dataclasses import replace

import numpy as np

from rlcli.plugin.learning import Demonstrated, Transitions
from rlcli_plugins.tabular.numbering import Numbering
from rlcli_plugins.tabular.table import Table


def taught_steps(shown: Demonstrated) -> Transitions:
    """Those whose outcome is known."""
    runs, rows = shown.runs(), np.arange(len(shown))
    return shown.take(rows[rows < np.repeat(runs.starts + runs.lengths, shown.lengths)])


def with_task_rewards(steps: Transitions, numbering: Numbering, known: Table) -> Transitions:
    """Demonstrations hide their rewards, and the method takes the reward as known.

    A step that the table lacks is given the mean reward of its state and action.
    """
    states, actions = numbering.states(steps.observations), steps.actions[:, 0].astype(np.intp)
    taken = known.pairs(states, actions) * known.n_states + numbering.states(steps.next_observations)
    listed = known.pair.astype(np.int64) * known.n_states + known.next_state
    codes, group = np.unique(listed, return_inverse=True)
    means = np.bincount(group, known.probability * known.reward) / np.bincount(group, known.probability)
    found = np.searchsorted(codes, taken).clip(max=len(codes) - 1)
    return replace(
        steps, rewards=np.where(codes[found] == taken, means[found], known.expected(known.reward)[actions, states])
    )
