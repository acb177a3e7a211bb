"""How a gradient changes the parameters. On small networks torch's own Python takes longer than its arithmetic."""

from collections.abc import Callable
from inspect import unwrap
from math import ulp
from typing import Any

import torch
from torch import Tensor

Apply = Callable[[], None]


def pieces(vector: Tensor, parameters: list[Tensor]) -> list[Tensor]:
    parts = vector.split([parameter.numel() for parameter in parameters])
    return [part.view(parameter.shape) for part, parameter in zip(parts, parameters, strict=True)]


class StockRule:
    """Any torch optimizer's own step. Every rule keeps its state where that optimizer would."""

    def __init__(self, stock: torch.optim.Optimizer, parameters: list[Tensor]) -> None:
        self.stock, self.group, self.parameters = stock, stock.param_groups[0], parameters

    def prepare(self, used: list[Tensor], gradient: Tensor) -> Apply:
        """A call that applies whatever `gradient` then holds. It is that of the `used` parameters, joined."""
        parts = pieces(gradient, used)

        @torch.no_grad()
        def apply() -> None:
            for parameter in self.group["params"]:
                parameter.grad = None
            for parameter, part in zip(used, parts, strict=True):
                parameter.grad = part
            # Its decorators would import torch's compiler.
            unwrap(type(self.stock).step)(self.stock)

        return apply


class AdamRule(StockRule):
    """The kernel behind Adam(fused=True)."""

    def __init__(self, stock: torch.optim.Optimizer, parameters: list[Tensor]) -> None:
        super().__init__(stock, parameters)
        self.counts = parameters[0].new_zeros(len(parameters), dtype=torch.float32)
        for parameter, count in zip(parameters, self.counts, strict=True):
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            stock.state[parameter] = moments | {"step": count}

    def prepare(self, used: list[Tensor], gradient: Tensor) -> Apply:
        group, states = self.group, [self.stock.state[parameter] for parameter in used]
        *moments, counts = ([state[name] for state in states] for name in ("exp_avg", "exp_avg_sq", "step"))
        lists = [parameter.detach() for parameter in used], pieces(gradient, used), *moments, [], counts
        counters = [self.counts] if len(used) == len(self.parameters) else counts
        kernel: Any = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
        fixed = {name: group[name] for name in ("weight_decay", "eps", "amsgrad", "maximize")}

        def apply() -> None:
            torch._foreach_add_(counters, 1)
            # An idle unit's moments decay to subnormal numbers, which double the step's time. The setting is each
            # thread's own, and a caller may already have it on.
            flushing = torch.get_num_threads() == 1 and ulp(0.0) > 0 and torch.set_flush_denormal(True)
            try:
                kernel(*lists, lr=group["lr"], beta1=group["betas"][0], beta2=group["betas"][1], **fixed)
            finally:
                if flushing:
                    torch.set_flush_denormal(False)

        return apply


class RMSpropRule(StockRule):
    """Plain RMSprop, as A2C uses it, on all the parameters as one vector."""

    def __init__(self, stock: torch.optim.Optimizer, parameters: list[Tensor]) -> None:
        super().__init__(stock, parameters)
        self.squares = parameters[0].new_zeros(sum(parameter.numel() for parameter in parameters))
        for parameter, part in zip(parameters, pieces(self.squares, parameters), strict=True):
            stock.state[parameter] = {"square_avg": part, "step": torch.zeros(())}

    def prepare(self, used: list[Tensor], gradient: Tensor) -> Apply:
        if len(used) < len(self.parameters):
            return super().prepare(used, gradient)
        group, change = self.group, torch.empty_like(self.squares)
        weights, changes = [parameter.detach() for parameter in used], pieces(change, used)

        def apply() -> None:
            self.squares.mul_(group["alpha"]).addcmul_(gradient, gradient, value=1 - group["alpha"])
            torch.div(gradient, self.squares.sqrt().add_(group["eps"]), out=change)
            torch._foreach_add_(weights, changes, alpha=-group["lr"])

        return apply


def rule_for(stock: torch.optim.Optimizer, parameters: list[Tensor]) -> StockRule:
    kind, group = type(stock), stock.param_groups[0]
    # The kernel pairs numbers by their place in memory.
    in_order = all(parameter.is_contiguous() for parameter in parameters)
    if kind in (torch.optim.Adam, torch.optim.AdamW) and in_order and not group["amsgrad"]:
        return AdamRule(stock, parameters)
    if kind is torch.optim.RMSprop and not any(
        group[key] for key in ("momentum", "centered", "weight_decay", "maximize")
    ):
        return RMSpropRule(stock, parameters)
    return StockRule(stock, parameters)
