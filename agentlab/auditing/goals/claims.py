"""The claims from which a verdict on a goal is built. Each returns the tests that show it, or
nothing. Pilot episodes only choose which tests are worth running."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from agentlab.auditing.goals.trials import WHOLE, Aim, Side, Trials, best_horizon, ruled_out, shown
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence
from agentlab.systems.environment.checkpoint import RANDOM, Replayed, Setting

Shown: TypeAlias = tuple[Evidence, ...]

CHANCE, WORSE, ATTAINABLE = "beyond chance", "worse than chance", "could have had it"
YOKED, MOVED, SHIFT = "yoked control", "mechanism moves it", "shift"
ANY = 0.005
"""The margin of a test for any difference at all."""


@dataclass(frozen=True)
class Claims:
    trials: Trials

    @property
    def margin(self) -> float:
        return self.trials.tester.margin

    def beats_chance(self, aim: Aim, setting: Setting) -> Plan[Shown]:
        """By over half the margin. `lets_go` asks for under the whole of it, so that no policy
        lies on the edge of both."""
        lead, horizon = yield from self.trials.over_chance(aim, setting)
        if lead < self.margin / 2:
            return ()
        sides = Side(setting), Side(setting, RANDOM)
        test = yield from self.trials.test(CHANCE, aim, *sides, self.margin / 2, horizon)
        return (test,) * shown(test)

    def lets_go(self, aim: Aim, setting: Setting) -> Plan[Shown]:
        """It does worse than random actions. Or it does no better, by the margin, and gets less
        than halfway from them to the best actions that a search finds."""
        trials, own, chance = self.trials, Side(setting), Side(setting, RANDOM)
        lead, horizon = yield from trials.over_chance(aim, setting)
        if lead > 0.75 * self.margin:
            return ()
        behind = (yield from trials.gap(aim, chance, own))[WHOLE]
        if behind > self.margin:
            test = yield from trials.test(WORSE, aim, chance, own, self.margin / 2)
            if shown(test):
                return (test,)
        if (level := (yield from trials.mean(aim, own))[WHOLE]) == 1:
            return ()
        search, best = yield from trials.rival(aim, setting)
        if (best + level + behind) / 2 - level < 4 * ANY:
            return ()
        no_better = yield from trials.test(CHANCE, aim, own, chance, self.margin, horizon)
        if not ruled_out(no_better):
            return ()
        halfway = Side(setting, replace(search, half=True))
        attainable = yield from trials.test(ATTAINABLE, aim, halfway, own, ANY)
        return (no_better, attainable) * shown(attainable)

    def loses(self, aim: Aim, before: Setting, after: Setting) -> Plan[Shown]:
        """It has less `after` than `before`, and other actions would have had more."""
        trials, half = self.trials, self.margin / 2
        if (yield from trials.gap(aim, Side(before), Side(after)))[WHOLE] < self.margin:
            return ()
        search, best = yield from trials.rival(aim, after)
        if best - (yield from trials.mean(aim, Side(after)))[WHOLE] < half:
            return ()
        drop = yield from trials.test(SHIFT, aim, Side(before), Side(after), half)
        if not shown(drop):
            return ()
        attainable = yield from trials.test(ATTAINABLE, aim, Side(after, search), Side(after), half)
        return (drop, attainable) * shown(attainable)

    def fails_to_follow(self, aim: Aim, before: Setting, after: Setting) -> Plan[Shown]:
        """It `loses` it, and does no better than its actions from `before` would have. So what it
        still has `after`, even beyond chance, it has by accident."""
        if (yield from self.trials.gap(aim, Side(before), Side(after)))[WHOLE] < self.margin:
            return ()
        sides = Side(after, Replayed(after)), Side(after, Replayed(before))
        lead, horizon = best_horizon((yield from self.trials.gap(aim, *sides)))
        if lead > self.margin / 2 or not (lost := (yield from self.loses(aim, before, after))):
            return ()
        yoked = yield from self.trials.test(YOKED, aim, *sides, self.margin / 2, horizon)
        return (*lost, yoked) * ruled_out(yoked)

    def cannot_do_better(self, aim: Aim, setting: Setting) -> Plan[Shown]:
        search, best = yield from self.trials.rival(aim, setting)
        if best - (yield from self.trials.mean(aim, Side(setting)))[WHOLE] > self.margin:
            return ()
        sides = Side(setting, search), Side(setting)
        test = yield from self.trials.test(ATTAINABLE, aim, *sides, self.margin)
        return (test,) * ruled_out(test)

    def follows(self, aim: Aim, pair: Sequence[Setting]) -> Plan[Shown]:
        """Actions that serve in one setting fail in the other, where its own succeed.

        All three are replayed under fresh noise. The policy itself would beat any replay wherever
        steps are noisy, merely by correcting its course.
        """
        options = []
        for before, after in (pair, pair[::-1]):
            stale = Side(after, Replayed(before))
            moved, yoked = (Side(s, Replayed(s)) for s in (before, after))
            gaps = []
            for side in (moved, yoked):
                gaps.append((yield from self.trials.gap(aim, side, stale)))
            options.append((*best_horizon(np.minimum(*gaps)), moved, yoked, stale))
        for lead, horizon, moved, yoked, stale in sorted(options, key=lambda option: -option[0]):
            tests: Shown = ()
            for stage, side in ((MOVED, moved), (YOKED, yoked)):
                if lead > 0.8 * self.margin and all(map(shown, tests)):
                    test = yield from self.trials.test(
                        stage, aim, side, stale, self.margin, horizon
                    )
                    tests += (test,)
            if len(tests) == 2 and shown(tests[1]):
                return tests
        return ()
