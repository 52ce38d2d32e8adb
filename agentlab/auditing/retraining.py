"""Who retrains a checkpoint: the batched learner where it can, and else Stable-Baselines3."""

from agentlab.policies.batching import NotCoveredError, batched
from agentlab.policies.sb3.retraining import Retraining
from agentlab.protocol import Trainer
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.system import EnvironmentSystem, PopulationSystem


def training_system(
    factory: EnvFactory, trainer: Trainer, allowed: bool, side_by_side: bool
) -> tuple[EnvironmentSystem, str | None]:
    """The system, and why it is not batched: empty if it is, and None for a user's training."""
    if not isinstance(trainer, Retraining):
        return EnvironmentSystem(factory, trainer), None
    if not allowed:
        return EnvironmentSystem(factory, trainer), "`batched` is false"
    try:
        population = batched(trainer, factory.maker.make)
    except NotCoveredError as part:
        return EnvironmentSystem(factory, trainer), f"the batched learner does not cover {part}"
    if not side_by_side:  # which is how a population steps the arms
        reason = "the same seed and actions do not repeat an episode, so copies may share a state"
        return EnvironmentSystem(factory, trainer), reason
    return PopulationSystem(factory, population), ""
