"""Studies and benchmarks; each runs as `python -m agentlab.experiments.NAME`."""
