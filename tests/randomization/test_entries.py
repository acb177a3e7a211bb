import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlcli.recipe.draws import Draw, Sampler
from support.commands import recipe, rlcli, rlcli_json, rows, train
from support.worlds import built, declared, refused


def samples(draw, count=4000):
    return Sampler(Draw.model_validate(draw)).sample(np.random.default_rng(0), (count, 1))[:, 0]


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        ({"uniform": [2, 5]}, stats.uniform(2, 3)),
        ({"log_uniform": [0.1, 10]}, stats.loguniform(0.1, 10)),
        ({"normal": [1, 0.5]}, stats.truncnorm(-3, 3, 1, 0.5)),
    ],
)
def test_distributions(draw, expected):
    assert stats.kstest(samples(draw), expected.cdf).pvalue > 0.01


@given(st.sampled_from(["uniform", "log_uniform", "normal", "choice"]), st.floats(0.01, 100), st.floats(0, 100))
def test_a_draw_lies_within_its_stated_range_and_is_written_as_it_was_read(shape, first, more):
    draw = Draw.model_validate({shape: [first, first + more]})
    sampler, drawn = Sampler(draw), samples(draw, 300)
    assert sampler.low[0] - 1e-9 <= drawn.min() and drawn.max() <= sampler.high[0] + 1e-9
    assert Draw.model_validate(draw.model_dump(mode="json")) == draw


def factors(*entries):
    task, nominal = built("Hopper-v5", *entries), built("Hopper-v5").env.unwrapped.model.body_mass[1:]
    task.reset(0)
    return (task.env.unwrapped.model.body_mass[1:] / nominal).round(9)


def test_names_match_whole_and_elements_vary_apart_or_together():
    mass = {"parameter": "body_mass", "scale": {"uniform": [2, 3]}}
    assert (factors(mass | {"names": ["t.*"]}) > 1).tolist() == [True, True, False, False]
    assert len(set(factors(mass))) == 4 and len(set(factors(mass | {"together": True}))) == 1
    assert "no moving body with a mass is called t." in refused("Hopper-v5", mass | {"names": "t"})


def test_check_lists_what_an_entry_matched_after_those_before_it():
    entries = [
        {"parameter": "joint_damping", "scale": {"uniform": [0.5, 2]}},
        {"parameter": "joint_damping", "names": ["foot.*"], "add": {"normal": [1, 0.1]}},
    ]
    file = recipe(environment="Hopper-v5", randomization=entries)
    shown = rlcli("check", file).stdout
    assert "thigh_joint, leg_joint, foot_joint: nominal 1, drawn 0.5 to 2" in shown
    assert "foot_joint: nominal 1, drawn 1.2 to 3.3" in shown
    assert rlcli_json("check", file)["recipes"][0]["randomization"]["main"][1]["elements"] == ["foot_joint"]


MASS = {"parameter": "body_mass"}
SPREAD = MASS | {"scale": {"uniform": [0.5, 2]}}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (SPREAD | {"names": ["torsoo"]}, "Did you mean torso? There are: torso, thigh, leg, foot."),
        ({"parameter": "joint_damping", "names": ["knee"], "add": 1}, "There are: rootx, rootz, rooty, thigh_joint"),
        (SPREAD | {"names": ["world"]}, "no moving body with a mass is called world"),
        (SPREAD | {"names": ["*"]}, "For any text, write .*"),
        (SPREAD | {"names": ["(a+)+b"]}, "repeats a repetition"),
        ({"parameter": "mass", "scale": 2}, "there is no parameter called mass"),
        (MASS | {"add": {"uniform": [-3, 3]}}, "the body_mass of leg could become -0.2"),
        (MASS | {"scale": {"normal": [1, 0.4]}}, "and must be above 0"),
        (MASS | {"scale": [0.5, 2]}, "For a range, write {uniform: [0.5, 2.0]}"),
        (MASS | {"scale": {"uniform": [2, 1]}}, "the low end comes first"),
        (MASS | {"scale": {"log_uniform": [0, 1]}}, "needs ends above 0"),
        (MASS | {"scale": 2, "add": 1}, "exactly one of"),
        (MASS | {"scale": True}, "must be a number"),
        (MASS | {"scale": 2, "every": 1}, "drawing it again changes nothing"),
        (MASS | {"scale": 2, "critic": True}, "a constant tells the critic nothing"),
        (SPREAD | {"every": 100}, "is not within an episode"),
        (SPREAD | {"every": 0.001}, "is shorter than a step"),
        (SPREAD | {"every": 1, "duration": 2}, "must be shorter than"),
        (SPREAD | {"width": {"linear": [0, 2]}}, "at most 1"),
        (MASS | {"scale": {"uniform": [2, 3]}, "adr": {"widen_at": 1}}, "the range must hold that"),
        ({"parameter": "friction", "names": ["floor"], "add": -0.95}, "the friction of torso_geom could become -0.05"),
        ({"parameter": "gravity", "set": 3}, "gravity is a vector"),
        ({"parameter": "action_delay", "set": 0.5}, "takes whole numbers"),
        ({"parameter": "action_delay", "set": 5000}, "must be at most 1000"),
        ({"parameter": "observation_noise", "set": {"normal": [0, 1]}}, "must be at least 0"),
        ({"parameter": "actuator_kp", "scale": 2}, "this task has no position servo"),
        ({"parameter": "color", "set": 0.5}, "the policy does not `observe` pixels"),
        ({"parameter": "pixel_noise", "set": 0.1}, "this task has no observed image"),
    ],
)
def test_refusals(entry, message):
    refusal = refused("Hopper-v5", {"parameter": "action_noise", "set": 0.1}, entry)
    assert message in refusal and "recipe.yaml:" in refusal and "randomization[1]" in refusal


