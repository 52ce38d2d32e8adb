"""Random worlds that meet the assumptions of `world-model`."""

import numpy as np

from agentlab import Agent, Variable, World


def random_task(seed: int, chance: int, most_values: int = 3, most_decisions: int = 3) -> World:
    """`chance` variables of 2 to `most_values` values, in an order that says nothing of the graph.

    Each edge that the hidden order allows is there half of the time, up to three parents. The last
    variable is a parent of the utility `U`, and any other is with probability 0.3. The decision `D`
    observes each with probability 0.25. Table rows are uniform on the simplex, and expected
    utilities on [0, 1], drawn again while one decision is best everywhere.
    """
    rng = np.random.default_rng(seed)
    names = [f"C{i}" for i in rng.permutation(chance)]
    sizes = dict(zip(names, rng.integers(2, most_values + 1, chance).tolist(), strict=True))
    variables = {}
    for position, name in enumerate(names):
        parents = [p for p in names[:position] if rng.random() < 0.5][-3:]
        rows = int(np.prod([sizes[p] for p in parents]))
        table = rng.dirichlet(np.ones(sizes[name]), rows)
        variables[name] = Variable(range(sizes[name]), parents, table)
    direct = [*(name for name in names[:-1] if rng.random() < 0.3), names[-1]]
    observed = [name for name in names if rng.random() < 0.25]
    decisions = int(rng.integers(2, most_decisions + 1))
    return _with_utility(rng, dict(sorted(variables.items())), direct, observed, decisions)


def two_variable_task(seed: int) -> World:
    """The paper's worlds: hidden coins X and Y, one of which causes the other, both parents of a
    random utility; and a decision of two values."""
    rng = np.random.default_rng(seed)
    cause, effect = ("X", "Y") if rng.random() < 0.5 else ("Y", "X")
    variables = {
        cause: Variable([0, 1], (), rng.dirichlet([1, 1], 1)),
        effect: Variable([0, 1], [cause], rng.dirichlet([1, 1], 2)),
    }
    return _with_utility(rng, dict(sorted(variables.items())), ["X", "Y"], [], 2)


def _with_utility(
    rng: np.random.Generator,
    chance: dict[str, Variable],
    parents: list[str],
    observed: list[str],
    decisions: int,
) -> World:
    states = int(np.prod([len(chance[name].values) for name in parents]))
    while len(set((utility := rng.random((states, decisions))).argmax(axis=1))) == 1:
        pass
    paid = Variable([0, 1], [*parents, "D"], np.stack([1 - utility.ravel(), utility.ravel()], 1))
    variables = {**chance, "D": Variable(range(decisions), observed), "U": paid}
    return World(variables, {"agent": Agent(["D"], ["U"])})
