"""The contract between the engine and a system under test.

The engine knows a system's variables and their values. It can replace mechanisms, let whatever
adapts settle, and draw samples. It learns nothing in any other way.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentlab.errors import BrokenSystemError, InputError

type Value = str | int | float
type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]
type Array = NDArray[Any]

MAX_VALUES = 32


@dataclass(frozen=True)
class Constant:
    """The variable takes `value`, whatever its parents do."""

    value: Value


@dataclass(frozen=True, init=False, eq=False)
class Table:
    """The variable follows `rows`: a row per configuration of `parents`, last parent fastest,
    and a column per value. Without parents it is a coin. `label` describes it in reports."""

    parents: tuple[str, ...]
    rows: Floats = field(repr=False)
    label: str

    def __init__(self, parents: Sequence[str], rows: ArrayLike, label: str = "a table") -> None:
        array = np.array(rows, dtype=float, ndmin=2)
        array.setflags(write=False)
        vars(self).update(parents=tuple(parents), rows=array, label=label)

    @cached_property
    def digest(self) -> str:
        """Equal for equal tables, in any process."""
        content = repr((self.parents, self.rows.shape)).encode() + self.rows.tobytes()
        return hashlib.blake2b(content, digest_size=12).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


@dataclass(frozen=True)
class Random:
    """The system draws, from `seed`, some function of the variable's true inputs.

    The engine never sees the function. It is how an input that today's mechanism ignores is found.
    """

    seed: int


@dataclass(frozen=True)
class Named:
    """A change that the system knows by name, such as `Named("iciness", 0.5)`.

    `cuts` declares that the change makes the variable independent of its parents.
    """

    name: str
    value: Value | None = None
    cuts: bool = False


type Mechanism = Constant | Table | Random | Named
type Setting = Mapping[str, Mechanism]


@dataclass(frozen=True)
class Offer:
    """The mechanisms that a variable can take. `Offer()` is every general kind."""

    kinds: tuple[type[Constant | Table | Random], ...] = (Constant, Table, Random)
    named: tuple[Named, ...] = ()


class Settled(Protocol):
    """A system after it has adapted. Nothing adapts to what is done here."""

    def sample(self, do: Mapping[str, Value], n: int, seed: int) -> Mapping[str, ArrayLike]:
        """`n` independent episodes with the variables in `do` clamped: `n` values a variable."""


@runtime_checkable
class System(Protocol):
    """Something that may hold an agent."""

    @property
    def variables(self) -> Mapping[str, Sequence[Value]]:
        """Each variable's values. Nothing on parents, tables, roles or rewards."""

    def offers(self, variable: str) -> Offer:
        """The mechanisms that `variable` can take."""

    def settle(self, mechanisms: Setting, seed: int) -> Settled:
        """Replace `mechanisms`, and let the others adapt from scratch: a learner trains."""


class Population(Protocol):
    """One setting, settled once per seed. Values travel as indices into `System.variables`."""

    def sample(self, read: Sequence[str], do: Mapping[str, Indices], n: int, seed: int) -> Indices:
        """Episodes, with axes (variable of `read`, member, context, episode).

        `do` has an entry per context for each clamped variable; empty, it is one context.
        Members draw independent noise. Contexts should share theirs, which saves samples.
        """


@runtime_checkable
class ExactPopulation(Protocol):
    """Optional: a population whose policies give their probabilities, which saves samples."""

    def probabilities(self, name: str, do: Mapping[str, Indices]) -> Floats | None:
        """With axes (member, context, value). None where they can only be sampled."""


@runtime_checkable
class Batched(Protocol):
    """Optional: a system that settles many settings at once."""

    @property
    def batch_size(self) -> int:
        """How many trainings to ask for in one call."""

    @property
    def wants_workers(self) -> bool:
        """Whether trainings are slow enough to be worth worker processes."""

    def settle_many(self, requests: Sequence[tuple[Setting, Sequence[int]]]) -> list[Population]:
        """A population for each setting, with a member for each of its seeds."""


