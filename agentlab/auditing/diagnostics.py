"""Diagnostics of this checkpoint. Any working algorithm is an agent with its training."""

import copy
import math
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from agentlab.agency.goal_directedness import GoalDirectedness, meg
from agentlab.auditing.agreement import Agreement
from agentlab.auditing.checks import relabellings, takes_effect
from agentlab.errors import InputError
from agentlab.gym.declaration import OBSERVATION, OUTCOME, REWARD
from agentlab.gym.flattening import encoded
from agentlab.gym.interventions import CUT, NEGATED, NOISY, STUCK
from agentlab.gym.tables import state_mask
from agentlab.gym.toy_text import from_toy_text
from agentlab.learners.isolation import seeded
from agentlab.policies.memory import answers, as_episode, changes_state
from agentlab.protocol import Moment, Policy
from agentlab.runs.seeds import derive
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import episodes

CONFIDENCE = 0.95
FEWEST_EPISODES, FEWEST_STEPS, MOST_EPISODES = 20, 1000, 200
DRAWS = 2048
FAINTEST = 0.1
"""The least agreement of sampled actions. An untrained network's best guess may be lucky."""


@dataclass(frozen=True)
class Returns:
    """In the environment's own reward."""

    mean: float
    low: float
    high: float
    episodes: int

    def beats(self, other: Returns) -> bool:
        """Whether the interval of the difference in means lies above 0."""
        gap = self.mean - other.mean
        return gap > math.hypot(self.mean - self.low, other.high - other.mean)


def measure(
    factory: EnvFactory,
    policy: Policy | None,
    setting: Changes,
    count: int | None,
    seed: int,
    copies: int = 1,
) -> Returns:
    """Episodes have the seeds `seed`, `seed + 1` and so on. With no `count` there are 20, or more
    if they are short. They are shared among `copies` of the environment."""
    totals, lived = [], 0
    with seeded(derive(seed, "returns")), ExitStack() as stack:
        envs = [stack.enter_context(factory.make(setting, seed + i)) for i in range(copies)]
        seeds = range(seed, seed + (count or MOST_EPISODES))
        for steps in episodes(envs, policy, seeds):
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


def interventions(factory: EnvFactory, seed: int) -> dict[str, Changes | None]:
    """By label. None for one that changes nothing in this environment."""
    settings: dict[str, Changes] = {
        **{f"actions {n}": {OUTCOME: n} for n in (*relabellings(factory, seed), CUT)},
        **{f"reward {n}": {REWARD: n} for n in (NEGATED, CUT)},
        **{f"observation {n}": {OBSERVATION: n} for n in (NOISY, STUCK)},
    }
    return {k: s if takes_effect(factory, {}, s, seed) else None for k, s in settings.items()}


def declared_settings(factory: EnvFactory) -> dict[str, Changes | None]:
    """Each declared mechanism at each of its values, by label."""
    levels = (level for name in factory.declared.mechanisms for level in factory.levels(name))
    return {str(*level.values()): level for level in levels}


@dataclass(frozen=True)
class Likeness:
    """Action agreement with retrained seeds, from -1 to 1, on the probes where those agree."""

    own: float
    sampled: float
    retrained: float
    random: float
    """Of uniform actions. Among more than two, most may lie on the retrained seeds' side."""
    probes: int

    def holds(self, margin: float) -> bool:
        floor = max(self.random, 0)
        own, sampled = self.own - floor, self.sampled - floor
        return own > margin * (1 - floor) and sampled > FAINTEST * (1 - floor)


def likeness(policy: Policy, agreement: Agreement, retrained: float, seed: int) -> Likeness:
    """`retrained` is the retrained seeds' own agreement, from 0 to 1."""
    probes, chosen = agreement.probes, agreement.chosen
    times = DRAWS // len(chosen)
    (space := copy.deepcopy(probes.actions)).seed(seed)
    random = encoded(space, [space.sample() for _ in range(DRAWS)])[:, None]
    with seeded(derive(seed, "likeness")):
        own = probes.ask(policy, chosen, times // 8)
        sampled = probes.ask(policy.sampling, chosen, times) if policy.sampling else own
    shares: list[Any] = [
        *(agreement.of(x).mean() for x in (own, sampled)),
        retrained,
        agreement.of(random).mean(),
    ]
    first, second, third, fourth = (2 * float(share) - 1 for share in shares)
    return Likeness(first, second, third, fourth, len(chosen))


def goal_directedness(factory: EnvFactory, policy: Policy, seed: int) -> GoalDirectedness | None:
    """MEG towards the reward, where a table describes the environment and the state the policy."""
    with factory.maker.make() as env, seeded(derive(seed, "meg")):
        if not hasattr(env.unwrapped, "P"):
            return None
        try:
            mdp = from_toy_text(env)
            count = int((~mdp.ends).sum())
            states = [Moment(state, mask=state_mask(env, state)) for state in range(count)]
            if policy.window is None and changes_state(policy, as_episode(states)):
                return None
            chosen = np.reshape(answers(policy, [[state] for state in states] * 64), (64, -1, 1))
            rule = (chosen == np.arange(len(mdp.actions))).mean(axis=0)
            return meg(mdp, rule, horizon=factory.limit)
        except InputError:  # the table does not describe it, or is past MEG's limit
            pass
    return None
