"""Plays the observations in an .npz through an ONNX policy, in a process that cannot import rlcli or torch."""

import sys

import numpy as np
import onnxruntime

sys.modules["rlcli"] = sys.modules["torch"] = None

session, given = onnxruntime.InferenceSession(sys.argv[1]), np.load(sys.argv[2])
names = [each.name for each in session.get_inputs() if not each.name.startswith("state_")]
state = {
    each.name: np.zeros([1, *each.shape[1:]], np.float32) for each in session.get_inputs() if each.name not in names
}
actions = []
for step in range(len(given[names[0]])):
    action, *following = session.run(None, {name: given[name][step : step + 1] for name in names} | state)
    state = dict(zip(state, following, strict=True))
    actions.append(action[0])
np.save(sys.argv[3], actions)
