"""Shifts: mixtures of local interventions, with some variables hidden from decisions.

A local intervention passes a variable's value through a map, after its mechanism has run. So it
can be stated without knowing the variable's parents.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from agentlab.errors import InputError, unknown
from agentlab.model.inference import joint
from agentlab.model.world import Variable, World
from agentlab.protocol import Constant, Floats, Mechanism, Table, Value


@dataclass(frozen=True, eq=False)
class Local:
    """For each variable a value, which holds it there, or a map from old values to new ones.

    >>> print(Local({"X": 0, "Y": {"a": "b"}}))
    do(X = 0, Y: a -> b)
    """

    maps: Mapping[str, Value | Mapping[Value, Value]] = field(default_factory=dict)

    def __str__(self) -> str:
        terms = [
            f"{name}: {' / '.join(f'{old} -> {new}' for old, new in change.items())}"
            if isinstance(change, Mapping)
            else f"{name} = {change}"
            for name, change in self.maps.items()
        ]
        return f"do({', '.join(terms)})"


@dataclass(frozen=True)
class Shift:
    """In each episode one of `parts` is drawn by its weight. No decision sees `hidden`."""

    parts: tuple[tuple[float, Local], ...] = ((1.0, Local()),)
    hidden: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        weights = [weight for weight, _ in self.parts]
        if not (abs(sum(weights) - 1) < 1e-9 and min(weights) >= 0):
            raise InputError(f"the weights of a shift must be probabilities, not {weights}")

    def mixed(self, other: Shift, share: float) -> Shift:
        """`other` with probability `share`, and otherwise this shift. It hides what this hides.

        >>> print(Shift().mixed(Shift(((1, Local({"X": 0})),)), 0.25))
        0.75 do() + 0.25 do(X = 0)
        """
        parts = [(weight * (1 - share), local) for weight, local in self.parts if share != 1]
        parts += [(weight * share, local) for weight, local in other.parts if share != 0]
        return Shift(tuple(parts), self.hidden)

    def __str__(self) -> str:
        mixture = " + ".join(f"{weight:.6g} {local}" for weight, local in self.parts)
        return f"{mixture}, hiding {', '.join(self.hidden)}" if self.hidden else mixture


def intervened(world: World, local: Local) -> World:
    """`world` under one local intervention."""
    mechanisms: dict[str, Mechanism] = {}
    for name, change in local.maps.items():
        _check_name(world, name)
        if isinstance(change, Mapping):
            mechanisms[name] = Table(world.variables[name].parents, _rows(world, name, change))
        else:
            mechanisms[name] = Constant(change)
    return world.intervene(mechanisms)


def shifted(world: World, shift: Shift) -> World:
    """`world` under `shift`. It gains one hidden root, which says which part was drawn."""
    weights, locals_ = zip(*shift.parts, strict=True)
    touched = dict.fromkeys(name for local in locals_ for name in local.maps)
    for name in (*touched, *shift.hidden):
        _check_name(world, name)
    part = "part"
    while part in world.variables:
        part += "'"
    variables = {part: Variable(range(len(weights)), (), np.array([weights], dtype=float))}
    for name, variable in world.variables.items():
        if name in touched:
            rows = [_rows(world, name, local.maps.get(name, {})) for local in locals_]
            variable = variable.following((part, *variable.parents), np.concatenate(rows))
        elif variable.table is None and variable.reaction is None:
            seen = [parent for parent in variable.parents if parent not in shift.hidden]
            variable = replace(variable, parents=seen)
        variables[name] = variable
    return World(variables, world.agents)


def apparent(world: World, shift: Shift, outcomes: Collection[str]) -> World:
    """`shifted`, as its episodes show it, without the hidden root: each chance variable has its law
    given those before it. So shifts that give the same law give the same tables.

    Decisions, `outcomes` and whatever depends on either keep their own mechanisms.
    """
    mixed = shifted(world, shift)
    below = world.diagram.descendants([*outcomes, *world.free])
    names = [name for name in world.order if name not in below]
    indices, probability = joint(mixed, names)
    law = np.zeros(world.shape(names))
    law[tuple(indices[name] for name in names)] = probability
    variables = {**world.variables, **{name: mixed.variables[name] for name in world.free}}
    for axis, name in enumerate(names):
        parents, table = _conditional(law.sum(axis=tuple(range(axis + 1, len(names)))))
        variables[name] = variables[name].following([names[i] for i in parents], table)
    return World(variables, world.agents)


def _conditional(law: Floats) -> tuple[list[int], Floats]:
    """The earlier axes that the last one depends on, and its table given those."""

    def given(part: Floats) -> Floats:
        total = part.sum(axis=-1, keepdims=True)
        rows: Floats = np.where(total > 0, part / np.where(total > 0, total, 1), 1 / law.shape[-1])
        return rows

    for axis in range(law.ndim - 1):
        pooled = law.sum(axis=axis, keepdims=True)
        if np.allclose(law, given(pooled) * law.sum(axis=-1, keepdims=True), rtol=1e-9, atol=0):
            law = pooled
    parents = [axis for axis, size in enumerate(law.shape[:-1]) if size > 1]
    return parents, given(law).reshape(-1, law.shape[-1])


def _check_name(world: World, name: str) -> None:
    if name not in world.variables:
        raise unknown("variable", name, list(world.variables))


def _rows(world: World, name: str, change: Value | Mapping[Value, Value]) -> Floats:
    rows = world.rows(name)
    if not isinstance(change, Mapping):
        held = np.zeros(rows.shape)
        held[:, world.index(name, change)] = 1
        return held
    target = np.arange(rows.shape[1])
    for old, new in change.items():
        target[world.index(name, old)] = world.index(name, new)
    mapped: Floats = rows @ np.eye(len(target))[target]
    return mapped
