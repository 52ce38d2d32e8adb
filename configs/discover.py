"""The settings of `discover`."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from .shared import Tested


@dataclass
class Discover(Tested):
    defaults: list[Any] = field(
        default_factory=lambda: ["_self_", {"env": None}, {"learner": "ppo"}]
    )
    env: Any = None
    learner: Any = None
    frame: list[str] | None = None


ConfigStore.instance().store(name="agentlab_discover", node=Discover)
