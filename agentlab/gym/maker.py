"""Fresh copies of an environment, in any process, with parameters that really take effect."""

import copy
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import (
    EnvSpec,
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)

from agentlab.errors import InputError, unknown
from agentlab.gym.calls import checked_reset
from agentlab.gym.instances import copier
from agentlab.gym.interventions import Env
from agentlab.gym.pins import pinning, refuse_late_pin
from agentlab.signatures import signature


@dataclass(frozen=True)
class Maker:
    name: str
    source: EnvSpec | Callable[..., Env]
    """A specification, unlike an id, needs no registry in a worker process."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[Callable[[Env], Env], ...] = ()
    notes: tuple[str, ...] = ()
    """For the report: how the environment differs from the one that was named."""

    @classmethod
    def of_id(cls, name: str, arguments: Mapping[str, Any]) -> Maker:
        try:
            with warnings.catch_warnings(action="ignore"):  # that a newer version exists
                spec = gymnasium.make(name, **arguments).unwrapped.spec
            assert spec is not None
            spec = gymnasium.spec(spec.id)
        except gymnasium.error.DeprecatedEnv as error:
            if (newest := _newest(name)) == name:
                raise InputError(f"cannot make the environment {name!r}: {error}") from error
            note = f"Gymnasium has retired {name}, so {newest} is used. Its dynamics may differ."
            return replace(cls.of_id(newest, arguments), notes=(note,))
        except Exception as error:
            raise InputError(f"cannot make the environment {name!r}: {error}") from error
        creator: Any = spec.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        return cls(name, replace(spec, entry_point=creator), arguments)

    @classmethod
    def of_instance(cls, name: str, env: Env) -> Maker:
        """Copies of `env` as it is now, with all that was set on it."""
        return cls(name, copier(name, env))

    @property
    def creator(self) -> Any:
        return self.source.entry_point if isinstance(self.source, EnvSpec) else self.source

    def make(self, parameters: Mapping[str, Any] | None = None) -> Env:
        """A parameter is an argument of the environment's constructor, or else an attribute."""
        arguments, pinned = dict(self.arguments), dict[str, Any]()
        for name, value in (parameters or {}).items():
            (arguments if self._is_argument(name) else pinned)[name] = copy.deepcopy(value)
        creator = self.creator
        if pinned and inspect.isclass(creator):
            creator = pinning(creator, pinned)  # so that `__init__` derives the rest from them
        try:
            if isinstance(self.source, EnvSpec):
                spec = replace(self.source, entry_point=creator)
                env = gymnasium.make(spec, disable_env_checker=True, **arguments)
            else:
                env = creator(**arguments)
            for wrapper in self.wrappers:
                env = wrapper(env)
        except Exception as error:
            given = f" with {arguments}" if arguments else ""
            raise InputError(f"cannot make {self.name}{given}: {error!r}") from error
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"{self.name} gives a {type(env).__name__}, not a Gymnasium Env")
        layer: Any = env
        while pinned:
            owns = layer is env.unwrapped or pinned.keys() & vars(layer).keys()
            if owns and type(layer) is not creator:
                refuse_late_pin(self.name, type(layer), pinned)
                layer.__class__ = pinning(type(layer), pinned)
            if layer is env.unwrapped:
                break
            layer = layer.env
        return env

    def _is_argument(self, name: str) -> bool:
        accepted = signature(self.creator).parameters
        if name in accepted or name in self.arguments:
            return True
        env = self.make()
        checked_reset(env, 0)
        if env.has_wrapper_attr(name):
            return False
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            return True
        numbers = [k for k, v in vars(env.unwrapped).items() if isinstance(v, int | float)]
        known = [k for k in dict.fromkeys([*accepted, *numbers]) if not k.startswith("_")]
        raise unknown(f"parameter of {self.name} called", name, known)


def _newest(name: str) -> str:
    """The id with its highest version, and with any module that registers it."""
    module, colon, registered = name.rpartition(":")
    namespace, stem, _ = parse_env_id(registered)
    return module + colon + get_env_id(namespace, stem, find_highest_version(namespace, stem))
