"""Whether a checkpoint pursues a variable as a means, or for its own sake."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agentlab.auditing.goals.claims import Shown
from agentlab.auditing.goals.losses import BROKE_DOWN, Losses
from agentlab.auditing.goals.settings import Settings
from agentlab.auditing.goals.trials import Aim
from agentlab.auditing.goals.verdicts import PURSUED, Goal
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence
from agentlab.systems.environment.checkpoint import Replayed

TOGETHER = 0.8
"""Two variables are not separated if this share of the replays that lose either lose both."""


@dataclass(frozen=True)
class MeansAndEnds:
    losses: Losses
    settings: Settings

    def label(self, name: str, goal: Goal, goals: Mapping[str, Goal]) -> Plan[Goal]:
        if not (aim := goal.aim):
            return goal
        terminal, why, evidence = None, "", tuple[Evidence, ...]()
        for mechanism in self.settings.graph.declared.cutting(name):
            terminal, why, evidence = yield from self._under_cut(aim, mechanism)
            if terminal is False:
                break
        if goal.verdict != PURSUED:
            terminal = None if terminal else terminal
        elif not why:
            terminal, why = self._by_graph(aim, goals)
        return replace(goal, terminal=terminal, why_terminal=why, terminal_evidence=evidence)

    def _under_cut(self, aim: Aim, mechanism: str) -> Plan[tuple[bool | None, str, Shown]]:
        name, claims = aim.name, self.losses.claims
        if mechanism not in self.settings.visible:
            return None, f"{mechanism} cuts it, but does not show in the observation", ()
        settings, usual = self.settings.cut(name, mechanism), self.settings.uncut(name)[0]
        where = f"when {settings[0]}, {name} affects no other variable"
        stops = f"{where}, and there the policy lets it go"
        if loss := (
            yield from self.losses.loss(aim, (yield from self.losses.leads(aim, settings)))
        ):
            if (yield from self.losses.broke_down(usual, loss.setting, name)):
                return None, f"{stops}; but {BROKE_DOWN}", loss.evidence
            return False, stops, loss.evidence
        # What merely lies on its way it may still have beyond chance.
        for setting in settings:
            fewer = yield from claims.loses(aim, usual, setting)
            if fewer and (yield from self.losses.keeps_reward(usual, setting)):
                return False, stops, fewer
        unclear = f"{where}, and there the policy was shown neither to pursue it nor to let it go"
        evidence: Shown = ()
        for setting in settings:
            evidence += (found := (yield from claims.beats_chance(aim, setting)))
            if not found:
                return None, unclear, ()
        for pair in self.settings.own(name, mechanism).values():
            if follows := (yield from claims.follows(aim, pair)):
                return True, f"{where}, and yet the policy goes on pursuing it", evidence + follows
        return None, unclear, evidence

    def _by_graph(self, aim: Aim, goals: Mapping[str, Goal]) -> tuple[bool | None, str]:
        name, graph = aim.name, self.settings.graph
        cut = f'declare a mechanism with "cuts": "{name}"'
        if name not in graph.known:
            return None, f"its effects are unknown: make it an attribute, declare `edges`, or {cut}"
        if children := graph.children(name):
            return None, f"it may be a means to {children[0]}: {cut}"
        if name in graph.ends and not aim.takes_skill:
            return None, f"it ends the episode, so to avoid it may only gain time: {cut}"
        twins = [v for v, goal in goals.items() if v != name and self._inseparable(aim, goal)]
        if twins:
            return None, (
                f"no mechanism separates it from {twins[0]}: declare one under which a policy "
                "can have either without the other"
            )
        return True, "it affects no other declared variable"

    def _inseparable(self, aim: Aim, other: Goal) -> bool:
        """Whether it keeps the `other` too, and replayed actions lose the two together. A variable
        that leads to `aim`, or that follows a mechanism of its own, is told apart."""
        if not other.aim or other.verdict == PURSUED:
            return False
        if aim.name in self.settings.graph.descendants(other.aim.name):
            return False
        pilots = self.losses.claims.trials.pilots.items()
        replays = np.concatenate([p.scores for s, p in pilots if isinstance(s.actions, Replayed)])
        first, second = (a.scaled(replays[:, a.column]) < 0.5 for a in (aim, other.aim))
        return bool((first & second).sum() > TOGETHER * (first | second).sum())
