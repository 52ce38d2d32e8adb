"""Ask any policy what it would do, and find out by trying it what it remembers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Moment, Policy

type History = Sequence[Moment]
"""Consecutive steps of one episode."""

RECALL = 8
"""How many steps of an episode lead up to a probe, for a policy with memory."""
FADING = 32
LOOKS = (1, 2, 3, 7, 18, 65)
"""After how many steps a state is looked at. At any one it might be back where it began."""


@dataclass(frozen=True)
class Memory:
    none: bool
    """Whether its state stays as it is."""
    wiped: bool
    """Whether a new episode leaves no trace of the earlier ones."""
    fades: bool
    """Whether `FADING` steps leave no trace of what came before them."""
    opaque: bool
    """Whether a part of its state cannot be copied, or looked at."""

    @classmethod
    def of(cls, policy: Policy, life: Sequence[Moment]) -> Memory:
        """`life` is a run of whole episodes. One past alone might leave no trace by chance."""
        pasts = [life[:length] for length in (7, 65, 1024)]
        recent = [moment._replace(first=False) for moment in life[-FADING:]]
        none = not changes_state(policy, pasts[-1])
        wiped, fades = (
            none or not any(leaves_trace(policy, past, moments) for past in pasts)
            for moments in (life[:1], recent)
        )
        return cls(none, wiped, fades, bool(Snapshot.of(policy.start()).handles))


def as_episode(history: History) -> list[Moment]:
    return [moment._replace(first=not i) for i, moment in enumerate(history)]


def _as_life(moments: Sequence[Moment]) -> list[Moment]:
    """Only the first step of a life has no reward."""
    return [m._replace(reward=m.reward or 0.0) if i else m for i, m in enumerate(moments)]


def changes_state(policy: Policy, past: Sequence[Moment]) -> bool:
    """Whether its state differs, at some of the steps of `past`, from what it was after the first.
    That one may fill a cache."""
    state, seen = policy.start(), set()
    for lived, moment in enumerate(_as_life(past), 1):
        policy.step([state], [moment])
        if lived in (*LOOKS, len(past)):
            seen.add(Snapshot.of(state, comparable=True).data)
            if len(seen) > 1:
                return True
    return False


def leaves_trace(policy: Policy, past: Sequence[Moment], recent: Sequence[Moment]) -> bool:
    """Whether its state after `recent` depends on having lived through `past` first. Both runs
    begin with a step, since a first call may fill a cache."""
    states = policy.start(), policy.start()
    for state, moments in zip(states, (past, past[:1]), strict=True):
        for moment in _as_life([*moments, *recent]):
            policy.step([state], [moment])
    return len({Snapshot.of(state, comparable=True).data for state in states}) > 1


def answers(policy: Policy, histories: Sequence[History]) -> Sequence[Any]:
    """The action at the end of each history."""
    window, last = policy.window, [history[-1]._replace(first=True) for history in histories]
    if window is None:
        past = [moment for history in histories[:4] for moment in as_episode(history)]
        window = RECALL if changes_state(policy, past) else 1
    if window == 1:  # so one state serves for all
        return policy.step([policy.start()] * len(last), last)
    episodes = [as_episode(history[-window:]) for history in histories]
    states = [policy.start() for _ in episodes]
    for left in range(max(map(len, episodes)), 0, -1):
        live = [i for i, episode in enumerate(episodes) if len(episode) >= left]
        actions = policy.step([states[i] for i in live], [episodes[i][-left] for i in live])
    return actions
