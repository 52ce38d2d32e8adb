"""The edges into a mechanism whose every run is paid for, from a budget of calls.

The questions are those of `edges.py`. But they are put one at a time, likeliest goals first, and
pilot runs race a short list of changes in place of a long search.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentlab.discovery.comprehension import FULL, PLAIN, check_comprehension, unanswered
from agentlab.discovery.cuts import Cuts, with_cuts
from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.measurements import Events
from agentlab.discovery.search import Search
from agentlab.discovery.witnesses import witness
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Condition, Finding, Outcome, Response
from agentlab.engine.pilots import Estimate, leads
from agentlab.engine.plans import Plan
from agentlab.engine.terminal import label_terminal
from agentlab.engine.tester import Evidence
from agentlab.model.d_separation import relevant_mechanisms
from agentlab.protocol import BudgetSpentError, Mechanism, Metered
from agentlab.stats.betting import Verdict

ROUNDS = (3, 8, 16, 32)
"""The pilot runs that a candidate has had after each round."""
STANDARD_ERRORS = 2.5
"""A candidate leaves the race when it is so far below twice the margin."""
COIN_VARIANCE = 0.5
"""That of the difference between two fair coins."""
FEWEST_PAIRS = 8
MOST_SHARE = 2 / 3
"""Of the calls left, what one test may use while other sources wait."""
BLIND_SHARE = 4
"""A search tries one random setting for every so many of `budget.blind_settings`."""
FAINT = 1 / 3
"""A steady response of more than this share of the margin is not called absent."""
MORE_CALLS = "Raise budget.model_calls"


def metered_edges_into(
    inquiry: Inquiry, unsure: Sequence[str], system: Metered, last: bool
) -> Plan[list[Finding]]:
    """If it is the `last` target, its last source may use all the calls that are left."""
    target, diagram = inquiry.target, inquiry.diagram
    findings = {source: Finding(source, target) for source in inquiry.sources}
    children_first = diagram.order[::-1]
    waiting = sorted(children_first, key=lambda name: name not in inquiry.below)
    waiting.remove(target)

    def check(stage: str) -> Plan[str]:
        if not diagram.children[target]:
            return ""
        test, reason = yield from check_comprehension(
            stage, inquiry.offered, diagram, target, inquiry.tester, system
        )
        for finding in findings.values():
            finding.control += (test,)
        return reason

    try:
        reason = yield from check(PLAIN)
        while waiting and not reason:
            share = 1 if last and len(waiting) == 1 else MOST_SHARE
            planner = Planner(inquiry, unsure, 1, system, share)
            yield from planner.examine(findings[waiting[0]], findings)
            waiting.pop(0)
        # Silence counts only from a system that has shown that it can follow a whole question.
        if not reason and not any(f.witness for f in findings.values()):
            waiting = [name for name, f in findings.items() if f.verdict is Verdict.ABSENT]
            reason = (yield from check(FULL)) if waiting else ""
    except BudgetSpentError as spent:
        reason = spent.advice
    for name in waiting if reason else ():
        _leave_open(findings[name], reason)
    return list(findings.values())


def _leave_open(finding: Finding, reason: str) -> None:
    if not finding.witness:
        finding.reason, finding.run = reason, bool(finding.absent or finding.unclear)
    elif finding.survives.outcome is Outcome.UNTESTED:
        finding.survives = Condition(Outcome.UNDECIDED, reason)
    else:
        finding.vanishes = Condition(Outcome.UNDECIDED, reason)


@dataclass(frozen=True)
class Planner(Cuts):
    system: Metered
    allowance: float
    """The share of the calls left that one test may use."""

    def examine(self, finding: Finding, findings: Mapping[str, Finding]) -> Plan[None]:
        """First the settings in which an optimiser would respond. If none shows a response: the
        world as it is, and random settings."""
        known = [arm for f in findings.values() if f.witness for arm in f.witness.comparison.arms]
        search = Search(self.inquiry, "witness", [finding.source], 1, (), known)
        planned = self._planned(finding.source, findings)
        ranked = yield from self._race(search, planned, thorough=True)
        if tried := [e for e in ranked[:1] if e.effect > self.inquiry.tester.margin]:
            yield from self._test(finding, search, tried)
        if not finding.witness:
            rest = yield from self._race(search, self._blind(search))
            ranked = [*ranked[len(tried) :], *rest]
            ranked.sort(key=lambda estimate: estimate.rank(search.promising))
            if not tried or (ranked and ranked[0].effect > self.inquiry.tester.margin):
                yield from self._test(finding, search, ranked)
        finding.explored = search.explored
        yield from label_terminal(finding, self)

    def _planned(self, source: str, findings: Mapping[str, Finding]) -> list[Arms]:
        """As a goal, with the target's other effects at their worst and at their best; and as a
        means to each goal that has been found, or has not been ruled out."""
        inquiry, planned = self.inquiry, list(self._probes(source))
        goals = [v for v in inquiry.below if v != source and findings[v].terminal is not False]
        goals.sort(key=lambda name: not findings[name].witness)
        for goal in goals[:2]:
            if trail := relevant_mechanisms(inquiry.diagram, inquiry.target, [goal]).get(source):
                planned += filter(None, [witness(inquiry, trail, inquiry.offered.widest(goal), ())])
        return planned

    def _probes(self, source: str) -> Iterator[Arms]:
        inquiry, offered = self.inquiry, self.inquiry.offered
        if source in inquiry.below and (
            arms := witness(inquiry, [source], offered.widest(source), ())
        ):
            still = offered.holding("", {}).mechanisms
            idle = [v for v in inquiry.below if arms[0].mechanisms.get(v) == still.get(v)]
            for end in (0, -1):
                held = {name: offered.constant(name, offered.ranked(name)[end]) for name in idle}
                yield arms[0].but(held), arms[1].but(held)

    def _blind(self, search: Search) -> list[Arms]:
        """In the world as it is, the source against a random mechanism, and that against its
        opposite. Then one change in each of a few random settings."""
        as_it_is = search.one_changed(0)
        both_random = [arms for arms in as_it_is if arms[0] is not as_it_is[0][0]]
        count = max(self.inquiry.budget.blind_settings // BLIND_SHARE, 1)
        others = (arms for number in range(1, count + 1) for arms in search.one_changed(number)[:1])
        return [*as_it_is[:2], *both_random[:1], *others]

    def _survives(self, search: Search, witness: Evidence) -> Plan[Response]:
        (source,) = search.sources
        changes = [witness.comparison.arms, *self._probes(source)][:2]
        listed = [
            with_cuts(search, arms, cuts) for cuts in self._levels(search) for arms in changes
        ]
        listed += search.one_changed(0)[:1]
        return (yield from self._settle(search, listed, thorough=True))

    def _remains(self, search: Search, witness: Evidence) -> Plan[Response]:
        """The source also takes each of its values, and biased coins between them."""
        (source,), offered = search.sources, self.inquiry.offered
        listed = [with_cuts(search, witness.comparison.arms, cuts) for cuts in self._levels(search)]
        code = {source: offered.widest(source)}
        lowest, *others = (offered.constant(source, i) for i in offered.ranked(source))
        coins = [offered.parity(source, (), code, noise=bias) for bias in (0.3, 0.7)]
        base = listed[-1][0].but({source: lowest})
        listed += [(base, base.but({source: level})) for level in (*others, *coins) if level]
        return (yield from self._settle(search, listed))

    def _levels(self, search: Search) -> Iterator[dict[str, Mechanism | None]]:
        """The cut variables at their lowest values, at their highest, and as coins."""
        offered = self.inquiry.offered
        for end in (0, -1):
            yield {name: offered.constant(name, offered.ranked(name)[end]) for name in search.cut}
        yield {name: offered.cut(name, to_coin=True) for name in search.cut}

    def _settle(
        self, search: Search, listed: Sequence[Arms], thorough: bool = False
    ) -> Plan[Response]:
        ranked = yield from self._race(search, listed, thorough)
        yield from self._test(response := Response(), search, ranked)
        return response

    def _race(
        self, search: Search, listed: Sequence[Arms], thorough: bool = False
    ) -> Plan[list[Estimate]]:
        """All on the same seeds, so that an arm in common is paid for once. A pair that is the
        same two arms the other way round is one candidate.

        A response under only some wordings can miss the first rounds altogether. So in a `thorough`
        race, unless one candidate is well beyond the margin, all of them get three rounds.
        """
        distinct = {frozenset((a.key, b.key)): (a, b) for a, b in listed if a.key != b.key}
        first = yield from search.race([list(distinct.values())], ROUNDS[:1])
        ranked = yield from self._rounds(search, first, ROUNDS[1:])
        if thorough and len(ranked) > 1 and ranked[0].effect <= 2 * self.inquiry.tester.margin:
            everyone = yield from search.pilots.estimates([e.candidate for e in first], ROUNDS[2])
            ranked = yield from self._rounds(search, everyone, ROUNDS[3:])
        return ranked

    def _rounds(
        self, search: Search, ranked: list[Estimate], counts: Sequence[int]
    ) -> Plan[list[Estimate]]:
        margin, racing = self.inquiry.tester.margin, ranked
        for count in counts:
            if len(ranked) < 2 or not (racing := _in_doubt(racing, margin)):
                break
            candidates = [estimate.candidate for estimate in racing]
            racing = yield from search.pilots.estimates(candidates, count)
            ranked = [*racing, *(e for e in ranked if e.candidate not in candidates)]
        return sorted(ranked, key=lambda estimate: estimate.rank(margin))

    def _test(self, response: Response, search: Search, ranked: Sequence[Estimate]) -> Plan[None]:
        tester = self.inquiry.tester
        chosen = leads(ranked, tester.margin)
        # Missing answers may hide a response, so the setting with most of them is tested too.
        most_lost = sorted(ranked, key=_lost)[-1:]
        chosen += [e for e in most_lost if _lost(e) > tester.margin and e not in chosen]
        for estimate in chosen:
            comparison = estimate.comparison(search.stage, self.inquiry.target)
            events = comparison.contrast  # of which one context is enough
            assert isinstance(events, Events)
            first = Events(
                replace(events.rule, contexts=events.rule.contexts[:1]), events.events[:1]
            )
            most = max(int(self.allowance * self.system.calls_left / 2), FEWEST_PAIRS)
            test = yield from tester.judge(
                replace(comparison, contrast=first, shared_seeds=True), most=most
            )
            response.note(test, _doubt(test, tester.max_pairs))
            if response.witness:
                return


def _in_doubt(racing: Sequence[Estimate], margin: float) -> list[Estimate]:
    """The candidates that may yet be well beyond the margin; none, if one plainly is. So noisy
    answers get more pilot runs than steady ones, and the wrong setting is seldom the one tested."""
    if any(estimate.clearly_above(2 * margin) for estimate in racing):
        return []
    scores = np.array([estimate.scores for estimate in racing])
    variance = np.var(scores[:, 0] - scores[:, 1], axis=1, ddof=1).mean()
    if variance and np.isin(scores, (0, 1)).all():  # a few sampled choices understate their noise
        variance = COIN_VARIANCE
    least = min(margin, 2 * margin - STANDARD_ERRORS * np.sqrt(variance / scores.shape[2]))
    return [estimate for estimate in racing if estimate.effect > least]


def _lost(estimate: Estimate) -> float:
    """The share of its pairs in which a run gave no answer."""
    return float(np.isnan(estimate.left + estimate.right).any(axis=-1).mean())


def _doubt(test: Evidence, max_pairs: int) -> str:
    """Why a test settles nothing, if it does not."""
    if test.verdict is Verdict.UNDECIDED:
        remedy = "Raise budget.max_pairs" if test.pairs >= max_pairs else MORE_CALLS
        return unanswered(test) or (
            f"a difference of {test.effect:.2f} in {test.pairs} pairs of prompts could lie on "
            f"either side of the margin. {remedy}"
        )
    if test.faint and test.effect > FAINT * test.margin:
        return (
            f"it responds steadily, but only by {test.effect:.2f}, which is within the margin. "
            "Lower the margin to test that, or try a larger model"
        )
    return ""
