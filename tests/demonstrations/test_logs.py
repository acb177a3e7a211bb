import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from pydantic import ValidationError

from rlcli.recipe.demonstrations import DemonstrationSettings

LOG = """\
episode,step,obs_0,obs_1,action,reward,terminated,truncated
7,0,0,0.5,-1,1,0,0
7,1,1,1.5,-0.5,2,1,0
7,2,2,2.5,,,,
8,0,10,10.5,0,3,0,0
8,1,11,11.5,0.5,4,0,0
8,2,12,12.5,1,5,0,1
8,3,13,13.5,,,,
"""


def save(text, name="log.csv", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def keeping(*indices, text=LOG):
    return "".join(",".join(line.split(",")[i] for i in indices) + "\n" for line in text.splitlines())


SAVED = {
    "clean": LOG,
    "semicolons and decimal commas": LOG.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.5", r'"\1,5"', LOG),
    "tabs": LOG.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + LOG.replace("\n", "\r\n"),
    "titles": "Observations and actions, episode 7\nsep=,\n,,,\n" + LOG,
    "blank rows": LOG.replace("\n", "\n\n,,,,,,,\n"),
    "case and spaces": LOG.upper().replace("_", " ").replace(",", " , "),
    "trailing separators": LOG.replace("\n", ",\n"),
    "words for flags": LOG.replace(",1,0\n", ",TRUE,false\n").replace(",0,0\n", ",No,\n"),
    "typographic minus": LOG.replace("-", "\N{MINUS SIGN}"),
    "other order": keeping(7, 6, 5, 4, 3, 2, 1, 0),
    "no episode column": keeping(2, 3, 4, 5, 6, 7),
    "flags beside the final observation": LOG.replace("2,1,0\n7,2,2,2.5,,,,", "2,0,0\n7,2,2,2.5,,0,1,0"),
    "one flag": keeping(2, 3, 4, 5, 6, text=LOG.replace("5,0,1", "5,1,1").replace("terminated", "done")),
}


@pytest.mark.parametrize("form", SAVED)
def test_logs_as_people_save_them(form, read, assert_the_two_episodes):
    assert_the_two_episodes(read(save(SAVED[form])))


def test_other_encodings(read, refusal, assert_the_two_episodes):
    assert_the_two_episodes(read(save("Prüfstand, 20 °C\n" + LOG, encoding="cp1252")))
    assert "Save it as CSV in UTF-8" in refusal(save(LOG, encoding="utf-16"))


def test_numpys_savetxt(arrays, read, assert_the_two_episodes):
    del arrays["next_observations"]
    np.savetxt("log.txt", np.column_stack(list(arrays.values())), header="obs0 obs1 act reward terminal timeout")
    assert_the_two_episodes(read("log.txt"), has_final=False)


def test_a_file_for_each_episode_with_named_columns(read, assert_the_two_episodes):
    save("Pos y,pos x,u [Nm],pay\n0,0.5,-1,1\n1,1.5,-0.5,2\n2,2.5,,\n", "logs/2.csv")
    save("pos x,Pos y,u [Nm],pay\n10.5,10,0,3\n11.5,11,0.5,4\n12.5,12,1,5\n13.5,13,,\n", "logs/10.csv")
    columns = {"observations": "pos_*", "actions": "u [nm]", "reward": "pay"}
    assert_the_two_episodes(read("logs", columns=columns, ends="terminated"))
    assert read("logs", columns=columns).terminated is None


def test_columns_by_key(read, refusal, make_task):
    task = make_task(spaces.Dict(arm=spaces.Box(0, 9, (3,)), gear=spaces.Discrete(3, start=1)))
    save("q10,q2,g,tip,act\n1,2,3,4,0\n")
    loaded = read("log.csv", task, columns={"observations": {"arm": ["tip", "q*"], "gear": "g"}})
    assert {key: values.tolist() for key, values in loaded.observations.items()} == {"arm": [[4, 2, 1]], "gear": [3]}
    assert "each of the task's keys: arm, gear" in refusal("log.csv", task, columns={"observations": "q*"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOG.replace("11.5", "nan"), "episode 8, line 6: `obs_1` is nan"),
        (LOG.replace("13.5", "inf"), "episode 8, line 8: `obs_1` is inf"),
        ("Title\n\n" + LOG.replace(",0.5,4", ",3,4"), "episode 8, line 8: `action` is 3, outside"),
        (keeping(2, 3, 4, 6, 7, text=LOG.replace(",0.5,4", ",nan,4")), "episode 1, line 6: `action` is nan"),
        (LOG.replace("11.5", ""), "episode 8, line 6: `obs_1` is empty"),
        (LOG.replace("11.5", "n/a"), "episode 8, line 6: `obs_1` is 'n/a', but must be a number"),
        (LOG.replace(",0.5,4", ",,"), "line 6: it has no action"),
        (keeping(2, 3, 4), "line 4: it has no action"),
        (LOG.replace("2.5,,,", "2.5,,9,"), "episode 7, line 4: it has a reward but no action"),
        (LOG[:-7], "line 8: the header on line 1 has 8 cells, and this row 4. The row is cut off"),
        (keeping(2, 3, 4).replace(".", ","), "line 2: the header on line 1 has 3 cells, and this row 4. If its"),
        (LOG + "7,0,0,0,0,0,0,0\n", "line 9: episode 7 resumes after another"),
        (LOG.replace("8,1,", "8,0,"), "line 6: its step is not above"),
        (LOG.replace("3,0,0", "3,1,0"), "line 5: an end flag is set"),
        (LOG.replace("step", "Action"), "line 1: two columns are called `Action`"),
        (LOG.splitlines()[0], "line 1: no rows follow the header"),
        ("obs_0;obs_1;act\n1,250;3;0\n", "line 2: '1,250' may mean 1.250 or 1250"),
        ("obs_0;obs_1;act\n1,5;3;0\n1.250;3;0\n", "line 2: '1,5' has a comma, and '1.250' on line 3 a point"),
    ],
)
def test_bad_logs(text, message, refusal):
    assert refusal(save(text)).startswith(f"path: log.csv, {message}")


