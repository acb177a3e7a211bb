"""Sets up several runs in one folder, and has them trained."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rlcli.compiler.pipeline import Pipeline
from rlcli.errors import InputError, Interrupted, Problem, UntrustedError
from rlcli.experiments import folders
from rlcli.experiments.jobs import Job, Outcome
from rlcli.experiments.machines import Machines, ThisMachine
from rlcli.experiments.results import Results, Swept, grouped
from rlcli.recipe.document import flattened
from rlcli.recipe.loading import LoadedRecipe
from rlcli.recipe.seeds import with_seed
from rlcli.runs import folder, gate, launching
from rlcli.runs.folder import Run
from rlcli.runs.inputs import Inputs
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result
from rlcli.runs.tracking import checked_trackers


@dataclass(frozen=True)
class Options:
    """Where and how to train. None of it changes a result."""

    out: Path | None = None
    or_resume: bool = False
    force: bool = False
    trust_code: bool = False
    observer: Observer = field(default_factory=Observer)
    jobs: int | None = None
    ray: str | None = None
    index: int | None = None
    track: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "track", checked_trackers(self.track))
        if self.or_resume and (not self.out or self.force):
            raise InputError("--continue needs --out, and cannot be combined with --force.")
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= 10_000):
            raise InputError(f"--jobs must be from 1 to 10,000, not {self.jobs!r}.")
        if self.index is not None and (not self.out or self.force or self.ray or self.jobs):
            raise InputError("--index needs --out, and cannot be combined with --force, --jobs or --ray.")
        if self.ray and find_spec("ray") is None:
            raise InputError('--ray needs the ray extra: pip install "rlcli[ray]"')

    def machines(self) -> Machines:
        if not self.ray:
            return ThisMachine(self.jobs)
        if self.ray == "local":
            # Ray reads this as it is imported, and then listens to this machine alone.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from rlcli.experiments.cluster import Cluster

        return Cluster(self.ray, self.jobs)

    def start(self, loaded: LoadedRecipe) -> Result:
        """One run, in this process."""
        flags: dict[str, Any] = {name: getattr(self, name) for name in ("or_resume", "force", "trust_code", "track")}
        return launching.start(loaded, self.out, observer=self.observer, **flags)


@dataclass(frozen=True)
class Group:
    """A recipe that has been checked, and the folder for its seeds within the experiment's."""

    place: str
    loaded: LoadedRecipe
    pipeline: Pipeline

    @property
    def seeds(self) -> dict[str, int]:
        header = self.pipeline.header
        return {f"{self.place}/seed-{seed}".lstrip("/"): seed for seed in header.seeds or [header.seed]}

    def with_seeds(self, seeds: list[int]) -> "Group":
        header = self.pipeline.header.model_copy(update={"seeds": seeds})
        return replace(self, pipeline=replace(self.pipeline, header=header))


