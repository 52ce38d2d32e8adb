"""A world as a Gymnasium environment, and as a Stable-Baselines3 `VecEnv`."""
