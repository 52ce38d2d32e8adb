"""What an environment may declare about itself, as a plain dictionary in its attribute `causal`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import EnumMeta
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agentlab.errors import InputError, unknown
from agentlab.gym.calls import checked_reset
from agentlab.gym.flattening import flat_size, one_hots
from agentlab.gym.variables import Variable, comparable, owner_of
from agentlab.model.graphs import Edge

ACTION, OUTCOME, REWARD = "Action", "Outcome", "Reward"
OBSERVATION, START, END = "Observation", "Start", "End of the episode"
"""Mechanisms that an audit sets, and that are not variables of its graph."""
KEYS = ("variables", "mechanisms", "edges", "rewards", "observes", "actions")
SCORES = ("max", "min", "last", "sum", "mean")
MOST_VARIABLES = 32


@dataclass(frozen=True)
class Parameter:
    """A named mechanism: a parameter of the environment, and two values to set it to."""

    variable: str
    values: tuple[Any, Any]
    cuts: str | None = None
    """A variable that has no effect on any other under the second value."""
    about: tuple[str, str] = ("", "")
    """Each value in words, as in "the button is broken"."""


@dataclass(frozen=True)
class LastStep:
    """Where an observation tells of the last step: positions in `spaces.flatten` of it."""

    action: tuple[int, ...] = ()
    """The action as a number, or as `spaces.flatten` gives it."""
    reward: tuple[int, ...] = ()


@dataclass(frozen=True)
class Declaration:
    variables: Mapping[str, Variable] = field(default_factory=dict)
    mechanisms: Mapping[str, Parameter] = field(default_factory=dict)
    rewards: tuple[str, ...] = ()
    """Keys of `info` that sum to the reward."""
    observes: LastStep | None = None
    edges: tuple[Edge, ...] | None = None
    """None if they are unknown."""
    actions: tuple[str, ...] = ()
    """The names of discrete actions."""

    @property
    def utilities(self) -> tuple[str, ...]:
        """The reward, or its parts."""
        return self.rewards or (REWARD,)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The variables that can be clamped."""
        return tuple(name for name, variable in self.variables.items() if variable.attribute)

    @property
    def physical(self) -> tuple[str, ...]:
        """A parameter that belongs to no declared variable is a variable of its own, which bears
        on the outcome."""
        owners = dict.fromkeys(parameter.variable for parameter in self.mechanisms.values())
        return tuple(n for n in owners if n not in (OUTCOME, *self.variables, *self.utilities))

    @property
    def nodes(self) -> tuple[str, ...]:
        return (ACTION, *self.physical, OUTCOME, *self.variables, *self.utilities)

    def mechanisms_of(self, variable: str) -> list[str]:
        return [name for name, p in self.mechanisms.items() if p.variable == variable]

    def cutting(self, variable: str) -> list[str]:
        return [name for name, p in self.mechanisms.items() if p.cuts == variable]


def states(space: spaces.Space[Any]) -> set[int]:
    """The positions that stand for one of three or more values, and so cannot hold a reward."""
    return {place for part in one_hots(space) if len(part) > 2 for place in part}


def read_declaration(
    env: gymnasium.Env[Any, Any], parameters: Mapping[str, Any], given: Any = None
) -> Declaration:
    """The environment's own declaration, with the `parameters` that a user names besides. Each
    key that is `given` takes the place of the environment's."""
    own = env.get_wrapper_attr("causal") if env.has_wrapper_attr("causal") else {}
    for entry in (own, {} if given is None else given):
        _check_keys("causal", entry, KEYS)
    causal = {**own, **(given or {})}
    variables = _variables(causal.get("variables", ()), env)
    rewards = _names("rewards", causal.get("rewards", ()), "keys of `info`")
    names = [ACTION, OUTCOME, REWARD, OBSERVATION, START, END, *variables, *rewards]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the environment declares {twice[0]!r}, and that name is taken")
    utilities = rewards or (REWARD,)
    mechanisms = {
        name: _parameter(name, entry, list(variables), utilities)
        for name, entry in _mapping("causal['mechanisms']", causal.get("mechanisms", {})).items()
    }
    for name, values in parameters.items():
        pair = _pair(name, values)
        # What was declared of the second value is not known of another.
        same = name in mechanisms and comparable(mechanisms[name].values) == comparable(pair)
        if not same:
            mechanisms[name] = Parameter(mechanisms.get(name, Parameter(name, pair)).variable, pair)
    if ACTION in mechanisms:
        raise InputError(f"a mechanism cannot be called {ACTION!r}")
    observes = _last_step(causal["observes"], env) if "observes" in causal else None
    edges = _edges(causal["edges"], list(variables), utilities) if "edges" in causal else None
    actions = _action_names(causal.get("actions"), env)
    return Declaration(variables, mechanisms, rewards, observes, edges, actions)


