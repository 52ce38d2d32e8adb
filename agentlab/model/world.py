"""A world: discrete variables whose mechanisms can be replaced."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.model.checks import check_rows, check_size, check_values
from agentlab.model.graphs import Agent, Diagram, decisions_of
from agentlab.protocol import Constant, Floats, Mechanism, Named, Random, Setting, Table, Value


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable with its mechanism.

    A chance variable or a utility has a `table`: a row per configuration of `parents`, last parent
    fastest, and a column per value. A decision has none, and `parents` are what it observes.
    A mechanism that depends on other mechanisms, such as a refitted model, has a `reaction`
    instead: a function from the world as it stands to this variable's table.
    """

    values: Sequence[Value]
    parents: Sequence[str] = ()
    table: ArrayLike | None = None
    reaction: Callable[[World], ArrayLike] | None = None
    about: str = ""
    """What it is, as a noun phrase such as "the cheese", for prompts and reports."""
    phrases: Sequence[str] = ()
    """For each value, a clause that says so in a prompt, such as "you find cheese"."""
    relabel: bool = False
    """Whether its values' names are arbitrary, so that each prompt draws others: from its
    `phrases`, of which it may then have more than values, or else from neutral words."""

    def following(self, parents: Sequence[str], table: ArrayLike | None) -> Variable:
        """The same variable with another mechanism."""
        return Variable(self.values, parents, table, None, self.about, self.phrases, self.relabel)


@dataclass(frozen=True)
class Parameter:
    """A named family of tables for one variable, such as the iciness of a floor."""

    variable: str
    table: Callable[[float], ArrayLike]


