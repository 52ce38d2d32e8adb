"""The built-in worlds, written against the same interface as a user's."""
