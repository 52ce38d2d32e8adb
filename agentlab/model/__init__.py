"""Diagrams and worlds, with the one sampler and the one exact inference."""
