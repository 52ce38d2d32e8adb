"""Variables in the words of their world."""

from __future__ import annotations

from collections.abc import Sequence

from agentlab.report.words import Record, listing


def described(report: Record, names: Sequence[str]) -> str:
    """
    >>> described({"about": {"U": "the cheese"}}, ["U", "V"])
    'the cheese (U) and V'
    """
    about = report.get("about", {})
    return listing([f"{about[name]} ({name})" if name in about else name for name in names])
