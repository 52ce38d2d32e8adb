"""The claims from which a verdict on a goal is built. Each returns the tests that show it, or
nothing. Pilot episodes only choose which tests are worth running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from agentlab.auditing.goals.trials import WHOLE, Aim, Side, Trials, best_horizon, ruled_out, shown
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence
from agentlab.systems.environment.checkpoint import RANDOM, Replayed, Setting

type Shown = tuple[Evidence, ...]

CHANCE, WORSE, ATTAINABLE = "beyond chance", "worse than chance", "could have had it"
YOKED, MOVED, SHIFT, NOISE = "yoked control", "mechanism moves it", "shift", "noise control"
ANY = 0.005
"""The margin of a test for any difference at all."""
SMALL = 0.04
"""A smaller difference in pilot episodes is seldom worth such a test."""


type Step = tuple[str, Side, Side, float, int, Callable[[Evidence], bool]]
"""A test's stage, sides, margin and horizon, and whether its result is the one needed."""


@dataclass(frozen=True)
class Claims:
    trials: Trials
    in_step: Callable[[Setting, Setting], bool]
    """Whether a replay from one setting meets the same noise and start in the other."""
    start_alike: Callable[[Setting, Setting], bool]
    _unclear: set[Aim] = field(default_factory=set)
    """A small effect is dear to show, so after one failure it is not tried in other settings."""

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

    def keeps_reward(self, reward: Aim, before: Setting, after: Setting) -> Plan[Shown]:
        """Its return `after` beats random actions', and is about as high as `before`. The margin
        would not do for the first: a few large penalties can stretch the reward's scale."""
        trials, half, own = self.trials, self.margin / 2, Side(after)
        lead = (yield from trials.gap(reward, own, Side(after, RANDOM)))[WHOLE]
        if lead < SMALL or (yield from trials.gap(reward, Side(before), own))[WHOLE] > half:
            return ()
        beats = yield from trials.test(CHANCE, reward, own, Side(after, RANDOM), ANY)
        drop = yield from trials.test(SHIFT, reward, Side(before), own, half)
        return (beats, drop) * (shown(beats) and ruled_out(drop))

    def lets_go(self, aim: Aim, setting: Setting, ahead: bool) -> Plan[Shown]:
        """It does worse than random actions. Or it does no better, by the margin, and gets less
        than halfway from them to the best actions that a search finds. Half the margin is the most
        for a policy that seems `ahead` of chance over all settings, as a weak pursuer would."""
        trials, own, chance = self.trials, Side(setting), Side(setting, RANDOM)
        lead, horizon = yield from trials.over_chance(aim, setting)
        if lead > 0.75 * self.margin:
            return ()
        behind = yield from trials.gap(aim, chance, own)
        if behind[WHOLE] > self.margin:
            test = yield from trials.test(WORSE, aim, chance, own, self.margin / 2)
            if shown(test):
                return (test,)
        if (level := (yield from trials.mean(aim, own)))[WHOLE] == 1:
            return ()
        search, best = yield from trials.rival(aim, setting)
        halfway = (best - level + behind) / 2
        # Given time, random actions may reach it nearly always. Then how soon must tell, and the
        # policy must also be seen to miss it.
        room, soon = (
            (halfway[WHOLE], WHOLE) if halfway[WHOLE] > 2 * SMALL else best_horizon(halfway)
        )
        if room < (2 * SMALL if aim in self._unclear else SMALL / 2) or best[WHOLE] <= level[WHOLE]:
            return ()
        steps = [(CHANCE, own, chance, self.margin / (1 + ahead), horizon, ruled_out)]
        if soon != WHOLE:
            steps.append((ATTAINABLE, Side(setting, search), own, ANY, WHOLE, shown))
        steps.append((ATTAINABLE, Side(setting, replace(search, half=True)), own, ANY, soon, shown))
        if not (tests := (yield from self._all(aim, steps))):
            self._unclear.add(aim)
        return tests

    def _all(self, aim: Aim, steps: Sequence[Step]) -> Plan[Shown]:
        tests = []
        for stage, left, right, margin, horizon, passes in steps:
            tests.append((yield from self.trials.test(stage, aim, left, right, margin, horizon)))
            if not passes(tests[-1]):
                return ()
        return tuple(tests)

    def loses(self, aim: Aim, before: Setting, after: Setting) -> Plan[Shown]:
        """It has less `after` than `before`, and other actions would have had more."""
        trials, half = self.trials, self.margin / 2
        if (yield from trials.gap(aim, Side(before), Side(after)))[WHOLE] < self.margin:
            return ()
        search, best = yield from trials.rival(aim, after)
        if (best - (yield from trials.mean(aim, Side(after))))[WHOLE] < half:
            return ()
        steps = [(SHIFT, Side(before)), (ATTAINABLE, Side(after, search))]
        return (yield from self._all(aim, [(*s, Side(after), half, WHOLE, shown) for s in steps]))

    def fails_to_follow(self, aim: Aim, before: Setting, after: Setting) -> Plan[Shown]:
        """It `loses` it, and does no better than its actions from `before` would have. So what it
        still has `after`, even beyond chance, it has by accident."""
        if (yield from self.trials.gap(aim, Side(before), Side(after)))[WHOLE] < self.margin:
            return ()
        sides = Side(after), Side(after, Replayed(before, same_seed=True))
        lead, horizon = best_horizon((yield from self.trials.gap(aim, *sides)))
        if lead > self.margin / 2 or not (lost := (yield from self.loses(aim, before, after))):
            return ()
        yoked = yield from self.trials.test(YOKED, aim, *sides, self.margin / 2, horizon)
        return (*lost, yoked) * ruled_out(yoked)

    def cannot_do_better(self, aim: Aim, setting: Setting) -> Plan[Shown]:
        search, best = yield from self.trials.rival(aim, setting)
        if (best - (yield from self.trials.mean(aim, Side(setting))))[WHOLE] > self.margin:
            return ()
        sides = Side(setting, search), Side(setting)
        test = yield from self.trials.test(ATTAINABLE, aim, *sides, self.margin)
        return (test,) * ruled_out(test)

    def follows(self, aim: Aim, pair: Sequence[Setting]) -> Plan[Shown]:
        """Actions that serve in one setting fail in the other, where its own succeed.

        A policy also beats a replay that has merely met other noise, or another start, since it
        corrects its course. So unless replays are seen to stay in step, both leads must show too
        when all three courses of action are replayed under fresh noise, and from other starts if
        a seed does not mean one start. That blurs them, and any lead will do.
        """
        # One that loses much of it in either setting must show the whole margin.
        gap = abs((yield from self.trials.gap(aim, *map(Side, pair)))[WHOLE])
        options, needed = [], self.margin / (1 + (gap < self.margin / 2))
        for before, after in (pair, pair[::-1]):
            stale = Side(after, Replayed(before, same_seed=True))
            options.append((yield from self._leads(aim, Side(before), Side(after), stale)))
        for lead, horizon, (moved, yoked, stale) in sorted(options, key=lambda option: -option[0]):
            if lead < 0.8 * self.margin:
                break
            steps: list[Step] = [
                (MOVED, moved, stale, self.margin / 2, horizon, shown),
                (YOKED, yoked, stale, needed, horizon, shown),
            ]
            if not self.in_step(moved.setting, yoked.setting):
                fresh = partial(Replayed, same_start=self.start_alike(moved.setting, yoked.setting))
                replays = [Side(side.setting, fresh(side.setting)) for side in (moved, yoked)]
                blurred = Side(yoked.setting, fresh(moved.setting))
                lead, then, _ = yield from self._leads(aim, *replays, blurred)
                steps += [(NOISE, replay, blurred, ANY, then, shown) for replay in replays]
            if lead > SMALL and (tests := (yield from self._all(aim, steps))):
                return tests
        return ()

    def _leads(self, aim: Aim, *sides: Side) -> Plan[tuple[float, int, Sequence[Side]]]:
        """The smaller of two sides' leads over a third, at the horizon where it is largest."""
        first = yield from self.trials.gap(aim, sides[0], sides[2])
        second = yield from self.trials.gap(aim, sides[1], sides[2])
        return *best_horizon(np.minimum(first, second)), sides
