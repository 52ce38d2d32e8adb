"""Responses that no plan foresaw. Not all that adapts is an optimiser.

The remaining sources are changed together, in settings drawn blind. If the rule moves, a walk from
one arm to the other points to a source, which is then tested alone on fresh seeds.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from agentlab.discovery.findings import Finding
from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.repertoire import Code, cuts_all
from agentlab.discovery.scrambles import BIAS, Scrambler
from agentlab.discovery.tester import Comparison, Evidence, chances
from agentlab.discovery.witnesses import path_down
from agentlab.protocol import Table
from agentlab.runs.seeds import derive, generator, series
from agentlab.stats.betting import Verdict

OBSERVATIONS_AT_ONCE = 2
WITHOUT_TABLES = 3
"""Where no witness can be planned, blind settings are all there is, so there are more."""
WALK_SEEDS = 8
FALSE_LEADS = 6


def search_blindly(
    inquiry: Inquiry, findings: Mapping[str, Finding], utilities: Mapping[str, Code], effort: int
) -> None:
    pool = [name for name in inquiry.sources if not findings[name].witness]
    comparisons = _blind_comparisons(inquiry, pool, utilities, effort) if pool else []
    unclear: list[Evidence] = []
    false_leads = 0
    while comparisons:
        unclear = []
        for evidence in inquiry.tester.judge(comparisons):
            if evidence.verdict is Verdict.ABSENT:
                for name in evidence.comparison.sources:
                    findings[name].note(evidence)
            elif evidence.pairs:
                unclear.append(evidence)
        if not unclear or false_leads >= FALSE_LEADS:
            break
        # Follow each suspect once, where it showed most; others may then show behind it.
        unclear.sort(key=lambda evidence: -evidence.effect)
        suspects = [_suspect(inquiry, evidence) for evidence in unclear]
        tested = {c.sources[0]: c for c in reversed(suspects)}
        for name, comparison in tested.items():
            _confirm(inquiry, findings[name], comparison)
        if not any(findings[name].witness for name in tested):
            false_leads += 1
        settled = [name for name in pool if findings[name].witness]
        comparisons = [
            _without(e.comparison, [*settled, *(c.sources if c in tested.values() else ())])
            for e, c in zip(unclear, suspects, strict=True)
        ]
        comparisons, unclear = [c for c in comparisons if c.sources], []
    for evidence in unclear:
        for name in evidence.comparison.sources:
            if evidence.verdict is Verdict.UNDECIDED:
                findings[name].note(evidence)
            else:
                findings[name].doubt = "a response in a blind setting was not traced to one source"


def _blind_comparisons(
    inquiry: Inquiry, pool: Sequence[str], utilities: Mapping[str, Code], effort: int
) -> list[Comparison]:
    """Settings that change each source of `pool` at least `budget.blind_settings` times.

    A learner that is indifferent in some contexts and not in others leans, where it is
    indifferent, to what it learned in the commoner ones. To keep such ties out, only one utility
    varies, and the mechanisms that matter to it are exact or fair. To keep contexts common, most
    observations are constant, and those that change take both their values in both arms.
    """
    repertoire, target = inquiry.repertoire, inquiry.target
    scrambler = Scrambler(repertoire, inquiry.diagram, generator(inquiry.tester.lab.seed, target))
    rng = scrambler.rng
    watched = [name for name in pool if name in inquiry.observed]
    turns = max(1, math.ceil(len(watched) / OBSERVATIONS_AT_ONCE))
    settings = inquiry.tester.budget.blind_settings
    if any(Table not in repertoire.offers[name].kinds for name in pool):
        settings *= WITHOUT_TABLES
    comparisons = []
    for number in range(settings * turns):
        codes = scrambler.codes()
        utility = list(utilities)[rng.integers(len(utilities))] if utilities else None
        codes.update(utilities)
        # In most settings the decision has a stake, which stops it drifting.
        path = path_down(inquiry, utility, utilities) if utility and number // turns % 4 < 3 else ()
        feeds = {child: parent for parent, child in pairwise(path)}
        left, changes = {}, {}
        for name in inquiry.sources:
            shown = name in watched[number % turns :: turns]
            if name in pool and (shown or name not in inquiry.observed):
                noise = BIAS if shown else 0.0
                left[name], changes[name] = scrambler.opposites(name, codes, noise, BIAS)
                other = scrambler.opposites(name, codes, noise, BIAS)[0]
                if other != left[name] and rng.random() < 0.25:
                    changes[name] = other
                continue
            left[name] = scrambler.opposites(name, codes)[0]
            flip = bool(rng.random() < 0.5)
            if name in feeds:
                left[name] = repertoire.parity(name, [feeds[name]], codes, flip) or left[name]
            elif name in inquiry.observed or (name in utilities and name != utility):
                left[name] = repertoire.parity(name, [], codes, flip) or left[name]
        arm = repertoire.holding(target, left)
        contrasts = inquiry.every_contrast(codes[target])
        comparisons += inquiry.comparisons("blind", [(arm, arm.but(changes))], contrasts, effort)
    return [comparison for comparison in comparisons if comparison.sources]


def _suspect(inquiry: Inquiry, evidence: Evidence) -> Comparison:
    """The step, on a walk from one arm to the other, at which the rule moved most."""
    comparison, tester = evidence.comparison, inquiry.tester
    start, end = comparison.arms
    arms = [start]
    for name in comparison.sources:
        arms.append(arms[-1].but({name: end.mechanisms.get(name)}))
    step = 0
    if len(arms) > 2:
        name_ = (tester.lab.seed, "walk", comparison.key)
        seeds, noise = series(WALK_SEEDS, *name_), derive(*name_)
        results = tester.lab.run([tester.probe(comparison, arm, seeds, noise) for arm in arms])
        rules = np.stack([tester.rules(comparison, drawn) for drawn in results])
        means = chances(rules, comparison.contrasts)[:, :, evidence.cell].mean(axis=1)
        step = int(np.abs(np.diff(means)).argmax())
    return replace(comparison, stage="blind lead", arms=(arms[step], arms[step + 1]))


def _confirm(inquiry: Inquiry, finding: Finding, comparison: Comparison) -> None:
    """A blind response is an edge only as a reversal, or if more training does not shrink it.
    Otherwise one arm may just be quicker to learn than the other."""
    tester = inquiry.tester
    first = latest = tester.judge([comparison])[0]
    children = inquiry.diagram.children[inquiry.target]
    can_learn = not cuts_all(comparison.arms, children)  # else its choice changes nothing
    while latest.verdict is Verdict.UNDECIDED or (
        latest.verdict is Verdict.PRESENT and can_learn and not latest.reversal
    ):
        if not (longer := tester.longer(latest.comparison)):
            if latest.verdict is Verdict.PRESENT:
                finding.doubt = (
                    f"it responds by {latest.effect:.2f} without a reversal, and could not be "
                    "trained long enough to tell that from a difference in learning speed"
                )
                return
            break
        earlier, latest = latest, tester.judge([longer])[0]
        if latest.verdict is Verdict.PRESENT and latest.effect > earlier.effect - tester.margin / 4:
            break
    if first.verdict is Verdict.PRESENT and latest.verdict is Verdict.ABSENT:
        finding.learning_speed = first
    finding.note(latest)


def _without(comparison: Comparison, names: Sequence[str]) -> Comparison:
    left, right = comparison.arms
    return replace(comparison, arms=(left, right.but({v: left.mechanisms.get(v) for v in names})))
