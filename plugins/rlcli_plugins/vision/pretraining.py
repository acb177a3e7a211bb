"""Trains a policy's features extractor on pictures from random movements, before anything else."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rlcli.plugin import RunError, formulas
from rlcli.plugin.learning import Actor, Blueprint, Learner, Setup, adam, as_policy_input
from rlcli_plugins.vision.points import expected_places

# A random action is kept for about this many steps, since ones that change at each step go nowhere.
_HELD_STEPS = 5
_ROWS_AT_ONCE = 256


class Pretraining(Learner):
    head: nn.Module

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings, self.actor = setup.blueprint.settings, self.build_actor(setup.blueprint).to(setup.device)
        self.extractors = [module for module in self.actor.modules() if isinstance(module, BaseFeaturesExtractor)]
        self.extractor: Any = self.extractors[0]
        self.head = self.build_head().to(setup.device)
        self.optimizer = adam(nn.ModuleList([self.extractor, self.head]), self.settings.learning_rate)
        self.seen: dict[str, np.ndarray] = {}
        # Whether each row starts an episode.
        self.firsts = np.zeros(0, bool)

    @classmethod
    def build_actor(cls, blueprint: Blueprint) -> Actor:
        return blueprint.acting.settings.load_learner().build_actor(blueprint.acting)

    @abstractmethod
    def build_head(self) -> nn.Module: ...

    @abstractmethod
    def loss(self, rows: np.ndarray) -> Tensor: ...

    @abstractmethod
    def review(self, is_last: bool) -> None:
        """Called after each epoch."""

    def training_rows(self) -> np.ndarray:
        return np.arange(len(self.firsts))

    def _explore(self) -> None:
        env, batch, rows, firsts = self.setup.env, self.setup.env.unwrapped, [], []
        env.action_space.seed(self.setup.seed)
        env.reset()
        ended, action = np.ones(1, bool), env.action_space.sample()
        for _ in range(self.settings.images):
            rows.append(self.setup.task.observations.parts_of(batch.observations))  # type: ignore[attr-defined]
            firsts.append(ended[0])
            action = env.action_space.sample() if np.random.random() < 1 / _HELD_STEPS else action
            ended = env.step(np.array([action]))[2]
        self.seen = {key: np.concatenate([row[key] for row in rows]) for key in self.setup.task.observations.parts}
        self.firsts = np.array(firsts)

    def inputs(self, rows: np.ndarray) -> Any:
        """As the extractor takes them."""
        parts = as_policy_input({key: part[rows] for key, part in self.seen.items()}, self.setup.env)
        if isinstance(parts, dict):
            parts = {key: torch.from_numpy(part).to(self.setup.device) for key, part in parts.items()}
        else:
            parts = torch.from_numpy(parts).to(self.setup.device)
        return preprocess_obs(parts, self.setup.blueprint.observation_space)

    def learn(self, done: int, after_update: Callable[[int], None]) -> None:
        if not self.seen:
            self._explore()
        for epoch in range(done, self.setup.steps):
            self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * (1 - epoch / self.setup.steps)
            rows, losses = np.random.permutation(self.training_rows()), []
            for start in range(0, len(rows), self.settings.batch_size):
                self.optimizer.minimize(loss := self.loss(rows[start : start + self.settings.batch_size]))
                losses.append(loss.item())
            self.figures["train/loss"] = float(np.mean(losses))
            with torch.no_grad():
                self.review(epoch + 1 == self.setup.steps)
            # A critic may have an extractor of its own.
            for other in self.extractors[1:]:
                if other.state_dict().keys() == self.extractor.state_dict().keys():
                    other.load_state_dict(self.extractor.state_dict())
            after_update(epoch + 1)

    def state(self) -> dict[str, Any]:
        parts = {"head": dict(self.head.state_dict()), "optimizer": self.optimizer.state_dict()}
        return parts | {"seen": self.seen, "firsts": self.firsts, "figures": self.figures}

    def restore(self, state: dict[str, Any]) -> None:
        self.head.load_state_dict(state["head"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.seen, self.firsts, self.figures = state["seen"], state["firsts"], state["figures"]


class PoseLearner(Pretraining):
    poses: Tensor | None = None

    def build_head(self) -> nn.Module:
        return nn.Linear(self.extractor.features_dim, self.settings.pose_size(self.setup.task))

    def training_rows(self) -> np.ndarray:
        return np.arange(round((1 - self.settings.validation) * len(self.firsts)))

    def _errors(self, rows: np.ndarray) -> Tensor:
        """In the pose's own units."""
        if self.poses is None:
            values = {"obs": formulas.observed(self.seen, self.setup.task.observations)}
            poses = formulas.entries([self.settings.pose], values, len(self.firsts))[0].T
            self.poses = torch.tensor(poses, dtype=torch.float32, device=self.setup.device)
            self.middle, self.spread = self.poses.mean(0), self.poses.std(0)
            if not (self.spread > 0).all():
                raise RunError(
                    f"An entry of `{self.settings.pose}` never changes, or is not finite. Make the task vary it."
                )
        return self.middle + self.spread * self.head(self.extractor(self.inputs(rows))) - self.poses[rows]

    def loss(self, rows: np.ndarray) -> Tensor:
        return (self._errors(rows) / self.spread).square().mean()

    def review(self, is_last: bool) -> None:
        if len(rows := np.arange(len(self.training_rows()), len(self.firsts))):
            errors = torch.cat([self._errors(some) for some in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)])
            self.figures["train/pose_error"] = errors.norm(dim=1).mean().item()


