"""`policy_kwargs`: the shape of SB3's networks, and their optimizer."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_serializer, model_validator

from rlcli.recipe.fields import Count, Fraction, NonNegative, Positive, Real, Settings, Width

ACTIVATIONS = {
    "tanh": "Tanh",
    "relu": "ReLU",
    "elu": "ELU",
    "leaky_relu": "LeakyReLU",
    "gelu": "GELU",
    "silu": "SiLU",
    "mish": "Mish",
    "sigmoid": "Sigmoid",
}
# A later stage may change these. Any other key could have no effect on a policy that is already trained.
NOT_ARCHITECTURE = {"optimizer_class", "optimizer_kwargs"}
_OPTIMIZER_KEYS = {
    "adam": {"eps", "weight_decay", "betas", "amsgrad"},
    "adamw": {"eps", "weight_decay", "betas", "amsgrad"},
    "rmsprop": {"eps", "weight_decay", "momentum", "alpha"},
    "rmsprop_tf_like": {"eps", "weight_decay", "momentum", "alpha"},
    "sgd": {"weight_decay", "momentum"},
}

Layers = Annotated[list[Width], Field(max_length=64)]
Decay = Annotated[Real, Field(ge=0, lt=1)]
Activation = Annotated[
    Literal["tanh", "relu", "elu", "leaky_relu", "gelu", "silu", "mish", "sigmoid"],
    Field(description="The hidden layers' activation."),
]
LogStdInit = Annotated[Real, Field(ge=-20, le=10, description="The first log standard deviation of Box actions.")]
UseExpln = Annotated[bool, Field(description="With gSDE, keep the deviation from growing fast, by `expln`.")]
SharedExtractor = Annotated[bool, Field(description="Whether actor and critic share one features extractor.")]
Critics = Annotated[Count, Field(le=100, description="Number of Q networks.")]
Quantiles = Annotated[Width, Field(description="Quantiles of the return that each network predicts.")]
_LAYERS = "Widths of the hidden layers. Default: the library's for this policy."


class ActorAndValueLayers(Settings):
    pi: Layers = Field(description="The actor's hidden layers.")
    vf: Layers = Field(description="The value network's hidden layers.")


class ActorAndQLayers(Settings):
    pi: Layers = Field(description="The actor's hidden layers.")
    qf: Layers = Field(description="Each Q network's hidden layers.")


_BY_SHAPE = Discriminator(lambda value: "<each>" if isinstance(value, dict | Settings) else "<both>")
ValueLayers = Annotated[Annotated[Layers, Tag("<both>")] | Annotated[ActorAndValueLayers, Tag("<each>")], _BY_SHAPE]
QLayers = Annotated[Annotated[Layers, Tag("<both>")] | Annotated[ActorAndQLayers, Tag("<each>")], _BY_SHAPE]


class OptimizerArguments(Settings):
    """Arguments of the torch optimizer. Those left out take torch's defaults."""

    eps: Positive | None = Field(None, description="Added to the denominator.")
    weight_decay: NonNegative | None = Field(None, description="Strength of weight decay.")
    betas: tuple[Decay, Decay] | None = Field(None, description="Adam's two decay rates.")
    amsgrad: bool | None = Field(None, description="Whether Adam is its AMSGrad variant.")
    momentum: Fraction | None = Field(None, description="Momentum of SGD or RMSprop.")
    alpha: Fraction | None = Field(None, description="RMSprop's smoothing.")

    @model_serializer
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self if value is not None}


class Network(Settings):
    net_arch: Any = None
    activation_fn: Activation = "relu"

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(name := written.get("activation_fn"), str):
            by_class = {torch_name.lower(): ours for ours, torch_name in ACTIVATIONS.items()}
            bare = name.lower().removeprefix("torch.").removeprefix("nn.")
            return written | {"activation_fn": by_class.get(bare, name)}
        return {} if written is None else written


