"""`seed` and `seeds`."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from rlcli.recipe.fields import Integer
from rlcli.recipe.loading import LoadedRecipe

MOST_SEEDS = 1000
Seed = Annotated[Integer, Field(ge=0, lt=2**63)]


def _listed(written: Any) -> Any:
    if isinstance(written, list):
        return written
    if type(written) not in (int, float) or not 1 <= written <= MOST_SEEDS or written % 1:
        raise ValueError(f"must be a count from 1 to {MOST_SEEDS:,}, or a list of seeds, not {written!r}.")
    return list(range(int(written)))


def _distinct(seeds: list[int]) -> list[int]:
    if repeated := [seed for seed in seeds if seeds.count(seed) > 1]:
        raise ValueError(f"lists {repeated[0]} twice, and one seed gives one result.")
    return seeds


Seeds = Annotated[
    list[Seed],
    Field(min_length=1, max_length=MOST_SEEDS),
    BeforeValidator(_listed, json_schema_input_type=Annotated[int, Field(ge=1, le=MOST_SEEDS)] | list[Seed]),
    AfterValidator(_distinct),
]


def with_seed(loaded: LoadedRecipe, seed: int) -> LoadedRecipe:
    document = loaded.document.without("seeds")
    document.put("seed", seed, document.place)
    return replace(loaded, document=document)


def first_seed_only(loaded: LoadedRecipe) -> LoadedRecipe:
    """Unchanged without sound `seeds`, whose fault the compiler reports."""
    try:
        return with_seed(loaded, TypeAdapter(Seeds).validate_python(loaded.document.get("seeds"))[0])
    except ValidationError:
        return loaded
