"""Random influence diagrams, and answers for them by brute force."""

import itertools
import json
from pathlib import Path

import numpy as np

from agentlab import Agent, Diagram, Variable, World


def reference(name):
    lines = (Path(__file__).parents[1] / "reference" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def random_diagram(rng, size, decisions=1, density=0.4, most_parents=99):
    """Utilities may have children or no parents, and variables may be isolated."""
    names = [f"V{i}" for i in range(size)]
    parents = {
        name: tuple([v for v in names[:i] if rng.random() < density][-most_parents:])
        for i, name in enumerate(names)
    }
    chosen = rng.permutation(names[:-1]).tolist()
    utilities = [names[-1], *chosen[decisions:][: rng.integers(2)]]
    return Diagram(parents, {"agent": Agent(chosen[:decisions], utilities)})


def random_tables(rng, diagram, sizes=(1, 2, 2, 2, 2, 3)):
    """A third of the rows are certain, so that some observations have probability 0."""
    counts = {name: int(rng.choice(sizes)) for name in diagram.parents}
    variables = {}
    for name, parents in diagram.parents.items():
        count, rows = counts[name], int(np.prod([counts[parent] for parent in parents]))
        table = rng.dirichlet(np.full(count, 0.5), rows)
        table = np.where(rng.random((rows, 1)) < 1 / 3, np.eye(count)[table.argmax(1)], table)
        is_decision = name in diagram.agents["agent"].decisions
        variables[name] = Variable(
            rng.normal(size=count).tolist(), parents, None if is_decision else table
        )
    return World(variables, diagram.agents)


def brute_force(world, parents=None, most=3000):
    """The best of all deterministic policies, by summing over all outcomes; None if they number
    more than `most`. `parents` frees variables, and says what each of them sees."""
    free = {name: world.variables[name].parents for name in world.free} | (parents or {})
    names = list(world.variables)
    outcomes = dict(zip(names, np.indices(world.shape(names)).reshape(len(names), -1), strict=True))

    def context(seen):
        return np.ravel_multi_index([outcomes[v] for v in seen], world.shape(seen)) if seen else 0

    (agent,) = world.agents.values()
    worth = sum(np.array(world.variables[u].values)[outcomes[u]] for u in agent.utilities)
    for name in names:
        if name not in free:
            worth = worth * world.rows(name)[context(world.variables[name].parents), outcomes[name]]
    count = 1
    for name, seen in free.items():
        (actions,), contexts = world.shape([name]), int(np.prod(world.shape(seen)))
        if (count := count * actions**contexts) > most:
            return None
        rules = np.array(list(itertools.product(range(actions), repeat=contexts)))
        worth = worth[..., None, :] * (rules[:, np.atleast_1d(context(seen))] == outcomes[name])
    return worth.sum(axis=-1).max()


def active_paths(diagram, start, ends, given):
    """Every simple path from `start` to one of `ends` that is active given `given`."""
    opened = diagram.ancestors(given)

    def grow(path):
        last = path[-1]
        if last in ends:
            yield path
        for name in (*diagram.parents[last], *diagram.children[last]):
            collider = len(path) > 1 and {path[-2], name} <= set(diagram.parents[last])
            passes = len(path) == 1 or (last in opened if collider else last not in given)
            if passes and name not in path:
                yield from grow((*path, name))

    return list(grow((start,)))


def is_directed(diagram, path):
    return all(a in diagram.parents[b] for a, b in itertools.pairwise(path))
