"""Tasks from the papers. Importing this registers them, so any tool can `gym.make("rlcli.tasks:ID")`."""

import gymnasium as gym

for _module, _names in {
    "cart_pole": ("rllab/CartPoleBalancing", "rllab/CartPoleSwingUp", "rlcli/SparseCartPoleSwingUp"),
    "mountain_car": ("rllab/MountainCar", "rlcli/SparseMountainCar"),
    "acrobot": ("rllab/Acrobot",),
    "double_pendulum": ("rllab/DoublePendulum",),
    "locomotion": (
        *("rllab/Swimmer", "rllab/Hopper", "rllab/Walker", "rllab/HalfCheetah", "rllab/Ant", "rllab/Humanoid"),
        "rlcli/SparseHalfCheetah",
    ),
    "point": ("rllab/PointGather", "rllab/PointMaze"),
    "courses": ("rllab/SwimmerGather", "rllab/AntGather", "rllab/SwimmerMaze", "rllab/AntMaze"),
}.items():
    for _name in _names:
        gym.register(f"{_name}-v0", f"{__name__}.{_module}:{_name.partition('/')[2]}", max_episode_steps=500)

for _name, (_module, _limit) in {
    "Navigation": ("navigation", 100),
    "Gridworld": ("gridworld", 200),
    "Bandit": ("bandit", 1),
    "BlockWorld": ("block_world", 500),
    "Highway": ("highway", 1200),
    "Footsteps": ("footsteps", 200),
    "ViaPoints": ("via_points", 100),
    "Particle": ("particle", 40),
    "Helicopter": ("helicopter", 600),
    "RCCar": ("rc_car", 300),
    "Aircraft": ("aircraft", 600),
}.items():
    gym.register(f"rlcli/{_name}-v0", f"{__name__}.{_module}:{_name}", max_episode_steps=_limit)

gym.register(
    "rlcli/CartPoleNoVelocity-v0",
    f"{__name__}.hidden_velocity:CartPoleNoVelocity",
    max_episode_steps=500,
    reward_threshold=475.0,
)
