"""Mirror-descent guided policy search (Montgomery and Levine, 2016): the controllers supervise one network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcli.plugin.learning import Setup, adam
from rlcli_plugins.guided.learner import ControllerLearner
from rlcli_plugins.guided.regression import Conditional, Prior
from rlcli_plugins.sampled.learner import SampledLearner

_ROWS_AT_ONCE = 256
# Trained convolutions are only refined.
_END_TO_END_SHARE = 0.3


class GPSLearner(ControllerLearner):
    keeps_observations = True
    is_trained = False
    policy: Any
    build_actor, to_sb3 = SampledLearner.build_actor, SampledLearner.to_sb3

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.policy = self.actor.to(setup.device).policy
        self.head = torch.nn.Sequential(self.policy.mlp_extractor.policy_net, self.policy.action_net)
        self._fit_head, self.optimizer = setup.engine.compile(self._step), adam(self.head, 0.0)
        self.refiner = adam(torch.nn.ModuleList([self.policy.features_extractor, self.head]), 0.0)

    def inherit(self, weights: dict[str, Tensor], algorithm: str) -> None:
        super().inherit(weights, algorithm)
        self.is_trained = algorithm not in ("pose_regression", "spatial_autoencoder")

    @torch.no_grad()
    def mean_action(self, controller: Conditional, step: int, state: np.ndarray) -> np.ndarray:
        """A network that can already act plays the first rollouts, since there are no controllers yet."""
        if self.recent or not self.is_trained:
            return super().mean_action(controller, step, state)
        features = self._features(self.setup.task.observations.parts_of(self.observation), slice(None))
        return self.head(features)[0].double().cpu().numpy()

    def _features(self, observations: dict[str, np.ndarray], rows: Any) -> Tensor:
        parts = {key: torch.from_numpy(part[rows]).to(self.setup.device) for key, part in observations.items()}
        return self.policy.extract_features(self.setup.task.observations.join(parts))

    @torch.no_grad()
    def _all_features(self, observations: dict[str, np.ndarray]) -> Tensor:
        starts = range(0, len(next(iter(observations.values()))), _ROWS_AT_ONCE)
        return torch.cat([self._features(observations, slice(start, start + _ROWS_AT_ONCE)) for start in starts])

    def _recent(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The states by condition, rollout and step, and the observations as rows in that order."""
        parts = {
            key: np.concatenate([x.observations[key] for x in self.recent], 1) for key in self.recent[0].observations
        }
        rows = {key: part.reshape(-1, *part.shape[3:]) for key, part in parts.items()}
        return np.concatenate([x.states[:, :, :-1] for x in self.recent], 1), rows

    def _loss(self, features: Tensor, wanted: Tensor, precisions: Tensor) -> Tensor:
        gaps = self.head(features) - wanted
        return (precisions * gaps[:, :, None] * gaps[:, None]).sum((1, 2)).mean()

    def _step(self, *batch: Tensor) -> Tensor:
        self.optimizer.minimize(loss := self._loss(*batch))
        return loss.detach()

    def references(self) -> list[Conditional]:
        if not self.is_trained:
            return self.controllers
        states, observations = self._recent()
        with torch.no_grad():
            actions = self.head(self._all_features(observations)).double().cpu().numpy().reshape(*states.shape[:3], -1)
        prior, newest = Prior(states, actions, self.settings.components), slice(-self.settings.samples, None)
        noise = np.tile(np.diag((2 * self.policy.log_std).exp().numpy(force=True)), (self.length, 1, 1)).astype(float)
        return [
            prior.fitted(x[newest], u[newest], self.settings.prior_strength)._replace(covariances=noise)
            for x, u in zip(states, actions, strict=True)
        ]

    def adopt(self, done: int) -> None:
        if done + 1 < self.settings.warmup and not self.is_trained:
            return
        self.is_trained = True
        settings, (states, observations) = self.settings, self._recent()
        means = np.array([controller.mean(own) for controller, own in zip(self.controllers, states, strict=True)])
        means = means.clip(self.policy.action_space.low, self.policy.action_space.high)
        precisions = np.linalg.inv([controller.covariances for controller in self.controllers])
        usual, size = precisions.mean((0, 1)), means.shape[-1]
        self.policy.log_std.data.copy_(torch.from_numpy(-np.log(usual.diagonal()) / 2))
        weights = np.repeat(precisions[:, None] * size / usual.trace(), states.shape[1], 1)
        wanted, weights = means.reshape(-1, size).astype(np.float32), weights.reshape(-1, size, size).astype(np.float32)
        features, losses = self._all_features(observations).cpu().numpy(), []
        for number, rows in enumerate(np.random.randint(len(wanted), size=(settings.n_batches, settings.batch_size))):
            self.optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - number / settings.n_batches)
            losses.append(self._fit_head(features[rows], wanted[rows], weights[rows]).item())
        count = settings.end_to_end * self.setup.task.observations.has_images
        for number, rows in enumerate(np.random.randint(len(wanted), size=(count, settings.batch_size))):
            self.refiner.param_groups[0]["lr"] = (
                _END_TO_END_SHARE * settings.learning_rate * (1 - number / settings.end_to_end)
            )
            labels = (torch.from_numpy(x[rows]).to(self.setup.device) for x in (wanted, weights))
            self.refiner.minimize(loss := self._loss(self._features(observations, rows), *labels))
            losses.append(loss.item())
        self.figures["train/loss"] = float(np.mean(losses[-50:]))

    def state(self) -> dict[str, Any]:
        optimizers = [self.optimizer.state_dict(), self.refiner.state_dict()]
        return super().state() | {"optimizers": optimizers, "is_trained": self.is_trained}

    def restore(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip((self.optimizer, self.refiner), state.pop("optimizers"), strict=True):
            optimizer.load_state_dict(saved)
        super().restore(state)