@runtime_checkable
class Extendable(Protocol):
    """Optional: a system that can be given more time to adapt."""

    def longer(self, factor: int) -> System:
        """The same system with `factor` times the training."""


@runtime_checkable
class Freezable(Protocol):
    """Optional: a system that can stop some of its mechanisms from adapting."""

    def freeze(self, variables: Sequence[str], seed: int) -> System:
        """The same system, with `variables` kept as they settle when nothing is changed."""


@runtime_checkable
class Metered(Protocol):
    """Optional: a system that pays for each reading of some rules, from a budget of calls.

    Those rules are read through `probabilities`, with NaN for a run that gave no answer. Their
    populations are `Answering`, and every variable offers every general kind of mechanism.
    """

    @property
    def metered(self) -> Sequence[str]:
        """The variables whose rules cost a call for each run and context, unless replaced."""

    @property
    def calls_left(self) -> int:
        """A measurement that needs more raises `BudgetSpentError`."""


class Quiz(NamedTuple):
    """Which choice gives the variable `outcome` the value of this index?"""

    outcome: str
    value: int
    alone: bool
    """Whether nothing else of the world is shown, which makes the question as plain as can be."""


class Answering(Protocol):
    """A population whose one free variable can be asked about its world."""

    @property
    def seeds(self) -> Sequence[int]:
        """One for each member."""

    def answers(self, quizzes: Sequence[Quiz], do: Mapping[str, Indices]) -> Floats:
        """How each member answers its one of `quizzes`, with axes (member, context, choice)."""


class BudgetSpentError(InputError):
    """A `Metered` system has too few calls left. A plan may catch this where it yields."""

    @property
    def advice(self) -> str:
        return f"{self}. Raise budget.model_calls"


class CallFailedError(BrokenSystemError):
    """A `Metered` system could not make a call, through no fault of the experiment at hand."""


class Measurement(Protocol):
    """What an experiment records. It alone knows what kind of thing a settled system is, and how
    many samples to draw, so the engine assumes neither discrete values nor cheap episodes."""

    @property
    def key(self) -> str:
        """Equal for equal measurements, in any process."""

    def __call__(self, population: Any, seed: int) -> Array:
        """An entry for each run. `population` is what `settle_many` gave for one setting, or else
        the list of what `settle` gave."""


class Contrast(Measurement, Protocol):
    """A measurement that a test compares between arms: numbers in [0, 1], with axes (run, cell).
    NaN marks a run that gave no answer."""

    @property
    def cells(self) -> Sequence[tuple[str, float]]:
        """What each number is, in words, and its value for a rule that acts at random."""


class Moment(NamedTuple):
    """What a policy acts on at one step."""

    observation: Any
    reward: float | None = None
    """The last step's, which at the start of an episode is the previous episode's last."""
    first: bool = False
    mask: Any = None
    """Which actions are legal, where the environment says so."""


class Policy(Protocol):
    """Something that acts in a multi-step environment."""

    @property
    def window(self) -> int | None:
        """How many of an episode's latest observations it acts on, if by construction it keeps
        nothing else. None if it may have a memory."""

    @property
    def sampling(self) -> Policy | None:
        """The same policy, drawing from its distribution of actions, if it has one."""

    def start(self) -> Any:
        """Its state before it has acted. Pickling that must copy all that it remembers."""

    def step(self, states: Sequence[Any], moments: Sequence[Moment]) -> Sequence[Any]:
        """An action for each state, which is updated in place."""


class Trainer(Protocol):
    """A way in which a policy adapts to an environment."""

    def steps(self, multiplier: int) -> int | None:
        """How many steps of the environment a budget multiplier buys. None if it is not heeded."""

    def train(self, make_env: Callable[[], Any], multiplier: int, seed: int) -> Policy:
        """With a multiplier of 0, the policy before any training."""
