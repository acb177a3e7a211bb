"""VIME's gain is information, and not error."""

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from rlcli.demonstrations.transitions import Transitions
from rlcli_plugins.vime.network import BayesianNetwork, deviation
from support.commands import toy
from support.trainees import trained


def test_the_gain_is_the_kl_divergence_of_a_second_order_step():
    torch.manual_seed(0)
    network, size = BayesianNetwork([2, 3, 2], 0.5, 1.0, samples=10).double(), 1e-3
    for rho in network.rhos:
        rho.data += torch.randn_like(rho)
    inputs, targets = torch.randn(2, 4, 2, dtype=torch.float64)
    parameters = [*network.means, *network.rhos]
    flat = torch.cat([parameter.detach().flatten() for parameter in parameters])

    def divergence(moved):
        return kl_divergence(*(Normal(x.chunk(2)[0], deviation(x.chunk(2)[1])) for x in (moved, flat))).sum()

    hessian = torch.autograd.functional.hessian(divergence, flat)
    for row in range(4):
        torch.manual_seed(1)
        gain = network.gains(inputs, targets, size)[row]
        # With the same noise, the slope for this row alone is the slope of all, less that of the others.
        slopes = []
        for shift in (0, 1):
            torch.manual_seed(1)
            moments = [
                [x.expand(4, -1, -1) for x in xs] for xs in (network.means, [deviation(r) ** 2 for r in network.rhos])
            ]
            others = [
                [torch.stack([x[n].detach() if n == row and shift else x[n] for n in range(4)]) for x in xs]
                for xs in moments
            ]
            parts = torch.autograd.grad(network.surprise(inputs, targets, *others), parameters)
            slopes.append(torch.cat([part.flatten() for part in parts]))
        step = -size * torch.linalg.solve(hessian, slopes[0] - slopes[1])
        assert gain.item() == pytest.approx(divergence(flat + step).item(), rel=0.01)


def transitions(before, after):
    flags, actions = np.zeros(len(before), bool), np.zeros((len(before), 3), np.float32)
    return Transitions({"obs": np.float32(before)}, actions, {"obs": np.float32(after)}, flags, flags, flags * 0.0)


@pytest.mark.parametrize("noisy", [False, True])
def test_the_gain_decays_on_repeated_and_on_purely_noisy_transitions(noisy):
    keys = {"environment": toy(), "reward": {"bonuses": [{"name": "vime", "updates": 50}]}, "steps": 32}
    used, random = trained(**keys).paying._accounts[1].model, np.random.default_rng(0)
    model = type(used)(used.setup)
    seen, gains = random.normal(size=(500, 3)), []
    assert not model.score(transitions(seen, seen)).any()
    for _ in range(40):
        steps = transitions(*random.normal(size=(2, 500, 3))) if noisy else transitions(seen, np.sin(seen))
        model.update(steps)
        gains.append(model.figures["median_gain"])
    assert gains[-1] < gains[0] / 20
    if noisy:
        # The error of its predictions is as large as ever.
        assert model.figures["loss"] > 1.4
    else:
        novel = model.score(transitions(seen, -np.sin(seen)))
        assert np.median(novel) > 5 * np.median(model.score(steps))
