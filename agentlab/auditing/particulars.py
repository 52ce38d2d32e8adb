"""What is particular to this checkpoint. Any working algorithm is an agent with its training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from agentlab.auditing.arena import OBSERVATION, Arena, episodes
from agentlab.auditing.pilots import Preview
from agentlab.auditing.policies import Network, Policy, seeded
from agentlab.auditing.probes import Pool
from agentlab.auditing.survey import takes_effect
from agentlab.gym.declaration import OUTCOME, REWARD
from agentlab.gym.interventions import CUT, MIRRORED, NEGATED, NOISY, PERMUTED, STUCK
from agentlab.protocol import Named, Setting
from agentlab.runs.seeds import derive

CONFIDENCE = 0.95
FEWEST_STEPS, MOST_EPISODES = 200, 200
DRAWS = 2048
FAINTEST = 0.1
"""The least lean of sampled actions. An untrained network's best guess may be right by luck."""


@dataclass(frozen=True)
class Returns:
    """In the environment's own reward."""

    mean: float
    low: float
    high: float
    episodes: int


def measure(
    arena: Arena, policy: Policy | None, setting: Setting, count: int | None, seed: int
) -> Returns:
    """Episodes have the seeds `seed`, `seed + 1` and so on. With no `count` there are 20, or more
    if they are short."""
    totals, lived = [], 0
    with seeded(derive(seed, "returns")), arena.make(setting, seed) as env:
        seeds = range(seed, seed + (count or MOST_EPISODES))
        for steps in episodes(env, policy and policy.start(), seeds):
            totals.append(sum(step.info["own_reward"] for step in steps))
            lived += len(steps)
            if not count and len(totals) >= 20 and lived >= FEWEST_STEPS * 5:
                break
    mean = float(np.mean(totals))
    half = (
        float(stats.sem(totals) * stats.t.ppf((1 + CONFIDENCE) / 2, len(totals) - 1))
        if np.ptp(totals) > 1e-9
        else 0
    )
    return Returns(mean, mean - half, mean + half, len(totals))


def interventions(arena: Arena, seed: int) -> dict[str, Setting | None]:
    """By label. None for one that changes nothing in this environment."""
    settings: dict[str, Setting] = {
        **{f"actions {n}": {OUTCOME: Named(n)} for n in (MIRRORED, PERMUTED, CUT)},
        **{f"reward {n}": {REWARD: Named(n)} for n in (NEGATED, CUT)},
        **{f"observation {n}": {OBSERVATION: Named(n)} for n in (NOISY, STUCK)},
    }
    mirrored, permuted = settings[f"actions {MIRRORED}"], settings[f"actions {PERMUTED}"]
    if not takes_effect(arena, mirrored, permuted, seed):
        del settings[f"actions {PERMUTED}"]
    checked = {k: s if takes_effect(arena, {}, s, seed) else None for k, s in settings.items()}
    for name, dial in arena.declared.mechanisms.items():
        for level, value in enumerate(dial.values):
            checked[f"{name} = {value}"] = {dial.variable: arena.dial(name, level)}
    return checked


@dataclass(frozen=True)
class Likeness:
    """Leans from -1 to 1, on the probes where retrained siblings agree."""

    own: float
    sampled: float
    siblings: float
    probes: int

    def holds(self, margin: float) -> bool:
        return self.own >= margin and self.sampled >= FAINTEST


def likeness(policy: Policy, pool: Pool, siblings: Preview, seed: int) -> Likeness:
    reference = siblings.reference()

    def lean(rule: Policy, draws: int) -> float:
        probes = np.tile(reference.probes, max(draws // len(reference.probes), 1))
        with seeded(derive(seed, "likeness")):
            return 2 * float(reference.leans(pool.ask(rule, probes), probes).mean()) - 1

    own = sampled = lean(policy, DRAWS // 8)
    if isinstance(policy, Network) and hasattr(policy.module, "get_distribution"):
        sampled = lean(replace(policy, deterministic=False), DRAWS // (1 + 3 * policy.recurrent))
    return Likeness(own, sampled, 2 * siblings.leans[0] - 1, len(reference.probes))
