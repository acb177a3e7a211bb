"""The keys of `environment` that declare a task on a model."""

import keyword
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from rlcli.recipe.draws import Draw
from rlcli.recipe.expressions import Expression
from rlcli.recipe.fields import Count, NonNegative, Positive, Real, Settings, Text, unless_given
from rlcli.recipe.randomization import Pattern

PerName = Annotated[
    Annotated[NonNegative, Tag("<all>")] | Annotated[dict[Pattern, NonNegative], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, dict) else "<all>"),
]


def _identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError("a name here is letters, digits and underscores, and starts with no digit.")
    return name


def _as_expression(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    if len(written) != 1:
        raise ValueError("must be an expression, or one pair such as {gravity: trunk}.")
    ((function, names),) = written.items()
    if function in ("command", "expression"):
        return names
    return f"{function}({', '.join(repr(str(name)) for name in (names if isinstance(names, list) else [names]))})"


Identifier = Annotated[Text, AfterValidator(_identifier)]
Observed = Annotated[Expression, BeforeValidator(_as_expression, json_schema_input_type=str | dict[str, Any])]


class Reset(Settings):
    """How an episode starts. A noise is one number, or a mapping from joints' names to numbers."""

    keyframe: Text | None = Field(None, description="Default: `home`, or else the first, or else the model's pose.")
    pose: dict[Pattern, Real] | None = Field(None, description="Positions of joints, by name, over the keyframe's.")
    height: Real | None = Field(None, description="Of a floating base. With a `pose`, by default it stands at 0.")
    noise: PerName = Field(0.0, description="Uniform, up to this, on each hinge and slide's position.")
    velocity_noise: PerName = Field(0.0, description="Uniform, up to this, on each joint's velocity.")


class Actions(Settings):
    """Actions lie in [-1, 1]. Each number may also be a mapping from actuators' or joints' names to numbers."""

    type: Literal["position", "torque"] | None = Field(
        None, description="Default: `position` if there is a `kp`, here or in the model."
    )
    kp: PerName | None = Field(None, description="Torque for a unit of error in position. Default: the model's.")
    kd: PerName | None = Field(None, description="Torque against a unit of velocity. Default: the model's.")
    scale: PerName | None = Field(
        None, description="What an action of 1 asks for. Default: up to 0.5 from the first pose, or the limit."
    )
    limit: PerName | None = Field(None, description="The largest torque or force. Default: the model's.")

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"type": written} if isinstance(written, str) else written


class Command(Draw):
    """What the robot is told to do: a constant or a draw, which expressions read by its name."""

    every: Positive | None = Field(None, description="Seconds between draws. Default: one draw for each episode.")
    marker: bool | None = Field(None, description="It is a point in the world, which cameras show as a green ball.")


class Term(Settings):
    """One part of the reward. A bare string is its expression."""

    expression: Expression = Field(description="One number for each step.")
    weight: Real = Field(1.0, description="Multiplies it. With 0, it is only logged.")

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict | Term) else {"expression": written}


class Solver(Settings):
    """MuJoCo's options of these names, in place of the model's."""

    integrator: Literal["euler", "rk4", "implicit", "implicitfast"] | None = Field(None, description="The integrator.")
    cone: Literal["pyramidal", "elliptic"] | None = Field(
        None, description="The friction cone. `pyramidal` is quicker."
    )
    impratio: Positive | None = Field(None, description="How much harder friction is than the normal force.")
    iterations: Count | None = Field(None, le=10_000, description="The most iterations of the constraint solver.")


class Declared(Settings):
    model: str | None = unless_given("In place of `id`: an MJCF or URDF file, on which the next keys declare a task.")
    floor: bool | None = unless_given("Adds a floor and a light to a model that has none.")
    floating: bool | None = unless_given("Sets free a base that the model fixes to the world, as a URDF does.")
    control_hz: Annotated[Real, Field(ge=1)] | None = unless_given("Actions in a second. Default: 50.")
    timestep: Positive | None = unless_given("The longest step of the physics, in seconds. Default: the model's.")
    solver: Solver | None = unless_given("Options of the physics. Default: the model's.")
    reset: Reset | None = unless_given("How an episode starts.")
    actions: Actions | None = unless_given("How actions drive the joints.")
    commands: dict[Identifier, Command] | None = unless_given("What the robot is told to do, by name.")
    observations: list[Observed] | None = unless_given("Expressions, joined in this order.")
    rewards: dict[Identifier, Term] | None = unless_given("Terms that are summed, and logged by name.")
    terminate: Expression | None = unless_given("The episode ends when this is true.")
    success: Expression | None = unless_given("An episode is a success if this is true at its last step.")