def test_one_clear_decimal_comma_settles_the_others(read):
    assert read(save("obs_0;obs_1;act\n1,250;3;0,125\n")).observations["obs"].tolist() == [[1.25, 3]]


def test_wrong_columns(refusal):
    assert refusal(save(LOG), columns={"actions": "acton"}) == (
        "columns.actions: log.csv, line 1: the header has no column `acton`. Did you mean action?"
    )
    assert refusal("log.csv", columns={"observations": "obs_0"}).startswith(
        "columns.observations: log.csv, line 1: the columns found for observations are obs_0, but the task needs 2."
    )
    assert refusal("log.csv", columns={"episode": "trial"}).startswith("columns.episode:")
    with pytest.raises(ValidationError, match="must be a name, or a list of names") as caught:
        DemonstrationSettings(path="log.csv", columns={"observations": {"arm": []}})
    assert [error["loc"] for error in caught.value.errors()] == [("columns", "observations")]


def test_a_long_log_is_sized_up_front_and_read_only_as_far_as_needed(read, refusal):
    save("obs_0,obs_1,act,done\n" + "1,2,0,0\n1,2,0,1\n" * 10_000 + "cut off")
    assert re.search(r"its 20,0\d\d steps would take", refusal("log.csv", memory=600_000))
    assert read("log.csv", episodes=3, memory=600_000).lengths.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("ending", "lengths"), [("", [3] * 12_000), ("36000,0,\n", [36_000]), ("36000,0,0\n", "its 36,001 steps")]
)
def test_a_long_unmarked_log_is_cut_as_a_short_one_is(ending, lengths, read, refusal):
    save("obs_0,obs_1,act\n" + "".join(f"{row},0,0\n" for row in range(36_000)) + ending)
    if isinstance(lengths, str):
        assert lengths in refusal("log.csv", episodes=2)
    else:
        shown = read("log.csv")
        assert shown.lengths.tolist() == lengths and shown.observations["obs"][:, 0].tolist() == list(range(36_000))


def test_time_outs_are_counted_from_the_last_termination(read):
    save("obs_0,obs_1,act,terminated\n1,2,0,1\n" + "1,2,0,0\n" * 30_000 + "1,2,,\n")
    shown = read("log.csv")
    assert shown.lengths.tolist() == [1] + [3] * 10_000
    assert shown.terminated.sum() == 1 and shown.has_final.nonzero()[0].tolist() == [10_000]
