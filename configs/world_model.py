"""The settings of `world-model`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from .shared import Run, Tested


@dataclass
class Tolerance:
    """The width of interval at which a search stops."""

    known_regret: float = 1e-9
    unknown_regret: float = 0.01


@dataclass
class Budget:
    queries: int = 2048
    reserve: int = 100_000
    slow_queries: int = 1024
    slow_reserve: int = 4096
    states: int = 2**14
    model_calls: int = 20_000


@dataclass
class WorldModel(Run):
    defaults: list[Any] = field(
        default_factory=lambda: ["_self_", {"env": None}, {"learner": "ppo"}]
    )
    env: Any = None
    learner: Any = None
    oracle: str | None = None
    regret: float | None = None
    alpha: float = Tested.alpha
    margin: float = 0.1
    tolerance: Tolerance = field(default_factory=Tolerance)
    budget: Budget = field(default_factory=Budget)


ConfigStore.instance().store(name="agentlab_world_model", node=WorldModel)
