"""The `randomization` section."""

import re
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from rlcli.errors import suggest
from rlcli.recipe.draws import PATTERNS, Draw
from rlcli.recipe.fields import Count, Positive, PositiveFraction, Real, Settings, Text, unless_given
from rlcli.recipe.schedules import Scheduled, value_at

ParameterName = Literal[
    "geom_size",
    "body_mass",
    "body_com",
    "friction",
    "joint_damping",
    "joint_stiffness",
    "joint_armature",
    "joint_friction",
    "actuator_strength",
    "actuator_kp",
    "actuator_kd",
    "gravity",
    "control_period",
    "push",
    "attribute",
    "observation_delay",
    "observation_bias",
    "observation_noise",
    "pixel_noise",
    "observation_mask",
    "action_delay",
    "action_noise",
    "color",
    "texture",
    "sky_color",
    "light_color",
    "light_position",
    "light_direction",
    "camera_position",
    "camera_rotation",
    "camera_fov",
    "distractors",
]
# In the order in which they are applied: a mass, for one, scales what the new sizes weigh.
PARAMETERS: tuple[str, ...] = get_args(ParameterName)
OPERATIONS = ("set", "scale", "add")
MOST_ENTRIES = 200
# MuJoCo's own names for them.
_ALSO_CALLED = {
    "geom_friction": "friction",
    "body_ipos": "body_com",
    "dof_damping": "joint_damping",
    "dof_armature": "joint_armature",
    "dof_frictionloss": "joint_friction",
    "jnt_stiffness": "joint_stiffness",
    "geom_rgba": "color",
    "cam_fovy": "camera_fov",
}


def _parameter(written: Any) -> str:
    name = str(written).strip().lower().replace("-", "_").replace("colour", "color")
    if (name := _ALSO_CALLED.get(name, name)) not in PARAMETERS:
        hint = suggest(name, PARAMETERS) or f" Choose from: {', '.join(PARAMETERS)}."
        raise ValueError(f"there is no parameter called {written}.{hint}")
    return name


def _regular(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}. For any text, write .*") from None
    if re.search(r"\([^()]*[*+][^()]*\)[*+{]", pattern):
        raise ValueError(f"{pattern!r} repeats a repetition, which can take for ever to match. Simplify it.")
    return pattern


Pattern = Annotated[Text, Field(max_length=200), AfterValidator(_regular)]
Patterns = Annotated[
    list[Pattern], Field(min_length=1), BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


class Adr(Settings):
    """Automatic domain randomization. Each bound starts at the neutral value, and moves by how episodes at it go."""

    widen_at: Real = Field(description="A bound moves outwards if its episodes' mean is at least this.")
    narrow_at: Real | None = Field(None, description="It moves back if the mean is at most this. Default: never.")
    measure: Literal["return", "length", "success"] = Field("return", description="What is measured of an episode.")
    episodes: Count = Field(5, le=10_000, description="Episodes at a bound, for each decision.")
    step: PositiveFraction = Field(0.1, description="A move, as a share of the way to the end of the range.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.narrow_at is not None and self.narrow_at >= self.widen_at:
            raise ValueError("narrow_at must be below widen_at.")
        return self


class Entry(Settings):
    """One thing that varies. Give one of `set`, `scale` and `add`."""

    parameter: Annotated[ParameterName, BeforeValidator(_parameter)] = Field(description="What varies.")
    names: Patterns | None = unless_given("Regular expressions for whole names. Default: the parameter's usual ones.")
    set: Draw | None = unless_given("Takes the place of the nominal value.")
    scale: Draw | None = unless_given("Multiplies the nominal value.")
    add: Draw | None = unless_given("Is added to the nominal value.")
    together: bool | None = unless_given("One draw for all the elements. Default: for friction and delays only.")
    every: Positive | None = unless_given("Seconds between draws. Default: one draw for each episode.")
    every_steps: Count | None = unless_given("The same, in steps.")
    duration: Positive | None = unless_given("Seconds that a draw lasts, as a push does. Default: until the next.")
    width: Scheduled | None = unless_given("The share of the range that training uses, from the neutral value out.")
    adr: Adr | None = unless_given("Widens the range as the policy masters it.")
    critic: bool = Field(False, description="The critic is told the draws. The actor never is.")

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if sum(getattr(self, operation) is not None for operation in OPERATIONS) != 1:
            raise ValueError("give exactly one of `set`, `scale` and `add`.")
        if self.every and self.every_steps:
            raise ValueError("give `every` or `every_steps`, not both.")
        if self.duration and not (self.every or self.every_steps):
            raise ValueError("`duration` needs `every` or `every_steps`.")
        if self.adr and self.width is not None:
            raise ValueError("give `width` or `adr`, not both.")
        if self.adr and not (self.draw.uniform or self.draw.log_uniform):
            raise ValueError("`adr` needs a uniform or log_uniform range, which it may widen to.")
        if self.width is not None and not 0 < max(value_at(self.width, n / 1000) for n in range(1001)) <= 1:
            raise ValueError("`width` is a share of the range: at most 1, and not always 0.")
        if self.parameter == "texture" and not (self.set and self.set.has_patterns and not self.has_curriculum):
            raise ValueError(f"a texture takes `set`, with no curriculum, and any of: {', '.join(PATTERNS)}.")
        if self.parameter != "texture" and self.draw.has_patterns:
            raise ValueError(f"{self.parameter} takes numbers, and no pattern.")
        if self.parameter == "attribute" and not self.names:
            raise ValueError("`attribute` needs `names`.")
        return self

    @property
    def operation(self) -> str:
        return next(operation for operation in OPERATIONS if getattr(self, operation) is not None)

    @property
    def draw(self) -> Draw:
        return getattr(self, self.operation)

    @property
    def has_curriculum(self) -> bool:
        return bool(self.adr) or self.width is not None

    def continued(self) -> Self:
        """For a stage that is added to a finished run, whose range stays as wide as it has become."""
        last = self.width and value_at(self.width, 1)
        return self.model_copy(update={"width": last}) if last else self


Randomization = Annotated[
    list[Entry], Field(max_length=MOST_ENTRIES), BeforeValidator(lambda value: [] if value is None else value)
]


@cache
def _adapter() -> TypeAdapter[list[Entry]]:
    return TypeAdapter(Randomization)


def validate_randomization(written: Any) -> list[Entry]:
    return _adapter().validate_python(written) if written else []
