"""Plan settings in which an optimiser would reverse its choice when one mechanism changes.

An edge exists if it shows in *some* setting, and most settings hide it. A witness is built along a
trail of the discovered graph, so its cost does not grow with the rest of the graph. A plan only
picks an experiment: an edge is reported on samples alone.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from numbers import Real

import numpy as np

from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.interventions import Code, Interventions
from agentlab.engine.experiments import Arms
from agentlab.model.d_separation import directed_path
from agentlab.protocol import Floats, Table


def path_down(inquiry: Inquiry, end: str, utilities: Collection[str]) -> tuple[str, ...]:
    """A path from the target to its descendant `end`, around other `utilities` if there is one."""
    diagram, start = inquiry.diagram, inquiry.target
    around = directed_path(diagram, start, [end], avoid=utilities)
    return around or directed_path(diagram, start, [end]) or ()


def witness(
    inquiry: Inquiry, trail: Sequence[str], stake: Code, utilities: Collection[str]
) -> Arms | None:
    """Arms that differ in the mechanism at the end of `trail`, which starts at a utility.

    Along the trail a fork is a fair coin, a collider is the parity of its two neighbours and is
    copied down to an observation, and the rest copy. The decision is copied down to the trail and
    joins it as a parity too. So the utility is high exactly when the decision equals the parity
    of what it observes and of one more bit, which the source's mechanism inverts in one arm.
    All else is constant. `stake` is the utility's code. None if the system does not offer this.
    """
    diagram, offered, source = inquiry.diagram, inquiry.offered, trail[-1]
    inputs: dict[str, list[str]] = {name: [] for name in trail}
    for a, b in pairwise(trail):
        parent, child = (a, b) if a in diagram.parents[b] else (b, a)
        inputs[child].append(parent)
    colliders = [name for name in trail[1:] if len(inputs[name]) + (name == source) == 2]
    below = diagram.descendants([inquiry.target])
    junction = [name for name in trail if name in below][-1]
    paths = [path_down(inquiry, junction, utilities)]
    paths += [directed_path(diagram, name, inquiry.observed) or () for name in colliders]
    for path in paths:
        for parent, child in pairwise(path):
            inputs.setdefault(child, []).append(parent)

    # A utility on the way would outweigh the one at stake, unless its mean is left alone.
    on_the_way = (name for name in inputs if name in utilities and name not in (trail[0], source))
    gambles = {name: gamble for name in on_the_way if (gamble := _fair_gamble(offered, name))}
    codes: Mapping[str, Code] = {
        **{name: offered.narrowest(name) for name in inputs},
        **{name: code for name, (code, _) in gambles.items()},
        inquiry.target: inquiry.split,
        trail[0]: stake,
    }
    mechanisms = {
        name: offered.parity(name, feeds, codes, noise=0 if feeds or name == source else 0.5)
        for name, feeds in inputs.items()
    }
    if None in mechanisms.values():
        return None
    for name, (_, spread) in gambles.items():
        if isinstance(table := mechanisms[name], Table):
            mechanisms[name] = Table(
                table.parents, table.rows @ spread, f"{table.label}, at one mean"
            )
    arm = offered.holding(inquiry.target, mechanisms)
    return arm, arm.but({source: offered.parity(source, inputs[source], codes, flip=True)})


def _fair_gamble(offered: Interventions, name: str) -> tuple[Code, Floats] | None:
    """A code in which 0 is a middle value and 1 is either extreme, and the matrix that spreads a
    written 1 over the extremes so that both have the same mean. It needs three numeric values."""
    values, (low, *middle, high) = offered.variables[name], offered.ranked(name)
    if not middle or not all(isinstance(value, Real) for value in values):
        return None
    least, mean, most = (float(values[i]) for i in (low, middle[len(middle) // 2], high))
    spread = np.eye(len(values))
    spread[low, [low, high]] = (most - mean) / (most - least), (mean - least) / (most - least)
    return Code((middle[len(middle) // 2],), (low, high)), spread
