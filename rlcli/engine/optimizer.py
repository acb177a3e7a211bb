"""Takes the step that a torch optimizer would, from inside a compiled function too."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import sqrt
from typing import Any

import torch
from torch import Tensor

from rlcli.engine.tape import each_time
from rlcli.engine.update_rules import Apply, rule_for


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

    def __init__(self, stock: torch.optim.Optimizer, parameters: list[Tensor] | None = None) -> None:
        """`parameters` narrows those of the torch optimizer."""
        if len(stock.param_groups) != 1:
            raise ValueError("Optimizer takes one group of parameters. Use an Optimizer for each group.")
        self.stock, self.param_groups, group = stock, stock.param_groups, stock.param_groups[0]
        self.parameters = [parameter for parameter in parameters or group["params"] if parameter.requires_grad]
        self._rule = rule_for(stock, self.parameters)

    def minimize(self, loss: Tensor, max_grad_norm: float | None = None, unless: Tensor | None = None) -> None:
        """One step down the gradient, shortened to `max_grad_norm`, unless a condition holds."""
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        used = [parameter for parameter, part in zip(self.parameters, gradients, strict=True) if part is not None]
        # As one vector, it is measured and shortened in one call each.
        gradient = torch.cat([part.reshape(-1) for part in gradients if part is not None])
        step = partial(self._step, self._rule.prepare(used, gradient), max_grad_norm)
        each_time(step, gradient, *(() if unless is None else (unless,)), changes=[*used, gradient])

    def _step(self, apply: Apply, limit: float | None, gradient: Tensor, skipped: Any = False) -> None:
        if skipped:
            return
        if limit and (norm := sqrt(gradient.dot(gradient).item()) + 1e-6) > limit:
            gradient.mul_(limit / norm)
        apply()

    def state_dict(self) -> dict[str, Any]:
        return {"states": [dict(self.stock.state[parameter]) for parameter in self.parameters]}

    def load_state_dict(self, saved: dict[str, Any], **_: Any) -> None:
        for parameter, values in zip(self.parameters, saved["states"], strict=True):
            state = self.stock.state[parameter]
            for name, value in values.items():
                if isinstance(state.get(name), Tensor):
                    # In place, since a compiled function may already hold these tensors.
                    state[name].copy_(value)
                elif isinstance(value, Tensor):
                    state[name] = value.to("cpu" if name == "step" else parameter.device, copy=True)
                else:
                    state[name] = value


def adam(module: torch.nn.Module, learning_rate: float) -> Optimizer:
    with without_torchs_compiler():
        return Optimizer(torch.optim.Adam(module.parameters(), learning_rate))
