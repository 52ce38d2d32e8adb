"""Implementations of the `System` protocol."""
