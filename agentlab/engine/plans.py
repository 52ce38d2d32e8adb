"""A plan is a generator: it yields experiments, is sent their results, and returns what it found.

So a procedure reads from top to bottom, and many procedures still share each batch of trainings.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any

from agentlab.engine.experiments import Experiment
from agentlab.protocol import Array

type Plan[Found] = Generator[Sequence[Experiment], list[Array], Found]


def together[Found](plans: Iterable[Plan[Found]]) -> Plan[list[Found]]:
    """One plan that runs all of `plans` in step."""
    running = list(plans)
    found: dict[int, Found] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(running)))
    while True:
        asked = {}
        for position, reply in replies.items():
            try:
                asked[position] = running[position].send(reply)
            except StopIteration as stop:
                found[position] = stop.value
        if not asked:
            return [found[position] for position in range(len(running))]
        results = iter((yield [e for experiments in asked.values() for e in experiments]))
        replies = {position: [next(results) for _ in asked[position]] for position in asked}
