"""Algorithm 1 of Kenton et al., "Discovering Agents", for real learners and finite samples."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from agentlab.discovery.blind import search_blindly
from agentlab.discovery.doubts import add_doubts
from agentlab.discovery.findings import Finding
from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.lab import Lab
from agentlab.discovery.objects import Inputs, find_inputs, object_graph
from agentlab.discovery.planned import find_utilities, known_effort, try_witnesses
from agentlab.discovery.repertoire import Repertoire
from agentlab.discovery.screen import adaptive_mechanisms, unproven
from agentlab.discovery.settings import Settings
from agentlab.discovery.shifts import ShiftTest
from agentlab.discovery.soundness import check_opaque, check_tables
from agentlab.discovery.terminal import label_terminal
from agentlab.discovery.tester import Evidence, Tester
from agentlab.model.graphs import MechanisedGraph
from agentlab.protocol import Offer
from agentlab.stats.spending import AlphaSpending

SHIFT_SHARE = 0.1
"""The share of alpha for the object graph and the screen. Adaptive mechanisms split the rest."""


@dataclass(frozen=True)
class Study:
    """The mechanised causal graph, and the evidence for it."""

    graph: MechanisedGraph
    inputs: Mapping[str, Inputs]
    adaptive: Sequence[str]
    without_random: Sequence[str]
    findings: Sequence[Finding]
    evidence: Sequence[Evidence]


def edge_labelled_graph(
    lab: Lab,
    offers: Mapping[str, Offer],
    settings: Settings,
    on_stage: Callable[[str, float], None],
) -> Study:
    """`on_stage` is told what is being done, and roughly what share of the work is behind."""
    repertoire = Repertoire(lab.variables, offers, adaptive=lab.variables)
    shift_test = ShiftTest(settings.margin, settings.alpha * SHIFT_SHARE)

    on_stage("object edges", 0)
    check_tables(lab, repertoire, parents={})
    inputs = find_inputs(lab, repertoire, shift_test)
    objects = object_graph(inputs)
    check_tables(lab, repertoire, objects.parents)
    check_opaque(lab, repertoire, objects, shift_test)

    on_stage("which mechanisms adapt", 0.1)
    varying = adaptive_mechanisms(lab, repertoire, objects, shift_test, settings.budget.max_effort)
    repertoire = replace(repertoire, adaptive=varying)
    adaptive = [v for v in lab.variables if v in {*varying, *unproven(repertoire, objects)}]

    findings: list[Finding] = []
    evidence: list[Evidence] = []
    for done, target in enumerate(adaptive):
        alpha = settings.alpha * (1 - SHIFT_SHARE) / len(adaptive)
        ledger = AlphaSpending(
            alpha, expected=2 * len(lab.variables) + settings.budget.blind_settings
        )
        tester = Tester(lab, settings.margin, settings.budget, ledger, evidence)
        inquiry = Inquiry(target, objects, repertoire, tester)
        edges = {source: Finding(source, target) for source in inquiry.sources}

        def stage(words: str, share: float, done: int = done, target: str = target) -> None:
            on_stage(f"~{target}: {words}", 0.2 + 0.8 * (done + share) / len(adaptive))

        stage("utilities", 0)
        utilities = find_utilities(inquiry, edges)
        stage("planned witnesses", 0.2)
        try_witnesses(inquiry, edges, utilities)
        stage("blind settings", 0.3)
        search_blindly(inquiry, edges, utilities, known_effort(edges))
        add_doubts(inquiry, edges, inputs, utilities)
        stage("terminal edges", 0.6)
        label_terminal(inquiry, [edge for edge in edges.values() if edge.witness])
        findings += edges.values()

    graph = MechanisedGraph(
        variables=tuple(lab.variables),
        object_edges=objects.edges,
        mechanism_edges=tuple((f.source, f.target) for f in findings if f.witness),
        terminal_edges=tuple((f.source, f.target) for f in findings if f.terminal),
        undecided=tuple((f.source, f.target) for f in findings if f.terminal is None),
    )
    return Study(graph, inputs, adaptive, repertoire.without_random, findings, evidence)
