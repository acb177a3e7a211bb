"""Each parameter of the dynamics, against a model that is compiled with the drawn value."""

import mujoco
import numpy as np
import pytest

from support.worlds import built, declared, refused, rollout

# A floating body of several geoms with a leg, which falls on the floor and on a step.
TUMBLER = """
<mujoco>
  <option timestep="0.004" gravity="{gravity}"/>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 0.1" friction="{floor}"/>
    <geom name="step" type="box" size="0.3 0.3 0.02" pos="0.35 0 0.02" friction="{floor}"/>
    <body name="trunk" pos="0 0 0.25" euler="10 20 0">
      <freejoint/>
      {inertial}
      <geom name="box" type="box" size="{box}" friction="{robot}"/>
      <geom name="knob" size="0.04" pos="0.25 0.05 -0.05" friction="{robot}"/>
      <body name="leg" pos="-0.1 0 0">
        <joint name="hip" axis="0 1 0" damping="{damping}" stiffness="{stiffness}" armature="{armature}"
               frictionloss="{loss}"/>
        <geom name="leg" type="capsule" fromto="{fromto}" size="{radius}" density="{density}" friction="{robot}"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="hip" kp="{kp}" kv="{kd}" forcerange="-{limit} {limit}"/></actuator>
</mujoco>"""
NOMINAL = {"gravity": "0 0 -9.81", "floor": 0.6, "robot": 1.0, "box": "0.1 0.08 0.05", "radius": 0.03, "density": 1000}
NOMINAL |= {"damping": 0.1, "stiffness": 0.5, "armature": 0.01, "loss": 0.05, "kp": 8, "kd": 0.2, "limit": 3}
NOMINAL |= {"fromto": "0 0 0 -0.1 0 -0.2", "inertial": ""}


def tumbler(file="robot.xml", **changes):
    return declared(TUMBLER.format(**NOMINAL | changes), file, max_episode_steps=100)


def inertial(position, mass=3):
    return (
        f'<inertial pos="{position}" euler="0 30 40" mass="{mass}" diaginertia="{mass / 100} {mass / 80} {mass / 60}"/>'
    )


def varied(parameter, *names, **operation):
    return {"parameter": parameter} | operation | ({"names": list(names)} if names else {})


