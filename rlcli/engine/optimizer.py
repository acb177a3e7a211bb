"""Takes the step that a torch optimizer would, on all its parameters as one vector."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from inspect import unwrap
from math import sqrt
from typing import Any

import torch
from torch import Tensor

from rlcli.engine.tape import each_time

# Those that treat each number by itself, so that joining the parameters changes nothing.
_ELEMENTWISE = {"Adam", "AdamW", "RMSprop", "RMSpropTFLike", "SGD", "Adagrad", "Adadelta", "Adamax", "NAdam", "RAdam"}


@contextmanager
def without_torchs_compiler() -> Iterator[None]:
    """Building an optimizer imports torch's compiler, only to tell it to keep out. That takes over a second."""
    guarded: Any = torch.optim.Optimizer.add_param_group
    torch.optim.Optimizer.add_param_group = getattr(guarded, "__wrapped__", guarded)  # type: ignore[method-assign]
    try:
        yield
    finally:
        torch.optim.Optimizer.add_param_group = guarded  # type: ignore[method-assign]


class Optimizer:
    """Stands in for a new torch optimizer with one group of parameters. Set `param_groups[0]["lr"]` as usual."""

    def __init__(self, template: torch.optim.Optimizer, parameters: list[Tensor] | None = None) -> None:
        """`parameters` narrows those of the template."""
        kind = type(template)
        if kind.__name__ not in _ELEMENTWISE or len(template.param_groups) != 1:
            raise ValueError(
                f"Optimizer takes one group of parameters, under one of {', '.join(sorted(_ELEMENTWISE))}."
            )
        group = template.param_groups[0]
        self.parameters = [parameter for parameter in parameters or group["params"] if parameter.requires_grad]
        self.weights = torch.cat([parameter.detach().reshape(-1) for parameter in self.parameters])
        for parameter, part in zip(
            self.parameters, self.weights.split([p.numel() for p in self.parameters]), strict=True
        ):
            parameter.data = part.view_as(parameter)
        with without_torchs_compiler():
            self._joined = kind([group | {"params": [self.weights]}], lr=group["lr"])  # type: ignore[call-arg]
        self.param_groups = self._joined.param_groups
        self._state = self._joined.state[self.weights]
        self._is_adam = kind in (torch.optim.Adam, torch.optim.AdamW) and not group["amsgrad"]
        if self._is_adam:
            self._state |= {name: torch.zeros_like(self.weights) for name in ("exp_avg", "exp_avg_sq")}
            self._state["step"] = self.weights.new_zeros(())

    def minimize(self, loss: Tensor, max_grad_norm: float | None = None, unless: Tensor | None = None) -> None:
        """One step down the gradient, shortened to `max_grad_norm`, unless a condition holds."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in gradients])
        step = partial(self._step, max_grad_norm)
        each_time(step, gradient, *(() if unless is None else (unless,)), changes=[self.weights, gradient])

    def _step(self, max_grad_norm: float | None, gradient: Tensor, skipped: Tensor | bool = False) -> None:
        if skipped:
            return
        if max_grad_norm and (norm := sqrt(gradient.dot(gradient).item()) + 1e-6) > max_grad_norm:
            gradient.mul_(max_grad_norm / norm)
        if not self._is_adam:
            self.weights.grad = gradient
            # Its decorators would import torch's compiler, and take longer than the step.
            unwrap(type(self._joined).step)(self._joined)
            return
        # The kernel behind Adam(fused=True). On small networks, the Python around it takes ten times as long.
        group, state = self.param_groups[0], self._state
        kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
        kernel(
            [self.weights],
            [gradient],
            [state["exp_avg"]],
            [state["exp_avg_sq"]],
            [],
            [state["step"].add_(1)],
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=group["maximize"],
        )

    def state_dict(self) -> dict[str, Any]:
        return dict(self._state)

    def load_state_dict(self, state: dict[str, Any], **_: Any) -> None:
        device = self.weights.device
        self._state |= {k: v.to(device, copy=True) if isinstance(v, Tensor) else v for k, v in state.items()}
