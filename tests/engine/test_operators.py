"""Each translated or rewritten operator, forwards and backwards, against torch itself."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from rlcli.algorithms.networks import ACTIVATIONS
from rlcli.engine.compiled import Compiled, in_torch
from support.halving import halving_everything


def changed_in_place(x, y):
    z = x * y
    z += x
    z.clamp_(-1, 1)
    return z


def changed_in_part(x, y):
    z = x * y
    before = z.sum()
    z[:, 1] = y[:, 0]
    z.T[0].mul_(2)
    return z + before


def built_from_a_literal(x, _):
    total = torch.tensor(1.0)
    total += x.sum()
    return total


# Those that run as one ONNX graph, with nothing left to torch.
WHOLE = {
    "arithmetic": lambda x, y: (x + y) * (x - 2) / (y * y + 1) - (3 - x) + -y,
    "broadcast": lambda x, y: x[:, :1] * y[0] + x.sum(0).expand(4, 6) + y.mean(),
    "expanded": lambda x, y: x[0].expand(4, 6) * y[:1].expand(4, 6),
    "unary": lambda x, y: x.exp() + (y.abs() + 1).log() + (x**2 + 1).sqrt().reciprocal() + x.sin() * y.cos(),
    "clamp": lambda x, y: x.clamp(-0.5, 0.3) + x.clamp(min=0) + y.clamp(-x.abs(), x.abs().detach() + 1),
    "extremes": lambda x, y: torch.min(x, y) + torch.max(x, 2 * y) + x.max(1, keepdim=True).values + y.min(0).values,
    "ties": lambda x, _: torch.min(x, x * 1) + torch.cat([x, x], 1).min(1, keepdim=True).values,
    "compare": lambda x, y: torch.where((x > y) & ~(x <= 0) | (y >= 1), x, y) + (x < 0.5) * y + (x == x).float(),
    "mask": lambda x, y: x.masked_fill(y > 0, -3.0),
    "put": lambda x, y: x.index_put((y > 0,), torch.tensor(2.0)) * x,
    "reduce": lambda x, y: x.sum(1, keepdim=True) + y.mean((0, 1)) + x.logsumexp(-1)[:, None] + x.sum(0, keepdim=True),
    "spread": lambda x, y: x.var(1, keepdim=True) + y.detach().std() + y.var(correction=0),
    "softmax": lambda x, y: x.softmax(0) * y.log_softmax(-1),
    "products": lambda x, y: F.linear(x, y, y[:, 0]) @ (x @ y.T).T + x[0] @ y[1],
    "batched": lambda x, y: x.view(2, 2, 6).bmm(y.view(2, 2, 6).mT),
    "joins": lambda x, y: torch.stack([x, y], 2).flatten(1)[:, 3:9],
    "vectors": lambda x, y: torch.cat([(z := (x * y).flatten()), (y.T * 2).T.flatten(), z, x.sum()[None]]),
    "unlike vectors": lambda x, y: torch.cat([(x * y).flatten(), y.argmax(0)]),
    "splits": lambda x, y: x.split([1, 5], 1)[1] * y[:, -5:] + x.unbind(1)[2][:, None],
    "turned": lambda x, y: (x.T * 2).exp().T + y.view(2, 3, 4).permute(2, 0, 1).reshape(4, 6),
    "gather": lambda x, y: x.gather(1, y.argmax(1, keepdim=True)) + x.gather(1, y.argmin(1)[:, None] * 0),
    "integers": lambda x, y: x * ((y * 3).long() + 2 - (y > 0).long()),
    "losses": lambda x, y: F.mse_loss(x, y) + F.smooth_l1_loss(x, y.detach(), reduction="none", beta=0.7),
    "summed losses": lambda x, y: F.mse_loss(x, y, reduction="sum") + F.smooth_l1_loss(3 * x, y.detach()),
    "relu": lambda x, y: x.relu() * y.tanh() + x.sigmoid() + F.leaky_relu(y, 0.2) + F.elu(x) + F.silu(y),
    "in place": changed_in_place,
    "literal": built_from_a_literal,
}
MIXED = {
    "changed in part": changed_in_part,
    "scaled": lambda x, y: torch.add(x, y, alpha=2) + torch.addmm(y[:, :4], x, y.T, beta=0.5).sum(),
    "doubles": lambda x, y: (x.double().tanh() * y).float(),
    "sorted": lambda x, y: x.sort(1).values * y.cumsum(0) + x.abs() ** 1.5,
    "strided": lambda x, y: x[:, ::2] * y.diagonal()[:, None] + x.unfold(1, 3, 1).sum(1) + y[:, 1::2],
    "indexed": lambda x, y: x[y.argmax(0)],
    "put rows": lambda x, y: (
        x.index_put((y[:, 0] > 0,), torch.tensor(2.0)) + y.index_put((x > 0,), x[0, 0].detach(), True)
    ),
    "empty": lambda x, y: torch.cat([x[:, :0] * 2, y], 1),
    "layers": lambda x, y: F.layer_norm(x, [6], y[0], y[1]) + F.dropout(y, 0.5),
    "normal": lambda x, y: torch.normal(x, y.abs()).detach() * x + torch.randn_like(y) * y,
    "categorical": lambda x, y: (d := torch.distributions.Categorical(logits=x)).log_prob(d.sample()) + d.entropy(),
    "bernoulli": lambda x, y: (d := torch.distributions.Bernoulli(logits=x)).log_prob(d.sample()) + d.entropy(),
    **{name: lambda x, y, name=name: getattr(torch.nn, name)()(x * y) for name in ACTIVATIONS.values()},
}


def with_gradients(function):
    def run(x, y):
        result = function(x.requires_grad_(), y.requires_grad_())
        weights = torch.linspace(1, 2, result.numel()).view(result.shape)
        return result, *torch.autograd.grad((result * weights).sum(), [x, y], materialize_grads=True)

    return run


def assert_as_in_torch(compiled, *arguments):
    torch.manual_seed(0)
    expected = in_torch(compiled.function, "cpu", *arguments)
    generator = torch.get_rng_state()
    torch.manual_seed(0)
    for ours, theirs in zip(compiled(*arguments), expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5)
    assert torch.equal(torch.get_rng_state(), generator)
    assert compiled.obstacle is None


@pytest.mark.parametrize("name", WHOLE | MIXED)
def test_values_gradients_and_draws_are_torchs(name):
    compiled, generator = Compiled(with_gradients((WHOLE | MIXED)[name])), np.random.default_rng(0)
    for _ in range(3):
        assert_as_in_torch(compiled, *generator.normal(size=(2, 4, 6)).astype(np.float32))
    if name in WHOLE:
        assert [len(replay.calls) for replay in compiled._replays.values()] == [1]


@pytest.mark.parametrize("name", WHOLE | MIXED)
def test_so_are_they_on_values_that_are_divided_between_two_threads(name):
    function, generator = (WHOLE | MIXED)[name], np.random.default_rng(0)
    compiled = Compiled(with_gradients(lambda x, y: function(x @ torch.eye(6), y @ torch.eye(6))), threads=2)
    with halving_everything() as halved:
        for _ in range(2):
            assert_as_in_torch(compiled, *generator.normal(size=(2, 4, 6)).astype(np.float32))
    assert halved.called or name not in WHOLE


def test_a_convolution_is_torchs():
    layer = torch.nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(1, 0), groups=2).requires_grad_(False)
    images = np.random.default_rng(0).integers(0, 256, (2, 4, 7, 9), np.uint8)
    assert_as_in_torch(Compiled(lambda x: (layer(x / 255),)), images)


def test_a_sigmoid_keeps_its_tails():
    assert_as_in_torch(Compiled(lambda x: (x.sigmoid().log(),)), np.linspace(-80, 80, 161, dtype=np.float32))


def test_tanh_never_passes_one():
    assert np.abs(Compiled(torch.tanh)(np.linspace(-20, 20, 400_001, dtype=np.float32))).max() <= 1


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 13)), max_size=3), st.integers(0, 9), st.booleans())
def test_any_view_reads_the_right_numbers(axes, offset, computed):
    def viewed(x):
        whole = x + 1 if computed else x
        return (whole.as_strided([size for size, _ in axes], [stride for _, stride in axes], offset) * 2,)

    assert_as_in_torch(Compiled(viewed), np.arange(144, dtype=np.float32).reshape(12, 12))


MOVES = {
    "add": lambda a, b: a + b,
    "view": lambda a, _: a.T,
    "change": lambda a, b: a.add_(b.clone()),
    "change a row": lambda a, b: a[0].copy_(b[1] * 2).expand(3, 3).clone(),
    "product": lambda a, b: (a @ b).tanh(),
    "product over rows": lambda a, b: (a.T @ b).tanh(),
    "less the mean": lambda a, b: a - b.mean(0),
    "less a column": lambda a, b: a - b[:, 1],
    "torch only": lambda a, _: a.cumsum(0),
    "noise": lambda a, _: a.normal_(),
}


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(list(MOVES)), st.integers(0, 9), st.integers(0, 9)), max_size=10))
@halving_everything()
@pytest.mark.parametrize("threads", [1, 2])
def test_any_order_of_reads_and_writes_is_kept(threads, program):
    def running_on(outside):
        def run(x):
            values = [x, outside, x * 2, x @ x / 50]
            for move, first, second in program:
                values.append(MOVES[move](values[first % len(values)], values[second % len(values)]))
            return tuple(values[-3:])

        return run

    ours, theirs = torch.eye(3), torch.eye(3)
    compiled = Compiled(running_on(ours), threads)
    for seed in range(2):
        x = np.arange(9, dtype=np.float32).reshape(3, 3) + seed
        torch.manual_seed(seed)
        expected = in_torch(running_on(theirs), "cpu", x)
        torch.manual_seed(seed)
        np.testing.assert_allclose(compiled(x), expected, rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)