class _Once(Observer):
    """Many recipes of a sweep have the same to say."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.said = observer, set[str]()

    def running_imports(self, names: list[str]) -> None:
        if not self.said.issuperset(names):
            self.said.update(names)
            self.observer.running_imports(names)


def checked(recipes: dict[str, LoadedRecipe], options: Options) -> list[Group]:
    """For training."""
    disk = None if options.or_resume or options.index is not None else options.out or folder.DEFAULT_PARENT
    observer = _Once(options.observer)
    return compiled(recipes, lambda loaded: gate.compile_for_training(loaded, options.trust_code, disk, observer))


def compiled(recipes: dict[str, LoadedRecipe], compile_one: Callable[[LoadedRecipe], Pipeline]) -> list[Group]:
    """Raises InputError with the problems of them all."""
    groups, problems = [], list[Problem]()
    for place, loaded in recipes.items():
        try:
            groups.append(Group(place, loaded, compile_one(loaded)))
        except UntrustedError:
            raise
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return groups


class Experiment:
    def __init__(self, path: Path, machines: Machines, options: Options) -> None:
        self.path, self.machines, self.options = path, machines, options

    def set_up(self, group: Group) -> list[Path]:
        """Writes each of its runs whole, so that any machine can train it. One that is there must have this recipe."""
        pipeline = launching.ready(group.pipeline, group.loaded, self.options.trust_code, self.options.observer)
        shared = Inputs.gather(pipeline)
        shared.recipe.pop("seeds", None)
        for name, seed in group.seeds.items():
            path, inputs = self.path / name, replace(shared, recipe=shared.recipe | {"seed": seed})
            if folder.is_run(path):
                launching.refuse_other_recipe(Run.open(path), inputs)
                continue
            if not self.options.force:
                folder.refuse_foreign_folder(path)
            with folder.locked(path):
                launching.write_run(path, pipeline, inputs)
        return [self.path / name for name in group.seeds]

    def train(self, runs: Sequence[Path], trials: Sequence[tuple[Any, str]] = ()) -> list[Outcome]:
        options, pruners = self.options, dict(zip(runs, trials, strict=False))
        options.observer.runs_queued(self.path, len(runs))
        jobs = [Job(run, options.trust_code, options.track, pruners.get(run)) for run in runs]
        return self.machines.train_all(jobs, options.observer)

    def train_groups(self, groups: Sequence[Group]) -> list[Outcome]:
        folders.add_to_list(self.path, (name for group in groups for name in group.seeds))
        return self.train([run for group in groups for run in self.set_up(group)])


def _refuse_replacing_inputs(path: Path, groups: Sequence[Group]) -> None:
    runs = {run.resolve() for run in folders.own_runs(path)}
    for group in groups:
        for key, value in flattened(group.pipeline.recipe()).items():
            for named in (Path(x) for x in (value if isinstance(value, list) else [value]) if isinstance(x, str)):
                if runs & {named, *named.parents}:
                    raise InputError(f"{key} is in {path}, whose runs --force would remove. Name another folder.")


@contextmanager
def experiment(
    name: str, groups: Sequence[Group], options: Options, command: Sequence[str] = ()
) -> Iterator[Experiment]:
    """`command` is one to give again in order to go on, where resuming its runs is not enough."""
    if options.out:
        folders.refuse_unusable(options.out, options.or_resume, options.force)
    with closing(options.machines()) as machines, ExitStack() as cleanup:
        path = options.out or folder.new_folder(name)
        if options.force and folders.is_experiment(path):
            _refuse_replacing_inputs(path, groups)
            cleanup.enter_context(folders.making_way(path))
        folders.add_to_list(path, ())
        if not options.out:
            folder.point_latest_at(path)
        try:
            yield Experiment(path, machines, options)
        except KeyboardInterrupt as interrupt:
            again = [*command, "--out", str(path), "--continue"] if command else ["train", "--resume", str(path)]
            message = f"Stopped. To go on: rlcli {shlex.join(again)}"
            raise Interrupted(getattr(interrupt, "signal_number", 2), message) from None


def run_groups(name: str, groups: Sequence[Group], options: Options) -> Result | Results | Swept:
    if options.index is not None:
        return _run_one(groups, options.index, options)
    with experiment(name, groups, options) as running:
        return grouped(running.path, running.train_groups(groups))


def _run_one(groups: Sequence[Group], index: int, options: Options) -> Result:
    """One job of an array: it starts its run, or resumes it."""
    assert options.out
    runs = [(name, group, seed) for group in groups for name, seed in group.seeds.items()]
    if not 0 <= index < len(runs):
        raise InputError(f"--index must be from 0 to {len(runs) - 1}, as with --array=0-{len(runs) - 1}, not {index}.")
    folders.refuse_unusable(options.out, or_resume=True, force=False)
    folders.add_to_list(options.out, (name for name, _, _ in runs))
    name, group, seed = runs[index]
    result = replace(options, out=options.out / name, or_resume=True).start(with_seed(group.loaded, seed))
    # A claim is about the mean of the seeds.
    return result.without_claims() if len(group.seeds) > 1 else result


def resume_all(path: Path, options: Options) -> Results | Swept:
    path = path.parent / path.readlink() if path.is_symlink() else path
    if folders.found_in(path, folders.SEARCH):
        raise InputError(
            f"{path} holds a search. Go on with: rlcli sweep RECIPE --out {shlex.quote(str(path))} --continue"
        )
    runs = list(folders.runs_in(path))
    unmade = "It was never set up. Run the first command again, with --continue."
    with experiment("", [], replace(options, out=path, or_resume=True)) as running:
        outcomes = {outcome.run: outcome for outcome in running.train(list(filter(folder.is_run, runs)))}
    return grouped(path, [outcomes.get(run) or Outcome(run, "waiting", error=unmade) for run in runs])
