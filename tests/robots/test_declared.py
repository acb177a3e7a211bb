import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest

import rlcli as api
from rlcli.environments.batch import Batch
from rlcli.environments.building import build_task
from rlcli.runs.gate import check_recipe
from rlcli.runs.observer import Observer
from support.commands import assert_same_run, recipe, refusal, rlcli, rlcli_json, rows, train
from support.worlds import ARM, built, declared, refused, rollout

ROOT = Path(__file__).parents[2]
QUADRUPED = ROOT / "rlcli/environments/robots/models/quadruped.xml"


def test_pd_control_runs_at_the_rate_of_the_physics():
    actions = {"kp": {"Shoulder": 30, "second": 10}, "kd": 0.3, "scale": 0.8}
    task, model = built(declared(actions=actions, control_hz=25)), mujoco.MjModel.from_xml_string(ARM)
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 0)
    task.reset(0)
    for action in np.random.default_rng(0).uniform(-1, 1, (10, 2)).astype(np.float32):
        for _ in range(8):
            torque = [30, 10] * ([0.2, -0.4] + 0.8 * action.astype(float) - data.qpos) - 0.3 * data.qvel
            data.ctrl = torque / [4, -3]
            mujoco.mj_step(model, data)
        np.testing.assert_allclose(task.step(action)[0]["obs"], [*data.qpos, *data.qvel], atol=1e-5)


def test_a_models_own_servos_and_other_actuators_keep_their_meaning():
    own = """<tendon><fixed name="cord"><joint joint="elbow" coef="1"/></fixed></tendon><actuator>
    <position joint="Shoulder" kp="5" kv="0.1" gear="2" ctrlrange="-1 1"/>
    <general tendon="cord" gainprm="0.01" ctrlrange="0 255"/></actuator>"""
    xml = ARM[: ARM.index("<actuator>")] + own + ARM[ARM.index("<keyframe>") :]
    task, model = built(declared(xml)), mujoco.MjModel.from_xml_string(xml)
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 0)
    task.reset(0)
    for action in np.random.default_rng(0).uniform(-1, 1, (10, 2)).astype(np.float32):
        data.ctrl = 2 * (0.2 + 0.5 * action[0]), 127.5 * (1 + action[1])
        mujoco.mj_step(model, data, 4)
        np.testing.assert_allclose(task.step(action)[0]["obs"], [*data.qpos, *data.qvel], atol=1e-4)


def test_a_motor_keeps_an_uneven_range_and_a_given_limit_replaces_the_joints():
    uneven = ARM.replace('gear="-3" ctrlrange="-1 1"', 'gear="-3" ctrlrange="0 1"')
    uneven = uneven.replace('name="Shoulder"', 'name="Shoulder" actuatorfrcrange="-1 5"')

    def torques(**actions):
        task = built(declared(uneven, observations=["torque"], actions=actions))
        return [(task.reset(0), task.step(np.float32([side, side]))[0]["obs"].tolist())[1] for side in (-1, 1)]

    assert torques() == [[-1, -3], [5, 0]]
    assert torques(kp=100, kd=0, scale=3) == [[-1, -3], [5, 0]]
    assert torques(limit=20) == [[-20, -20], [20, 20]]


def test_readings_are_of_the_state_after_the_step():
    names = ["gravity", "body_velocity", "body_angular_velocity", "world_velocity", "body_position", "body_orientation"]
    observations = [{name: "trunk"} for name in names] + ["joint_position('rear_left_knee')", "geom_position('head')"]
    task = built(declared(QUADRUPED.read_text(), observations=observations))
    seen, data = rollout(task, steps=12)[-1], task.env.unwrapped.data
    mujoco.mju_quat2Mat(turn := np.zeros(9), data.qpos[3:7])
    turn = turn.reshape(3, 3)
    expected = [-turn[2], turn.T @ data.qvel[:3], data.qvel[3:6], data.qvel[:3], data.qpos[:7], data.qpos[15:16]]
    np.testing.assert_allclose(seen, np.concatenate([*expected, data.qpos[:3] + turn @ [0.23, 0, 0.015]]), atol=1e-5)


