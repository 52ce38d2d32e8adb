"""The report of `world-model`."""
