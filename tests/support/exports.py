"""Holds each export against `predict`, on a recording of the policy."""

import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import torch

import rlcli
from support.commands import rlcli_json


class Recording:
    def __init__(self, run):
        rlcli_json("record", run, "--out", "demos.npz", "--episodes", 3)
        self.run, self.arrays, policy = run, dict(np.load("demos.npz")), rlcli.load(run)
        stored = {name: value for name, value in self.arrays.items() if name.startswith("observations")}
        self.parts = {name.partition("/")[2] or "obs": value for name, value in stored.items()}
        self.length = len(self.arrays["rewards"])
        self.masks = None
        if policy.graph.settings.masked:
            self.masks = np.arange(policy.card.actions.mask_size) != np.arange(self.length)[:, None] % 2
        self.is_tuple = "obs_0" in self.parts
        self.predicted = np.array(
            [policy.predict(self.observation(n), **self.mask("action_mask", n)) for n in range(self.length)]
        )

    def observation(self, step):
        parts = {key: values[step] for key, values in self.parts.items()}
        return tuple(parts.values()) if self.is_tuple else parts.get("obs", parts)

    def mask(self, name, step):
        return {} if self.masks is None else {name: self.masks[step]}

    def inputs(self):
        floats = {key: values.astype(np.float32) for key, values in self.parts.items()}
        return floats | ({} if self.masks is None else {"action_mask": self.masks})

    def assert_matches(self, actions):
        assert np.shape(actions) == self.predicted.shape
        np.testing.assert_allclose(actions, self.predicted, rtol=0, atol=1e-4)

    def check_onnx(self, *flags):
        rlcli_json("export", self.run, "--out", "policy.onnx", *flags)
        np.savez("inputs.npz", **self.inputs())
        script = Path(__file__).with_name("run_onnx.py")
        subprocess.run([sys.executable, script, "policy.onnx", "inputs.npz", "actions.npy"], check=True)
        self.assert_matches(np.load("actions.npy"))

    def check_program(self):
        names = rlcli_json("export", self.run, "--out", "policy.pt2")["inputs"]
        module, inputs, actions = torch.export.load("policy.pt2").module(), self.inputs(), []
        state = list(rlcli.load(self.run).graph.initial_state().values())
        for step in range(self.length):
            outputs = module(*(torch.tensor(inputs[name][step : step + 1]) for name in names if name in inputs), *state)
            action, *state = outputs if state else [outputs]
            actions.append(action[0].numpy())
        self.assert_matches(actions)

    def check_zip(self):
        facts = rlcli_json("export", self.run, "--out", "policy.zip")
        package, name = facts["opens_with"].split(".")
        model, state, actions = getattr(import_module(package), name).load("policy.zip"), None, []
        normalizer = pickle.loads(Path(facts["files"][1]).read_bytes()) if facts["files"][1:] else None
        for step in range(self.length):
            observation = normalizer.normalize_obs(self.observation(step)) if normalizer else self.observation(step)
            action, state = model.predict(observation, state, deterministic=True, **self.mask("action_masks", step))
            actions.append(action)
        self.assert_matches(actions)
