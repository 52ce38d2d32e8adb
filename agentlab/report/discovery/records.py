"""The `report.json` of `discover`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from agentlab.discovery.algorithm import Study
from agentlab.discovery.games import game_graph
from agentlab.discovery.lab import Lab
from agentlab.discovery.screen import SCREEN_SETTINGS
from agentlab.report.records import Record, evidence_records
from agentlab.report.result import new_report


def discovery_report(
    name: str, settings: Mapping[str, Any], lab: Lab, study: Study, unfrozen: Sequence[str]
) -> dict[str, Any]:
    """`unfrozen` are the variables outside the frame that the system could not stop adapting."""
    graph = study.graph
    agents = game_graph(graph).agents.values()
    unsure = [(v, name) for name, found in study.inputs.items() for v in sorted(found.unsure)]
    undecided = list(dict.fromkeys([*graph.undecided, *unsure]))
    return new_report(
        "discover",
        settings,
        world=name,
        verdict="agent" if agents else "undecided" if undecided else "not_agent",
        variables=lab.variables,
        object_edges=graph.object_edges,
        mechanism_edges=graph.mechanism_edges,
        terminal_edges=graph.terminal_edges,
        agents=[asdict(agent) for agent in agents],
        undecided=undecided,
        undecided_mechanism_edges=graph.undecided,
        undecided_object_edges=unsure,
        adaptive=study.adaptive,
        unfrozen=unfrozen,
        without_random=study.without_random,
        trainings=lab.trainings,
        preliminaries=_preliminaries(study),
        **evidence_records(study.findings, study.evidence, lab.variables),
    )


def _preliminaries(study: Study) -> list[Record]:
    """The object graph and the screen, which test episodes and need no comparison of trainings."""
    records: list[Record] = []
    for name, found in study.inputs.items():
        base = {"stage": "object graph", "target": name}
        for parent, shift in found.shifts.items():
            records.append(
                {**base, "source": parent, "verdict": "present", "effect": round(shift, 4)}
            )
        if len(found.shifts) < len(study.inputs) - 1:
            verdict = "undecided" if found.unsure else "absent"
            setting = f"{found.pairs} pairs of contexts"
            records.append({**base, "source": "all others", "verdict": verdict, "setting": setting})
    for name in study.inputs:
        verdict = "varies" if name in study.adaptive else "fixed"
        setting = f"{SCREEN_SETTINGS} scrambles"
        records.append({"stage": "screen", "target": name, "verdict": verdict, "setting": setting})
    return records