def test_more_refusals():
    length = {"parameter": "attribute", "names": ["length"]}
    assert "There are: gravity, masscart, masspole" in refused("CartPole-v1", length | {"names": ["pole"], "add": 1})
    assert "must be above 0" in refused("CartPole-v1", length | {"add": {"uniform": [-1, 1]}})
    assert "is for MuJoCo tasks" in refused("CartPole-v1", SPREAD)
    assert "a later entry sets all" in refused("Hopper-v5", SPREAD, MASS | {"set": 3})
    assert "dqn has no critic" in refused(
        "CartPole-v1", length | {"add": {"uniform": [0, 1]}, "critic": True}, algorithm="dqn", steps=1000
    )
    both = refused("Hopper-v5", SPREAD | {"names": ["a"]}, SPREAD | {"names": ["b"]})
    assert "called a." in both and "called b." in both
    scenarios = {
        "heavy": {"randomization": [SPREAD | {"names": ["a"]}]},
        "wide": {"randomization": [SPREAD | {"width": 1}]},
    }
    both = refused("Hopper-v5", evaluation={"scenarios": scenarios})
    assert "scenarios.heavy.randomization[0].names" in both and "belongs to training" in both


def test_a_schedule_widens_training_and_evaluation_uses_the_whole_range():
    entry = {"parameter": "observation_bias", "set": {"uniform": [-4, 4]}, "width": {"piecewise": [[0.5, 0], [1, 1]]}}
    reward = {"name": "expression", "expression": "abs(obs[0])"}
    train(
        environment=declared(observations=["0"], max_episode_steps=4), randomization=[entry], reward=reward, steps=256
    )
    paid = [float(row["reward/expression"]) for row in rows("run")]
    assert paid[:4] == [0] * 4 and paid[-1] > 0.5
    assert [float(row["randomization/observation_bias/high"]) for row in rows("run")] == [0, 0, 0, 0, 1, 2, 3, 4]


def test_adr_finds_how_far_each_bound_can_go():
    """An episode pays 1 if the load's weight lies between 0.65 and 1.5 times the nominal."""
    held = "sensor('held')[2] / 14.5"
    xml = """<mujoco><worldbody><body name="load"><site name="base"/><geom size="0.1" mass="1.4781"/>
    <body><joint name="spin"/><geom size="0.01" mass="1e-6"/></body></body></worldbody>
    <actuator><motor joint="spin" ctrlrange="-1e-12 1e-12"/></actuator></mujoco>"""
    xml = xml.replace('<body name="load">', '<body><joint name="turn"/><geom size="0.1"/><body name="load">')
    xml = xml.replace("</worldbody>", '</body></worldbody><sensor><force name="held" site="base"/></sensor>')
    environment = declared(xml, rewards={"fits": f"0.65 < {held} < 1.5"}, observations=["0"], max_episode_steps=1)
    adr = {"widen_at": 0.9, "narrow_at": 0.1, "episodes": 2, "step": 0.05}
    entry = {"parameter": "body_mass", "names": ["load"], "scale": {"uniform": [0.2, 3]}, "adr": adr}
    train(environment=environment, randomization=[entry], steps=640)
    low, high = ([float(row[f"randomization/body_mass/{side}"]) for row in rows("run")] for side in ("low", "high"))
    assert low[0] > 0.75 and high[0] < 1.5
    assert all(0.6 < end < 0.7 for end in low[-8:]) and all(1.35 < end < 1.65 for end in high[-8:])


def test_adr_goes_on_from_its_bounds_in_a_stage_that_keeps_the_range():
    def entry(high, widen_at):
        adr = {"widen_at": widen_at, "episodes": 1, "step": 0.5}
        return [{"parameter": "attribute", "names": ["length"], "scale": {"uniform": [1, high]}, "adr": adr}]

    stages = [
        {"name": "widening", "randomization": entry(2, 0)},
        {"name": "same", "randomization": entry(2, 1e6), "algorithm": {"name": "a2c"}},
        {"name": "other", "randomization": entry(3, 1e6)},
    ]
    train(environment={"id": "CartPole-v1", "max_episode_steps": 4}, stages=stages)
    assert {row["stage"]: float(row["randomization/length/high"]) for row in rows("run")} == {
        "widening": 2,
        "same": 2,
        "other": 1,
    }


def test_stages_train_under_randomization_and_then_on_a_target():
    stages = [{"name": "wide"}, {"name": "target", "randomization": [MASS | {"scale": 1.5}]}]
    train(environment="Hopper-v5", randomization=[SPREAD | {"critic": True}], stages=stages)
    for stage, count in (("wide", 3), ("target", 1)):
        rlcli("eval", "run", "--stage", stage, "--episodes", 3, "--draws", f"run/{stage}.csv")
        assert len({row["body_mass/torso"] for row in rows("run", f"{stage}.csv")}) == count
