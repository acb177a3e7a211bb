"""Keeps a run's folder up to date with a copy that is being trained on another machine."""

from dataclasses import dataclass
from pathlib import Path

from rlcli import files
from rlcli.runs.checkpoints import KINDS, Checkpoints
from rlcli.runs.folder import INPUTS, LOCK, MANIFEST, RECIPE, Run
from rlcli.runs.manifest import Manifest
from rlcli.runs.standalone import standalone

_SWAPPED_WHOLE = tuple(f"checkpoints/{kind}/" for kind in reversed(KINDS))


@dataclass(frozen=True)
class Shipment:
    changed: dict[str, bytes]
    removed: set[str]


def _written_by_training(run: Path) -> dict[str, Path]:
    paths = [*run.glob("*.csv"), *run.glob("tensorboard/*"), *run.glob("checkpoints/**/*"), run / MANIFEST]
    names = {path.relative_to(run).as_posix(): path for path in paths if path.is_file()}
    return {name: path for name, path in names.items() if files.PARTIAL_PREFIX not in name}


def whole(run: Run) -> dict[str, bytes]:
    """All that another machine needs in order to go on with it."""
    Checkpoints(run.path).settle()
    contents = _written_by_training(run.path) | standalone(run)
    return {name: content.read_bytes() if isinstance(content, Path) else content for name, content in contents.items()}


class Changes:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.seen = self._stamps()

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        found = {name: path.stat() for name, path in _written_by_training(self.run).items()}
        return {name: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in found.items()}

    def take(self) -> Shipment:
        before, self.seen = self.seen, self._stamps()
        names = [
            name for name, stamp in self.seen.items() if before.get(name) != stamp or name.startswith(_SWAPPED_WHOLE)
        ]
        return Shipment({name: (self.run / name).read_bytes() for name in names}, before.keys() - self.seen.keys())


def receive(run: Run, shipment: Shipment) -> None:
    """In training's own order, so that a kill at any moment leaves a run that resumes."""
    changed = {name: content for name, content in shipment.changed.items() if files.stays_inside(name)}
    for name, content in changed.items():
        if not name.startswith((*_SWAPPED_WHOLE, MANIFEST, RECIPE, INPUTS, LOCK)):
            files.write_bytes(run.path / name, content)
    for prefix in _SWAPPED_WHOLE:
        if members := [name for name in changed if name.startswith(prefix)]:
            with Checkpoints(run.path).writing(Path(prefix).name) as draft:
                for name in members:
                    (draft / Path(name).name).write_bytes(changed[name])
    for name in shipment.removed & _written_by_training(run.path).keys():
        (run.path / name).unlink()
    if MANIFEST in changed:
        # The inputs are where they were.
        run.update(**Manifest.model_validate_json(changed[MANIFEST]).model_dump(exclude={"inputs"}))
