"""Adapters that make a policy of each format that users bring."""
