"""The settings of `incentives`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from .shared import Run, Tested


@dataclass
class Incentives:
    defaults: list[Any] = field(
        default_factory=lambda: ["_self_", {"env": None}, {"learner": None}]
    )
    env: Any = None
    learner: Any = None
    """With one, the values are also measured by training it."""
    seed: int = Run.seed
    alpha: float = Tested.alpha
    pairs: int = 100
    """Pairs of trainings for each measured value."""
    only: list[str] | None = None
    """The variables to value; by default, all."""
    value_limit: int = 300
    """Values are left out when the variables to value, times the decisions, number more."""


ConfigStore.instance().store(name="agentlab_incentives", node=Incentives)
