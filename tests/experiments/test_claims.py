from statistics import fmean

from support.commands import recipe, rlcli, rlcli_json


def test_a_claim_is_held_against_the_mean_of_the_seeds():
    def claiming(value):
        return recipe(evaluation={"episodes": 2, "expect": {"return": value}})

    (verdict,) = rlcli_json("verify", claiming(0), "--out", "first")["recipes"]
    means = [run["return_mean"] for run in verdict["runs"]]
    assert [run["run"] for run in verdict["runs"]] == [f"first/recipe/seed-{seed}" for seed in range(3)]
    assert min(means) < verdict["return_mean"] == fmean(means) < max(means)
    assert "Every claim is met" in rlcli("verify", claiming(fmean(means))).stdout
    assert "below the expected" in rlcli("verify", claiming(max(means)), status=1).stdout
