"""Second-order steps on a flat vector of parameters."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]


def flat_gradient(output: Tensor, parameters: Sequence[Tensor], *, create_graph: bool = False) -> Tensor:
    gradients = torch.autograd.grad(
        output, parameters, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )
    return torch.cat([gradient.reshape(-1) for gradient in gradients])


def hessian_product(output: Tensor, parameters: Sequence[Tensor], damping: float) -> Product:
    gradient = flat_gradient(output, parameters, create_graph=True)
    return lambda vector: flat_gradient(gradient @ vector, parameters) + damping * vector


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
def assign(parameters: Sequence[Tensor], vector: Tensor) -> None:
    # Copied in place: torch's vector_to_parameters makes views, whose alignment would differ after a resume.
    for parameter, values in zip(parameters, vector.split([p.numel() for p in parameters]), strict=True):
        parameter.copy_(values.view_as(parameter))
