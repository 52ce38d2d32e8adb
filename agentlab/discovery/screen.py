"""Which mechanisms adapt at all? Leave them free, and change the others.

A mechanism is dropped only if its rule is the same across all seeds and settings. Its mean would
not do: behind a few random links, a real agent's mean response is close to 0.
"""

from collections.abc import Mapping, Sequence
from functools import cache

from agentlab.discovery.interventions import Code, Codes
from agentlab.discovery.measurements import Contexts
from agentlab.discovery.random_settings import RandomSettings
from agentlab.discovery.shifts import ShiftTest
from agentlab.engine.experiments import Arm
from agentlab.engine.plans import Plan, together
from agentlab.protocol import Mechanism
from agentlab.runs.seeds import derive

STAGE = "screen: does it adapt?"
CONTEXTS, CLOSE_CONTEXTS = 32, 4
RELAYS = 4
SETTINGS, FEWEST_SETTINGS = 640, 40
"""A system gets the first number of random settings divided by its variables, or the second."""
SHARES = (0.3, 0.7, 0.5)
"""Of the mechanisms that a random setting changes. The rest are as they are in the given world."""


def screen(
    draw: RandomSettings, test: ShiftTest, longest: int
) -> Plan[tuple[list[str], dict[str, int]]]:
    """The mechanisms whose rules vary, and for each mechanism the settings that it was tried in.
    `longest` is the largest budget multiplier."""
    offered, parents = draw.offered, draw.diagram.parents
    contexts = {
        v: Contexts.some(offered.variables, parents[v], CONTEXTS, draw.rng) for v in parents
    }
    tried = dict.fromkeys(parents, 0)

    def varies(name: str, runs: Sequence[tuple[Arm, int]]) -> Plan[bool]:
        if name in offered.metered:  # it is studied in any case
            return True
        tried[name] += len(runs)
        return (yield from test.varies(STAGE, name, contexts[name], runs))

    def seeded(arms: Sequence[Arm]) -> list[tuple[Arm, int]]:
        return [(arm, derive(test.seed, "screen", i)) for i, arm in enumerate(arms)]

    def relay(name: str, codes: Codes, held: Mapping[str, Mechanism]) -> Arm:
        coins = {parent: offered.cut(parent, to_coin=True) for parent in parents[name]}
        return offered.holding(name, {**held, **coins, **draw.relay(name, codes)})

    @cache
    def cyclic(turn: int) -> Codes:
        sizes = {name: len(values) for name, values in offered.variables.items()}
        return {v: Code((turn % size,), ((turn + 1) % size,)) for v, size in sizes.items()}

    # First alone, with something at stake. That finds most learners, which need not train again.
    widest = {name: offered.widest(name) for name in parents}
    shuffled, relays = [draw.codes() for _ in range(RELAYS)], []
    constants = [{}, {}, *(draw.constants() for _ in range(RELAYS))]
    for name in parents:
        # The first two reward opposite halves of its values, whatever it may be optimising.
        half = offered.halves(name)
        codes = [{**widest, name: half}, {**widest, name: Code(half.ones, half.zeros)}, *shuffled]
        relays.append(
            seeded([relay(name, c, held) for c, held in zip(codes, constants, strict=True)])
        )
    first = yield from together(map(varies, parents, relays, strict=True))
    adaptive = [name for name, found in zip(parents, first, strict=True) if found]

    # Then the rest, for as long as they can be given: in the given world, and in random ones.
    rest = [name for name in parents if name not in adaptive]
    arms = [Arm({}, longest).but({name: draw.mechanism(name) for name in adaptive})]
    for i in range(max(SETTINGS // len(parents), FEWEST_SETTINGS)):
        held = {name: draw.mechanism(name) for name in adaptive}
        arms.append(Arm({}, longest if i % 2 else 1).but(held | draw.setting(SHARES[i % 3])))
    worlds = seeded(arms)

    def varies_at_length(name: str, own: Sequence[tuple[Arm, int]]) -> Plan[bool]:
        longer = [(arm.trained(longest), seed) for arm, seed in own[:2]]
        # Its goal may be any one value of what it affects.
        below = draw.diagram.descendants([name]) - {name}
        turns = range(max((len(offered.variables[v]) for v in below), default=0))
        each = seeded(
            [relay(name, {**cyclic(turn), name: offered.halves(name)}, {}) for turn in turns]
        )
        random = [run for run in worlds if name not in run[0].mechanisms]
        if (yield from varies(name, [*longer, *each, *random])):
            return True
        # A learner that has barely begun has moved a little where most was at stake.
        some = contexts[name][:CLOSE_CONTEXTS]
        return (yield from test.varies(STAGE, name, some, [*longer, *own[2:4]], closely=True))

    second = yield from together(
        varies_at_length(name, own)
        for name, own in zip(parents, relays, strict=True)
        if name in rest
    )
    adaptive += [name for name, found in zip(rest, second, strict=True) if found]
    return [name for name in parents if name in adaptive], tried