def test_contacts_their_forces_and_time_in_the_air():
    xml = """<mujoco><worldbody><geom type="plane" size="1 1 1"/><body name="ball" pos="0 0 0.3">
    <joint name="z" type="slide"/><geom name="skin" size="0.1" mass="2"/></body></worldbody></mujoco>"""
    observations = ["contact('skin', 'ball')", {"air_time": "ball"}, "contact_force('ball')[2]"]
    task = built(declared(xml, observations=observations, actions={"limit": 1e-9}, max_episode_steps=99))
    seen = rollout(task, steps=60)
    landing = seen[:, 0].argmax()
    # A fall of 0.2 m takes 0.202 s.
    assert landing == 11 and seen[landing, 2] == pytest.approx(0.2)
    np.testing.assert_allclose(seen[-1], [1, 1, 0, 2 * 9.81], rtol=1e-3)


def test_commands_rewards_and_endings():
    environment = declared(
        commands={"Aim": {"uniform": [[1, 10], [2, 20]], "every": 0.06}, "fixed": 7},
        observations=[{"command": "Aim"}, "fixed", "last_action"],
        rewards={
            "aim": {"weight": 2, "expression": "Aim[0]"},
            "change": "sum(action - last_action)",
            "end": "-100 * terminated",
        },
        terminate="time > 0.13",
        success="fixed == 7",
    )
    task = built(environment)
    seen = [task.reset(0)["obs"]]
    for step in range(1, 8):
        observation, reward, terminated, _, info = task.step(np.float32([step / 8, 0]))
        # The reward is for the command that the action answered.
        assert reward == pytest.approx(2 * seen[-1][0] + 1 / 8 - 100 * (step == 7)) and terminated == (step == 7)
        seen.append(observation["obs"])
    seen = np.array(seen)
    assert np.flatnonzero(np.diff(seen[:, 0])).tolist() == [2, 5] and 10 <= seen[:, 1].min() <= seen[:, 1].max() <= 20
    assert info == {"is_success": True} and task.finished.terms["change"] == 7 / 8


def test_resets_stay_within_the_joints_ranges():
    task = built(declared(reset={"noise": {"Shoulder": 3}, "velocity_noise": 0.5}))
    starts = np.array([task.reset(seed)["obs"] for seed in range(200)])
    assert 1.5 < np.abs(starts[:, 0]).max() <= np.pi / 2 and np.ptp(starts[:, 1]) == 0
    assert 0.45 < np.abs(starts[:, 2:]).max() <= 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"environment.control_hz": 200},
        {"randomization": [{"parameter": "body_mass", "scale": {"uniform": [0.5, 2]}, "every_steps": 3}]},
        {"randomization": [{"parameter": "push", "set": {"uniform": [-9, 9]}, "every_steps": 3, "critic": True}]},
        # Enough to make MuJoCo unstable.
        {"randomization": [{"parameter": "push", "set": 1e12, "every": 2, "duration": 0.02}]},
    ],
)
def test_copies_stepped_in_a_batch_and_in_threads_have_the_bits_of_copies_stepped_alone(changes):
    pipeline = check_recipe("quadruped-walk", {"environment.max_episode_steps": 260} | changes)
    stage = pipeline.stages[0].settings
    together, alone, resumed = (
        Batch([build_task(stage.environment, pipeline.imports, stage.randomization) for _ in range(5)], 0, 0, threads)
        for threads in (2, 1, 1)
    )
    assert together._together
    alone._together = None
    np.testing.assert_equal(together.reset(), alone.reset())
    for actions in np.random.default_rng(0).uniform(-0.5, 0.5, (300, 5, 12)).astype(np.float32):
        np.testing.assert_equal(together.step(actions), alone.step(actions))
    assert together.finished == alone.finished != []
    assert any(episode.unstable for episode in together.finished) == ("1000000000000" in str(changes))
    assert resumed.restore(copy.deepcopy(together.state()), replay=True)


def test_terms_are_logged_and_can_be_claimed():
    environment = declared(rewards={"Two": {"weight": 3, "expression": 2}, "low": "-sum(qpos ** 2)"})
    file = recipe(environment=environment, evaluation={"episodes": 1, "expect": {"at_most": {"Two": 1.5}}})
    result = rlcli_json("train", file, "--out", "run", status=1)
    assert result["shortfalls"] == ["Two is 2, above 1.5"] and result["terms/Two"] == 2
    assert rows("run")[-1]["terms/Two"] == "2.0"
    assert "no reward term called two" in refused(environment, evaluation={"expect": {"at_most": {"two": 1}}})


def test_a_scenario_fixes_a_command():
    environment = declared(commands={"aim": {"uniform": [0, 1], "every": 0.1}}, rewards={"aim": "aim"})
    scenarios = {"far": {"commands": {"aim": 5}}, "either": {"commands": {"aim": {"choice": [7, 7]}}}}
    result = train(environment=environment, evaluation={"episodes": 1, "scenarios": scenarios})
    assert [result["scenarios"][name]["terms/aim"] for name in scenarios] == [5, 7]


