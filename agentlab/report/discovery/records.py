"""The `report.json` of `discover`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agentlab.discovery.algorithm import Study
from agentlab.discovery.games import game_graph
from agentlab.engine.findings import verdict
from agentlab.model.graphs import MechanisedGraph
from agentlab.report.language_model.records import add_prompts, call_records
from agentlab.report.records import Record, edge_records, evidence_records
from agentlab.report.result import new_report
from agentlab.systems.prompted import PromptedSystem


def discovery_report(
    name: str,
    settings: Mapping[str, Any],
    study: Study,
    trainings: int,
    unfrozen: Sequence[str],
    about: Mapping[str, str],
    prompted: PromptedSystem | None,
) -> dict[str, Any]:
    """`unfrozen` are the variables outside the frame that the system could not stop adapting."""
    variables, objects, edges = study.offered.variables, study.objects, edge_records(study.findings)
    terminal = tuple((source, target) for source, target in edges["terminal_edges"])
    game = game_graph(MechanisedGraph(tuple(variables), objects.edges, terminal, terminal))
    unsure = [
        [source, target]
        for target, found in study.inputs.items()
        if not found.complete
        for known in [objects.descendants([target]).union(found.shifts)]
        for source in variables
        if source not in known
    ]
    answer, reason = verdict(study.findings, unknown_parents=[target for _, target in unsure])
    with warnings.catch_warnings(action="ignore"):  # a test that got no answer has no mean
        evidence = evidence_records(study.findings, study.evidence)
    if prompted:
        add_prompts(evidence["comparisons"], study.evidence, prompted)
    return new_report(
        "discover",
        settings,
        world=name,
        verdict=answer,
        reason=reason,
        variables=variables,
        about={name: about[name] for name in variables if name in about},
        object_edges=objects.edges,
        mechanism_edges=edges["mechanism_edges"],
        terminal_edges=terminal,
        agents=[{"decisions": a.decisions, "utilities": a.utilities} for a in game.agents.values()],
        undecided=list(dict.fromkeys(map(tuple, [*edges["undecided"], *unsure]))),
        undecided_mechanism_edges=edges["undecided"],
        undecided_object_edges=unsure,
        untested_edges=[[f.source, f.target] for f in study.findings if not f.run],
        adaptive=study.offered.adaptive,
        rules={target: _rule(study, target) for target in study.world.rules},
        unfrozen=unfrozen,
        without_random=study.offered.without_random,
        idle_changes=study.idle_changes,
        trainings=trainings,
        preliminaries=_preliminaries(study),
        **call_records(prompted.learner if prompted else None),
        **evidence,
    )


def _rule(study: Study, name: str) -> Record:
    rule, variables = study.world.rules[name], study.offered.variables
    parents, by_seed = rule.contexts.names, rule.probabilities.astype(float)
    answered = ~np.isnan(rule.mean).any(axis=1)  # a language model may never choose in a context
    silent = int(np.isnan(by_seed).all(axis=(1, 2)).sum())
    return {
        "parents": parents,
        "contexts": [
            [variables[parent][i] for parent, i in zip(parents, row, strict=True)]
            for row in rule.contexts.indices[answered]
        ],
        "seeds": len(by_seed) - silent,
        **({"unanswered": silent} if silent else {}),
        "mean": rule.mean[answered].round(3),
        "lowest": np.fmin.reduce(by_seed)[answered].round(3),
        "highest": np.fmax.reduce(by_seed)[answered].round(3),
    }


def _preliminaries(study: Study) -> list[Record]:
    """The object graph and the screen, which test episodes and need no comparison of trainings."""
    records: list[Record] = []
    for name, found in study.inputs.items():
        base = {"stage": "object graph", "target": name}
        for parent in study.objects.parents[name]:
            effect = study.world.effects[parent, name]
            numbers = {"effect": effect.size, "low": effect.low, "high": effect.high}
            numbers["substituted"] = found.shifts[parent]
            records.append(
                {**base, "source": parent, "verdict": "present"}
                | {key: round(number, 4) for key, number in numbers.items()}
                | {"setting": "its own mechanism" if effect.low else "shown by another mechanism"}
            )
        if len(found.shifts) < len(study.inputs) - 1:
            verdict = "absent" if found.complete else "undecided"
            setting = f"{found.pairs} pairs of contexts"
            records.append({**base, "source": "all others", "verdict": verdict, "setting": setting})
    for name, settings in study.screened.items():
        verdict = "varies" if name in study.offered.adaptive else "fixed"
        setting = f"{settings} settings"
        records.append({"stage": "screen", "target": name, "verdict": verdict, "setting": setting})
    return records
