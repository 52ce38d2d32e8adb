"""What makes a sweep's page citable: the settings of its jobs, and a methods paragraph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from agentlab.report.citation import KENTON, LEARNER, WORLD, citation, parameter_groups
from agentlab.report.command import flattened
from agentlab.report.page.page import Citation
from agentlab.report.result import new_report
from agentlab.report.sweep.curves import varied_keys
from agentlab.report.sweep.outcomes import Outcome
from agentlab.report.words import Record, counted, listing

MOST_LISTED = 12
PURPOSES = {
    "discover": f"looked for agents by the method of {KENTON}",
    "audit": "tested whether a trained policy counts as an agent",
    "world_model": "recovered a causal model from an agent's choices",
}


def sweep_citation(outcomes: Sequence[Outcome], command: str) -> Citation:
    finished = [outcome for outcome in outcomes if outcome.verdict != "failed"]
    versions = _merged(outcome.versions for outcome in finished)
    whole = {  # the sweep as one report, whose command is then replaced
        "command": "discover",
        "settings": {"seed": 0},
        "world": in_words(o.swept.get("world") or o.swept["policy"] for o in outcomes),
        "seed": in_words(outcome.settings["seed"] for outcome in finished) or "unknown",
        "versions": {k: v if isinstance(v, str) else in_words(v) for k, v in versions.items()}
        or new_report("sweep", {})["versions"],
    }
    cited = citation(whole, " ".join(_sentences(outcomes)), _groups(finished))
    note = (
        "It needs any files and modules that it names. Each job's page has its own command and "
        "methods. Below, a list of values for a setting holds those that the jobs had."
    )
    return replace(cited, command=command, note=note)


def in_words(values: Iterable[object]) -> str:
    """Those that differ, or if there are many, the first and the last."""
    seen = list(dict.fromkeys(map(str, values)))
    if len(seen) <= MOST_LISTED:
        return listing(seen)
    return f"{seen[0]} to {seen[-1]}, {len(seen):,} values"


def design(outcomes: Sequence[Outcome]) -> str:
    """The keys in which the jobs differ, with their values."""
    keys = varied_keys(outcomes, with_seed=True)
    values = {key: in_words(o.swept[key] for o in outcomes if key in o.swept) for key in keys}
    return listing([f"{key} ({words})" for key, words in values.items()])


def _sentences(outcomes: Sequence[Outcome]) -> Iterator[str]:
    purposes = " or ".join(dict.fromkeys(PURPOSES[o.swept["job"]] for o in outcomes))
    over = f" over {words}" if (words := design(outcomes)) else ""
    yield f"We ran {counted(len(outcomes), 'job')}{over}. Each {purposes}."
    if alphas := [o.settings["alpha"] for o in outcomes if "alpha" in o.settings]:
        yield (
            f"The error rate alpha was {in_words(alphas)} for each job alone, with no correction "
            "for the number of jobs."
        )
    if counts := [e.count for o in outcomes for e in o.estimates.values() if e.kind == "rule"]:
        yield (
            f"Each job measured its decision rules in the unchanged world, over {in_words(counts)} "
            "trainings from different seeds. We report their mean and their range, pooled over "
            "jobs that differ only in their seed."
        )
    if any("model_calls" in outcome.row for outcome in outcomes):
        yield "A language model was not trained: each of its trainings was a fresh prompt."
    if failures := sum(outcome.verdict == "failed" for outcome in outcomes):
        yield f"{counted(failures, 'job')} failed, and gave no estimate."


def _groups(outcomes: Sequence[Outcome]) -> dict[str, Record]:
    """A table for each world and each learner, and one of the other settings."""
    found: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        for caption, group in parameter_groups({"settings": outcome.settings}).items():
            name = {WORLD: outcome.swept.get("world"), LEARNER: group.get("name")}.get(caption)
            found[caption][name or ""].append(dict(flattened(group)))
    one_world = len({outcome.swept.get("world") for outcome in outcomes}) == 1
    tables: dict[str, Record] = {}
    for caption, named in found.items():
        shared = one_world if caption == WORLD else len(named) == 1
        tables |= {caption if shared else f"{caption}: {n}": _merged(g) for n, g in named.items()}
    return tables


def _merged(groups: Iterable[Record]) -> dict[str, Any]:
    """Each key's value, or a list of its values if it has several."""
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for group in groups:
        for key, value in group.items():
            values[key][repr(value)] = value
    lists = {key: list(seen.values()) for key, seen in values.items()}
    return {key: seen[0] if len(seen) == 1 else seen for key, seen in lists.items()}