CASES = {
    "mass": ([varied("body_mass", "leg", scale=2.5)], {}, {"density": 2500}),
    "mass added": (
        [varied("body_mass", "trunk", add=3)],
        {"inertial": inertial("0.01 0 0")},
        {"inertial": inertial("0.01 0 0", 6)},
    ),
    "centre of mass": (
        [varied("body_com", "trunk", add=[-0.15, 0.02, 0.2])],
        {"inertial": inertial("0 0 0")},
        {"inertial": inertial("-0.15 0.02 0.2")},
    ),
    "size": ([varied("geom_size", "box", scale=[2, 1.5, 2])], {}, {"box": "0.2 0.12 0.1"}),
    "size between ends": (
        [varied("geom_size", "leg", scale=1.5)],
        {},
        {"radius": 0.045, "fromto": "0.025 0 0.05 -0.125 0 -0.25"},
    ),
    "size and mass": (
        [varied("body_mass", "leg", scale=2), varied("geom_size", "leg", scale=[2, 1, 1])],
        {},
        {"radius": 0.06, "density": 2000},
    ),
    "size and centre of mass": (
        [varied("body_com", "trunk", add=[-0.1, 0, 0.2]), varied("geom_size", "box", scale=2)],
        {"inertial": inertial("0 0 0")},
        {"inertial": inertial("-0.1 0 0.2"), "box": "0.2 0.16 0.1"},
    ),
    "friction": ([varied("friction", scale=0.3)], {}, {"floor": 0.18, "robot": 0.3}),
    "the ground's friction": ([varied("friction", "floor|step", set=0.2)], {}, {"floor": 0.2, "robot": 0.2}),
    "damping": ([varied("joint_damping", scale=5)], {}, {"damping": 0.5}),
    "stiffness": ([varied("joint_stiffness", add=2)], {}, {"stiffness": 2.5}),
    "armature": ([varied("joint_armature", set=0.2)], {}, {"armature": 0.2}),
    "joint friction": ([varied("joint_friction", scale=10)], {}, {"loss": 0.5}),
    "strength": ([varied("actuator_strength", scale=0.5)], {}, {"kp": 4, "kd": 0.1, "limit": 1.5}),
    "gains": ([varied("actuator_kp", scale=0.5), varied("actuator_kd", set=0.05)], {}, {"kp": 4, "kd": 0.05}),
    "gravity": ([varied("gravity", scale=0.5), varied("gravity", add=[1, 0, 0])], {}, {"gravity": "1 0 -4.905"}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_rollout_equals_that_of_a_model_compiled_with_the_value(case):
    entries, before, after = CASES[case]
    task, compiled = built(tumbler(**before), *entries), built(tumbler("other.xml", **before | after))
    # An earlier episode must leave nothing behind.
    rollout(task, seed=5)
    expected = rollout(compiled, steps=40)
    np.testing.assert_allclose(rollout(task, steps=40), expected, atol=1e-4)
    assert np.abs(rollout(built(tumbler(**before)), steps=40) - expected).max() > 0.05
    for field in ("body_invweight0", "dof_invweight0", "body_subtreemass", "geom_rbound", "bvh_aabb"):
        ours, theirs = (getattr(each.env.unwrapped.model, field) for each in (task, compiled))
        np.testing.assert_allclose(ours, theirs, atol=1e-6, err_msg=field)


def test_drawn_masses_on_hopper_equal_a_model_compiled_with_them():
    task = built("Hopper-v5", varied("body_mass", scale={"log_uniform": [0.5, 2]}))
    seen, hopper = rollout(task, seed=3), task.env.unwrapped
    spec, nominal = mujoco.MjSpec.from_file(hopper.fullpath), mujoco.MjModel.from_xml_path(hopper.fullpath)
    factors = hopper.model.body_mass[1:] / nominal.body_mass[1:]
    for body, factor in zip(spec.bodies[1:], factors, strict=True):
        body.geoms[0].density *= factor
    plain = built("Hopper-v5")
    mujoco.mj_saveModel(spec.compile(), "drawn.mjb")
    plain.env.unwrapped.model = mujoco.MjModel.from_binary_path("drawn.mjb")
    assert len(set(factors)) == 4
    np.testing.assert_allclose(seen, rollout(plain, seed=3), atol=1e-8)


def test_the_control_period_is_that_of_a_model_with_another_timestep():
    task = built(tumbler(), varied("control_period", scale=0.5))
    halved = built(tumbler() | {"control_hz": 100, "timestep": 0.002})
    np.testing.assert_allclose(rollout(task), rollout(halved), atol=1e-6)
    jittering = built("Hopper-v5", varied("control_period", add={"uniform": [0, 0.004]}, every_steps=1))
    jittering.reset(0)
    times = [(jittering.step(np.zeros(3, np.float32)), jittering.env.unwrapped.data.time)[1] for _ in range(10)]
    assert len(set(np.diff(times).round(9))) == 9 and 0.008 <= np.diff(times).min() < np.diff(times).max() <= 0.012


BALL = """<mujoco><option gravity="0 0 0"/><worldbody><body name="ball"><joint name="x" type="slide" axis="1 0 0"/>
<geom size="0.1" mass="2"/></body></worldbody><actuator><motor joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""


def test_a_push_lasts_its_duration_and_comes_at_its_interval():
    task, firsts = built(declared(BALL), varied("push", set=[10, 0, 0], every=0.4, duration=0.06)), set()
    for seed in range(6):
        speeds = [task.reset(seed)["obs"][1]] + [task.step(np.zeros(1, np.float32))[0]["obs"][1] for _ in range(60)]
        pushed = np.flatnonzero(np.diff(speeds) > 1e-6)
        np.testing.assert_allclose(np.diff(speeds)[pushed], 10 / 2 * 0.02, rtol=1e-4)
        assert (pushed[:6] - pushed[0]).tolist() == [0, 1, 2, 20, 21, 22]
        firsts.add(pushed[0])
    assert len(firsts) > 2


def test_a_steady_force_survives_the_reset():
    task = built(declared(BALL), varied("push", set=[10, 0, 0]))
    task.reset(0)
    assert task.step(np.zeros(1, np.float32))[0]["obs"][1] == pytest.approx(0.1)


def test_a_centre_of_mass_that_mujoco_has_fixed_is_refused_with_the_remedy():
    assert 'simple="false"' in refused(declared(BALL), varied("body_com", add=0.01))
    built(declared(BALL.replace('name="ball"', 'name="ball" simple="false"')), varied("body_com", add=0.01))


def test_sizes_are_the_same_after_the_spec_is_renewed(monkeypatch):
    monkeypatch.setattr("rlcli.environments.randomization.resizing._MOST_COMPILES", 3)
    task = built(tumbler(), varied("geom_size", scale={"uniform": [0.8, 1.2]}))
    first = rollout(task)
    for _ in range(3):
        np.testing.assert_array_equal(rollout(task), first)
