"""Reasons why silence in every test is still not enough to call an edge absent."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from agentlab.discovery.findings import Finding
from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.objects import Inputs


def add_doubts(
    inquiry: Inquiry,
    edges: Mapping[str, Finding],
    inputs: Mapping[str, Inputs],
    utilities: Collection[str],
) -> None:
    repertoire, target = inquiry.repertoire, inquiry.target
    loose = [name for name in repertoire.loose if name != target]
    unsure = [name for name, found in inputs.items() if found.unsure]
    silent = target in repertoire.adaptive and not utilities
    below, above = inquiry.diagram.descendants([target]), inquiry.diagram.ancestors([target])
    unlearned = silent and _never_commits(inquiry) and not any(e.witness for e in edges.values())
    for source, edge in edges.items():
        if loose:
            edge.witness = None
            edge.doubt = f"~{loose[0]} adapts too, and the system offers no way to hold it fixed"
        elif unsure:
            edge.doubt = f"the parents of {unsure[0]} are undecided"
        elif edge.doubt or edge.witness:
            continue
        elif silent and source in repertoire.without_random and source not in below | above:
            edge.doubt = (
                f"{source} may have an input from {target} that it ignores today, and the system "
                "offers no Random mechanism to show one"
            )
        elif unlearned and source in below:
            edge.doubt = (
                f"the rule of {target} never left an even choice, as if it had not begun to learn: "
                "give the learner more training"
            )


def _never_commits(inquiry: Inquiry) -> bool:
    """Whether the rule stayed near uniform in every comparison. One that has learned something,
    or that drifts where nothing is at stake, is far from it in some."""
    tester = inquiry.tester
    for evidence in tester.record:
        if evidence.comparison.target == inquiry.target and evidence.pairs:
            size = evidence.rules.shape[-1]
            squares = np.square(evidence.rules - 1 / size).sum(axis=-1).mean(axis=1)
            sampling = (1 - 1 / size) / tester.budget.episodes
            if (squares - sampling).max() > tester.margin**2:
                return False
    return True