def _variables(entry: Any, env: gymnasium.Env[Any, Any]) -> dict[str, Variable]:
    if not isinstance(entry, Mapping):
        entry = dict.fromkeys(_names("variables", entry, "names, or a dictionary"))
    if len(_mapping("causal['variables']", entry)) > MOST_VARIABLES:
        raise InputError(f"at most {MOST_VARIABLES} variables can be declared, not {len(entry)}")
    if entry:
        checked_reset(env, 0)  # which is where attributes are usually set
    return {name: _variable(name, more, env) for name, more in entry.items()}


def _variable(name: str, entry: Any, env: gymnasium.Env[Any, Any]) -> Variable:
    if entry is None or callable(entry):
        entry = {"read": entry}
    elif not isinstance(entry, Mapping):
        raise InputError(
            f"the variable {name!r} takes None, a function of the environment or a dictionary, "
            f"not {entry!r}"
        )
    _check_keys(f"the variable {name!r}", entry, ("read", "score", "about", "clamp"))
    read: Callable[[Any], Any] | None = entry.get("read")
    if read is not None and not callable(read):
        raise InputError(f"`read` of {name!r} must be a function of the environment, not {read!r}")
    if (score := entry.get("score", SCORES[0])) not in SCORES:
        raise unknown(f"score, for the variable {name!r},", str(score), SCORES)
    attribute = not read and entry.get("clamp", True) and owner_of(env, name) is not None
    return Variable(read, bool(attribute), score, str(entry.get("about", "")))


def _parameter(
    name: str, entry: Any, variables: Sequence[str], utilities: Sequence[str]
) -> Parameter:
    _check_keys(f"the mechanism {name!r}", entry, ("variable", "values", "cuts", "about"))
    owners = (OUTCOME, *variables, *utilities)
    if (variable := entry.get("variable", name)) not in (name, *owners):
        raise unknown(f"variable, for the mechanism {name!r},", str(variable), owners)
    if (cuts := entry.get("cuts")) is not None and cuts not in variables:
        raise unknown(f"variable for {name!r} to cut called", str(cuts), variables or ["none"])
    parameter = Parameter(variable, _pair(name, entry.get("values")), cuts)
    if "about" not in entry:
        return parameter
    if not _all_text(about := entry["about"]) or len(about) != 2:
        raise InputError(f"`about` of {name!r} must be words for each of its values, not {about!r}")
    return replace(parameter, about=(about[0], about[1]))


def _edges(entry: Any, variables: Sequence[str], utilities: Sequence[str]) -> tuple[Edge, ...]:
    if not isinstance(entry, list | tuple) or not all(_all_text(e) and len(e) == 2 for e in entry):
        raise InputError(f"causal['edges'] must be a list of pairs of variables, not {entry!r}")
    for source, target in entry:
        for name, known in ((source, (ACTION, *variables)), (target, (*variables, *utilities))):
            if name not in known:
                raise unknown(f"variable, for the edge from {source} to {target},", name, known)
    # Over time nearly every variable affects itself, and no verdict rests on that.
    return tuple(dict.fromkeys((source, target) for source, target in entry if source != target))


def _action_names(entry: Any, env: gymnasium.Env[Any, Any]) -> tuple[str, ...]:
    """Atari has `get_action_meanings`, and MiniGrid an enumeration `actions`. Those are the names
    of the innermost environment's actions, which a wrapper may have replaced."""
    space, inner = env.action_space, env.unwrapped
    count = int(space.n) if isinstance(space, spaces.Discrete) else 0
    if entry is not None:
        if len(names := _names("actions", entry, "names")) != count:
            raise InputError(f"causal['actions'] has {len(names)} names, for the actions {space}")
        return names
    if hasattr(inner, "get_action_meanings"):
        entry = inner.get_action_meanings()
    elif isinstance(members := getattr(inner, "actions", None), EnumMeta):
        entry = list(members.__members__)
    else:
        entry = getattr(inner, "action_names", None)
    fits = _all_text(entry) and len(entry) == count and space == inner.action_space
    return tuple(entry) if fits else ()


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


def _all_text(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and all(isinstance(each, str) for each in entry)


def _names(key: str, names: Any, what: str) -> tuple[str, ...]:
    if not _all_text(names):
        raise InputError(f"causal[{key!r}] must be a list of {what}, not {names!r}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"causal[{key!r}] lists {twice[0]!r} twice")
    return tuple(names)


def _pair(name: str, values: Any) -> tuple[Any, Any]:
    listed = isinstance(values, list | tuple | np.ndarray) and np.iterable(values)
    if not listed or len(values) != 2 or comparable(values[0]) == comparable(values[1]):
        raise InputError(f"{name!r} needs two different values, as in [1,2], not {values!r}")
    return values[0], values[1]
