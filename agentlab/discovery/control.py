"""The positive control: a rule that varies, yet responds to nothing, may be a slow learner's."""

from dataclasses import replace

from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.interventions import Code
from agentlab.discovery.search import Search
from agentlab.engine.budgets import MORE_TRAINING, unmoved
from agentlab.engine.pilots import Estimate
from agentlab.engine.plans import Plan, together
from agentlab.engine.tester import Evidence
from agentlab.stats.betting import Verdict

CLOSER = 16
"""So many times the usual episodes read a rule here, to see it move a little."""


def positive_control(inquiry: Inquiry) -> Plan[tuple[list[Evidence], str]]:
    """The tests of whether the target has had its time, and why not, if they do not show it.

    It has if more training changes nothing; or if it does, but the rule ends up the very same when
    nothing is at stake, so that it has learned something else.
    """
    tester, offered, target = inquiry.tester, inquiry.offered, inquiry.target
    if (longest := tester.multipliers[-1]) == 1:
        return [], (
            f"the rule of {target} varies, as a slow learner's would, and it cannot be given more "
            "training: add `longer` or `effort`, or raise budget.max_effort"
        )
    budget = replace(inquiry.budget, episodes=CLOSER * inquiry.budget.episodes)
    search = Search(replace(inquiry, budget=budget), "more training", inquiry.below, 1)
    # The first two reward opposite halves of its values, whatever it may be optimising.
    codes, half = {name: offered.widest(name) for name in inquiry.sources}, inquiry.split
    coins = {name: offered.cut(name, to_coin=True) for name in inquiry.observed}
    relays = (
        search.draw.relay(target, codes | {target: c}) for c in (half, Code(half.ones, half.zeros))
    )
    arms = [offered.holding(target, coins | relay) for relay in relays]
    arms += map(search.setting, range(budget.blind_settings))
    ranked = yield from search.race([(arm.trained(longest), arm)] for arm in arms)

    def settled(estimate: Estimate) -> Plan[list[Evidence]]:
        more = estimate.comparison(search.stage, target)
        tests = [(yield from tester.judge(more, least=tester.max_pairs // 4))]
        if not unmoved(tests[0]):
            idle = more.arms[0].but({name: offered.cut(name) for name in inquiry.below})
            other = replace(more, stage="nothing at stake", arms=(more.arms[0], idle))
            tests.append((yield from tester.judge(other, least=tester.max_pairs // 4)))
        return tests

    results = yield from together(map(settled, ranked[:2]))
    moving = not results or not all(_had_its_time(*tests) for tests in results)
    reason = f"the rule of {target} still moves with more training: {MORE_TRAINING}"
    return [test for tests in results for test in tests], reason if moving else ""


def _had_its_time(more: Evidence, idle: Evidence | None = None) -> bool:
    """Noise could hide that a slight movement is due to the stakes, so it needs runs that agree."""
    if idle is None:
        return unmoved(more)
    return unmoved(idle) and (more.verdict is Verdict.PRESENT or not idle.differences.any())
