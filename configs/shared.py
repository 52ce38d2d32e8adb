"""The settings that several jobs have."""

from dataclasses import dataclass, field


@dataclass
class Run:
    seed: int = 0
    workers: int | None = None
    cluster: str | None = None


@dataclass
class Budget:
    max_pairs: int = 1000
    max_effort: int = 16
    blind_settings: int = 8
    episodes: int = 32


@dataclass
class Tested(Run):
    alpha: float = 0.05
    margin: float = 0.25
    budget: Budget = field(default_factory=Budget)
