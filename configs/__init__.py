"""Every default, as Hydra structured configs. Importing a module registers its configs."""

from hydra.core.config_store import ConfigStore

from .learners import LEARNERS
from .worlds import WORLDS

_store = ConfigStore.instance()
for _name, _world in WORLDS.items():
    _store.store(group="env", name=_name, node=_world, provider="agentlab")
for _name, _learner in LEARNERS.items():
    _store.store(group="learner", name=_name, node=_learner, provider="agentlab")
