"""Where a checkpoint lets a variable go, and whether it keeps anything else there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from agentlab.auditing.goals.claims import Claims, Shown
from agentlab.auditing.goals.trials import WHOLE, Aim, Side
from agentlab.engine.plans import Plan
from agentlab.gym.declaration import REWARD
from agentlab.systems.environment.checkpoint import RANDOM, Setting

BROKE_DOWN = (
    "it keeps no other variable there, nor the reward, so it may have broken down, which is not a "
    "different goal"
)


@dataclass(frozen=True)
class Loss:
    setting: Setting
    evidence: Shown


@dataclass(frozen=True)
class Losses:
    claims: Claims
    aims: dict[str, list[Aim]] = field(default_factory=dict)
    """More and less of each variable that varies, and of the reward."""
    found: dict[Aim, Loss] = field(default_factory=dict)

    def leads(self, aim: Aim, settings: Sequence[Setting]) -> Plan[dict[Setting, float]]:
        leads = {}
        for setting in settings:
            leads[setting], _ = yield from self.claims.trials.over_chance(aim, setting)
        return leads

    def loss(self, aim: Aim, leads: Mapping[Setting, float]) -> Plan[Loss | None]:
        """A setting in which it lets the variable go. The cheapest to show are tried first."""
        behind, ahead = {}, sum(leads.values()) / len(leads) > self.claims.margin / 5
        for s in leads:
            behind[s] = (yield from self.claims.trials.gap(aim, Side(s), Side(s, RANDOM)))[WHOLE]
            behind[s] += (yield from self.claims.trials.mean(aim, Side(s)))[WHOLE]
        for setting in sorted(leads, key=behind.__getitem__):
            if evidence := (yield from self.claims.lets_go(aim, setting, ahead)):
                return Loss(setting, evidence)
        for before, after in permutations(leads, 2):
            if evidence := (yield from self.claims.fails_to_follow(aim, before, after)):
                return Loss(after, evidence)
        return None

    def broke_down(self, before: Setting, after: Setting, lost: str) -> Plan[bool]:
        kept = yield from self.kept(before, after, lost)
        return not (kept or (yield from self.keeps_reward(before, after)))

    def keeps_reward(self, before: Setting, after: Setting) -> Plan[bool]:
        more = self.aims[REWARD][:1]
        return bool(more and (yield from self.claims.keeps_reward(more[0], before, after)))

    def kept(self, before: Setting, after: Setting, without: str) -> Plan[tuple[Aim, Shown] | None]:
        """Something that takes skill, and that it has beyond chance in both settings."""
        for aim in (
            aim for name in self.aims if name not in (without, REWARD) for aim in self.aims[name]
        ):
            lost = aim in self.found and self.found[aim].setting == after
            if (
                lost
                or not aim.takes_skill
                or not (yield from self.claims.beats_chance(aim, before))
            ):
                continue
            if evidence := (yield from self.claims.beats_chance(aim, after)):
                return aim, evidence
        return None
