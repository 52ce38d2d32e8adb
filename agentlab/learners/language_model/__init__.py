"""A language model at a decision. Start at `learner.py`."""
