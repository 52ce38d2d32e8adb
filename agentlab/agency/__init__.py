"""Degrees of agency: measures on a finite MDP, as opposed to a verdict by experiment."""
