"""Walks a robot from an exported policy and its metadata, with MuJoCo and ONNX Runtime alone.

python walk_from_export.py quadruped.onnx quadruped.xml FORWARDS LEFTWARDS TURN
"""

import json
import sys

import mujoco
import numpy as np
import onnxruntime

policy = onnxruntime.InferenceSession(sys.argv[1])
about = {key: json.loads(value) for key, value in policy.get_modelmeta().custom_metadata_map.items()}
model = mujoco.MjModel.from_xml_path(sys.argv[2])
model.opt.timestep = about["timestep"]
data = mujoco.MjData(model)
mujoco.mj_resetDataKeyframe(model, data, model.key(about["keyframe"]).id)

positions = [model.joint(name).qposadr[0] for name in about["joints"]]
velocities = [model.joint(name).dofadr[0] for name in about["joints"]]
motors = [model.actuator(each["name"]).id for each in about["actions"]]
offset, scale, kp, kd, limits = (
    np.array([each[key] for each in about["actions"]]) for key in ("offset", "scale", "kp", "kd", "limits")
)
*velocity, turn = map(float, sys.argv[3:6])
action, speeds = np.zeros(len(motors)), []

for _ in range(round(10 * about["control_hz"])):
    mujoco.mj_kinematics(model, data)
    to_trunk = data.body("trunk").xmat.reshape(3, 3).T
    readings = {
        "joint_positions": data.qpos[positions],
        "joint_velocities": data.qvel[velocities],
        "gravity('trunk')": to_trunk @ [0, 0, -1],
        "body_velocity('trunk')": to_trunk @ data.qvel[:3],
        "body_angular_velocity('trunk')": data.qvel[3:6],
        "last_action": action,
        "velocity": velocity,
        "turn": [turn],
    }
    speeds.append([*readings["body_velocity('trunk')"][:2], data.qvel[5]])
    observation = np.concatenate([readings[term["expression"]] for term in about["observations"]], dtype=np.float32)
    action = policy.run(["action"], {"obs": observation[None]})[0][0]
    for _ in range(round(1 / about["control_hz"] / about["timestep"])):
        torque = kp * (offset + scale * action - data.qpos[positions]) - kd * data.qvel[velocities]
        data.ctrl[motors] = torque.clip(*limits.T)
        mujoco.mj_step(model, data)

forwards, leftwards, turning = np.mean(speeds, axis=0)
print(json.dumps({"forwards": forwards, "leftwards": leftwards, "turn": turning, "height": data.qpos[2]}))
