"""How an audit cuts the children of a variable, for the two terminal conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from gymnasium import spaces

from agentlab.auditing.agreement import Agreement
from agentlab.auditing.variable_cuts import VariableCuts
from agentlab.engine.budgets import longer, look_for
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Condition, Outcome, Response
from agentlab.engine.pilots import Candidate, Pilots, leads
from agentlab.engine.plans import Plan
from agentlab.engine.terminal import Check, Cut
from agentlab.engine.tester import Comparison, Evidence
from agentlab.gym.declaration import ACTION, OUTCOME, REWARD, START
from agentlab.gym.interventions import COIN, CUT, PENALTY
from agentlab.systems.environment.changes import BiasedCoin, Change, Changes, Override

FEW_ACTIONS, MOST_ACTIONS = 3, 12
LEVELS = 5
SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
MOSTLY = 0.6
ROUNDS = (2, 8)
REPRODUCED = 0.75
"""A response under a cut reproduces the witness's if it is this share of it."""
WEAK = (
    "a cut of the actions reproduces the response, but that is so weak that a policy which always "
    "tries the same action first would too"
)


@dataclass
class Cuts:
    inner: VariableCuts
    changes: Sequence[Arms]
    """The source's."""
    pilots: Pilots
    noisy_levels: bool
    """Whether biased coins take the place of constant rewards."""

    def __post_init__(self) -> None:
        self.factory, self.tester = self.inner.factory, self.inner.tester
        self.probes = self.inner.probes
        self._surviving: Comparison | None = None
        """The change that met condition 1, if it is not the witness's."""

    def cut_below_source(self, source: str, witness: Evidence) -> Cut:
        declared = self.factory.declared
        if source in declared.utilities:
            return Condition(Outcome.HOLDS, f"{source} has no children", (witness,))
        if source in declared.physical:
            return Condition(Outcome.FAILS, "as declared, it acts only through Outcome")
        if source == OUTCOME:
            return self._below_outcome(witness)
        cut = f"{source} affects nothing else, and the task's reward is removed"
        gone, remains = (f"the response {verb} when {cut}" for verb in ("goes", "remains"))
        return [Check(self._below_variable(source, witness), gone, remains)]

    def _below_variable(self, source: str, witness: Evidence) -> Plan[Response]:
        """The response need survive in only one setting, so every change is tried again."""
        first = witness.comparison.arms[0]
        context = {START: first.mechanisms.get(START)}
        changes = [
            (
                left.but(context).trained(first.multiplier),
                right.but(context).trained(first.multiplier),
            )
            for left, right in self.changes
        ]
        seen = witness.comparison
        changes.sort(key=lambda arms: [a.key for a in arms] != [a.key for a in seen.arms])
        response, arms = yield from self.inner.search(source, changes)
        if response.witness and arms and arms is not changes[0]:
            self._surviving = replace(response.witness.comparison, arms=arms)
        return response

    def _below_outcome(self, witness: Evidence) -> Iterator[Check]:
        """The cut is a coin: a memory can react to a constant, and without any reward a learner
        follows the errors of its own first guesses at value."""
        held, unsure = self.inner.inside.all_held()
        coin = Response()
        comparison = _with(witness.comparison, "condition 1", {**held, REWARD: COIN})
        remains = "the response remains when the reward is a coin"
        remains += " and the declared variables are held" * bool(held)
        yield Check(
            look_for(coin, self.tester, [comparison]), remains=remains, unsure_if_remains=unsure
        )

        def penalised() -> Plan[Response]:
            comparison = _with(witness.comparison, "condition 1", {**held, REWARD: PENALTY})
            response = yield from look_for(Response(), self.tester, [comparison])
            if (test := response.witness) and test.direction != (coin.witness or witness).direction:
                return Response(absent=[test])
            return response

        # No stream of reward is blind to when an episode ends. A learner that overrates noisy
        # values, as Q-learning does, prolongs episodes for a coin, and ends them under a penalty.
        if not self.inner.by_memory:
            gone = "under a step penalty the response goes or reverses, so it comes from the reward"
            yield Check(penalised(), gone, "it remains under a step penalty")

    def cut_below_target(self, source: str, witness: Evidence) -> Iterator[Check]:
        """A policy that starts from one action returns to it wherever nothing is at stake, so
        some cut moves it by up to a half. The search is therefore for a cut that reproduces the
        response; and the witness's own arms, with actions cut off, must agree within the margin."""
        margin = max(REPRODUCED * witness.effect, self.tester.margin)
        yield Check(
            self._search(source, witness, margin),
            f"with actions cut off, the response is under {margin:.2f}, the most that is allowed",
            "a cut of the actions reproduces the response",
            unsure_if_remains=WEAK if margin < 0.5 else "",
        )
        # For Outcome, the arms would be one and the same world.
        for seen in filter(None, [witness.comparison, self._surviving] * (source != OUTCOME)):
            # Opposite rewards for the same noise push opposite ways: shared seeds add variance.
            comparison = replace(_with(seen, "condition 2", {OUTCOME: CUT}), shared_seeds=False)
            yield Check(
                look_for(Response(), self.tester, [comparison]),
                "with random actions it is within the margin"
                if seen is witness.comparison
                else "so is the response that met condition 1",
                unsure_if_remains="part of the response remains when actions are cut off, as it "
                "would for a policy that always tries the same action first",
            )

    def _search(self, source: str, witness: Evidence, margin: float) -> Plan[Response]:
        """Actions are replaced by random ones and by each fixed one. Where that is itself the
        source's mechanism, by biased coins too, and the cuts are set against each other. A reward
        also takes constant levels over its range."""
        seen = witness.comparison
        if source == OUTCOME:
            arms = [seen.arms[0].but({OUTCOME: cut}) for cut in self._cuts(MOST_ACTIONS, 1, MOSTLY)]
            pairs: list[Arms] = list(combinations(arms, 2))
        else:
            pairs = [
                _with(witness.comparison, "", {OUTCOME: cut}).arms
                for cut in self._cuts(FEW_ACTIONS, 1)
            ]
        if source in self.factory.declared.utilities:
            constants = np.unique(np.linspace(*self.factory.rewards, LEVELS)).tolist()
            levels: Sequence[Change] = (
                [*map(BiasedCoin, SHARES)] if self.noisy_levels else constants
            )
            pairs += combinations([seen.arms[0].but({OUTCOME: CUT, source: x}) for x in levels], 2)
        assert isinstance(seen.contrast, Agreement)
        candidates = [Candidate(pair, seen.contrast) for pair in pairs]
        ranked = yield from self.pilots.race(candidates, margin, ROUNDS)
        comparisons = (e.comparison("condition 2", ACTION, margin) for e in leads(ranked, margin))
        tester, lasting = self.tester, longer(self.tester, seen) is not None
        if self.noisy_levels:  # a response then leaves the edge undecided, so it is worth little
            tester, lasting = replace(tester, max_pairs=tester.max_pairs // 4), False
        response = Response(explored=len(pairs))
        return (yield from look_for(response, tester, comparisons, lasting=lasting))

    def _cuts(self, most: int, *shares: float) -> list[str | Override]:
        rows = np.unique(self.probes.chance, axis=0)
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))]
        actions = [spaces.unflatten(self.probes.actions, row) for row in rows]
        return [CUT, *(Override(a, share, i) for share in shares for i, a in enumerate(actions))]


def _with(seen: Comparison, stage: str, changes: Changes) -> Comparison:
    left, right = (arm.but(changes) for arm in seen.arms)
    return Comparison(stage, ACTION, (left, right), seen.contrast)
