"""Algorithm 1 of Kenton et al., from samples alone. Start at `algorithm.py`."""
