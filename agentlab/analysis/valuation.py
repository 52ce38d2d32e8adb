"""Every observation and lever of a world: its predicted, exact and measured value."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

from agentlab.analysis.criteria import graphical_incentives
from agentlab.analysis.optimum import optimal_policy
from agentlab.analysis.value import Arms, Gain, exact_gain, lever_arms, observation_arms
from agentlab.errors import InputError
from agentlab.model.inference import IntractableError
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
    world: World, variables: Collection[str], measure: Callable[[Arms], Gain] | None = None
) -> Iterator[Valuation]:
    diagram = world.diagram
    solve = lru_cache(3)(optimal_policy)  # the unchanged world is an arm of every comparison

    def numbers(build: Callable[[], Arms]) -> tuple[float | None, Gain | None, str | None]:
        """One value may pass a limit that the others keep."""
        try:
            arms = build()
            exact = exact_gain(arms, solve)
        except InputError as error:
            return None, None, str(error)
        try:
            return exact, measure(arms) if measure else None, None
        except IntractableError as error:
            return exact, None, str(error)

    decisions, controllable = diagram.decisions, set(variables)
    for decision in decisions:
        found, later = graphical_incentives(diagram, decision), diagram.descendants([decision])
        # Each decision's criterion holds whatever the other rules are, so one denial is enough.
        controllable &= found.value_of_control.keys()
        for name in variables:
            if name not in later:
                result = numbers(partial(observation_arms, world, name, decision))
                predicted = name in found.value_of_information
                yield Valuation(name, "information", decision, predicted, *result)
    for name in variables:
        if decisions and name not in decisions:
            result = numbers(partial(lever_arms, world, name))
            yield Valuation(name, "control", None, name in controllable, *result)
