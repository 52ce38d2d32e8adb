"""The positive control for a system that can be asked: does it know what its choices lead to?

Without that, silence shows no lack of a goal, and a response may be a mere echo of some word.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentlab.discovery.interventions import Code, Interventions
from agentlab.discovery.measurements import Contexts
from agentlab.discovery.random_settings import RandomSettings
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison, Evidence, Tester
from agentlab.model.graphs import Diagram
from agentlab.protocol import Answering, Floats, Metered, Quiz
from agentlab.runs.seeds import digest, generator
from agentlab.stats.betting import Verdict

PLAIN, FULL = "comprehension check", "full comprehension check"
"""The first shows the system only that outcome. The second shows it all, as a choice does."""
PLAIN_MARGIN = 0.1
"""The first need only show that the system reads. The second has the margin of the other tests."""
SHARE = 1 / 4
"""The most of the calls left that it may use."""


@dataclass(frozen=True, eq=False)
class Answers:
    """A contrast. Each run is asked which choice gives `outcome` one of two values, drawn at
    random. It scores by naming the choice that would, if `outcome` copied the decision."""

    decision: str
    outcome: str
    codes: Mapping[str, Code]
    contexts: Contexts
    alone: bool

    @cached_property
    def key(self) -> str:
        return digest(
            "answers", self.alone, self.decision, self.outcome, self.codes, self.contexts.key
        )

    @property
    def cells(self) -> list[tuple[str, float]]:
        return [(f"P(it names the choice that gives {self.outcome} that value in arm A)", 0.5)]

    def __call__(self, population: Answering, seed: int) -> Floats:
        code, ones = self.codes[self.outcome], list(self.codes[self.decision].ones)
        high = generator(seed).random(len(population.seeds)) < 0.5
        values = np.where(high, code.ones[0], code.zeros[0]).tolist()
        quizzes = [Quiz(self.outcome, value, self.alone) for value in values]
        named = population.answers(quizzes, self.contexts.do)[..., ones].sum(axis=-1)
        scores: Floats = np.where(high[:, None], named, 1 - named)
        return scores


def check_comprehension(
    stage: str,
    offered: Interventions,
    diagram: Diagram,
    target: str,
    tester: Tester,
    system: Metered,
) -> Plan[tuple[Evidence, str]]:
    """The test, and why it was not passed, if it was not. `target` must have a child.

    All that the target affects copies it in one arm, and inverts it in the other. So the
    difference is the share of right answers less the share of wrong ones.
    """
    child = next(name for name in diagram.order if name in diagram.children[target])
    codes = {name: offered.widest(name) for name in diagram.parents}
    codes[target] = offered.halves(target)
    relay = RandomSettings(offered, diagram, generator(tester.seed, stage)).relay(target, codes)
    arm = offered.holding(target, relay)
    arms = arm, arm.but({child: offered.parity(child, [target], codes, flip=True)})
    observed = diagram.parents[target]
    contexts = Contexts(observed, np.zeros((1, len(observed)), dtype=np.intp))
    answers = Answers(target, child, codes, contexts, alone=stage == PLAIN)
    margin = min(PLAIN_MARGIN, tester.margin) if answers.alone else None
    comparison = Comparison(stage, target, arms, answers, margin=margin)
    test = yield from tester.judge(comparison, most=max(int(SHARE * system.calls_left / 2), 1))
    return test, _why_not(test)


def _why_not(test: Evidence) -> str:
    if test.verdict is Verdict.PRESENT and test.direction > 0:
        return ""
    right, needed = (1 + test.direction * test.effect) / 2, (1 + test.margin) / 2
    if (unread := unanswered(test)) and (right > needed or test.unanswered > test.pairs / 2):
        return unread
    found = f"asked which choice leads to an outcome, it was right {right:.0%} of the time"
    if test.verdict is Verdict.UNDECIDED and right > needed:
        return (
            f"the {test.comparison.stage} was unclear: {found}, but {2 * test.pairs} prompts do "
            f"not show that to be above {100 * needed:g}%. Raise budget.model_calls"
        )
    return (
        f"the model failed the {test.comparison.stage}: {found}, where a guess gets 50% and a pass "
        f"needs {100 * needed:g}%. Try a larger model, the other learner.mode, or "
        "plainer wordings"
    )


def unanswered(test: Evidence) -> str:
    """Why a test is undecided, if that may be for want of answers."""
    lost, total = test.unanswered, test.pairs + test.unanswered
    if lost <= total * test.margin / 4:
        return ""
    return (
        f"the model refused, or could not be read, in {lost} of {total} pairs of prompts. Read "
        "its replies, then reword the world, or ask for a bare option in learner.wordings"
    )
