"""TRPO with and without VIME on the sparse tasks, and a new policy on the cost that GCL learned."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

import typer

import rlcli
from benchmarks.imitating import EPISODES, SEEDS, expert_return, final_return, random_return
from benchmarks.tables import show
from rlcli.runs.observer import Observer

SPARSE = {"mountaincar-vime": 5, "swingup-vime": 3, "halfcheetah-vime": 3}


def transfer(seed: int) -> tuple[float, float, float]:
    """GCL's own policy, a new one on its frozen cost from new starts, and the teacher."""
    common: dict[str, Any] = {"seed": seed, "threads": 1, "evaluation": {"episodes": EPISODES, "every": 0}}
    anew = common | {"extends": "navigation-ppo", "environment": {"kwargs": {"starts": "new"}}}
    # One stage, since that recipe's first is told where the goal is.
    anew["stages"] = [{"name": "reuse", "steps": 200_000}]
    with tempfile.TemporaryDirectory() as folder:
        learned = rlcli.train(common | {"extends": "navigation-gcl"}, out=Path(folder), observer=Observer())
        reused = final_return(anew | {"reward": {"name": "saved", "from": folder}})
    return learned.return_mean, reused, expert_return("navigation-ppo", seed)


def main(only: str = "", first_seed: int = SEEDS[0], processes: int = 2) -> None:
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        if any(only in name for name in SPARSE):
            show("recipe", "bonus", "mean return", "each seed", heading=True)
        for (name, seeds), bonuses in product(SPARSE.items(), (["vime"], [])):
            if only in name:
                written = {"extends": name, "threads": 1, "reward": {"bonuses": bonuses}, "evaluation": {"every": 0}}
                returns = list(
                    pool.map(final_return, [written | {"seed": seed} for seed in range(first_seed, first_seed + seeds)])
                )
                each = ", ".join(f"{value:.2f}" for value in returns)
                show(f"`{name}`", "".join(bonuses) or "none", f"{fmean(returns):.2f}", each)
        if only in "navigation-gcl":
            show("seed", "`navigation-gcl`", "on its cost", "teacher", "normalized", heading=True)
            floor, fresh = random_return("rlcli/Navigation-v0"), range(first_seed, first_seed + len(SEEDS))
            for seed, (own, reused, best) in zip(fresh, pool.map(transfer, fresh), strict=True):
                show(seed, f"{own:.1f}", f"{reused:.1f}", f"{best:.1f}", f"{(reused - floor) / (best - floor):.2f}")


if __name__ == "__main__":
    typer.run(main)
