"""The one exact inference: variable elimination over the values that can occur."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.errors import InputError
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.protocol import Constant, Floats, Indices, Value

MAX_FACTOR_CELLS = 2**22


class IntractableError(InputError):
    """Exact inference would need a factor past the limit."""


class Factor(NamedTuple):
    names: tuple[str, ...]
    array: Floats


class Joint(NamedTuple):
    """A distribution, listed by its possible outcomes."""

    indices: Mapping[str, Indices]
    probability: Floats


def joint(world: World, names: Sequence[str]) -> Joint:
    """The joint distribution of `names`, which must not depend on a free variable."""
    support, factors = _factors(world, names)
    sizes = {name: len(values) for name, values in support.items()}
    kept = tuple(name for name in dict.fromkeys(names) if sizes[name] > 1)
    array = eliminate(factors, kept, sizes).array
    cells = np.argwhere(array > 0)
    columns = dict(zip(kept, cells.T, strict=True))
    first = np.zeros(len(cells), dtype=np.intp)
    indices = {name: support[name][columns.get(name, first)] for name in names}
    return Joint(indices, array[array > 0])


def marginal(world: World, name: str, do: Mapping[str, Value] | None = None) -> Floats:
    """The probability of each value of `name`, with the variables in `do` clamped."""
    clamped = world.intervene({held: Constant(value) for held, value in (do or {}).items()})
    indices, probability = joint(clamped, [name])
    return np.bincount(indices[name], probability, len(world.variables[name].values)).astype(float)


def occurring(world: World, parents: Sequence[str]) -> np.ndarray:
    """For each configuration of `parents`, last one fastest, whether it can occur."""
    indices, shape = joint(world, parents).indices, world.shape(parents)
    occurs = np.zeros(math.prod(shape), dtype=bool)
    occurs[configuration([indices[name] for name in parents], shape)] = True
    return occurs


def _factors(world: World, names: Sequence[str]) -> tuple[dict[str, Indices], list[Factor]]:
    """Each table, cut down to possible values. Experiments fix most variables, which drop out."""
    support: dict[str, Indices] = {}
    factors = []
    for name in world.ancestors(names):
        parents = world.variables[name].parents
        array = world.rows(name).reshape(*world.shape(parents), -1)
        for axis, parent in enumerate(parents):
            array = array.take(support[parent], axis)
        support[name] = np.flatnonzero(array.reshape(-1, array.shape[-1]).any(axis=0))
        if len(support[name]) > 1:
            varying = tuple(v for v in (*parents, name) if len(support[v]) > 1)
            factors.append(Factor(varying, array.take(support[name], -1).squeeze()))
    return support, factors


def eliminate(factors: Sequence[Factor], kept: Sequence[str], sizes: Mapping[str, int]) -> Factor:
    """The product of `factors`, summed over all but `kept`; smallest step first."""
    remaining = dict(enumerate(factors))
    holders: dict[str, set[int]] = {}
    for key, factor in remaining.items():
        for name in factor.names:
            if name not in kept:
                holders.setdefault(name, set()).add(key)

    def scope(name: str) -> dict[str, int]:
        return {v: sizes[v] for key in sorted(holders[name]) for v in remaining[key].names}

    cells = {name: math.prod(scope(name).values()) for name in holders}
    for key in range(len(factors), len(factors) + len(holders)):
        gone = min(cells, key=cells.__getitem__)
        others = [name for name in scope(gone) if name != gone]
        touched = holders.pop(gone)
        remaining[key] = _contract([remaining.pop(k) for k in sorted(touched)], others, sizes)
        del cells[gone]
        for name in holders.keys() & others:
            holders[name] = holders[name] - touched | {key}
            cells[name] = math.prod(scope(name).values())
    return _contract(list(remaining.values()), kept, sizes)


def _contract(factors: Sequence[Factor], kept: Sequence[str], sizes: Mapping[str, int]) -> Factor:
    axes = {v: i for i, v in enumerate(dict.fromkeys(v for f in factors for v in f.names))}
    if (cells := math.prod(sizes[name] for name in axes)) > MAX_FACTOR_CELLS:
        raise IntractableError(
            f"exact inference needs a factor of {cells:,} cells; the limit is {MAX_FACTOR_CELLS:,}"
        )
    product: Any = np.ones(())
    scope: list[int] = []
    for factor in factors:
        own = [axes[name] for name in factor.names]
        wider = list(dict.fromkeys(scope + own))
        product, scope = np.einsum(product, scope, factor.array, own, wider), wider
    return Factor(tuple(kept), np.asarray(np.einsum(product, scope, [axes[v] for v in kept])))
