"""Conclusions drawn from graphs."""
