"""imitation's reward networks, behind our encoder, which gives them Dicts, images and an absorbing state."""

from typing import Any

from gymnasium import spaces
from torch import Tensor

from rlcli.imitation_library import imitation
from rlcli.rewards.networks import RewardBlueprint, RewardNetwork


class PlainNetwork(RewardNetwork):
    def __init__(self, blueprint: RewardBlueprint) -> None:
        super().__init__(blueprint)
        shapes = (spaces.Box(-1, 1, (size,)) for size in (self.state_size, self.action_size))
        inputs = {key: getattr(blueprint.settings, key) for key in ("use_action", "use_next_state")}
        self.net = self._build(imitation("rewards.reward_nets"), blueprint, *shapes, **inputs)

    def _build(self, library: Any, blueprint: RewardBlueprint, *shapes: Any, **inputs: Any) -> Any:
        return library.BasicRewardNet(*shapes, hid_sizes=blueprint.settings.net_arch, **inputs)

    def output(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        # Nothing is ever done: a termination leads to the absorbing state.
        return self.net(state, action, next_state, state.new_zeros(()))

    def value(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        return self.output(state, action, next_state)


class DiscriminatorNetwork(PlainNetwork):
    def value(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        """-log(1 - D)."""
        return softplus(self.output(state, action, next_state))


class ShapedNetwork(PlainNetwork):
    def _build(self, library: Any, blueprint: RewardBlueprint, *shapes: Any, **inputs: Any) -> Any:
        layers = dict.fromkeys(("reward_hid_sizes", "potential_hid_sizes"), blueprint.settings.net_arch)
        return library.BasicShapedRewardNet(*shapes, discount_factor=blueprint.gamma, **layers, **inputs)

    def value(self, state: Tensor, action: Tensor, next_state: Tensor) -> Tensor:
        """Without the shaping, which holds only for the dynamics that it was learned on."""
        return self.net.base(state, action, next_state, None)


def softplus(x: Tensor) -> Tensor:
    """In operators that the engine runs in one graph."""
    return (x + x.abs()) / 2 + (1 + (-x.abs()).exp()).log()
