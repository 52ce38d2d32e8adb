"""Tests and intervals, as pure functions."""
