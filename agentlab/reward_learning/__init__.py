"""Reward learning that an agent cannot bias or influence (Armstrong, arXiv 2004.13654)."""
