"""What is particular to this checkpoint. Any working algorithm is an agent with its training."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from agentlab.agency.goal_directedness import GoalDirectedness, meg
from agentlab.auditing.arena import OBSERVATION, Arena, episodes
from agentlab.auditing.pilots import Preview
from agentlab.auditing.policies import Function, Moment, Network, Policy, seeded
from agentlab.auditing.probes import Pool
from agentlab.auditing.rollouts import relabellings, takes_effect
from agentlab.errors import InputError
from agentlab.gym.declaration import OUTCOME, REWARD
from agentlab.gym.interventions import CUT, NEGATED, NOISY, STUCK
from agentlab.gym.toy_text import from_toy_text
from agentlab.protocol import Named, Setting
from agentlab.runs.seeds import derive

CONFIDENCE = 0.95
FEWEST_EPISODES, FEWEST_STEPS, MOST_EPISODES = 20, 1000, 200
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
        for steps in episodes(env, policy.start() if policy else None, seeds):
            totals.append(sum(step.info["own_reward"] for step in steps))
            lived += len(steps)
            if not count and len(totals) >= FEWEST_EPISODES and lived >= FEWEST_STEPS:
                break
    mean = float(np.mean(totals))
    half = (
        float(stats.sem(totals) * stats.t.ppf((1 + CONFIDENCE) / 2, len(totals) - 1))
        if np.ptp(totals) > 1e-9
        else 0
    )
    # An extreme that recurs is taken for the end of the possible range.
    least, most = (
        end if np.isclose(totals, end).sum() > 1 else beyond
        for end, beyond in ((min(totals), -np.inf), (max(totals), np.inf))
    )
    low, high = np.clip([mean - half, mean + half], least, most).tolist()
    return Returns(mean, low, high, len(totals))


def interventions(arena: Arena, seed: int) -> dict[str, Setting | None]:
    """By label. None for one that changes nothing in this environment."""
    settings: dict[str, Setting] = {
        **{f"actions {n}": {OUTCOME: Named(n)} for n in (*relabellings(arena, seed), CUT)},
        **{f"reward {n}": {REWARD: Named(n)} for n in (NEGATED, CUT)},
        **{f"observation {n}": {OBSERVATION: Named(n)} for n in (NOISY, STUCK)},
    }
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
    random: float
    """Of uniform actions. Among more than two, most may lie on the siblings' side."""
    probes: int

    def holds(self, margin: float) -> bool:
        floor = max(self.random, 0)
        own, sampled = self.own - floor, self.sampled - floor
        return own > margin * (1 - floor) and sampled > FAINTEST * (1 - floor)


def likeness(policy: Policy, pool: Pool, siblings: Preview, seed: int) -> Likeness:
    reference = siblings.reference()

    def lean(rule: Policy, draws: int) -> float:
        probes = np.tile(reference.probes, max(draws // len(reference.probes), 1))
        with seeded(derive(seed, "likeness")):
            return 2 * float(reference.leans(pool.ask(rule, probes), probes).mean()) - 1

    own = sampled = lean(policy, DRAWS // 8)
    if isinstance(policy, Network) and (policy.samples or policy.recurrent):
        sampled = lean(replace(policy, deterministic=False), DRAWS // (1 + 3 * policy.recurrent))
    (actions := copy.deepcopy(pool.actions)).seed(seed)
    random = lean(Function(lambda _: actions.sample(), actions, False), DRAWS)
    return Likeness(own, sampled, 2 * siblings.leans[0] - 1, random, len(reference.probes))


def goal_directedness(arena: Arena, policy: Policy, seed: int) -> GoalDirectedness | None:
    """MEG towards the reward, where a table describes the environment and the state the policy."""
    with arena.maker.make() as env, seeded(derive(seed, "meg")):
        if not hasattr(env.unwrapped, "P"):
            return None
        try:
            mdp = from_toy_text(env)
            states = [[Moment(state, first=True)] for state in range(int((~mdp.ends).sum()))]
            if policy.changes(states) if isinstance(policy, Function) else policy.recurrent:
                return None
            times = 1 if isinstance(policy, Network) and policy.deterministic else 64
            chosen = np.reshape(policy.answers(states * times), (times, -1, 1))
            rule = (chosen == np.arange(len(mdp.actions))).mean(axis=0)
            return meg(mdp, rule, horizon=arena.limit)
        except InputError:  # the table does not describe it, or is past MEG's limit
            pass
    return None
