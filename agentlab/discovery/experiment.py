"""An experiment: replace some mechanisms, let the system settle, clamp some variables, watch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from agentlab.protocol import Constant, Indices, Mechanism, Named, Random, Setting, Table
from agentlab.runs.seeds import digest


@dataclass(frozen=True, eq=False)
class Arm:
    """One setting of the mechanisms. Those that it leaves out are free to adapt."""

    mechanisms: Setting

    @cached_property
    def key(self) -> str:
        items = sorted(self.mechanisms.items())
        return digest([(v, m.digest if isinstance(m, Table) else m) for v, m in items])

    def but(self, changes: Mapping[str, Mechanism | None]) -> Arm:
        """This arm with `changes`; `None` restores the system's own mechanism."""
        merged = {**self.mechanisms, **changes}
        return Arm({name: m for name, m in merged.items() if m is not None})


@dataclass(frozen=True, eq=False)
class Contexts:
    """Clamps to try one after another: `indices` has axes (context, variable of `names`)."""

    names: tuple[str, ...] = ()
    indices: Indices = field(default_factory=lambda: np.zeros((1, 0), dtype=np.intp))

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def key(self) -> str:
        return digest(self.names, self.indices.astype(np.uint8).tobytes())

    @property
    def do(self) -> dict[str, Indices]:
        return dict(zip(self.names, self.indices.T, strict=True))


@dataclass(frozen=True, eq=False)
class Experiment:
    """Its result is value indices with axes (variable of `read`, seed, context, episode)."""

    purpose: str
    arm: Arm
    seeds: tuple[int, ...]
    """The system settles once for each."""
    read: tuple[str, ...]
    contexts: Contexts
    episodes: int
    noise: int
    """The seed of the episodes."""
    effort: int = 1
    """The multiple of its usual training that the system gets."""

    @cached_property
    def key(self) -> str:
        plan = (self.seeds, self.read, self.episodes, self.noise, self.effort)
        return digest(self.arm.key, self.contexts.key, plan)


def describe(mechanism: Mechanism | None) -> str:
    match mechanism:
        case Constant(value):
            return f"always {value}"
        case Table():
            return mechanism.label
        case Random(seed):
            return f"random function {seed}"
        case Named(name, value):
            return name if value is None else f"{name} = {value}"
    return "as it is"


def describe_setting(mechanisms: Setting, most: int = 8) -> str:
    """The mechanisms in words, constants last, cut off after `most`."""
    items = sorted(mechanisms.items(), key=lambda item: isinstance(item[1], Constant))
    words = [f"{name}: {describe(mechanism)}" for name, mechanism in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    return "; ".join(words) or "nothing changed"
