"""The settings of `discover`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from .shared import Budget, Tested


@dataclass
class DiscoverBudget(Budget):
    model_calls: int | None = None


@dataclass
class Discover(Tested):
    defaults: list[Any] = field(
        default_factory=lambda: ["_self_", {"env": None}, {"learner": "ppo"}]
    )
    budget: DiscoverBudget = field(default_factory=DiscoverBudget)
    env: Any = None
    learner: Any = None
    frame: list[str] | None = None


ConfigStore.instance().store(name="agentlab_discover", node=Discover)
