"""Tasks from the papers. Importing this registers them, so any tool can `gym.make("rlcli.tasks:ID")`."""

import gymnasium as gym

for _id, _entry_point, _steps in (
    ("rllab/CartPoleBalancing-v0", "cart_pole:CartPoleBalancing", 500),
    ("rllab/CartPoleSwingUp-v0", "cart_pole:CartPoleSwingUp", 500),
    ("rllab/MountainCar-v0", "mountain_car:MountainCar", 500),
    ("rlcli/SparseCartPoleSwingUp-v0", "cart_pole:SparseCartPoleSwingUp", 500),
    ("rlcli/SparseMountainCar-v0", "mountain_car:SparseMountainCar", 500),
    ("rlcli/SparseHalfCheetah-v0", "sparse_half_cheetah:SparseHalfCheetah", 500),
    ("rlcli/Navigation-v0", "navigation:Navigation", 100),
):
    gym.register(_id, f"{__name__}.{_entry_point}", max_episode_steps=_steps)

gym.register(
    "rlcli/CartPoleNoVelocity-v0",
    f"{__name__}.hidden_velocity:CartPoleNoVelocity",
    max_episode_steps=500,
    reward_threshold=475.0,
)
