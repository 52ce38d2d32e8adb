"""Does a trained policy count as an agent? Checkpoints, and the planner for environments."""
