"""Splits a recipe into its header and one full document for each stage."""

from pathlib import Path

from rlcli.compiler.checker import Checker
from rlcli.errors import suggest
from rlcli.recipe.document import Document
from rlcli.recipe.environment import Environment
from rlcli.recipe.merging import merge, without_claims
from rlcli.recipe.models import FIRST_STAGE, MAX_STAGES, STAGE_KEYS, Header, Stage

_TOP_KEYS = (*Header.model_fields, *STAGE_KEYS, "stages", "extends", "sweep")
_HINTS = {"env": "environment", "algo": "algorithm", "n_timesteps": "steps", "total_timesteps": "steps"}


def read_header(document: Document, checker: Checker) -> Header:
    """Where the header has faults, they are noted, and its sound keys are kept so that checking can go on."""
    for key in document.without(*_TOP_KEYS):
        hint = f" Did you mean {_HINTS[key]}?" if key in _HINTS else suggest(key, _TOP_KEYS)
        hint = " Write it under `environment`." if key in Environment.model_fields else hint
        checker.refuse(document, [key], f"a recipe has no such key.{hint}")
    if document.get("sweep") is not None:
        message = "is for `rlcli sweep`. To use the recipe without it, pass --set sweep=null."
        checker.refuse(document, ["sweep"], message)
    if "seed" in document and document.get("seeds") is not None:
        checker.refuse(document, ["seeds"], "takes the place of `seed`. Keep one.")
    written = document.only(*Header.model_fields)
    sound = [key for key in written if checker.validated(Header.model_validate, written.only(key), document)]
    header = Header.model_validate(written.only(*sound))
    for index, entry in enumerate(header.imports):
        if entry.endswith(".py") and not Path(entry).is_file():
            checker.refuse(document, ["imports", index], f"there is no file {entry}.")
        elif not entry.endswith(".py") and not all(part.isidentifier() for part in entry.split(".")):
            checker.refuse(document, ["imports", index], f"{entry} is neither a .py file nor a module's name.")
    return header


def stage_documents(document: Document, checker: Checker) -> list[Document]:
    """Each stage merged over the recipe. The recipe's own claim is about the last stage."""
    base, stages = document.only(*STAGE_KEYS), document.get("stages")
    if stages is None:
        base.put("name", FIRST_STAGE, base.place)
        return [base]
    if not (isinstance(stages, list) and 0 < len(stages) <= MAX_STAGES and all(isinstance(s, dict) for s in stages)):
        checker.refuse(document, ["stages"], f"must be a list of 1 to {MAX_STAGES} mappings, such as {{steps: 1e5}}.")
        return []
    documents: list[Document] = []
    for index, stage in enumerate(stages):
        for key in stage.only(*Header.model_fields).without("name"):
            checker.refuse(stage, [key], "holds for the whole run. Write it at the top of the recipe.")
        own = stage.without(*(key for key in Header.model_fields if key not in Stage.model_fields))
        merged = merge(base if index == len(stages) - 1 else without_claims(base), own)
        if "name" not in merged:
            merged.put("name", f"stage-{index + 1}", stage.place)
        if str(merged["name"]).lower() in (str(earlier["name"]).lower() for earlier in documents):
            checker.refuse(merged, ["name"], f"an earlier stage is also called {merged['name']}.")
        documents.append(merged)
    return documents
