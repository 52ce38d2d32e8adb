"""The settings of `audit`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from .shared import Run, Tested


@dataclass
class Budget:
    min_steps: int = 1024
    max_steps: int = 140_000
    memory_steps: int = 1024
    goal_steps: int = 60_000
    max_pairs: int = 400
    pilots: int = 4


@dataclass
class Audit(Run):
    alpha: float = Tested.alpha
    margin: float = Tested.margin
    budget: Budget = field(default_factory=Budget)
    env: str | None = None
    train: str | None = None
    batched: bool = True
    causal: str | None = None
    normalize: str | None = None
    only: str | None = None
    edges: str = "all"
    deterministic: bool = True
    episodes: int | None = None
    max_episode_steps: int = 1000
    env_kwargs: Any = None
    parameters: Any = None
    hyperparameters: Any = None


ConfigStore.instance().store(name="agentlab_audit", node=Audit)
