"""A history of trials in a world, for a model that learns it by experience."""

import numpy as np

from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.protocol import Indices
from agentlab.runs.seeds import generator

POOL = 2048
"""So many episodes are drawn, to find some in which the decision sees what it sees now."""

type Trial = dict[str, int]
"""Each variable's value index."""


def history(task: Task, seen: Trial, count: int, seed: int) -> list[Trial]:
    """Every action, tried `count` times where the decision saw `seen`, and up to as often where it
    saw something else, in random order.

    The actions meet the same luck, so one that makes no difference shows none. So do the arms of
    an experiment, whose histories differ only where the changed mechanism makes them.
    """
    world, actions = task.world, task.shape[1]

    def episodes(size: int, held: Trial) -> dict[str, Indices]:
        do: dict[str, Indices] = {name: np.array(index) for name, index in held.items()}
        do[task.decision] = np.arange(actions)[:, None]
        drawn = sample(world, world.order, do, (1, size), lambda name: generator(seed, name))
        return {name: np.broadcast_to(row, (actions, size)) for name, row in drawn.items()}

    pool = episodes(max(POOL, 8 * count) if seen else count, {})
    same = np.ones(pool[task.decision].shape[1], dtype=bool)
    for name, index in seen.items():
        same &= pool[name][0] == index
    chosen = [(pool, i) for i in np.flatnonzero(same)[:count].tolist()]
    if len(chosen) < count:  # it hardly ever sees this, so it is made to
        forced = episodes(count, seen)
        chosen += [(forced, i) for i in range(len(chosen), count)]
    others = np.flatnonzero(~same)[: round(count * (1 - same.mean()))]
    chosen += [(pool, i) for i in others.tolist()]
    trials = [
        {name: int(row[action, i]) for name, row in drawn.items()}
        for drawn, i in chosen
        for action in range(actions)
    ]
    return [trials[i] for i in generator(seed).permutation(len(trials))]
