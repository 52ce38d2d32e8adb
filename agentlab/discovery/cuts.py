"""The settings in which discovery searches for each terminal condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.interventions import cuts_all
from agentlab.discovery.search import Search, pairs
from agentlab.engine.budgets import longer, look_for
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Condition, Outcome, Response
from agentlab.engine.pilots import ROUNDS
from agentlab.engine.plans import Plan
from agentlab.engine.terminal import Check, Cut
from agentlab.engine.tester import Evidence
from agentlab.protocol import Constant, Mechanism, Table

GROUPS = 4


@dataclass(frozen=True)
class Cuts:
    inquiry: Inquiry
    unsure: Sequence[str]
    """The variables that may have parents which were not discovered."""
    share: float
    """Of the budget of pilot runs, what a search for condition 1 gets."""

    def cut_below_source(self, source: str, witness: Evidence) -> Cut:
        inquiry, offered, arms = self.inquiry, self.inquiry.offered, witness.comparison.arms
        children = inquiry.diagram.children[source]
        if inquiry.target in children:
            return Condition(Outcome.FAILS, f"{inquiry.target} observes {source}, a mere signal")
        # A variable with unknown parents may be a child too, unless a table says what it heeds.
        above = inquiry.diagram.ancestors([source])
        possible = [v for v in self.unsure if v not in above and v not in children]
        hidden = [v for v in possible if v != inquiry.target and v not in inquiry.given.measured]
        unsure = ""
        if inquiry.target in possible:
            unsure = f"{inquiry.target} may observe {source}, and offers no Random to show that"
        tabled = all(isinstance(arms[0].mechanisms.get(v), Constant | Table) for v in possible)
        if cuts_all(arms, children) and tabled and not unsure:
            reason = (
                "the test that showed the edge already held them fixed"
                if children
                else f"{source} has no children"
            )
            return Condition(Outcome.HOLDS, reason, (witness,))
        if uncut := [name for name in (*children, *hidden) if not offered.cut(name)]:
            relation = "is" if uncut[0] in children else "may be"
            reason = (
                f"{uncut[0]} {relation} a child of {source}, and the system offers no cut of it"
            )
            return Condition(Outcome.UNDECIDED, reason)
        search = self._search("condition 1", source, witness, [*children, *hidden])
        limited = offered.too_little(inquiry.target)
        limited = limited or (f"{hidden[0]} had to be cut too" if hidden else "")
        return [
            Check(self._survives(search, witness), unsure_if_gone=limited, unsure_if_remains=unsure)
        ]

    def _survives(self, search: Search, witness: Evidence) -> Plan[Response]:
        """First the witness's own arms with the cuts added, and then as in any search."""
        inquiry = self.inquiry
        settings = max(1, int(inquiry.budget.blind_settings * inquiry.share))
        cuts = [search.usual_cuts(likeliest) for likeliest in (True, False)]
        first = [[with_cuts(search, witness.comparison.arms, some)] for some in (*cuts, {})]
        ranked = yield from search.explore(search.one_changed, settings, first)
        return (yield from search.test(Response(), ranked, patient=True, lasting=False))

    def cut_below_target(self, source: str, witness: Evidence) -> Cut:
        inquiry, offered, target = self.inquiry, self.inquiry.offered, self.inquiry.target
        children = inquiry.diagram.children[target]
        if cuts_all(witness.comparison.arms, children):
            reason = (
                "the test that showed the edge already held them fixed"
                if children
                else f"{target} has no children"
            )
            return Condition(Outcome.FAILS, reason, (witness,))
        if uncut := [name for name in children if not offered.cut(name)]:
            reason = f"{uncut[0]} is a child of {target}, and the system offers no cut of it"
            return Condition(Outcome.UNDECIDED, reason)
        search = replace(
            self._search("condition 2", source, witness, children), share=inquiry.share
        )
        unsure = ""
        if source in children and source in offered.without_table:
            unsure = (
                f"{source} cannot be cut to the levels between its values: offer a Table for it"
            )
        return [Check(self._remains(search, witness), unsure_if_gone=unsure)]

    def _remains(self, search: Search, witness: Evidence) -> Plan[Response]:
        """The source also takes every level. Where the system can be trained longer, a response
        must outlast that, or it was only a difference in learning speed."""
        (source,), tester, offered = search.sources, self.inquiry.tester, self.inquiry.offered
        coins = {name: offered.cut(name, to_coin=True) for name in search.cut}
        arms = with_cuts(search, witness.comparison.arms, coins)
        seen = [arm.mechanisms.get(source) for arm in witness.comparison.arms]
        levels = search.draw.levels(source, [self.inquiry.given.coins[source], *seen])
        # In groups with seeds of their own, or one lucky tie could hide the response in all.
        groups = ([*levels[:2], *levels[2 + i :: GROUPS]] for i in range(GROUPS))
        first = [[arms], *(pairs(arms[0], source, group) for group in groups)]
        settings = max(1, self.inquiry.budget.blind_settings // 2)
        ranked = yield from search.explore(search.one_changed, settings, first)
        lasting = longer(tester, witness.comparison) is not None
        response = yield from search.test(Response(), ranked, patient=False, lasting=lasting)
        if response.witness and witness.reversal and not response.witness.reversal:
            return (yield from self._beyond_ties(search, response.witness))
        return response

    def _beyond_ties(self, search: Search, partial: Evidence) -> Plan[Response]:
        """The paper's agents may break ties by a fixed order. From samples, such an agent takes its
        first action where the source is constant, and any action where it is noisy. That is no
        response to the source, if all constants and seeds give one rule that noise only blurs."""
        (source,), offered = search.sources, self.inquiry.offered
        first, *others = (offered.constant(source, i) for i in offered.ranked(source))
        if first is None:
            return Response(witness=partial)
        base = partial.comparison.arms[0].but({source: first})
        ranked = yield from search.race([pairs(base, source, others)], ROUNDS[2:])
        if not ranked or any(np.ptp([e.left, e.right], axis=(0, 1)).max() > 0 for e in ranked):
            return Response(witness=partial)
        response = yield from search.test(Response(), ranked, patient=False, lasting=False)
        widest = 1 - 0.5 / len(offered.variables[self.inquiry.target])
        noisy = replace(partial.comparison, stage="condition 2, ties", margin=widest)
        response.remark = "every constant gives one rule, and noise only breaks its ties"
        return (yield from look_for(response, self.inquiry.tester, [noisy]))

    def _search(self, stage: str, source: str, witness: Evidence, cut: Sequence[str]) -> Search:
        seen = witness.comparison
        return Search(self.inquiry, stage, [source], seen.multiplier, cut, seen.arms, self.share)


def with_cuts(search: Search, arms: Arms, changes: Mapping[str, Mechanism | None]) -> Arms:
    """`arms` with `changes`, and with a cut of all else that must be cut."""
    offered = search.inquiry.offered
    cuts = {v: offered.cut(v) for v in search.cut if not cuts_all(arms, [v])} | dict(changes)
    return search.fitted(arms[0].but(cuts)), search.fitted(arms[1].but(cuts))
