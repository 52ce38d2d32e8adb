"""Find out by experiment whether a system holds an agent, and what that agent wants.

Importing this registers the Gymnasium environments. The public names are listed in
`__init__.pyi`, and each loads on first use.
"""

from importlib import metadata

import lazy_loader

from agentlab.gym.registry import register_environments

__version__ = metadata.version("agent-discovery-lab")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_environments()
