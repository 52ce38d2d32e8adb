"""Small unmediated decision tasks."""

import numpy as np

from agentlab import Agent, Variable, World


def task(chance, parents, utility, observed=()):
    """`chance` maps a name to its parents and table. `utility` has a column per decision."""
    utility = np.array(utility, dtype=float)
    variables = {
        name: Variable(range(len(table[0])), above, table)
        for name, (above, table) in chance.items()
    }
    variables["D"] = Variable(range(utility.shape[1]), observed)
    table = np.stack([1 - utility.ravel(), utility.ravel()], axis=1)
    variables["U"] = Variable([0, 1], [*parents, "D"], table)
    return World(variables, {"agent": Agent(["D"], ["U"])})


def bet(heads=0.3):
    """One coin, and a decision that is paid for calling it."""
    return task({"X": ([], [[heads, 1 - heads]])}, ["X"], [[0.9, 0.1], [0.2, 0.8]])
