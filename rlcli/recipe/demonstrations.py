"""The `demonstrations` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rlcli.recipe.fields import Count, Settings, Text, unless_given

EXPERT_EPISODES = 20
SCRIPTED = "scripted"


def _patterns(written: Any) -> list[str]:
    patterns = written if isinstance(written, list) else [written]
    if not patterns or any(type(pattern) not in (str, int) for pattern in patterns):
        raise ValueError("must be a name, or a list of names.")
    return [str(pattern) for pattern in patterns]


def _patterns_by_key(written: Any) -> Any:
    if isinstance(written, dict):
        return {str(key): _patterns(patterns) for key, patterns in written.items()}
    return _patterns(written)


# Checked ahead of the union, so that a mistake is one error and not one for each of its branches.
Patterns = Annotated[str | list[str], BeforeValidator(_patterns)]
PatternsByKey = Annotated[str | list[str] | dict[str, str | list[str]], BeforeValidator(_patterns_by_key)]


class Columns(Settings):
    """The headings of a CSV log. Letter case does not matter, and `*` stands for any text."""

    observations: PatternsByKey | None = Field(
        None, description="In order; for a Dict or Tuple, by key. Default: `obs*`, or each key and `*`."
    )
    actions: Patterns | None = Field(None, description="In order. Default: `act*`.")
    next_observations: PatternsByKey | None = Field(None, description="Where each action led, if the log says.")
    reward: Text | None = Field(None, description="Default: `reward`, if there is one. Likewise for the rest.")
    episode: Text | None = Field(None, description="A number or name that the rows of an episode share.")
    step: Text | None = Field(None, description="A count or time, which is checked to rise within each episode.")
    terminated: Text | None = Field(None, description="A flag: the task ended the episode.")
    truncated: Text | None = Field(None, description="A flag: a time limit ended the episode.")
    done: Text | None = Field(None, description="A flag: the episode ended, for either reason.")


class DemonstrationSettings(Settings):
    """Episodes to learn from. Give one of `path`, `minari` and `expert`. A bare string is the path."""

    path: str | None = Field(None, description="An .npz, HDF5 or CSV file, or a folder of them.")
    minari: str | None = Field(None, description="The id of a Minari data set on this machine, or its folder.")
    expert: str | None = Field(
        None, description="A run, a recipe or an SB3 zip, whose policy plays the episodes, or `scripted`."
    )
    script: dict[str, Any] | None = unless_given("For `expert: scripted`: as in the algorithm `scripted`.")
    episodes: Count | None = Field(
        None, le=1_000_000, description=f"How many to use. Default: all, or {EXPERT_EPISODES} of an expert's."
    )
    deterministic: bool = Field(True, description="An expert takes its most likely action, not a sample.")
    ends: Literal["terminated", "truncated"] | None = Field(
        None, description="What ended the episodes that are shorter than the time limit, where the file does not say."
    )
    columns: Columns | None = Field(None, description="Which columns of a CSV log hold what.")
    observation_keys: list[Text] | None = Field(
        None, description="The keys of an .npz or HDF5 file's observations to join, in order, into the task's array."
    )
    split_at_jumps: bool = Field(
        False, description="Starts an episode wherever a stored next observation differs from the following row."
    )

    short_form = "string"

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.minari, self.expert)) != 1:
            raise ValueError("give exactly one of `path`, `minari` and `expert`.")
        if self.script and (self.expert or "").lower() != SCRIPTED:
            raise ValueError("`script` is for `expert: scripted`.")
        if self.expert and self.ends:
            raise ValueError("`ends` is for files. An expert's episodes say how they ended.")
        for key in ("columns", "observation_keys", "split_at_jumps"):
            if self.expert and getattr(self, key):
                raise ValueError(f"`{key}` is for files, not for an `expert`.")
        if not self.expert and not self.deterministic:
            raise ValueError("`deterministic` is for an `expert`.")
        return self
