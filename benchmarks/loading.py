"""Times the loading of HalfCheetah-sized demonstrations: `python -m benchmarks.loading`."""

import argparse
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

from benchmarks.processes import Cost, in_alternation, seconds_cell
from benchmarks.tables import show

EPISODE_STEPS, OBSERVED, ACTED = 1000, 17, 6
FILES = {
    ".npz, D4RL's keys": "plain.npz",
    ".npz, compressed, as `record` writes it": "recorded.npz",
    "HDF5, D4RL's keys": "flat.hdf5",
    "HDF5, a group for each episode (Minari)": "episodes.hdf5",
    "CSV": "log.csv",
    "CSV in which nothing marks the episodes": "unmarked.csv",
}
# It writes its time to a file, since starting Python and the task takes longer than most loads.
_LOAD = """
import sys, time, h5py
from rlcli.demonstrations.reading import read_demonstrations
from rlcli.environments.facts import probe
from rlcli.recipe.demonstrations import DemonstrationSettings
from rlcli.recipe.environment import Environment
from rlcli.trust import Imports

task = probe(Environment(id="HalfCheetah-v5"), Imports())
for path in sys.argv[2:]:
    started = time.perf_counter()
    loaded = read_demonstrations(DemonstrationSettings(path=path), task, trust_code=False, memory=2**40)
    with open(path + ".seconds", "a") as times:
        print(time.perf_counter() - started, file=times)
    assert loaded.lengths.sum() == int(sys.argv[1])
"""


def _write(folder: Path, episodes: int) -> None:
    import h5py
    import numpy as np

    generator, steps = np.random.default_rng(0), episodes * EPISODE_STEPS
    seen = generator.standard_normal((episodes, EPISODE_STEPS + 1, OBSERVED), np.float32)
    actions, rewards = generator.uniform(-1, 1, (steps, ACTED)).astype(np.float32), generator.random(steps, np.float32)
    never, timeouts = np.zeros(steps, bool), np.arange(1, steps + 1) % EPISODE_STEPS == 0
    before, after = seen[:, :-1].reshape(steps, -1), seen[:, 1:].reshape(steps, -1)
    by_step = {"actions": actions, "rewards": rewards, "terminations": never, "truncations": timeouts}
    d4rl = {"observations": before, "next_observations": after, "actions": actions, "rewards": rewards}
    d4rl |= {"terminals": never, "timeouts": timeouts}
    np.savez(folder / "plain.npz", allow_pickle=False, **d4rl)
    wide = {"observations": before.astype(float), "next_observations": after.astype(float)}
    np.savez_compressed(folder / "recorded.npz", allow_pickle=False, **wide, **by_step)
    with h5py.File(folder / "flat.hdf5", "w") as file:
        file.update(d4rl)
    with h5py.File(folder / "episodes.hdf5", "w") as file:
        for episode in range(episodes):
            rows = slice(episode * EPISODE_STEPS, (episode + 1) * EPISODE_STEPS)
            group = file.create_group(f"episode_{episode}")
            group.update({"observations": seen[episode]} | {key: values[rows] for key, values in by_step.items()})
    names = [*(f"obs_{i}" for i in range(OBSERVED)), *(f"action_{i}" for i in range(ACTED)), "reward", "episode"]
    table = np.column_stack([before, actions, rewards, np.arange(steps) // EPISODE_STEPS])
    np.savetxt(folder / "log.csv", table, "%.7g", ",", header=",".join(names), comments="")
    np.savetxt(folder / "unmarked.csv", table[:, :-1], "%.7g", ",", header=",".join(names[:-1]), comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    steps = options.episodes * EPISODE_STEPS
    size = steps * 4 * (OBSERVED + ACTED + 1) / 2**20
    with tempfile.TemporaryDirectory() as name:
        # A child's peak starts from its parent's, so this process must never hold the data.
        writer = get_context("spawn").Process(target=_write, args=(Path(name), options.episodes))
        writer.start()
        writer.join()
        paths, command = [Path(name, file) for file in FILES.values()], [sys.executable, "-c", _LOAD, str(steps)]
        idle, *loads = in_alternation([command, *([*command, str(path)] for path in paths)], options.repeats)
        print(f"{steps:,} transitions, which are {size:.0f} MiB once loaded.")
        show("file", "on disk, MiB", "seconds", "added peak memory, MiB", "peak / size", heading=True)
        for label, path, costs in zip(FILES, paths, loads, strict=True):
            peak = max(cost.peak_megabytes for cost in costs) - min(cost.peak_megabytes for cost in idle)
            times = [Cost(float(line), peak) for line in Path(f"{path}.seconds").read_text().split()]
            show(label, f"{path.stat().st_size / 2**20:.0f}", seconds_cell(times), f"{peak:.0f}", f"{peak / size:.2f}")


if __name__ == "__main__":
    main()
