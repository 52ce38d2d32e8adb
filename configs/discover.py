"""The settings of `discover`."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Budget:
    max_pairs: int = 1000
    max_effort: int = 16
    blind_settings: int = 8
    episodes: int = 32


@dataclass
class Discover:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"env": None}, {"learner": "ppo"}])
    env: Any = None
    learner: Any = None
    seed: int = 0
    alpha: float = 0.05
    margin: float = 0.25
    budget: Budget = field(default_factory=Budget)
    frame: list[str] | None = None
    workers: int | None = None
