"""TRPO's two constrained steps: the policy's, and the value function's."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from stable_baselines3.common.distributions import kl_divergence
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from rlcli_plugins.trpo.linear_algebra import assign, conjugate_gradient, flat_gradient, hessian_product
from rlcli_plugins.trpo.settings import TRPO


def mean_kl(old: Any, new: Any, convention: str) -> Tensor:
    if convention == "sb3_contrib":
        return kl_divergence(new, old).mean()
    divergences = kl_divergence(old, new)
    return divergences.sum() / len(divergences)


def parameters_behind(output: Tensor, candidates: Sequence[Tensor]) -> list[Tensor]:
    gradients = torch.autograd.grad(output, candidates, retain_graph=True, allow_unused=True)
    return [parameter for parameter, gradient in zip(candidates, gradients, strict=True) if gradient is not None]


def policy_step(policy: Any, batch: RolloutBufferSamples, settings: TRPO) -> tuple[list[Tensor], dict[str, float]]:
    """Maximizes mean(A * pi / pi_old) within the KL bound. Returns the actor's parameters, and figures to log."""
    advantages = batch.advantages
    if settings.normalize_advantage:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    with torch.no_grad():
        # SB3 refills one distribution object at each call.
        old = copy.copy(policy.get_distribution(batch.observations))

    def objective_and_kl() -> tuple[Tensor, Tensor]:
        new = policy.get_distribution(batch.observations)
        ratios = torch.exp(new.log_prob(batch.actions) - batch.old_log_prob)
        return (advantages * ratios).mean(), mean_kl(old, new, settings.kl)

    objective, kl = objective_and_kl()
    actor = parameters_behind(kl, [parameter for parameter in policy.parameters() if parameter.requires_grad])
    fisher = hessian_product(kl, actor, settings.cg_damping)
    direction = conjugate_gradient(fisher, flat_gradient(objective, actor), settings.cg_max_steps)
    step = direction * torch.sqrt(2 * settings.target_kl / (direction @ fisher(direction)))

    start = parameters_to_vector(actor).detach()
    with torch.no_grad():
        # A zero gradient has no direction, and gives a step of NaN.
        for tries in range(settings.line_search_max_iter if step.isfinite().all() else 0):
            assign(actor, start + settings.line_search_shrinking_factor**tries * step)
            new_objective, kl = objective_and_kl()
            if kl <= settings.target_kl and new_objective > objective:
                return actor, {"policy_objective": new_objective.item(), "kl_divergence": kl.item(), "step_accepted": 1}
    assign(actor, start)
    return actor, {"policy_objective": objective.item(), "kl_divergence": 0.0, "step_accepted": 0}


def trust_region_value_step(
    predict: Callable[[], Tensor], critic: Sequence[Tensor], returns: Tensor, settings: TRPO
) -> float:
    """Minimizes mean (V - R)^2 within mean (V - V_old)^2 / 2 sigma^2 <= epsilon. Returns the loss before the step."""
    values = predict()
    loss = ((values - returns) ** 2).mean()
    variance = loss.detach()
    # At V = V_old, the Hessian of this is mean(grad V grad V^T).
    curvature = hessian_product(((values - values.detach()) ** 2).mean() / 2, critic, settings.cg_damping)
    direction = conjugate_gradient(curvature, -flat_gradient(loss, critic), settings.cg_max_steps)
    scale = torch.sqrt(2 * variance * settings.value_epsilon / (direction @ curvature(direction)))
    if scale.isfinite():
        # The linearized loss is least at half the direction, so a bound beyond that is not binding.
        assign(critic, parameters_to_vector(critic).detach() + scale.clamp(max=0.5) * direction)
    return variance.item()