class AutoencoderLearner(Pretraining):
    def build_head(self) -> nn.Module:
        return nn.Linear(2 * len(self.extractor.kept), self.settings.side**2)

    def training_rows(self) -> np.ndarray:
        """Those with a step before and after them."""
        if not len(rows := np.flatnonzero(~self.firsts[1:-1] & ~self.firsts[2:]) + 1):
            raise RunError("The autoencoder needs episodes of three steps or more.")
        return rows

    def _images(self, rows: np.ndarray) -> Tensor:
        key = next(key for key, part in self.setup.task.observations.parts.items() if part.is_image)
        return torch.from_numpy(self.seen[key][rows]).to(self.setup.device) / 255

    def _spread_images(self) -> Tensor:
        """A sample from all of the exploration."""
        return self._images(np.linspace(0, len(self.firsts) - 1, _ROWS_AT_ONCE).astype(int))

    def _small_and_grey(self, images: Tensor) -> Tensor:
        return nn.functional.adaptive_avg_pool2d(images.mean(1), self.settings.side).flatten(1)

    def loss(self, rows: np.ndarray) -> Tensor:
        if not hasattr(self, "usual"):
            pictures = self._small_and_grey(self._spread_images())
            self.usual, self.spread = pictures.mean(0), (pictures - pictures.mean(0)).std().clamp(min=1e-6)
        images = self._images(np.concatenate([rows - 1, rows, rows + 1]))
        before, now, after = points = expected_places(self.extractor.attention(images)).flatten(1).chunk(3)
        missed = self.head(torch.cat(points)) - (self._small_and_grey(images) - self.usual) / self.spread
        return missed.square().mean() + self.settings.smoothness * (after - 2 * now + before).square().sum(1).mean()

    def review(self, is_last: bool) -> None:
        if is_last:
            chances = self.extractor.attention(self._spread_images())
            # The paper's presence: the chance within a pixel of the peak.
            presence = 9 * nn.functional.avg_pool2d(chances, 3, 1, 1).amax((2, 3)).mean(0)
            self.extractor.kept[:, 0] = (presence >= min(self.settings.presence, presence.max())).float()
            self.figures["train/points_kept"] = self.extractor.kept.sum().item()
