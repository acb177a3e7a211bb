import copy

import numpy as np
import pytest
import torch
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

from rlcli.engine.compiled import Compiled
from rlcli.engine.optimizer import Optimizer

ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (torch.optim.Adam, {"eps": 1e-3, "weight_decay": 0.1, "betas": (0.8, 0.9)}),
        (torch.optim.Adam, {"amsgrad": True}),
        (torch.optim.AdamW, {"weight_decay": 0.3}),
        (torch.optim.RMSprop, {"momentum": 0.5}),
        (torch.optim.RMSprop, {"alpha": 0.9, "eps": 0.01}),
        (RMSpropTFLike, {}),
        (torch.optim.SGD, {"momentum": 0.9}),
    ],
)
def test_the_optimizer_takes_torchs_steps_and_resumes(kind, settings):
    torch.manual_seed(0)
    theirs = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 2))
    theirs[0].bias.requires_grad_(False)
    ours, stock, state = copy.deepcopy(theirs), kind(theirs.parameters(), lr=1.0, **settings), None
    for rate, limit in ((0.1, 100.0), (0.05, 0.01), (0.02, None)):
        optimizer = Optimizer(kind(ours.parameters(), lr=1.0, **settings))
        optimizer.load_state_dict(state or optimizer.state_dict())
        optimizer.param_groups[0]["lr"] = stock.param_groups[0]["lr"] = rate
        step = Compiled(lambda x, o=optimizer, limit=limit: o.minimize(ours(x).square().sum(), limit, unless=x[0] < 0))
        for _ in range(2):
            step(ONES), step(-ONES)
            stock.zero_grad()
            theirs(torch.ones(3)).square().sum().backward()
            torch.nn.utils.clip_grad_norm_(theirs.parameters(), limit or torch.inf)
            stock.step()
        state = optimizer.state_dict()
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.RMSprop])
def test_parameters_may_be_shared_unused_or_moved_as_in_torch(kind):
    ours, theirs = ([torch.nn.Parameter(torch.ones(2) * n) for n in (1, 2, 3)] for _ in range(2))
    fast = [Optimizer(kind(ours, lr=0.1)) for _ in range(2)]
    stock = [kind(theirs, lr=0.1) for _ in range(2)]
    turns = [(0, [0, 1]), (1, [1]), (0, [0, 1, 2]), (0, [2])]

    def loss(parameters, used):
        return sum(parameters[index].square().sum() for index in used)

    steps = [Compiled(lambda o=fast[which], used=used: o.minimize(loss(ours, used))) for which, used in turns]
    for _ in range(3):
        for step, (which, used) in zip(steps, turns, strict=True):
            step()
            stock[which].zero_grad()
            loss(theirs, used).backward()
            stock[which].step()
        torch.testing.assert_close(ours, theirs)
        for parameters in (ours, theirs):
            torch.nn.utils.vector_to_parameters(2 * torch.cat(parameters).detach(), parameters)


def test_an_optimizer_with_several_groups_is_refused():
    with pytest.raises(ValueError, match="one group of parameters"):
        Optimizer(torch.optim.SGD([{"params": part} for part in torch.nn.Linear(1, 1).parameters()]))


@pytest.mark.parametrize("callers_flush", [False, True])
def test_an_idle_weights_moment_reaches_zero_and_the_callers_arithmetic_is_left_alone(callers_flush):
    weight = torch.nn.Parameter(torch.ones(3))
    optimizer = Optimizer(torch.optim.Adam([weight]))
    step = Compiled(lambda x: optimizer.minimize((weight * x).sum()), threads=2)
    step(ONES)
    torch.set_flush_denormal(callers_flush)
    try:
        for _ in range(1000):
            step(0 * ONES)
        assert (np.float32(1e-30) * np.float32(1e-10) == 0) == callers_flush
    finally:
        torch.set_flush_denormal(False)
    assert not optimizer.state_dict()["states"][0]["exp_avg"].any()