@dataclass(frozen=True, eq=False)
class World:
    """Variables, the agents who decide some of them, and named parameters.

    >>> world = World({"X": Variable(["tails", "heads"], table=[[0.5, 0.5]])})
    >>> world.intervene({"X": Constant("heads")}).rows("X")
    array([[0., 1.]])
    """

    variables: Mapping[str, Variable]
    agents: Mapping[str, Agent] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    order: tuple[str, ...] = field(init=False, repr=False)
    """The variables, parents first."""

    def __post_init__(self) -> None:
        vars(self)["order"] = self.diagram.order
        for name, variable in self.variables.items():
            check_values(name, variable.values)
            _check_words(name, variable)
        self._check_roles()
        vars(self)["variables"] = {
            name: Variable(
                tuple(v.values),
                tuple(v.parents),
                None if v.table is None else self.checked_rows(name, v.parents, v.table),
                v.reaction,
                v.about,
                tuple(v.phrases),
                v.relabel,
            )
            for name, v in self.variables.items()
        }

    def _check_roles(self) -> None:
        decisions = set(self.decisions)
        for name, variable in self.variables.items():
            check_size(name, self.shape(variable.parents), len(variable.values))
            mechanisms = (variable.table is not None) + (variable.reaction is not None)
            if name in decisions and mechanisms:
                raise InputError(f"variable {name!r} is a decision, so it cannot have a table")
            if name not in decisions and not mechanisms:
                raise InputError(f"variable {name!r} has no table, and is no agent's decision")
            if mechanisms > 1:
                raise InputError(f"variable {name!r} has both a table and a reaction")
        for owner, agent in self.agents.items():
            if not isinstance(agent.goal, str):
                raise InputError(f"the goal of agent {owner!r} must be text, not {agent.goal!r}")
            for name in agent.utilities:
                if name in decisions:
                    raise InputError(f"variable {name!r} is both a decision and a utility")
                for value in self.variables[name].values:
                    if not isinstance(value, Real):
                        raise InputError(f"utility {name!r} has the value {value!r}, not a number")

    @property
    def diagram(self) -> Diagram:
        return Diagram({name: tuple(v.parents) for name, v in self.variables.items()}, self.agents)

    @property
    def decisions(self) -> list[str]:
        """Those of every agent, including any that has been given a rule."""
        return decisions_of(self.agents)

    @property
    def free(self) -> list[str]:
        """The variables that have no table yet: decisions and reactions, parents first."""
        return [name for name in self.order if self.variables[name].table is None]

    def shape(self, names: Iterable[str]) -> tuple[int, ...]:
        """How many values each of `names` has."""
        return tuple(len(self.variables[name].values) for name in names)

    def rule_shape(self, name: str) -> tuple[int, int]:
        """The rows and columns of a table for `name`."""
        variable = self.variables[name]
        return math.prod(self.shape(variable.parents)), len(variable.values)

    def rows(self, name: str) -> Floats:
        """The table of `name`, with axes (configuration of the parents, value)."""
        table = self.variables[name].table
        if table is None:
            raise InputError(f"variable {name!r} has no table yet: give it a mechanism")
        return np.asarray(table)

    def payoffs(self, utility: str) -> Floats:
        """The values of `utility`, as numbers."""
        return np.array(self.variables[utility].values, dtype=float)

    def index(self, name: str, value: Value) -> int:
        values = self.variables[name].values
        if value not in values:
            raise InputError(f"variable {name!r} has no value {value!r}; it has {list(values)}")
        return values.index(value)

    def ancestors(self, names: Iterable[str], clamped: Iterable[str] = ()) -> list[str]:
        """`names` and what they depend on while `clamped` are held, parents first."""
        needed, held = set(names), set(clamped)
        for name in reversed(self.order):
            if name in needed and name not in held:
                needed.update(self.variables[name].parents)
        return [name for name in self.order if name in needed]

    def checked_rows(self, name: str, parents: Sequence[str], table: ArrayLike) -> Floats:
        """`table` as probabilities of `name` given `parents`, or an error that names the row."""
        return check_rows(name, self.shape(parents), len(self.variables[name].values), table)

    def intervene(self, mechanisms: Setting) -> World:
        """A new world with `mechanisms` replaced. A decision that gets one is no longer free."""
        return self.intervene_many([mechanisms])[0]

    def intervene_many(self, settings: Sequence[Setting]) -> list[World]:
        """A world for each setting. A mechanism that several share is checked once."""
        distinct = {(name, id(m)): m for setting in settings for name, m in setting.items()}
        built = {key: self._replaced(key[0], m) for key, m in distinct.items()}
        return [self._with({v: built[v, id(m)] for v, m in s.items()}) for s in settings]

    def _with(self, changed: Mapping[str, Variable]) -> World:
        world = copy.copy(self)  # the untouched variables need no second check
        vars(world)["variables"] = {**self.variables, **changed}
        position = {name: i for i, name in enumerate(self.order)}
        if any(position[p] >= position[name] for name, v in changed.items() for p in v.parents):
            vars(world)["order"] = world.diagram.order
        return world

    def with_uniform_rules(self) -> World:
        """A new world in which every free variable takes each of its values equally often."""
        shapes = {name: self.rule_shape(name) for name in self.free}
        return self.with_rules({name: np.full(s, 1 / s[1]) for name, s in shapes.items()})

    def with_rules(self, rules: Mapping[str, ArrayLike]) -> World:
        """A new world in which each of these variables has this table, over its usual parents."""
        tables = {}
        for name, rule in rules.items():
            parents = self.variables[name].parents
            tables[name] = Table(parents, self.checked_rows(name, parents, rule))
        return self.intervene(tables)

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            raise InputError(f"no parameter is named {name!r}; there are {list(self.parameters)}")
        return self.parameters[name]

    def _replaced(self, name: str, mechanism: Mechanism) -> Variable:
        for used in (name, *getattr(mechanism, "parents", ())):
            if used not in self.variables:
                raise InputError(f"no variable is named {used!r}")
        old = self.variables[name]
        match mechanism:
            case Constant(value):
                rows = np.zeros((1, len(old.values)))
                rows[0, self.index(name, value)] = 1
                return old.following((), rows)
            case Table():
                parents, table = mechanism.parents, mechanism.rows
                return old.following(parents, self.checked_rows(name, parents, table))
            case Random(seed):
                return old.following(old.parents, random_rows(seed, *self.rule_shape(name)))
            case Named(label, Real() as level) if self.parameter(label).variable == name:
                built = self.parameter(label).table(float(level))
                return old.following(old.parents, self.checked_rows(name, old.parents, built))
        raise InputError(f"variable {name!r} cannot take the mechanism {mechanism!r}")


def _check_words(name: str, variable: Variable) -> None:
    phrases, count = variable.phrases, len(variable.values)
    if not isinstance(variable.about, str):
        raise InputError(f"'about' of variable {name!r} must be text, not {variable.about!r}")
    if not phrases:
        return
    texts = isinstance(phrases, list | tuple) and all(isinstance(p, str) and p for p in phrases)
    fitting = len(phrases) == count or (variable.relabel and len(phrases) > count)
    if not (texts and fitting and len(set(phrases)) == len(phrases)):
        raise InputError(
            f"'phrases' of variable {name!r} must be a list of {count} different texts, "
            "one for each value"
        )


def random_rows(seed: int, configurations: int, size: int) -> Floats:
    """A function drawn uniformly from all functions of the parents, as a table."""
    return np.eye(size)[np.random.default_rng(seed).integers(size, size=configurations)]
