"""A multi-step environment with a trainer or a memory, as a system under test."""
