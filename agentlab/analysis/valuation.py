"""Every observation and lever of a world: its predicted, exact and measured value."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

from agentlab.analysis.criteria import Criteria
from agentlab.analysis.optimum import optimal_policy
from agentlab.analysis.worth import Arms, Gain, exact_gain, lever_arms, observation_arms
from agentlab.errors import InputError
from agentlab.model.world import World


@dataclass(frozen=True)
class Valuation:
    variable: str
    kind: str
    """`information` or `control`."""
    decision: str | None
    """The decision that gets the information."""
    predicted: bool
    """Whether the graph admits a value above 0."""
    exact: float | None = None
    measured: Gain | None = None
    missing: str | None = None
    """Why a number is left out."""


def valuations(
    world: World,
    criteria: Mapping[str, Criteria],
    variables: Collection[str],
    measure: Callable[[Arms], Gain] | None = None,
    filled: Collection[str] = (),
) -> Iterator[Valuation]:
    """`filled` are variables whose tables were made up for the cases that only a lever reaches."""
    diagram = world.diagram
    solve = cache(lambda arm: optimal_policy(arm).expected_utility)

    def numbers(build: Callable[[], Arms]) -> tuple[float | None, Gain | None, str | None]:
        try:
            arms = build()
            exact = exact_gain(arms, solve)
        except InputError as error:  # one value may pass a limit that the others keep
            return None, None, str(error)
        return exact, measure(arms) if measure else None, None

    for decision, found in criteria.items():
        later = diagram.descendants([decision])
        for name in variables:
            if name not in later:
                result = numbers(partial(observation_arms, world, name, decision))
                predicted = name in found.value_of_information
                yield Valuation(name, "information", decision, predicted, *result)
    unsure = diagram.ancestors(parent for name in filled for parent in diagram.parents[name])
    for name in variables:
        if name not in criteria:
            # Each decision's criterion holds whatever the other rules are, so one denial is enough.
            predicted = all(name in found.value_of_control for found in criteria.values())
            result = (
                (None, None, "a lever could reach rows that the file leaves at zero")
                if name in unsure
                else numbers(partial(lever_arms, world, name))
            )
            yield Valuation(name, "control", None, predicted, *result)
