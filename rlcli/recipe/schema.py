"""The JSON Schema of a recipe, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from rlcli import registry
from rlcli.recipe.environment import Environment
from rlcli.recipe.models import MAX_STAGES, STAGE_KEYS, Header, Stage
from rlcli.recipe.sweep import Sweep

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
# Editors read 100_000 as text.
_GROUPED_DIGITS = r"^[-+]?[0-9]+(_[0-9]+)+$"


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        # Any key may come from `extends`, or from the recipe above a stage.
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _choice(models: dict[str, Any], references: Any) -> dict[str, Any]:
    """One of several components: its name, or a mapping whose keys depend on its name."""
    names = {"enum": list(models)}
    return {
        "anyOf": [names, {"type": "object", "properties": {"name": names}}],
        "allOf": [
            {
                "if": {"type": "object", "properties": {"name": {"const": name}}, "required": ["name"]},
                "then": references[model, "validation"],
            }
            for name, model in models.items()
        ],
    }


def recipe_schema() -> dict[str, Any]:
    kinds = {catalog.base_name: catalog for catalog in registry.CATALOGS.values()}
    found = {base: {name: catalog.find(name) for name in catalog.names()} for base, catalog in kinds.items()}
    components = [model for models in found.values() for model in models.values()]
    models = [(model, "validation") for model in (Header, Stage, Sweep, *components)]
    references, bundle = models_json_schema(models, schema_generator=_Generator)  # type: ignore[arg-type]
    definitions = bundle["$defs"]
    definitions |= {base: _choice(models, references) for base, models in found.items()}
    # Without a name, a mapping may be the environment's reward with bonuses.
    bonuses = {"bonuses": {"type": "array", "items": _reference("BonusSettings")}}
    definitions["RewardSettings"]["anyOf"][1]["properties"] |= bonuses
    stage = definitions["Stage"]["properties"]
    scenario = definitions["Scenario"]["properties"]
    scenario["environment"] = _reference("Environment") | {"description": scenario["environment"]["description"]}
    scenario |= {key: _reference(f"Environment/properties/{key}") for key in Environment.model_fields}
    properties = definitions.pop("Header")["properties"] | {
        "extends": {"type": "string", "description": "A recipe to start from: a path or a bundled name."},
        **{key: stage[key] for key in STAGE_KEYS},
        "stages": {
            "type": "array",
            "items": _reference("Stage"),
            "maxItems": MAX_STAGES,
            "description": "Steps of training that follow one another, each merged over the recipe.",
        },
        "sweep": {"anyOf": [_reference("Sweep"), {"type": "null"}], "description": "Variations, for `rlcli sweep`."},
    }
    schema = {"$schema": GenerateJsonSchema.schema_dialect, "title": "rlcli recipe", "type": "object"}
    return _for_editors(schema | {"properties": properties, "additionalProperties": False, "$defs": definitions})


def _for_editors(node: Any) -> Any:
    if isinstance(node, list):
        return [_for_editors(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _for_editors(value) for key, value in node.items()}
    # Pydantic leaves its own names on a bound that follows a validator, and a union here is no exclusive choice.
    for written, standard in (_BOUNDS | {"oneOf": "anyOf"}).items():
        if written in node:
            node[standard] = node.pop(written)
    if node.get("type") in ("integer", "number"):
        node |= {"type": [node["type"], "string"], "pattern": _GROUPED_DIGITS}
    return node
