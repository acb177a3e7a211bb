"""A run of each format version, stopped half-way, which every later release must open whole."""

import shutil
from pathlib import Path

import pytest

import rlcli as api
from rlcli.runs import bundle_files
from rlcli.runs.manifest import FORMAT_VERSION
from support.commands import rlcli, rlcli_json, rows


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_opens(version):
    shutil.copytree(Path(__file__).parent / "stored" / f"format-{version}", "run")
    shown = rows("run", "evaluations.csv")[0]
    first_stage = rlcli_json("eval", "run", "--stage", "first")
    assert first_stage["return_mean"] == pytest.approx(float(shown["return_mean"]), rel=1e-4)
    assert api.load("run", checkpoint="best").predict([1, 0, 0]).shape == (1,)
    rlcli("export", "run", "--out", "policy.zip")
    earlier = rows("run")
    assert rlcli_json("train", "--resume", "run")["steps"] == 96
    assert rows("run")[: len(earlier)] == earlier


@pytest.mark.parametrize("version", range(1, bundle_files.FORMAT_VERSION + 1))
def test_a_stored_bundle_opens(version):
    bundle = Path(__file__).parent / "stored" / f"bundle-{version}.zip"
    (reported,) = rlcli_json("report", bundle)["scores"]
    assert rlcli_json("eval", bundle)["return_mean"] == pytest.approx(reported["mean"], rel=1e-4)
    assert rlcli_json("reproduce", bundle)["verdict"] in ("identical", "inconclusive")
