"""The reference of every recipe key, in Markdown, from the schema."""

import json
from collections.abc import Iterator
from typing import Any

from rlcli import registry
from rlcli.recipe.schema import recipe_schema

_WORDS = {
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "boolean": "true or false",
    "object": "mapping",
}
_SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_NO_REAL_LIMIT = 2**63


def reference_markdown() -> str:
    schema = recipe_schema()
    definitions, top = schema["$defs"], schema["properties"]
    for catalog in registry.CATALOGS.values():
        _inline_choice(schema, catalog)
    definitions["Stage"]["description"] = (
        "One stage. It may also hold `steps` and each key after it in the recipe's table."
    )
    definitions["Stage"]["properties"] = {"name": definitions["Stage"]["properties"]["name"]}
    del top["name"]["default"]
    lines = [
        "# Recipe reference",
        "",
        "`rlcli schema --markdown` writes this page from the models that validate a recipe.",
    ]
    pending = [("Recipe", schema)]
    for title, model in pending:
        lines += ["", f"## {title}", ""] + ([model["description"], ""] if "description" in model else [])
        lines += ["| key | takes | default | meaning |", "|---|---|---|---|"]
        for key, field in model["properties"].items():
            if "const" in field or "description" not in field:
                continue
            default = (
                "" if field.get("default") in (None, [], {}) or "$ref" in field else f"`{json.dumps(field['default'])}`"
            )
            lines.append(f"| `{key}` | {_takes(field)} | {default} | {field['description']} |")
            known = [title for title, _ in pending]
            pending += [
                (name, definitions[name])
                for name in dict.fromkeys(map(_target, _references(field)))
                if name not in known
            ]
    return "\n".join(lines) + "\n"


def _inline_choice(schema: dict[str, Any], catalog: registry.Catalog) -> None:
    """Titles each component by its name, and lists them all wherever one is wanted."""
    definitions, titles = schema["$defs"], []
    for case in definitions.pop(catalog.base_name)["allOf"]:
        name = case["if"]["properties"]["name"]["const"]
        titles.append(name if catalog is registry.algorithms else f"{name} {catalog.noun}")
        definitions[titles[-1]] = definitions.pop(_target(case["then"]))
    for node in list(_references(schema)):
        if _target(node) == catalog.base_name:
            del node["$ref"]
            node["anyOf"] = [{"$ref": f"#/$defs/{title}"} for title in titles]


def _target(node: dict[str, Any]) -> str:
    return node["$ref"].removeprefix("#/$defs/")


def _references(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and "$ref" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _references(child)


def _takes(node: dict[str, Any]) -> str:
    if not node:
        return "any value"
    if "$ref" in node:
        return f"[{_target(node)}](#{_target(node).lower().replace(' ', '-')})"
    if "anyOf" in node:
        options = [_takes(option) for option in node["anyOf"] if option.get("type") != "null"]
        return (", " if len(options) > 2 else ", or ").join(options)
    if choices := node.get("enum") or ([node["const"]] if "const" in node else None):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "prefixItems" in node:
        return f"[{'; '.join(map(_takes, node['prefixItems']))}]"
    if "items" in node:
        return f"list of {_takes(node['items'])}"
    if isinstance(node.get("additionalProperties"), dict):
        return f"names, each with a {_takes(node['additionalProperties'])}"
    kind = node["type"] if isinstance(node["type"], str) else node["type"][0]
    bounds = [f"{sign} {node[key]:,}" for key, sign in _SIGNS.items() if node.get(key, _NO_REAL_LIMIT) < _NO_REAL_LIMIT]
    return f"{_WORDS[kind]} {' and '.join(bounds)}".strip()
