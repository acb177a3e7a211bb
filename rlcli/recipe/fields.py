"""The base of every settings model, and the field types that they share."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from rlcli.errors import suggest

_HINTS = {
    "n_timesteps": "Write `steps`, at the top of the recipe.",
    "total_timesteps": "Write `steps`, at the top of the recipe.",
    "seed": "Write `seed` at the top of the recipe.",
    "device": "Write `device` at the top of the recipe.",
    "n_envs": "Write it under `environment`.",
    "normalize": "Write it under `environment`.",
    "frame_stack": "Write it under `environment`.",
    "env_wrapper": "Write `wrappers`, under `environment`.",
    "env_kwargs": "Write `kwargs`, under `environment`.",
    "noise_type": "Write such as `action_noise: {name: normal, sigma: 0.1}`.",
    "noise_std": "Write such as `action_noise: {name: normal, sigma: 0.1}`.",
    "lr": "Did you mean learning_rate?",
    "replay_buffer_class": "For hindsight replay, write `her: true`.",
    "replay_buffer_kwargs": "Write HER's settings under `her`.",
}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


def _not_absurd(count: int) -> int:
    # As an `le` of the type, this would take the place of a field's own tighter bound.
    if count > 10**12:
        raise ValueError("must be at most 1e12.")
    return count


def _plain_name(name: str) -> str:
    """A name that is safe as a folder, and as a cell of a spreadsheet."""
    if not re.fullmatch(r"\w([\w .+-]{0,58}[\w+-])?", name):
        raise ValueError("a name is up to 60 letters, digits, spaces, dots and dashes, and starts with no sign.")
    return name


Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
Name = Annotated[Text, AfterValidator(_plain_name)]
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean), AfterValidator(_not_absurd)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean), AfterValidator(_not_absurd)]
Width = Annotated[int, Field(ge=1, le=16_384), BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
PositiveFraction = Annotated[float, Field(gt=0, le=1), BeforeValidator(_not_boolean)]


def unless_given(description: str) -> Any:
    """A field that is left out of a resolved recipe while it is None."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Settings(BaseModel):
    """A frozen model that refuses unknown keys, and words its errors for the author of a recipe."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )

    # The JSON type of the short form that `expand` accepts, for the schema.
    short_form: ClassVar[str | tuple[str, ...] | None] = None

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        if short := cls.short_form:
            handler.resolve_ref_schema(schema)["type"] = ["object", *([short] if isinstance(short, str) else short)]
        return schema

    @classmethod
    def _owner(cls) -> str:
        name = cls.model_fields["name"].default if "name" in cls.model_fields else None
        return (
            f"{name} has" if isinstance(name, str) and get_origin(cls.model_fields["name"].annotation) else "there is"
        )

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Override to turn a short form, such as a bare name, into a mapping."""
        return written

    @model_validator(mode="wrap")
    @classmethod
    def _validate_as_written(cls, written: Any, handler: Any) -> Self:
        written = cls.expand(written)
        if not isinstance(written, dict):
            if isinstance(written, cls):
                return written
            raise ValueError(f"must be a mapping of keys to values, not {_shown(written)}.")
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        spelling = {key.lower(): key for key in fields}
        known, faults = {}, []
        for key, value in written.items():
            if name := spelling.get(str(key).lower()):
                known[name] = _spelled(value, fields[name].annotation)
            else:
                hint = f" {_HINTS[key]}" if key in _HINTS else suggest(key, fields)
                faults.append(fault((key,), f"{cls._owner()} no such setting.{hint}"))
        try:
            model = handler(known)
        except ValidationError as error:
            faults += [fault(detail["loc"], explain(detail)) for detail in error.errors()]
        if faults:
            raise ValidationError.from_exception_data(cls.__name__, faults)
        return model


def fault(path: tuple[str | int, ...], message: str) -> InitErrorDetails:
    # A step such as <number> is the tag of a union's branch, which the user never wrote.
    path = tuple(key for key in path if not str(key).startswith("<") and key != "[key]")
    return {"type": PydanticCustomError("recipe", "{text}", {"text": message}), "loc": path, "input": None}


def _spelled(value: Any, annotation: Any) -> Any:
    """Gives a choice its own letter case, so that `ReLU` is `relu`."""
    literals = [kind for kind in (annotation, *get_args(annotation)) if get_origin(kind) is Literal]
    choices = [choice for literal in literals for choice in get_args(literal)] if isinstance(value, str) else []
    return next((choice for choice in choices if str(choice).lower() == value.lower()), value)


def _shown(value: Any) -> str:
    if value is None:
        return "empty"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def explain(detail: ErrorDetails) -> str:
    if detail["type"] == "recipe":
        return detail["msg"]
    if detail["type"] == "value_error":
        return str(detail["ctx"]["error"])
    if detail["type"] == "missing":
        return "is required, and missing."
    if isinstance(detail["input"], str) and detail["input"].startswith("lin_"):
        return f"for a linear schedule, write {{linear: [{detail['input'].removeprefix('lin_')}, 0]}}."
    wanted = detail["msg"].split(", unable to")[0].split(", got a")[0].replace("Input should", "must")
    wanted = wanted.replace("a valid integer", "a whole number").replace("a valid string", "text")
    wanted = wanted.replace("a valid boolean", "true or false").replace("a valid dictionary", "a mapping")
    wanted = wanted.replace("a valid tuple", "a list").replace("a valid ", "a ")
    if detail["type"] in ("too_short", "too_long"):
        return wanted.replace(" after validation", "").replace("Tuple", "List").replace("List should", "must") + "."
    return f"{wanted}, not {_shown(detail['input'])}."
