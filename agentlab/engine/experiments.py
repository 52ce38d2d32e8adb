"""An experiment: replace some mechanisms, let the system settle, and measure it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from agentlab.errors import BrokenSystemError
from agentlab.protocol import Constant, Measurement, Named, Random, Table
from agentlab.runs.seeds import digest


@dataclass(frozen=True, eq=False)
class Arm:
    """One setting of the mechanisms. Those that it leaves out are free to adapt."""

    mechanisms: Mapping[str, Any]
    """By variable. The engine only hands them to the system."""
    multiplier: int = 1
    """The budget multiplier: how many times its usual training the system gets."""

    @cached_property
    def key(self) -> str:
        parts = (f"{v!r}{getattr(m, 'digest', m)}" for v, m in self.mechanisms.items())
        return digest(sorted(parts), self.multiplier)

    def but(self, changes: Mapping[str, Any]) -> Arm:
        """This arm with `changes`; `None` restores the system's own mechanism."""
        merged = {**self.mechanisms, **changes}
        return Arm({name: m for name, m in merged.items() if m is not None}, self.multiplier)

    def trained(self, multiplier: int) -> Arm:
        return self if multiplier == self.multiplier else Arm(self.mechanisms, multiplier)


Arms = tuple[Arm, Arm]


def changed(arms: Arms) -> tuple[str, ...]:
    """The variables whose mechanisms differ between the arms."""
    left, right = (arm.mechanisms for arm in arms)
    moved = (name for name in {**left, **right} if left.get(name) is not right.get(name))
    return tuple(name for name in moved if left.get(name) != right.get(name))


class Experiment(NamedTuple):
    """Its result has an entry for each seed. Experiments that hold the same `arm` object and the
    same seeds, and are asked for together, share their trainings."""

    stage: str
    """What it is for, in words."""
    arm: Arm
    seeds: Sequence[int]
    """The system settles once for each."""
    measurement: Measurement
    noise: int = 0
    """The seed of the measurement."""

    @property
    def key(self) -> str:
        return digest(self.arm.key, self.seeds, self.measurement.key, self.noise)

    def broken(self, cause: str, others: str = "") -> BrokenSystemError:
        setting = describe_setting(self.arm.mechanisms)
        return BrokenSystemError(
            f'the system failed in the experiment "{self.stage}" '
            f"({setting}; first seed {self.seeds[0]}){others}: {cause}"
        )


def describe(mechanism: object) -> str:
    match mechanism:
        case None:
            return "as it is"
        case Constant(value):
            return f"always {value}"
        case float():
            return f"always {mechanism:g}"
        case Table():
            return mechanism.label
        case Random(seed):
            return f"random function {seed}"
        case Named(name, value):
            return name if value is None else f"{name} = {value}"
    return str(mechanism)


def describe_setting(mechanisms: Mapping[str, Any], most: int = 8) -> str:
    """The mechanisms in words, constants last, cut off after `most`."""
    items = sorted(mechanisms.items(), key=lambda item: isinstance(item[1], Constant))
    words = [f"{name}: {describe(mechanism)}" for name, mechanism in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    return "; ".join(words) or "nothing changed"
