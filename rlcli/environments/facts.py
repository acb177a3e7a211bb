"""What the compiler learns about an environment by building it once, without stepping it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from rlcli.environments import lookup
from rlcli.environments.building import build_task, time_limit, with_defaults
from rlcli.environments.formats import ActionFormat, ObservationFormat
from rlcli.environments.randomization.ranges import Match
from rlcli.environments.randomization.world import step_seconds
from rlcli.environments.wrappers import can_transform, find_wrapper, library_name
from rlcli.recipe.environment import Environment
from rlcli.recipe.randomization import Entry
from rlcli.trust import Imports
from rlcli.video.cameras import find_simulation, observed_scene

ATARI_PREPROCESSING = "Atari preprocessing"
# With fewer copies, waking a thread costs what it saves. With more threads, they wait for Python's lock.
_COPIES_PER_THREAD, _MOST_THREADS = 4, 4


@dataclass(frozen=True)
class TaskFacts:
    settings: Environment
    observations: ObservationFormat
    actions: ActionFormat
    max_episode_steps: int | None
    has_goals: bool
    has_action_masks: bool
    replayable: bool
    wrappers: list[str]
    # What lies between the bare environment and the policy, and is no part of an export.
    transforms: list[str]
    # Seconds of simulated time in a step, where the task says.
    step_seconds: float | None
    # The most threads among which it pays to share out the copies.
    stepping_threads: int
    # The memory of one copy's MuJoCo model.
    copy_bytes: int
    # For a declared task, what a robot's own software needs to know of it.
    robot: dict[str, Any] | None
    # The names of the terms that the task reports for each episode.
    terms: list[str]
    imports: Imports = field(compare=False, repr=False)
    # Whether the stage carries on with the experience of the one before.
    carries_on: bool = False
    # Whether it starts from a trained policy.
    inherits: bool = False

    @property
    def n_envs(self) -> int:
        return self.settings.n_envs

    @property
    def in_own_units(self) -> bool:
        """Whether a learner is given observations that are neither normalized nor stacked."""
        return not self.settings.normalize.observations and self.observations.frame_stack == 1

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The bare environment, for a check to read what it offers. It may be a real robot, so never step it."""
        with closing(build_task(self.settings, self.imports)) as task:
            yield task.env.unwrapped

    def alterations(self, but: Sequence[str] = ()) -> str:
        """What stands between the bare environment's observations and a learner's, in words."""
        has_reals = any(part.kind == "Box" for part in self.observations.parts.values())
        normalized = self.settings.normalize.observations and has_reals
        found = [name for name in self.transforms if name not in but]
        found += ["`observe`"] * bool(self.settings.observe) + ["`normalize`"] * normalized
        return " and ".join(found + ["`frame_stack`"] * (self.observations.frame_stack > 1))


def probe(settings: Environment, imports: Imports) -> TaskFacts:
    settings = with_defaults(settings, imports)
    task = build_task(settings, imports)
    try:
        env, atari = task.env, bool(settings.atari and settings.atari.enabled)
        names = [library_name(wrapper.name) or wrapper.name for wrapper in settings.wrappers]
        transforms = [name for name in names if can_transform(find_wrapper(name, imports))]
        goals = {"achieved_goal", "desired_goal"} <= task.observations.parts.keys()
        # Gymnasium's MuJoCo tasks and ours share no state, and release Python's lock while they simulate.
        simulation: Any = find_simulation(env)
        is_known = type(env.unwrapped).__module__.startswith(("gymnasium.envs.mujoco.", "rlcli.tasks."))
        parallel = is_known and simulation and not settings.observe
        # A declared task's threads run little Python.
        most_threads = 1 if names else settings.n_envs if settings.model else _MOST_THREADS if parallel else 1
        is_simulator = settings.model is not None or lookup.is_simulator(
            lookup.find_environment(str(settings.id), imports)
        )
        if settings.observe and (scene := observed_scene(env)):
            pixels = settings.observe.pixels.model_copy(update={"renderer": scene.renderer})
            settings = settings.model_copy(update={"observe": settings.observe.model_copy(update={"pixels": pixels})})
        return TaskFacts(
            settings=settings,
            observations=task.observations,
            actions=task.actions,
            max_episode_steps=settings.max_episode_steps if atari and settings.max_episode_steps else time_limit(env),
            has_goals=goals and env.has_wrapper_attr("compute_reward"),
            has_action_masks=env.has_wrapper_attr("action_masks"),
            replayable=is_simulator if settings.replayable is None else settings.replayable,
            wrappers=names,
            transforms=[ATARI_PREPROCESSING] * atari + transforms,
            step_seconds=step_seconds(env),
            stepping_threads=min(max(settings.n_envs // _COPIES_PER_THREAD, 1), most_threads),
            copy_bytes=simulation.model.nbuffer if simulation else 0,
            robot=simulation.robot.description(simulation.sizes) if settings.model else None,
            terms=list(settings.rewards or getattr(env.unwrapped, "reward_term_totals", dict)()),
            imports=imports,
        )
    finally:
        task.close()


def match(settings: Environment, imports: Imports, randomization: Sequence[Entry]) -> list[Match]:
    """Raises SettingErrors, whose keys start at the entries' numbers."""
    with closing(build_task(settings, imports, randomization, scoring=True)) as task:
        return task.randomized.matches if task.randomized else []
