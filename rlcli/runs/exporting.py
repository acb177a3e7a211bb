"""Writes a saved policy or reward in the format that a file's suffix names."""

from pathlib import Path
from typing import Any

from rlcli import files
from rlcli.errors import InputError
from rlcli.runs.saved import SavedPolicy

EXPORT_SUFFIXES = (".onnx", ".pt2", ".zip")


def export(saved: SavedPolicy, out: Path, force: bool, without_wrappers: bool, reward: bool) -> dict[str, Any]:
    """Returns what the user needs to know of the file."""
    files.prepare_output(out, EXPORT_SUFFIXES[: 2 if reward else 3], force)
    if saved.card.transforms and not without_wrappers:
        raise InputError(
            f"The policy was trained behind {', '.join(saved.card.transforms)}, which an export cannot hold. If your "
            "program will apply the same to the environment, pass --without-wrappers."
        )
    from rlcli.policies.policy import Policy
    from rlcli.policies.portable import export_portable
    from rlcli.policies.reward_export import export_reward
    from rlcli.policies.snapshot import Snapshot
    from rlcli.policies.stock import export_stock, normalizer_path
    from rlcli.runs.randomness import isolated

    imports, snapshot, written = saved.own_imports(), Snapshot.read(saved.file), [out]
    is_zip, beside = out.suffix.lower() == ".zip", normalizer_path(out)
    if is_zip:
        files.prepare_output(beside, [".pkl"], force)
    if not reward and (obstacle := snapshot.card.settings().export_obstacle):
        raise InputError(f"A policy of {snapshot.card.algorithm['name']} cannot be exported: {obstacle}.")
    if not reward and snapshot.mixture:
        cause = (
            f"It draws one of {len(snapshot.mixture)} policies for each episode, and an export is one fixed function"
        )
        raise InputError(f"{cause}. Train with `reward: {{keep: closest}}`.")
    if reward and not saved.learned_reward().network.traceable:
        raise InputError(
            "This reward is arithmetic, and no network. Read its weights in metrics.csv, or use rlcli.load_reward."
        )
    with isolated(threads=1), files.replacing(out) as temporary:
        if reward:
            facts = export_reward(saved.learned_reward(), Policy(snapshot, imports), temporary)
        elif is_zip:
            facts = export_stock(snapshot, imports, temporary)
        else:
            facts = export_portable(Policy(snapshot, imports), temporary)
        if normalizer_path(temporary).exists():
            written.append(normalizer_path(temporary).replace(beside))
        elif is_zip:
            # Another policy's statistics must not be taken for this one's.
            beside.unlink(missing_ok=True)
    return {"run": str(saved.run.path), "steps": saved.card.step, "files": list(map(str, written))} | facts