class TrainedNetwork(Network):
    features_extractor_class: str | None = Field(
        None,
        description="`spatial_softmax`, or `module.Class` of an SB3 extractor from `imports`. Default: SB3's.",
    )
    features_extractor_kwargs: dict[str, Any] | None = Field(
        None, description="Its arguments: `features_dim` for CnnPolicy, `cnn_output_dim` for MultiInputPolicy."
    )
    normalize_images: bool = Field(True, description="Divide images by 255.")
    optimizer_class: Literal["adam", "adamw", "rmsprop", "rmsprop_tf_like", "sgd"] | None = Field(
        None, description="The optimizer. Default: the algorithm's own."
    )
    optimizer_kwargs: OptimizerArguments | None = Field(None, description="Its arguments.")

    @model_validator(mode="after")
    def _optimizer_takes_them(self) -> Self:
        optimizer = self.optimizer_class or "adam"
        if self.optimizer_kwargs and (wrong := set(self.optimizer_kwargs.given()) - _OPTIMIZER_KEYS[optimizer]):
            raise ValueError(f"{optimizer} takes no {', '.join(sorted(wrong))}. Name another optimizer_class.")
        return self


class CategoricalNetwork(TrainedNetwork):
    """An actor and a value network."""

    net_arch: ValueLayers | None = Field(None, description=_LAYERS)
    activation_fn: Activation = "tanh"
    ortho_init: bool = Field(True, description="Start from orthogonal weights.")
    share_features_extractor: SharedExtractor = True


class ActorCriticNetwork(CategoricalNetwork):
    """An actor and a value network."""

    log_std_init: LogStdInit = 0.0
    full_std: bool = Field(True, description="With gSDE, one deviation per feature and action, not per feature.")
    use_expln: UseExpln = False
    squash_output: bool = Field(False, description="With gSDE, bound actions by tanh and not by clipping.")


class RecurrentNetwork(ActorCriticNetwork):
    """An actor and a value network, behind an LSTM."""

    lstm_hidden_size: Width = Field(256, description="Width of the LSTM.")
    n_lstm_layers: Count = Field(1, le=16, description="Depth of the LSTM.")
    shared_lstm: bool = Field(False, description="The critic reads the actor's LSTM.")
    enable_critic_lstm: bool = Field(True, description="The critic has an LSTM of its own.")

    @model_validator(mode="after")
    def _one_critic_memory(self) -> Self:
        if self.shared_lstm and (self.enable_critic_lstm or not self.share_features_extractor):
            raise ValueError("shared_lstm needs `enable_critic_lstm: false` and a shared features extractor.")
        return self


class QNetwork(TrainedNetwork):
    """A network with one value for each action."""

    net_arch: Layers | None = Field(None, description=_LAYERS)


class QuantileNetwork(QNetwork):
    """A network with quantiles of the return for each action."""

    n_quantiles: Quantiles = 200


class DeterministicNetwork(TrainedNetwork):
    """A deterministic actor and its Q networks."""

    net_arch: QLayers | None = Field(None, description=_LAYERS)
    n_critics: Critics = 2
    share_features_extractor: SharedExtractor = False


class SingleCriticNetwork(DeterministicNetwork):
    """A deterministic actor and its Q network."""

    n_critics: Critics = 1


class GaussianNetwork(DeterministicNetwork):
    """A squashed Gaussian actor and its Q networks."""

    log_std_init: LogStdInit = -3.0
    use_expln: UseExpln = False
    clip_mean: NonNegative = Field(2.0, description="With gSDE, the bound on the mean action; 0 for none.")


class TruncatedQuantileNetwork(GaussianNetwork):
    """A squashed Gaussian actor and its quantile networks."""

    n_quantiles: Quantiles = 25


class BatchNormNetwork(GaussianNetwork):
    """A squashed Gaussian actor and its Q networks, with batch renormalization."""

    batch_norm: bool = Field(True, description="Whether to renormalize batches.")
    batch_norm_momentum: Fraction = Field(0.01, description="Rate at which the running statistics move.")
    batch_norm_eps: Positive = Field(0.001, description="Added to the variance.")
    renorm_warmup_steps: Count = Field(100_000, description="Updates of plain batch normalization that come first.")


class SearchNetwork(Network):
    """A small deterministic policy."""

    net_arch: Layers | None = Field(None, description=_LAYERS)
    with_bias: bool | None = Field(None, description="Whether layers have a bias. Default: true for MlpPolicy.")
    squash_output: bool | None = Field(None, description="Bound actions by tanh. Default: true for MlpPolicy.")
