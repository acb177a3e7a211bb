"""Ways in which randomization goes silently wrong."""

from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from support.commands import assert_same_run, policy_bytes, recipe, rlcli, rows, toy_fault, train
from support.worlds import ARM, built, declared, refused, rollout


def test_draws_never_compound():
    entries = [
        {"parameter": "body_mass", "scale": {"uniform": [1.1, 1.2]}, "every_steps": 2},
        {"parameter": "geom_size", "scale": {"uniform": [1, 1.01]}},
        {"parameter": "joint_damping", "add": {"uniform": [0.1, 0.2]}},
    ]
    task, nominal = built("Hopper-v5", *entries), built("Hopper-v5").env.unwrapped.model
    first, model = rollout(task, seed=7), task.env.unwrapped.model
    for seed in range(30):
        rollout(task, seed, steps=5)
        factors = model.body_mass[1:] / nominal.body_mass[1:]
        assert factors.min() >= 1.1 and factors.max() <= 1.2 * 1.01**3
        assert model.dof_damping[:3].tolist() == [0, 0, 0] and model.dof_damping.max() <= 1.2
    np.testing.assert_array_equal(rollout(task, seed=7), first)


def test_inertia_and_derived_constants_follow_a_mass():
    task, nominal = built("Hopper-v5", {"parameter": "body_mass", "scale": 2}), built("Hopper-v5").env.unwrapped.model
    task.reset(0)
    model = task.env.unwrapped.model
    np.testing.assert_allclose(model.body_inertia, 2 * nominal.body_inertia)
    np.testing.assert_allclose(model.body_subtreemass, 2 * nominal.body_subtreemass)
    assert (model.body_invweight0[1:] < nominal.body_invweight0[1:]).all()


def test_an_attribute_reaches_the_dynamics_with_all_that_is_derived_from_it():
    environment = {"id": "CartPole-v1", "wrappers": [{"name": "TimeLimit", "kwargs": {"max_episode_steps": 50}}]}
    task = built(environment, {"parameter": "attribute", "names": ["masspole", "length"], "scale": 3})
    by_hand = built("CartPole-v1")
    vars(by_hand.env.unwrapped).update(masspole=0.3, length=1.5, total_mass=1.3, polemass_length=0.45)
    np.testing.assert_allclose(rollout(task, steps=6), rollout(by_hand, steps=6), rtol=1e-6)


OWN = """
import gymnasium as gym, numpy as np
class Cart(gym.Env):
    observation_space, action_space = gym.spaces.Box(-99, 99, (1,)), gym.spaces.Box(-1, 1, (1,))
    def __init__(self, mass=2.0, arm=0.5, drag=1.0):
        self.mass, self.arm, self.drag, self.colour, self.place = float(mass), arm, drag, 3, 0.0
        squared = arm ** 2
        self.inertia = mass * squared
        self.ease = 1 / np.sqrt(self.inertia)
        self.table = self.tabulate(self.drag)
    def tabulate(self, drag):
        return np.arange(3.0) * drag
    def reset(self, *, seed=None, options=None):
        self.place = 0.0
        return np.zeros(1, np.float32), {}
    def step(self, action):
        return np.float32([self.ease + self.place + self.table[0]]), 0.0, False, False, {}
"""


def test_the_same_holds_for_a_users_own_task():
    Path("own_toys.py").write_text(OWN)

    def keys(name):
        entry = {"parameter": "attribute", "names": [name], "scale": 4}
        return {"imports": ["own_toys.py"], "environment": {"id": "own_toys:Cart", "max_episode_steps": 2}} | {
            "randomization": [entry]
        }

    for name, ease in (("mass", 1 / np.sqrt(2)), ("arm", 1 / np.sqrt(8))):
        train(name, **keys(name))
        rlcli("record", name, "--out", f"{name}.npz")
        assert np.load(f"{name}.npz")["next_observations"][0, 0] == pytest.approx(ease)
    for name, cause in (("colour", "could have no effect"), ("drag", "table is computed once from drag")):
        assert cause in rlcli("check", recipe(**keys(name)), "--trust-code", status=2).stderr
    file = recipe(**keys("place") | {"randomization": [{"parameter": "attribute", "names": "place", "add": 1}]})
    assert "the task's reset sets it" in rlcli("check", file, "--trust-code", status=2).stderr


def test_an_attribute_with_no_effect_is_refused():
    message = refused("CartPole-v1", {"parameter": "attribute", "names": ["screen_width"], "scale": 2})
    assert "screen_width could have no effect" in message


