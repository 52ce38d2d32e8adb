"""Seeds, the run folder and the executor."""
