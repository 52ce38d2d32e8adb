"""Every default, as Hydra structured configs. Importing this registers them."""

from hydra.core.config_store import ConfigStore

from .discover import Discover
from .learners import LEARNERS
from .worlds import WORLDS

_store = ConfigStore.instance()
_store.store(name="agentlab_discover", node=Discover)
for _group, _nodes in {"env": WORLDS, "learner": LEARNERS}.items():
    for _name, _node in _nodes.items():
        _store.store(group=_group, name=_name, node=_node, provider="agentlab")
