"""Studies and benchmarks. Each module with a `FIGURE` is one figure of `agentlab reproduce`."""