def collection():
    """As the public collections ship a robot: a scene that includes it, and meshes in a folder."""
    Path("robot/assets").mkdir(parents=True)
    corners = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nv 0 0 0.1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    Path("robot/assets/hand.obj").write_text(corners)
    arm = ARM.replace("<worldbody>", '<compiler meshdir="assets"/><asset><mesh file="hand.obj"/></asset><worldbody>')
    Path("robot/arm.xml").write_text(arm.replace('<site name="tip"', '<geom type="mesh" mesh="hand"/><site name="tip"'))
    return declared('<mujoco><include file="arm.xml"/></mujoco>', "robot/scene.xml")


def test_a_run_keeps_the_model_with_its_includes_and_meshes():
    sizes = [{"parameter": "geom_size", "scale": {"uniform": [0.9, 1.1]}}]
    trained = train(environment=collection(), randomization=sizes)
    shutil.rmtree("robot")
    Path("run").rename("moved")
    assert rlcli_json("eval", "moved")["returns"] == trained["returns"]
    rlcli("train", "moved", "--out", "again")
    assert rows("moved") == rows("again")


class Editor(Observer):
    def progressed(self, done):
        Path("robot/arm.xml").write_text(Path("robot/arm.xml").read_text().replace('damping="0.2"', 'damping="9"'))


def test_editing_the_model_does_not_reach_a_run_that_is_training():
    train("whole", environment=collection(), stages=[{"name": "one"}, {"name": "two"}])
    api.train("recipe.yaml", out="run", observer=Editor())
    assert_same_run("whole", "run")


def test_a_model_that_stays_in_place_is_checked_against_its_hashes():
    environment, arm = collection(), Path("robot/arm.xml")
    arm.write_text(arm.read_text().replace('meshdir="assets"', f'meshdir="{Path("robot/assets").resolve()}"'))
    train(environment=environment)
    mesh = Path("robot/assets/hand.obj")
    mesh.write_text(mesh.read_text().replace("0.1", "0.2"))
    assert "hand.obj has changed" in refusal("eval", "run")
    with pytest.raises(api.InputError, match=r"arm\.xml has changed"):
        api.train("recipe.yaml", observer=Editor())


def test_a_policy_is_not_given_its_observations_in_another_order():
    train(environment=declared())
    assert "in another order: qpos, qvel" in refusal("eval", "run", "--set", "environment.observations=[qvel, qpos]")
    rlcli("eval", "run", "--set", "environment.observations=[qpos, 0 * qvel]")


def test_a_copy_that_is_not_drawn_has_no_drawn_meshes_and_the_same_bits():
    environment, arm = collection(), Path("robot/arm.xml")
    arm.write_text(arm.read_text().replace('mesh="hand"', 'mesh="hand" contype="0" conaffinity="0" mass="0"'))
    unseen, whole = built(environment), built(environment, film=lambda env: env)
    assert [task.env.unwrapped.model.nmesh for task in (unseen, whole)] == [0, 1]
    np.testing.assert_array_equal(rollout(unseen), rollout(whole))
    arm.write_text(arm.read_text().replace(' mass="0"', ""))
    assert built(environment).env.unwrapped.model.nmesh == 1


def test_an_edited_model_is_read_anew():
    environment = collection()
    before = rollout(built(environment))
    Path("robot/arm.xml").write_text(Path("robot/arm.xml").read_text().replace('damping="0.2"', 'damping="2"'))
    assert (rollout(built(environment)) != before).any()


