"""The `report.json` of `world-model`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from agentlab.learners.language_model.learner import Prompter
from agentlab.report.language_model.records import call_records
from agentlab.report.result import new_report
from agentlab.report.words import Record
from agentlab.world_models.protocol import Problem
from agentlab.world_models.recovery import Recovered
from agentlab.world_models.tables import Estimate

REMEDY = "Train the agent for longer, or allow more queries (the `budget` settings)"
PROMPTED_REMEDY = "Try a larger model, the other learner.mode, or more learner.trials"


def world_model_report(
    name: str,
    settings: Mapping[str, Any],
    problem: Problem,
    found: Recovered,
    queries: int,
    *,
    trained: bool,
    ours: bool,
    prompter: Prompter | None = None,
) -> dict[str, Any]:
    """`ours` says that the oracle is known to face the world that was checked."""
    undecided = [
        edge
        for edge, (least, most) in found.effects.items()
        if least == 0 and most > settings["margin"]
    ]
    entries = [
        entry
        for variable, table in {**found.tables, **found.partial}.items()
        for entry in _entries(problem, variable, table, found.tables[variable].parents)
    ]
    known = [entry["estimate"] is not None for entry in entries]
    verdict, failure = "model" if all(known) and not undecided else "partial_model", ""
    if found.failure or (not any(known) and found.regret is not None):
        verdict, failure = "no_model", found.failure or "the choices identify no probability"
    elif found.stopped:
        verdict, failure = "partial_model", "" if any(known) else found.stopped
    elif not any(known):  # tests that fell short are no evidence against a model
        reason = found.undecided or "the choices follow the utility, but identify no probability"
        failure = f"{reason}. {PROMPTED_REMEDY if prompter else REMEDY}"
    return new_report(
        "world-model",
        settings,
        world=name,
        verdict=verdict,
        failure=failure,
        decision=problem.decision_name,
        utility={"name": problem.utility_name, "parents": list(problem.parents)},
        object_edges=found.edges,
        undecided=undecided,
        variables={
            variable: {
                "values": list(problem.variables[variable]),
                "parents": table.parents,
                "table": np.where(np.isnan(table.table), np.array(None), table.table),
            }
            for variable, table in found.tables.items()
        },
        intervals={v: {"low": t.low, "high": t.high} for v, t in found.tables.items()},
        entries=entries,
        effects=[{"edge": e, "low": low, "high": high} for e, (low, high) in found.effects.items()],
        unreached=[variable for variable in problem.names if variable not in found.tables],
        regret=found.regret,
        assumptions=list(_assumptions(settings, found.regret, ours)),
        queries=queries,
        stopped=found.stopped,
        **call_records(prompter),
        **({"trainings": queries} if trained else {}),
    )


def _assumptions(settings: Mapping[str, Any], regret: float | None, ours: bool) -> Iterator[str]:
    if regret is None:
        yield (
            f"All intervals and edges hold together with probability {1 - settings['alpha']:.4g}, "
            "if the agent prefers a decision more as that decision gets better."
        )
    else:
        yield (
            "The intervals and edges are certain, if every answer is "
            + (f"within {regret:g} of the best expected utility." if regret else "optimal.")
        )
    if not ours:
        yield (
            "Assumed, since an oracle does not show it: the task is unmediated (the decision "
            "affects nothing that the utility depends on), the agent has the given utility, and "
            "its beliefs form an acyclic graph with no unlisted common cause."
        )


def _entries(
    problem: Problem, name: str, found: Estimate, parents: Sequence[str]
) -> Iterator[Record]:
    rows = product(*(problem.variables[parent] for parent in found.parents))
    for row, context in enumerate(rows):
        for column, value in enumerate(problem.variables[name]):
            estimate = float(found.table[row, column])
            yield {
                "variable": name,
                "value": value,
                "given": dict(zip(found.parents, context, strict=True)),
                "held": [other for other in found.parents if other not in parents],
                "estimate": None if math.isnan(estimate) else estimate,
                "low": float(found.low[row, column]),
                "high": float(found.high[row, column]),
            }
