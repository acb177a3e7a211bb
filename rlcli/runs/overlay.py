"""Marks a policy's feature points on the frames of its film."""

from typing import Any

import numpy as np
import torch
from PIL import Image, ImageColor, ImageDraw

from rlcli.algorithms.learner import point_finder
from rlcli.errors import InputError


class PointMarks:
    def __init__(self, policy: Any) -> None:
        self.finder, self.form = point_finder(policy.graph.actor), policy.card.observations
        if not self.finder:
            raise InputError("--points marks feature points, and this policy has none. It needs `spatial_softmax`.")
        if policy.card.transforms:
            raise InputError(f"--points cannot follow the picture through {', '.join(policy.card.transforms)}.")
        self.key = next(key for key, part in self.form.parts.items() if part.is_image)

    @torch.no_grad()
    def __call__(self, frame: np.ndarray, observation: object) -> np.ndarray:
        """A policy that stacks frames is shown as many copies of this one."""
        seen = self.form.parts[self.key].prepare(np.array([self.form.split(observation)[self.key]]))
        points = self.finder.feature_points(torch.from_numpy(seen).repeat(1, self.form.frame_stack, 1, 1) / 255)
        picture, radius = Image.fromarray(frame), max(len(frame) // 80, 2)
        pen = ImageDraw.Draw(picture)
        for number, place in enumerate((points[0].numpy() + 1) / 2 * picture.size):
            pen.circle(tuple(place), radius, ImageColor.getrgb(f"hsv({number * 137 % 360}, 80%, 100%)"), "black")
        return np.asarray(picture)
