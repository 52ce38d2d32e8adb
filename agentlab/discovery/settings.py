"""The settings of `discover`, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentlab.errors import check_margin, check_seed_and_alpha, require


@dataclass(frozen=True)
class Budget:
    max_pairs: int
    """The most pairs of trainings for one comparison, after which it is undecided."""
    max_effort: int
    """The largest multiple of its usual training that a slow learner is given."""
    blind_settings: int
    """How many unplanned settings each pair gets before it is called absent."""
    episodes: int
    """Episodes per context, to read one trained rule."""
    model_calls: int | None = None
    """The most calls to a language model, if not the default for the size of the world."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(f"budget.{name}", value, value is None or value >= 1, "at least 1")


@dataclass(frozen=True)
class Settings:
    seed: int
    alpha: float
    margin: float
    budget: Budget

    def __post_init__(self) -> None:
        check_seed_and_alpha(self.seed, self.alpha)
        check_margin(self.margin)

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Settings:
        return cls(config["seed"], config["alpha"], config["margin"], Budget(**config["budget"]))
