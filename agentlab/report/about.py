"""Variables in the words of their world."""

from collections.abc import Sequence

from agentlab.report.words import Record, listing


def described(report: Record, names: Sequence[str]) -> str:
    """
    >>> described({"about": {"U": "the cheese", "Task": "the task"}}, ["U", "V", "Task"])
    'the cheese (U), V and the task'
    """
    about, new = report.get("about", {}), unnamed(report)
    return listing([f"{new[v]} ({v})" if v in new else about.get(v, v) for v in names])


def unnamed(report: Record) -> dict[str, str]:
    """Each `about` that is more than its variable's name."""
    about = report.get("about", {})
    return {v: words for v, words in about.items() if words.removeprefix("the ") != v.lower()}
