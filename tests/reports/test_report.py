import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.commands import refusal, rlcli, rlcli_json, toy, train
from support.made_up import clone, seeds

HOSTILE = r"=1+1 <script>alert(1)</script> $x_$ | \input{a} & 100%"
SHORT = {"gamma: 0.99": "gamma: 0.5"}


def test_recipes_that_differ_are_not_pooled_and_runs_that_repeat_or_did_not_finish_are_named():
    train()
    seeds("run", "all/long", [1, 2, 3, 100])
    seeds("run", "all/short", [0, 2.5], **SHORT)
    clone("run", "all/with-more-threads", 4, -50, **{"threads: 1": "threads: 2"})
    shutil.copytree("all/long/seed-0", "all/twin")
    for name, status in (("broken", "failed"), ("killed", "training")):
        manifest = Path(clone("run", f"all/{name}", 9, 1e6), "manifest.json")
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"status": status}))
    Path(clone("run", "all/cut", 10, 1e6), "manifest.json").write_text("{")
    report = rlcli_json("report", "all", "all/long/seed-1")
    assert [(row["label"], row["runs"], row["iqm"]) for row in report["scores"]] == [
        ("recipe, gamma=0.99", 5, 2),
        ("recipe, gamma=0.5", 2, 1.25),
    ]
    assert report["differences"] == {"algorithm.gamma": ["0.99", "0.5"]}
    assert report["improvements"][0]["probability"] == pytest.approx(6 / 10)
    assert {each["run"]: each["status"] for each in report["left_out"]} == {
        "all/broken": "failed",
        "all/cut": "damaged",
        "all/killed": "training, or killed",
        "all/twin": "repeated",
    }
    assert "all/broken: failed" in refusal("report", "all/broken")
    assert "is not a run" in refusal("report", "al")


def test_runs_with_other_code_under_the_same_name_are_not_pooled():
    train("before", environment=toy())
    Path("toys.py").write_text(Path("toys.py").read_text() + "\nMENDED = True\n")
    train("after", environment=toy(), seed=1)
    assert list(rlcli_json("report", "before", "after")["differences"]) == ["inputs/toys.py"]


def test_an_interval_comes_from_the_runs_and_not_from_their_episodes():
    """Pitfall: an interval is far too narrow."""
    train(evaluation={"episodes": 50})
    (one,) = rlcli_json("report", "run")["scores"]
    assert (one["low"], one["high"], one["std"]) == (None, None, None)
    (three,) = rlcli_json("report", *seeds("run", "set", [0, 50, 100]))["scores"]
    assert (three["low"], three["high"]) == (0, 100)


def test_a_method_is_followed_across_tasks_by_its_algorithm_where_the_names_differ():
    for task, scale in (("CartPole-v1", 1), ("Acrobot-v1", 1000)):
        for algorithm, scores in (("ppo", [3, 4]), ("a2c", [0, 1])):
            name = f"{task}-{algorithm}"
            train(name, name=name, environment=task, algorithm={"name": algorithm, "n_steps": 64})
            seeds(name, f"all/{name}", [scale * score for score in scores])
    report = rlcli_json("report", "all", "--out", "profile.pdf", "--figure", "profile")
    assert [(row["label"], row["iqm"]) for row in report["overall"]] == [("ppo", 0.875), ("a2c", 0.125)]
    assert report["improvements"] == [{"label": "ppo", "over": "a2c", "probability": 1, "low": 1, "high": 1}]
    assert Path("profile.pdf").read_bytes().startswith(b"%PDF") and b"Type3" not in Path("profile.pdf").read_bytes()


def test_names_stay_text_in_each_table():
    train(name=HOSTILE)
    rescored = seeds("run", "set", [-1.5, -2.5])
    for suffix in ("csv", "md", "tex"):
        rlcli("report", *rescored, "--out", f"table.{suffix}")
    with Path("table.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["label"], row["iqm"]) == ("'" + HOSTILE, "-2.0")
    assert r"=1+1 \<script\>alert(1)\</script\> \$x\_\$ \| \\input{a} \& 100% |" in Path("table.md").read_text()
    assert r"\$x\_\$ \textbar{} \textbackslash{}input\{a\} \& 100\% & $-$2.000 &" in Path("table.tex").read_text()
    assert "exists" in refusal("report", "set", "--out", "table.csv")


def test_the_page_shows_in_a_browser_with_no_network_at_any_width():
    scenarios = {"heavy": {"randomization": [{"parameter": "attribute", "names": ["masspole"], "scale": 2}]}}
    train(name=HOSTILE, description=HOSTILE, log_every=32, evaluation={"episodes": 2, "scenarios": scenarios})
    seeds("run", "all/long", [10, 20, 30])
    seeds("run", "all/short", [5, 15], **SHORT)
    rlcli("eval", "all/long/seed-0", "--episodes", 1, "--video", "all/long/seed-0/mine.gif")
    Path("all/long/seed-0/secret.png").symlink_to(Path("toys.py").resolve())
    rlcli("report", "all", "--out", "page.html", "--video", "--map", "attribute:length=1,2")
    browser_path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_path:
        pytest.skip("Install chromium, or name a browser in CHROMIUM.")
    with sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=browser_path), []
        for width in (1280, 360):
            page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
            for event in ("console", "pageerror", "dialog", "requestfailed"):
                page.on(event, lambda fault: faults.append(fault))
            page.goto(Path("page.html").resolve().as_uri())
            page.evaluate("Promise.all([...document.querySelectorAll('video')].map(video => video.play()))")
            shown = page.evaluate(
                "[...document.querySelectorAll('img, video')].map(x => x.naturalWidth ?? x.videoWidth)"
            )
            # Four plots, a map and a film for each recipe, and the user's own film.
            assert len(shown) == 4 + 2 * 2 + 1 and all(shown)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert HOSTILE in page.inner_text("body") and "heavy" in page.inner_text("table")
        assert not faults
