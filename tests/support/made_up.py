"""Runs with made-up scores, for the tests of what is computed from scores."""

import json
import re
import shutil
from pathlib import Path


def clone(run, out, seed, score, **replacements):
    """`replacements` are texts of the recipe, by what they replace."""
    shutil.copytree(run, out)
    text = re.sub(r"(?m)^seed: \d+$", f"seed: {seed}", Path(run, "recipe.yaml").read_text())
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    Path(out, "recipe.yaml").write_text(text)
    rescore(out, score)
    return out


def rescore(run, score):
    manifest, progress = Path(run, "manifest.json"), Path(run, "checkpoints/last/progress.json")
    stated, saved = json.loads(manifest.read_text()), json.loads(progress.read_text())
    for scores in (stated["evaluation"], saved["results"][-1]["scores"]):
        scores["default"] |= {"returns": [score] * len(scores["default"]["returns"])}
    stated["evaluation"]["default"]["return_mean"] = score
    manifest.write_text(json.dumps(stated))
    progress.write_text(json.dumps(saved))


def seeds(run, out, scores, **replacements):
    return [clone(run, f"{out}/seed-{seed}", seed, score, **replacements) for seed, score in enumerate(scores)]
