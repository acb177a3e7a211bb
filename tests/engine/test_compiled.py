import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import torch

import rlcli as api
from rlcli.engine import program
from rlcli.engine.compiled import MOST_SHAPES, Compiled, in_torch
from rlcli.errors import InputError
from support.commands import QUICK_PPO, recipe, rlcli, toy, train

ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 2 if x.sum() > 0 else x * 3,
        lambda x: x * x.max().item(),
        lambda x: x[x > 0].sum() + x,
        lambda x: torch.from_numpy(np.abs(x.numpy())),
        lambda x: x + x.tolist()[0],
        lambda x: torch.tensor([x.min(), x.max()]),
        lambda x: torch.Tensor([x.min(), x.max()]),
        lambda x: torch.full([2], x.min()),
        lambda x: torch.eye(3)[:, [(x[0] > 0).long(), 2]],
    ],
)
def test_a_function_that_looks_at_values_runs_in_torch(function):
    compiled = Compiled(function)
    for x in (ONES, -2 * ONES):
        np.testing.assert_array_equal(compiled(x), function(torch.tensor(x)))
    assert compiled.obstacle


def test_so_does_one_that_assigns_to_data():
    target = torch.zeros(3)

    def follow(x):
        target.data = (target.data + x) / 2

    compiled = Compiled(follow)
    compiled(ONES), compiled(ONES)
    assert target.tolist() == [0.75] * 3


def test_so_does_one_that_accumulates_gradients():
    weight = torch.ones(3, requires_grad=True)
    compiled = Compiled(lambda x: (weight * x).sum().backward())
    compiled(ONES), compiled(2 * ONES)
    assert weight.grad.tolist() == [3, 3, 3]


def test_a_recording_that_is_given_up_leaves_no_trace():
    calls = torch.zeros(())
    Compiled(lambda x: calls.add_(1) + torch.rand(()) + x.sum().item())(ONES)
    assert calls == 1


def test_the_first_call_moves_running_statistics_and_a_generator_once():
    ours = torch.nn.BatchNorm1d(3)
    theirs, x = copy.deepcopy(ours), np.arange(6, dtype=np.float32).reshape(2, 3)
    generator = torch.Generator().manual_seed(1)
    _, noise = Compiled(lambda x: (ours(x), torch.rand(2, generator=generator)))(x)
    theirs(torch.tensor(x))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    np.testing.assert_array_equal(noise, torch.rand(2, generator=generator.manual_seed(1)))


def test_numbers_dicts_and_shapes_may_change_between_calls():
    compiled = Compiled(lambda parts, scale, mask: {"total": parts["a"].sum() * scale + (0 if mask is None else 1)})
    for size in range(1, 2 * MOST_SHAPES):
        for scale, mask in ((0.5, None), (3, None), (4.0, None), (1.0, ONES)):
            assert compiled({"a": np.ones(size, np.float32)}, scale, mask)["total"] == size * scale + (mask is not None)
    assert len(compiled._replays) == MOST_SHAPES


def test_weights_are_read_afresh_even_after_they_move():
    layer = torch.nn.Linear(3, 1, bias=False)
    compiled = Compiled(layer)
    compiled(ONES)
    torch.nn.init.constant_(layer.weight, 2)
    first = compiled(ONES)
    torch.nn.utils.vector_to_parameters(torch.ones(3), layer.parameters())
    assert (first, compiled(ONES)) == (6, 3)


def test_a_policy_serves_several_threads_and_can_be_copied():
    train(environment="Pendulum-v1")
    policy, observations = api.load("run"), np.random.default_rng(0).normal(size=(400, 3))
    with torch.inference_mode():
        expected = [policy.predict(observation) for observation in observations]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(policy.predict, observations)), expected)
    other = pickle.loads(pickle.dumps(copy.deepcopy(policy)))
    np.testing.assert_array_equal(other.predict(observations[0]), expected[0])
    np.testing.assert_allclose(policy.predict(observations), expected, atol=1e-6)


def test_predict_names_an_observation_or_a_mask_that_cannot_be():
    kwargs = {"observations": "offset", "actions": "discrete", "masked": True}
    train(environment=toy(kwargs=kwargs), algorithm=QUICK_PPO | {"name": "maskable_ppo"})
    policy = api.load("run")
    assert policy.predict(-1, action_mask=[0, 0, 1]) == 2
    for observation, mask, cause in [
        *((outside, [1, 1, 1], "is not in Discrete") for outside in (-2, 2, 0.5)),
        *((1, mask, "needs 3 entries") for mask in ([1, 1], [0, 0, 0])),
        ([], [], "is empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            policy.predict(observation, action_mask=mask)


def test_training_needs_no_compiler_and_imports_none():
    code = "import sys, rlcli; rlcli.train(sys.argv[1]); print({'torch._dynamo', 'sympy', 'onnx'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code, recipe()], env={"PATH": ""}, capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "fast"),
        ({"engine": "reference"}, "reference"),
        ({"algorithm": "crossq"}, "fast collection, reference update"),
        ({"algorithm": "recurrent_ppo"}, "reference collection and update"),
    ],
)
def test_check_says_what_runs_where(keys, said):
    lines = rlcli("check", recipe(environment="Pendulum-v1", **keys)).output.splitlines()
    assert ["engine", said] in [line.split(maxsplit=1) for line in lines]


@pytest.mark.parametrize(("rows", "threads", "divided"), [(255, 2, True), (255, 1, False), (64, 2, False)])
def test_only_a_large_batch_is_divided_between_threads(rows, threads, divided):
    network = torch.nn.Sequential(torch.nn.Linear(400, 400), torch.nn.Tanh(), torch.nn.Linear(400, 1))

    def gradients(x):
        return torch.autograd.grad(network(x - x.mean(0)).square().mean(), list(network.parameters()))

    x = np.random.default_rng(0).normal(size=(rows, 400)).astype(np.float32)
    with mock.patch.object(program, "_side_by_side", wraps=program._side_by_side) as halved:
        torch.testing.assert_close(Compiled(gradients, threads)(x), in_torch(gradients, "cpu", x))
    assert halved.called == divided