def test_broken_files_give_mujocos_cause():
    environment = collection()
    Path("robot/assets/hand.obj").unlink()
    message = refused(environment)
    assert "environment.model" in message and "scene.xml" in message and "hand.obj" in message
    assert "unrecognized attribute: 'colour'" in refused(declared(ARM.replace("rgba", "colour")))
    assert "MuJoCo cannot load" in refused(declared(ARM[:200]))
    assert "MuJoCo cannot load" in refused(declared('<mujoco><include file="robot.xml"/></mujoco>'))
    assert "Did you mean scene.xml?" in refused(environment | {"model": "robot/sceen.xml"})
    assert "The bundled models are: peg.xml, puck.xml" in refused(environment | {"model": "dog.xml"})
    assert not Path("MUJOCO_LOG.TXT").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"observations": [{"gravity": "uper"}]}, "observations[0]: no body is called uper. Did you mean upper?"),
        ({"terminate": "site_position('toe')[2] < 0"}, "terminate: no site is called toe. There are: tip."),
        ({"rewards": {"a": "joint_position('knee')"}}, "There are: Shoulder, elbow."),
        ({"rewards": {"a": "qpos"}}, "rewards.a: gives 2 numbers, where one is needed"),
        ({"rewards": {"a": "sum(qpos - gravity('upper'))"}}, "joins arrays of different sizes: 2 and 3"),
        ({"rewards": {"a": "gravity(upper)"}}, "takes names in quotes"),
        ({"rewards": {"=cmd": "1"}}, "letters, digits and underscores"),
        ({"observations": ["action"]}, "there is no action here"),
        ({"observations": [{"command": "speed"}]}, "there is no speed here"),
        ({"commands": {"time": 1}}, "a name that is not taken"),
        ({"reset": {"keyframe": "home"}}, "no keyframe is called home. There are: bent."),
        ({"actions": {"type": "POSITION"}}, "actions.kp: position control needs one for first"),
        ({"actions": {"type": "torque", "kp": 3}}, "has no effect under `type: torque`"),
        ({"actions": {"kp": {"knee": 3}}}, "no actuator is called knee"),
        ({"floor": True}, "the model has one already"),
        ({"control_hz": 0.02}, "greater than or equal to 1"),
        ({"timestep": 1e-9}, "steps of the physics for each action"),
        ({"actions": {"kp": 1, "kd": 1, "scale": 30}}, "Give it in radians"),
        ({"reset": {"pose": {"Shoulder": 45}}}, "Shoulder ranges from -1.57 to 1.57"),
        ({"reset": {"height": 1}}, "for a robot with a floating base"),
        ({"terminate": "body_position('lower')[2]"}, "is true in the first pose"),
        ({"commands": {"aim": 1, "Aim": 2}, "terminate": "aim < 0"}, "commands.Aim: no expression reads it. Did you"),
        ({"id": "Hopper-v5"}, "give either `id`"),
        ({"rewards": None}, "needs `rewards`"),
    ],
)
def test_refusals(keys, message):
    assert message in refused(declared(**keys))


def test_an_unstable_simulation_stops_training_and_a_nan_is_named():
    wild = declared(actions={"kp": 1e9, "kd": 0, "limit": 1e11}, rewards={"fast": "norm(qvel)"})
    failed = rlcli("train", recipe(environment=wild), "--out", "run", status=1).stderr
    assert "MuJoCo went unstable in" in failed
    file = recipe(environment=declared(rewards={"odd": "log(-1 - time)"}))
    assert "`log(-1 - time)` gave nan" in rlcli("train", file, "--out", "nan", status=1).stderr


def test_a_reading_may_be_used_twice_on_a_model_with_sites_of_its_own():
    twice = ["body_velocity('lower')", "body_angular_velocity('lower')", "body_velocity('lower')"]
    seen = rollout(built(declared(observations=twice)))
    assert seen.any() and (seen[:, :3] == seen[:, 6:]).all()


def link(name, place, shape):
    return f"""<link name="{name}"><inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0"
    iyz="0"/></inertial><collision><origin xyz="{place}"/><geometry>{shape}</geometry></collision></link>"""


def hinge(parent, child, place, low, high):
    return f"""<joint name="{child}" type="revolute"><parent link="{parent}"/><child link="{child}"/>
    <origin xyz="{place}"/><axis xyz="0 1 0"/><limit lower="{low}" upper="{high}" effort="20" velocity="9"/></joint>"""


def legged_urdf():
    parts, ball = [link("trunk", "0 0 0", '<box size=".5 .3 .1"/>')], '<sphere radius=".03"/>'
    for leg, place in enumerate((".2 .1 0", ".2 -.1 0", "-.2 .1 0", "-.2 -.1 0")):
        parts += [link(f"thigh{leg}", "0 0 -.1", ball), hinge("trunk", f"thigh{leg}", place, -1, 1)]
        parts += [link(f"knee{leg}", "0 0 -.15", ball), hinge(f"thigh{leg}", f"knee{leg}", "0 0 -.15", 0.1, 0.5)]
    return f'<robot name="dog">{"".join(parts)}</robot>'