@pytest.mark.parametrize("environment", ["Hopper-v5", "declared"])
def test_a_neutral_randomization_changes_no_bit(environment):
    environment = declared() if environment == "declared" else environment
    neutral = [{"parameter": name, "scale": 1} for name in ("body_mass", "geom_size", "friction", "joint_stiffness")]
    neutral += [{"parameter": name, "add": 0} for name in ("body_com", "push", "observation_noise", "action_delay")]
    neutral += [{"parameter": "gravity", "scale": {"uniform": [1, 1]}}, {"parameter": "action_noise", "set": 0}]
    train("plain", environment=environment)
    train("neutral", environment=environment, randomization=neutral)
    assert_same_run("plain", "neutral")
    train("varied", environment=environment, randomization=[{"parameter": "body_mass", "scale": 1.01}])
    assert policy_bytes("varied") != policy_bytes("plain")


def test_a_curriculum_is_part_of_the_checkpoint():
    adr = {"widen_at": 0, "episodes": 2, "step": 0.05, "measure": "length"}
    entries = [
        {"parameter": "attribute", "names": ["g"], "scale": {"uniform": [0.5, 2]}, "adr": adr, "critic": True},
        {"parameter": "action_noise", "set": {"uniform": [0, 1]}, "width": {"linear": [0, 1]}, "every_steps": 2},
    ]
    environment = {"id": "Pendulum-v1", "max_episode_steps": 7, "n_envs": 2, "wrappers": ["toys:Misbehaving"]}
    train("whole", environment=environment, randomization=entries, steps=512)
    with toy_fault("SIGTERM", at=300):
        rlcli("train", "recipe.yaml", "--out", "run", status=143)
    rlcli("train", "--resume", "run")
    assert_same_run("whole", "run")
    reached = float(rows("run")[-1]["randomization/g/high"])
    assert float(rows("run")[0]["randomization/g/high"]) < reached < 2
    rlcli("train", "--resume", "run", "--set", "steps=64")
    further = rows("run")[-1]
    assert float(further["randomization/g/high"]) >= reached and further["randomization/action_noise/high"] == "1.0"


def contact_frictions(task):
    task.reset(0)
    simulation, found = task.env.unwrapped, {}
    for _ in range(150):
        mujoco.mj_step(simulation.model, simulation.data, 10)
        found |= {tuple(c.geom): c.friction[0] for c in simulation.data.contact if c.dim > 1}
    return found


@pytest.mark.parametrize("factor", [0.5, 3])
def test_the_floors_friction_changes_that_of_its_contacts(factor):
    nominal = contact_frictions(built("Hopper-v5"))
    varied = contact_frictions(built("Hopper-v5", {"parameter": "friction", "names": ["floor"], "scale": factor}))
    assert len(shared := nominal.keys() & varied.keys()) > 1
    assert all(varied[pair] == pytest.approx(factor * nominal[pair]) for pair in shared)


@pytest.mark.parametrize(
    "decider",
    [
        ARM.replace('name="lower" type', 'name="lower" priority="1" friction="0.8" type'),
        ARM.replace(
            "<actuator>", '<contact><pair geom1="floor" geom2="lower" friction="0.8 0.8"/></contact><actuator>'
        ),
    ],
    ids=["priority", "pair"],
)
def test_so_it_does_where_the_other_geom_or_a_pair_decides(decider):
    low = declared(decider.replace('pos="0 0 0.6"', 'pos="0 0 0.3"'))
    found = contact_frictions(built(low, {"parameter": "friction", "names": ["floor"], "scale": 0.5}))
    assert found[0, 2] == pytest.approx(0.4)


def test_scaling_a_zero_is_refused():
    assert "joint_stiffness is 0 here" in refused("Hopper-v5", {"parameter": "joint_stiffness", "scale": 2})
    assert "Use `set` or `add`" in refused("CartPole-v1", {"parameter": "action_delay", "scale": {"choice": [1, 2]}})


@pytest.mark.parametrize(
    "entry", [{"parameter": "texture", "set": "checker"}, {"parameter": "light_color", "scale": 2}]
)
def test_ray_casting_refuses_what_it_cannot_draw(entry, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "off")
    message = refused(declared(observe="pixels", observations=None), entry)
    assert "ray casting has no textures or lights" in message and "libegl1" in message


def test_a_motor_without_limits_is_asked_for_them():
    loose = ARM.replace(' ctrlrange="-1 1"', "")
    assert "environment.actions.limit: second has no ctrlrange" in refused(declared(loose))
    task = built(declared(loose, actions={"limit": {"second": 5}}, observations=["torque"]))
    task.reset(0)
    assert task.env.action_space == gym.spaces.Box(-1, 1, (2,))
    assert task.step(np.float32([1, -0.5]))[0]["obs"].tolist() == [8, -2.5]
