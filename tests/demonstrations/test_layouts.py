import io
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

from rlcli.demonstrations.reading import source_files, source_path
from rlcli.recipe.demonstrations import DemonstrationSettings

WITH_FINALS = np.array([[x, x + 0.5] for x in (0, 1, 2, 10, 11, 12, 13)])
EPISODES = (slice(0, 2), slice(2, 5))


def save(name, arrays):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".npz"):
        np.savez_compressed(name, **arrays)
    else:
        with h5py.File(name, "w") as file:
            file.update(arrays)
    return name


class Alarm:
    def __reduce__(self):
        return Path("unpickled").absolute().touch, ()


@pytest.mark.parametrize("name", ["a.npz", "a.hdf5"])
def test_flat_layouts(name, arrays, read, assert_the_two_episodes):
    assert_the_two_episodes(read(save(name, arrays)))
    observations, following, actions, rewards, terminals, timeouts = arrays.values()
    d4rl = {"actions": actions, "rewards": rewards[:, None], "terminals": terminals * 1.0, "timeouts": timeouts}
    assert_the_two_episodes(read(save(name, d4rl | {"observations": observations})), has_final=False)
    assert_the_two_episodes(read(save(name, d4rl | {"observations": np.asfortranarray(WITH_FINALS)})))
    flat = {"obs": observations, "acts": actions[:, 0], "rews": rewards}
    assert_the_two_episodes(read(save(name, flat | {"next_obs": following, "dones": terminals | timeouts})))
    starts = {"episode_starts": np.array([1, 0, 1, 0, 0])}
    assert_the_two_episodes(read(save(name, flat | starts), ends="terminated"), has_final=False)


def test_imitations_layout_loads_without_unpickling(arrays, read, refusal, assert_the_two_episodes):
    stored = {
        "obs": WITH_FINALS,
        "acts": arrays["actions"],
        "rews": arrays["rewards"],
        "infos": np.array([Alarm()] * 5),
    }
    stored |= {"indices": np.array([2]), "terminal": np.array([True, True])}
    assert_the_two_episodes(read(save("a.npz", stored), trust_code=True))
    assert not Path("unpickled").exists()
    one = {"obs": WITH_FINALS[:3], "acts": np.zeros(2), "indices": np.cumsum([]), "terminal": np.array([False])}
    assert read(save("a.npz", one)).terminated.tolist() == [False]
    assert "episode 1: `indices` must" in refusal(save("a.npz", stored | {"indices": np.array([5])}))


def test_pickles_need_trust(arrays, read, refusal, make_task):
    assert "pass --trust-code" in refusal(save("a.npz", arrays | {"actions": np.array([Alarm()] * 5)}))
    assert not Path("unpickled").exists()
    save("a.npz", {"obs": np.array([{"mode": 1}, {"mode": 2}, {"mode": 0}]), "acts": np.zeros(2)})
    loaded = read("a.npz", make_task(spaces.Dict(mode=spaces.Discrete(3))), trust_code=True)
    assert loaded.observations["mode"].tolist() == [1, 2]


def test_robomimic(arrays, read, refusal, assert_the_two_episodes):
    stored = {"mask/train": np.array([b"demo_2"])}
    for name, rows in zip(("demo_2", "demo_10"), EPISODES, strict=True):
        for group, values in (("obs", arrays["observations"]), ("next_obs", arrays["next_observations"])):
            stored |= {f"data/{name}/{group}/z": values[rows, :1], f"data/{name}/{group}/a": values[rows, 1]}
        stored |= {f"data/{name}/{key}": arrays[key][rows] for key in ("actions", "rewards")}
        stored[f"data/{name}/dones"] = np.ones(5, int)[rows]
    assert_the_two_episodes(read(save("a.hdf5", stored), observation_keys=["z", "a"]))
    assert refusal("a.hdf5").startswith("observation_keys: a.hdf5, episode demo_2: `obs` has the keys a, z")
    assert "`obs` has no key `b`" in refusal("a.hdf5", observation_keys=["z", "b"])
    stored["data/demo_10/actions"] = np.array([0, 7, 0])
    assert "a.hdf5, episode demo_10, row 1: `actions[0]` is 7" in refusal(
        save("a.hdf5", stored), observation_keys=["z", "a"]
    )
    assert read("a.hdf5", observation_keys=["z", "a"], episodes=1).lengths.tolist() == [2]


def test_minari_is_found_by_id_and_its_spec_is_not_built(arrays, read, refusal, monkeypatch, assert_the_two_episodes):
    stored = {"episode_0/observations": WITH_FINALS[:3], "episode_1/observations": WITH_FINALS[3:]}
    for key in ("actions", "rewards", "terminations", "truncations"):
        stored |= {f"episode_{index}/{key}": arrays[key][rows] for index, rows in enumerate(EPISODES)}
    file = Path(save("sets/arm/expert-v0/data/main_data.hdf5", stored)).absolute()
    file.with_name("metadata.json").write_text(json.dumps({"env_spec": '{"entry_point": "missing:Env"}'}))
    monkeypatch.setenv("MINARI_DATASETS_PATH", "sets")
    for name in ("arm/expert-v0", "sets/arm/expert-v0"):
        assert_the_two_episodes(read(minari=name))
        settings = DemonstrationSettings(minari=name)
        assert (source_path(settings), source_files(settings)) == (file.parents[1], [file])
    assert "minari download arm/other-v0" in refusal(minari="arm/other-v0")
    file.write_bytes(file.read_bytes()[:3000])
    assert refusal(minari="arm/expert-v0").startswith("minari: sets/arm/expert-v0/data/main_data.hdf5: it is cut off")
    (file.parent / "0").mkdir()
    file.rename(file.parent / "0/part-0.arrow")
    assert "Arrow storage" in refusal(minari="arm/expert-v0")


