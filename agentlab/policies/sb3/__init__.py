"""Stable-Baselines3 models, zips and rl-zoo3 folders."""
