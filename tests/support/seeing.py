"""Small recipes on the bundled reach.xml, with pictures."""

import numpy as np
from PIL import Image

POINTS = {"features_extractor_class": "spatial_softmax", "features_extractor_kwargs": {"points": 2, "channels": [2, 2]}}
POSE = {"name": "pose_regression", "pose": "obs['hidden_state'][2:]", "images": 20, "n_epochs": 1}
AUTOENCODER = {"name": "spatial_autoencoder", "images": 20, "n_epochs": 1, "side": 4}
NEAR = {"expression": "-sum(next_obs['hidden_state'][:2] ** 2) - 0.1 * sum(action ** 2)"}


def reaching(state="hidden", size=16, **keys):
    environment = {
        "model": "reach.xml",
        "control_hz": 20,
        "max_episode_steps": 5,
        "actions": "torque",
        "commands": {"target": {"uniform": [[0.25, -0.2, 0.06], [0.45, 0.2, 0.06]], "marker": True}},
        "observe": {"pixels": {"camera": "above", "size": size, "renderer": "rays"}, "joints": True, "state": state},
        "rewards": {"near": "-norm(site_position('tip') - target)"},
    }
    observed = {"observations": ["(site_position('tip') - target)[:2]", "target[:2]"]} if state else {}
    return environment | observed | keys


def picture(file="goal.png", size=(16, 16)):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8)).save(file)
    return file