def test_a_urdf_is_set_free_and_stands_on_the_floor_in_a_pose_within_its_ranges():
    keys = {"floating": True, "floor": True, "reset": {"pose": {"thigh.": -0.3}}}
    start = built(declared(legged_urdf(), "dog.urdf", **keys)).reset(0)["obs"]
    np.testing.assert_allclose(start[:9], [0, 0, 0.15 * np.cos(0.3) + 0.15 + 0.03, 1, 0, 0, 0, -0.3, 0.3], atol=1e-6)


def test_a_urdfs_base_does_not_jam_its_first_link_and_its_package_is_found_and_kept():
    collection()
    Path("robot/urdf").mkdir()
    parts = link("base", "0 0 0", '<box size=".3 .3 .3"/>') + hinge("base", "arm", "0 0 0", -1, 1)
    parts += link("arm", "0 0 0", '<mesh filename="package://some_robot/assets/hand.obj"/>')
    environment = declared(f'<robot name="a">{parts}</robot>', "robot/urdf/a.urdf", rewards={"jam": "contact('arm')"})
    assert train(environment=environment)["terms/jam"] == 0
    shutil.rmtree("robot")
    rlcli("eval", "run")


def test_a_marker_shows_where_its_command_is():
    seeing = {"observe": {"pixels": {"camera": "side", "renderer": "rays"}}, "observations": None}
    for x in (-0.4, 0.4):
        keys = {"commands": {"aim": {"constant": [x, 0, 0.9], "marker": True}}, "rewards": {"a": "aim[0]"}}
        red, green, _ = built(declared(**seeing, **keys)).reset(0)["obs"].astype(int).transpose(2, 0, 1)
        assert np.argwhere(green > 2 * red + 40)[:, 1].mean() == pytest.approx(
            31.5 + x * 32 / np.tan(np.pi / 8) / 1.5, abs=1
        )


URDF = """<robot name="stick"><link name="base"/><link name="rod"><inertial><origin xyz="0 0 0.2"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
<collision name="end"><origin xyz="0 0 0.4"/><geometry><sphere radius="0.05"/></geometry></collision></link>
<joint name="pivot" type="revolute"><parent link="base"/><child link="rod"/><axis xyz="0 1 0"/>
<limit lower="-1" upper="1" effort="9" velocity="5"/></joint></robot>"""


@pytest.mark.parametrize("kind", ["arm", "legs", "no floor", "no limits", "urdf", "legged urdf", "bundled"])
def test_new_writes_a_recipe_that_trains(kind):
    legs = QUADRUPED.read_text()
    floorless = "\n".join(line for line in legs.splitlines() if 'name="floor"' not in line)
    texts = {
        "arm": ARM,
        "legs": legs,
        "no floor": floorless,
        "no limits": ARM.replace("ctrlrange", "user"),
        "urdf": URDF,
    }
    texts["legged urdf"] = legged_urdf()
    model = {"urdf": "my robot.urdf", "legged urdf": "dog.urdf", "bundled": "quadruped.xml"}.get(kind, "my robot.xml")
    if kind in texts:
        Path(model).write_text(texts[kind])
    rlcli("new", "recipes/first.yaml", "--model", model)
    assert ("trot" in Path("recipes/first.yaml").read_text()) == (kind not in ("arm", "no limits", "urdf"))
    assert ('"thigh0": -0.15' in Path("recipes/first.yaml").read_text()) == (kind == "legged urdf")
    shorter = ["--set=steps=64", "--set=environment.n_envs=1", "--set=evaluation.episodes=1"]
    result = rlcli_json("train", "recipes/first.yaml", *shorter, "--set=environment.max_episode_steps=50")
    assert result["lengths"] == [50] and not result["unstable"]
    assert "there is no file" in refusal("new", "other.yaml", "--model", "absent.xml")


def test_a_script_with_the_export_and_its_metadata_drives_the_robot_as_rlcli_does():
    quick = {"steps": 64, "environment.n_envs": 2, "evaluation.episodes": 1, "environment.max_episode_steps": 20}
    api.train("quadruped-walk", overrides=quick, out="run")
    api.export("run", "walk.onnx")
    command = [sys.executable, ROOT / "examples/walk_from_export.py", "walk.onnx", QUADRUPED, "0.5", "0", "0"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout)
    fixed = {"commands": {"velocity": [0.5, 0], "turn": 0}, "reset": {"noise": 0}, "max_episode_steps": 500}
    fixed |= {"rewards": {"last": "body_position('trunk')[2] * (time > 9.99) * 500"}}
    result = api.evaluate("run", overrides={"environment": fixed, "randomization": []})
    assert printed["height"] == pytest.approx(result.score.terms["last"], abs=2e-3)
