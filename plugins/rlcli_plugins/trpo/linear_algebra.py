"""Second-order steps on a flat vector of parameters."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]
# From old outputs to new ones.
Distance = Callable[[list[Tensor], list[Tensor]], Tensor]


def flat_gradient(output: Tensor, parameters: Sequence[Tensor], *, create_graph: bool = False) -> Tensor:
    gradients = torch.autograd.grad(
        output, parameters, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )
    return torch.cat([gradient.reshape(-1) for gradient in gradients])


def curvature_product(
    distance: Distance, outputs: Sequence[Tensor], parameters: Sequence[Tensor], vector: Tensor
) -> Tensor:
    """The Hessian of the distance from the present outputs, times a vector: J^T M J v, with J their Jacobian."""
    weights = [torch.zeros_like(output, requires_grad=True) for output in outputs]
    # J^T w is linear in w, so its gradient along v is J v.
    pulled = flat_gradient(_inner(outputs, weights), parameters, create_graph=True)
    pushed = torch.autograd.grad(pulled @ vector, weights, retain_graph=True)
    moved = [output.detach().requires_grad_() for output in outputs]
    slopes = torch.autograd.grad(distance([output.detach() for output in outputs], moved), moved, create_graph=True)
    curved = torch.autograd.grad(_inner(slopes, pushed), moved)
    return flat_gradient(_inner(outputs, curved), parameters)


def _inner(left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    return torch.stack([(one * other).sum() for one, other in zip(left, right, strict=True)]).sum()


def conjugate_gradient(product: Product, target: Tensor, iterations: int) -> Tensor:
    """Approximately solves product(x) = target."""
    solution, residual, direction = torch.zeros_like(target), target, target
    error = residual @ residual
    tolerance = 1e-12 * error
    for _ in range(iterations):
        if error <= tolerance:
            break
        pushed = product(direction)
        length = error / (direction @ pushed)
        solution, residual = solution + length * direction, residual - length * pushed
        error, earlier_error = residual @ residual, error
        direction = residual + error / earlier_error * direction
    return solution


@torch.no_grad()
def position(parameters: Sequence[Tensor]) -> Tensor:
    return torch.cat([parameter.reshape(-1) for parameter in parameters]).cpu()


@torch.no_grad()
def assign(parameters: Sequence[Tensor], vector: Tensor) -> None:
    # Copied in place: torch's vector_to_parameters would move each parameter to new memory.
    for parameter, values in zip(parameters, vector.split([p.numel() for p in parameters]), strict=True):
        parameter.copy_(values.view_as(parameter))