@pytest.mark.parametrize("ragged", [True, False])
def test_minaris_tuples_and_jpegs(ragged, read, refusal, make_task):
    def jpeg(shade):
        Image.new("RGB", (40, 32), (shade, 0, 0)).save(buffer := io.BytesIO(), format="JPEG")
        return np.frombuffer(buffer.getvalue().ljust(900 + shade * ragged, b"\0"), np.uint8)

    save("set/data/main_data.hdf5", {"episode_0/actions": np.zeros(2), "episode_0/observations/_index_0": [-1, 1, 0]})
    with h5py.File("set/data/main_data.hdf5", "a") as file:
        dtype, data = h5py.vlen_dtype(np.uint8) if ragged else None, [jpeg(shade) for shade in (50, 150, 250)]
        file.create_dataset("episode_0/observations/_index_1", data=data, dtype=dtype)

    def task(*shape):
        return make_task(spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(0, 255, shape, np.uint8)]))

    loaded = read(minari="set", task=task(32, 40, 3))
    assert loaded.observations["obs_0"].tolist() == [-1, 1]
    assert loaded.observations["obs_1"].dtype == np.uint8
    np.testing.assert_allclose(loaded.observations["obs_1"][:, 31, 39], [[50, 0, 0], [150, 0, 0]], atol=3)
    np.testing.assert_allclose(loaded.final_observations["obs_1"][:, 0, 0], [[250, 0, 0]], atol=3)
    assert "row 0: `observations/_index_1` is an image of shape (32, 40, 3)" in refusal(
        minari="set", task=task(40, 32, 3)
    )


@pytest.mark.parametrize("kind", ["external link", "soft link", "external storage", "virtual"])
def test_hdf5_reads_no_other_file(kind, arrays, refusal):
    save("other.hdf5", {"actions": (actions := arrays.pop("actions"))})
    with h5py.File(save("a.hdf5", arrays), "a") as file:
        file["elsewhere"] = h5py.ExternalLink("other.hdf5", "/")
        if kind == "external storage":
            file.create_dataset("actions", data=actions, external=[("raw.bin", 0, actions.nbytes)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout(actions.shape, actions.dtype)
            layout[:] = h5py.VirtualSource("other.hdf5", "actions", actions.shape)
            file.create_virtual_dataset("actions", layout)
        else:
            links = h5py.SoftLink("/elsewhere/actions"), h5py.ExternalLink("other.hdf5", "actions")
            file["actions"] = links[kind == "external link"]
    assert "Save a copy that holds the data itself" in refusal("a.hdf5")


def test_a_folder_is_read_in_natural_order(arrays, read, refusal, assert_the_two_episodes):
    for name, rows in zip(("run_9", "run_10"), EPISODES, strict=True):
        save(f"demos/{name}.npz", {key: values[rows] for key, values in arrays.items()})
    for name in ("._run_9.npz", "notes.txt"):
        Path("demos", name).touch()
    assert_the_two_episodes(read("demos"))
    assert refusal("demos", episodes=3) == "episodes: is 3, but demos holds only 2."
    save("demos/run_11.npz", {key: values for key, values in arrays.items() if key != "rewards"})
    assert "run_11.npz: it has no rewards" in refusal("demos")
    Path("demos/run_11.npz").write_text("damaged")
    assert_the_two_episodes(read("demos", episodes=2))
    Path("demos/log.csv").touch()
    assert "mixes formats" in refusal("demos")


def test_too_large_a_set_is_refused_from_its_headers(read, refusal):
    with h5py.File("a.hdf5", "w") as file:
        for episode, steps in enumerate((3, 10**12)):
            file.create_dataset(f"episode_{episode}/observations", (steps, 2), "f4", chunks=True, fillvalue=np.nan)
            file.create_dataset(f"episode_{episode}/actions", (steps, 1), "f4", chunks=True)
    assert "its 1,000,000,000,003 steps would take" in refusal("a.hdf5")
    with h5py.File("a.hdf5", "a") as file:
        file["episode_0/observations"][:] = 0
    assert read("a.hdf5", episodes=1).lengths.tolist() == [3]
    assert "would take" in refusal("a.hdf5", episodes=2)


@pytest.mark.parametrize("name", ["a.npz", "a.hdf5"])
@pytest.mark.parametrize("share", [0, 0.5, 0.98])
def test_cut_off_files(name, share, arrays, refusal):
    content = Path(save(name, arrays)).read_bytes()
    Path(name).write_bytes(content[: int(share * len(content))])
    assert refusal(name).startswith(f"path: {name}: it is cut off")


def test_settings_that_do_not_apply_are_refused(arrays, refusal):
    assert refusal(save("a.npz", arrays), columns={"actions": "u"}).startswith("columns: is for CSV")
    assert refusal("a.npz", observation_keys=["x"]).startswith("observation_keys: a.npz: `observations` is one array")
    assert refusal("b.npz") == "path: b.npz does not exist."
    assert "no array called `actions` or `acts`. It holds u." in refusal(save("a.npz", {"u": np.zeros(2)}))
