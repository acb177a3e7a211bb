"""The `demonstrations` section."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rlcli.recipe.fields import Count, Settings

EXPERT_EPISODES = 20


class DemonstrationSettings(Settings):
    """Episodes to learn from. Give one of `path`, `minari` and `expert`. A bare string is the path."""

    path: str | None = Field(None, description="An .npz, HDF5 or CSV file, or a folder of them.")
    minari: str | None = Field(None, description="The id of a Minari data set on this machine, or its folder.")
    expert: str | None = Field(None, description="A run, a recipe or an SB3 zip, whose policy plays the episodes.")
    episodes: Count | None = Field(
        None, le=1_000_000, description=f"How many to use. Default: all, or {EXPERT_EPISODES} of an expert's."
    )
    deterministic: bool = Field(True, description="An expert takes its most likely action, not a sample.")
    ends: Literal["terminated", "truncated"] | None = Field(
        None, description="What ended the episodes that are shorter than the time limit, where the file does not say."
    )

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.minari, self.expert)) != 1:
            raise ValueError("give exactly one of `path`, `minari` and `expert`.")
        if self.expert and self.ends:
            raise ValueError("`ends` is for files. An expert's episodes say how they ended.")
        if not self.expert and not self.deterministic:
            raise ValueError("`deterministic` is for an `expert`.")
        return self
