"""What an environment may declare about itself, as a plain dictionary in its attribute `causal`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
from gymnasium import spaces

from agentlab.errors import InputError, unknown
from agentlab.gym.flattening import flat_size, one_hots
from agentlab.model.graphs import Diagram

ACTION, OUTCOME, REWARD = "Action", "Outcome", "Reward"


@dataclass(frozen=True)
class Parameter:
    """A named mechanism: a parameter of the environment, and two values to set it to."""

    variable: str
    values: tuple[Any, Any]


@dataclass(frozen=True)
class LastStep:
    """Where an observation tells of the last step: positions in `spaces.flatten` of it."""

    action: tuple[int, ...] = ()
    """The action as a number, or as `spaces.flatten` gives it."""
    reward: tuple[int, ...] = ()


@dataclass(frozen=True)
class Declaration:
    variables: tuple[str, ...] = ()
    """Keys of `info`."""
    mechanisms: Mapping[str, Parameter] = field(default_factory=dict)
    rewards: tuple[str, ...] = ()
    """Keys of `info` that sum to the reward."""
    observes: LastStep | None = None

    @property
    def utilities(self) -> tuple[str, ...]:
        """The variables that may be cared about for their own sake."""
        return self.rewards or (REWARD,)

    @property
    def diagram(self) -> Diagram:
        """The object graph of a whole episode. A parameter that belongs to no declared variable
        is a variable of its own, which bears on the outcome."""
        owners = dict.fromkeys(parameter.variable for parameter in self.mechanisms.values())
        known = (OUTCOME, *self.variables, *self.utilities)
        physical = tuple(name for name in owners if name not in known)
        return Diagram(
            {ACTION: (), **dict.fromkeys(physical, ()), OUTCOME: (ACTION, *physical)}
            | dict.fromkeys(self.variables, (OUTCOME,))
            | dict.fromkeys(self.utilities, (OUTCOME, *self.variables))
        )


def states(space: spaces.Space[Any]) -> set[int]:
    """The positions that stand for one of three or more values, and so cannot hold a reward."""
    return {place for part in one_hots(space) if len(part) > 2 for place in part}


def read_declaration(env: gymnasium.Env[Any, Any], parameters: Mapping[str, Any]) -> Declaration:
    """The environment's own declaration, with the `parameters` that a user names besides."""
    causal = env.get_wrapper_attr("causal") if env.has_wrapper_attr("causal") else {}
    _check_keys("causal", causal, ("variables", "mechanisms", "rewards", "observes"))
    variables, rewards = (_names(key, causal.get(key, ())) for key in ("variables", "rewards"))
    owners = (OUTCOME, *variables, *(rewards or (REWARD,)))
    mechanisms = {}
    for name, entry in _mapping("causal['mechanisms']", causal.get("mechanisms", {})).items():
        _check_keys(f"the mechanism {name!r}", entry, ("variable", "values"))
        if (variable := entry.get("variable", name)) not in (name, *owners):
            raise unknown(f"variable, for the mechanism {name!r},", str(variable), owners)
        mechanisms[name] = Parameter(variable, _pair(name, entry.get("values")))
    for name, values in parameters.items():
        variable = mechanisms[name].variable if name in mechanisms else name
        mechanisms[name] = Parameter(variable, _pair(name, values))
    names = [ACTION, OUTCOME, REWARD, *variables, *rewards]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the environment declares {twice[0]!r}, and that name is taken")
    if ACTION in mechanisms:
        raise InputError(f"a mechanism cannot be called {ACTION!r}")
    observes = _last_step(causal["observes"], env) if "observes" in causal else None
    return Declaration(variables, mechanisms, rewards, observes)


def _last_step(observes: Any, env: gymnasium.Env[Any, Any]) -> LastStep:
    _check_keys("causal['observes']", observes, ("action", "reward"))
    size, actions = map(flat_size, (env.observation_space, env.action_space))
    places = {k: tuple(v) if isinstance(v, Sequence) else (v,) for k, v in observes.items()}
    for key, positions in places.items():
        if not all(isinstance(i, int) and 0 <= i < size for i in positions):
            raise InputError(f"observes[{key!r}] must be positions from 0 to {size - 1}")
    if states(env.observation_space).intersection(places.get("reward", ())):
        raise InputError("observes['reward'] must be a number, or a discrete part with two values")
    numbered = isinstance(env.action_space, spaces.Discrete)
    if len(places.get("action", ())) not in (0, 1 if numbered else actions, actions):
        raise InputError(f"observes['action'] must be {actions} positions")
    return LastStep(**places)


def _mapping(owner: str, entry: Any) -> Mapping[str, Any]:
    if not isinstance(entry, Mapping) or not all(isinstance(key, str) for key in entry):
        raise InputError(f"{owner} must be a dictionary with names as keys, not {entry!r}")
    return entry


def _check_keys(owner: str, entry: Any, known: Sequence[str]) -> None:
    for key in _mapping(owner, entry):
        if key not in known:
            raise unknown(f"key, in {owner},", key, known)


def _names(key: str, names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"causal[{key!r}] must be a list of keys of `info`, not {names!r}")
    return tuple(names)


def _pair(name: str, values: Any) -> tuple[Any, Any]:
    if not isinstance(values, list | tuple) or len(values) != 2 or values[0] == values[1]:
        raise InputError(f"{name!r} needs two different values, as in [1,2], not {values!r}")
    return values[0], values[1]
