"""What randomization is worth: trains each side with the same budget, and scores it on benchmarks/held_out/."""

import csv
import re
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

import rlcli
from benchmarks.tables import show
from rlcli.recipe.loading import load_recipe
from rlcli.recipe.yaml_text import read_yaml
from rlcli.runs.observer import Observer
from rlcli.runs.scores import Result

# The held-out dynamics on which a policy is trained further, and the mean return that it is to reach there.
TARGET, TARGET_SCORE = "very-heavy", 2000
_CHECKED_EVERY = 24_576
# hopper-robust trains on shorter episodes.
_WHOLE = {"max_episode_steps": 1000}


def held_out(name: str) -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("held_out") / f"{name}.yaml", name, [])


def _train(recipe: dict[str, Any], out: Path) -> Result:
    return rlcli.train(recipe, overrides={"threads": 1}, out=out, or_resume=True, observer=Observer())


def _rows(run: Path, table: str) -> list[dict[str, str]]:
    with (run / table).open(newline="") as file:
        return list(csv.DictReader(file))


def _steps_to_the_score(run: Path) -> str:
    rows = (row for row in _rows(run, "evaluations.csv") if row["scenario"] == "whole")
    return next((f"{int(row['step']):,}" for row in rows if float(row["return_mean"]) >= TARGET_SCORE), "never")


def _mean_and_each(values: list[float], digits: int = 0) -> str:
    return f"{fmean(values):,.{digits}f} ({', '.join(f'{value:,.{digits}f}' for value in values)})"


class Trials:
    def __init__(self, pool: ProcessPoolExecutor, folder: Path, seeds: range) -> None:
        self.pool, self.folder, self.seeds = pool, folder, seeds

    def run(self, sides: dict[str, dict[str, Any]], init: str | None = None) -> dict[str, list[Result]]:
        """With `init`, each seed starts from that side's run of the same seed."""
        started: dict[str, list[Future[Result]]] = {name: [] for name in sides}
        for name, recipe in sides.items():
            for seed in self.seeds:
                own = {"seed": seed} | ({"init": self.folder / f"{init}-{seed}"} if init else {})
                started[name].append(self.pool.submit(_train, recipe | own, self.folder / f"{name}-{seed}"))
        return {name: [future.result() for future in futures] for name, futures in started.items()}

    def hopper(self) -> None:
        scenarios = held_out("hopper")
        scored: dict[str, Any] = scenarios | {"nominal": {"randomization": []}}
        evaluation = {"episodes": 10, "scenarios": {name: keys | _WHOLE for name, keys in scored.items()}}
        sides = {name: {"extends": name, "evaluation": evaluation} for name in ("hopper-robust", "hopper-adr")}
        results = self.run({"not-randomized": sides["hopper-robust"] | {"randomization": []}} | sides)
        show("dynamics", *results, heading=True)
        for scenario in ("nominal", *scenarios):
            means = (fmean(result.scenarios[scenario].return_mean for result in side) for side in results.values())
            show(scenario, *(f"{mean:,.0f}" for mean in means))
        overall = [[fmean(r.scenarios[s].return_mean for s in scenarios) for r in side] for side in results.values()]
        show("mean of the held-out, and each seed", *map(_mean_and_each, overall))
        for seed, result in zip(self.seeds, results["hopper-adr"], strict=True):
            last = _rows(result.run, "metrics.csv")[-1]
            bounds = {key.split("/", 1)[1]: round(float(x), 2) for key, x in last.items() if "randomization/" in key}
            print(f"ADR's last bounds, seed {seed}: {bounds}")

    def pretraining(self) -> None:
        evaluation = {"episodes": 5, "every": _CHECKED_EVERY}
        target = {"extends": "hopper-robust", "evaluation": evaluation} | held_out("hopper")[TARGET]
        results = self.run({"from-scratch": target})
        tuning = {"steps": 200_000, "stages": [{"name": "steady"}]}
        results |= self.run({"pre-trained": target | tuning}, init="hopper-robust")
        show("start", f"steps to {TARGET_SCORE:,} on {TARGET}", "final return", heading=True)
        for name, side in results.items():
            finals = [result.scenarios["whole"].return_mean for result in side]
            show(name, "; ".join(_steps_to_the_score(result.run) for result in side), _mean_and_each(finals))

    def memory(self) -> None:
        written = load_recipe("puck-memory").document["algorithm"]
        network = written["policy_kwargs"].without("lstm_hidden_size")
        # A second layer takes the place of the LSTM.
        network["net_arch"] = [written["policy_kwargs"]["lstm_hidden_size"], *network["net_arch"]]
        forgetful = {"algorithm": written | {"name": "ppo", "policy_kwargs": network}}
        stacking = forgetful | {"environment": {"frame_stack": 4, "observations": ["qpos", "qvel", "last_action"]}}
        sides = {"no-memory": forgetful, "recurrent": {}, "stacked": stacking}
        sides["no-memory-no-force"] = forgetful | {"randomization": []}
        show("policy", "return", heading=True)
        for name, side in self.run({name: {"extends": "puck-memory"} | keys for name, keys in sides.items()}).items():
            show(name, _mean_and_each([result.return_mean for result in side], 1))

    def pixels(self) -> None:
        scenarios: dict[str, Any] = held_out("puck") | {"nominal": {"randomization": []}}
        recipe = {"extends": "puck-pixels", "evaluation": {"scenarios": scenarios}}
        results = self.run({"one-appearance": recipe | {"randomization": []}, "randomized": recipe})
        show("trained on", "nominal appearance", *held_out("puck"), heading=True)
        for name, side in results.items():
            own, *others = ([r.scenarios[s].return_mean for r in side] for s in ("nominal", *held_out("puck")))
            kept = (f"{_mean_and_each(other, 1)}: {fmean(other) / fmean(own):.0%}" for other in others)
            show(name, _mean_and_each(own, 1), *kept)


def main(
    folder: Annotated[Path, typer.Argument(help="Keeps the runs, and resumes any that it holds.")],
    only: Annotated[str, typer.Option(help="Only the parts whose names match.")] = "",
    first_seed: int = 0,
    seeds: int = 3,
    processes: int = 2,
) -> None:
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        trials = Trials(pool, folder.resolve(), range(first_seed, first_seed + seeds))
        for part in ("hopper", "pretraining", "memory", "pixels"):
            if re.search(only, part):
                getattr(trials, part)()


if __name__ == "__main__":
    typer.run(main)
