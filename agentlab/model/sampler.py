"""The one sampler: ancestral sampling of a world, vectorised over any axes."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.model.values import as_array, as_indices, configuration
from agentlab.model.world import World, random_rows
from agentlab.protocol import Array, Constant, Floats, Indices, Mechanism, Random, Table, Value


def sample(
    world: World,
    read: Iterable[str],
    do: Mapping[str, Indices],
    shape: tuple[int, ...],
    stream: Callable[[str], np.random.Generator],
    rules: Mapping[str, Floats] | None = None,
) -> dict[str, Indices]:
    """Value indices of `read` and of all that they depend on.

    A variable draws noise of `shape` from `stream(name)`. The results broadcast against that and
    `do`, but are not expanded. `rules` gives each member of a population its own table for a free
    variable, with axes (member, configuration, value); the members run along the first axis.
    """
    drawn: dict[str, Indices] = {}
    for name in world.ancestors(read, clamped=do):
        if name in do:
            drawn[name] = do[name]
            continue
        parents = world.variables[name].parents
        row = configuration([drawn[parent] for parent in parents], world.shape(parents))
        if rules and name in rules:
            member = np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))
            drawn[name] = _choose(rules[name][member, row], stream(name).random(shape))
        elif (rows := world.rows(name)).max(axis=1).min() == 1:
            drawn[name] = rows.argmax(axis=1)[row]
        else:
            drawn[name] = _choose(rows[row], stream(name).random(shape))
    return drawn


def _choose(probabilities: Floats, uniforms: Floats) -> Indices:
    cumulative = probabilities.cumsum(axis=-1, dtype=float)
    cumulative /= cumulative[..., -1:]  # so that rounding never picks a value of probability 0
    chosen = np.zeros(np.broadcast_shapes(cumulative.shape[:-1], uniforms.shape), dtype=np.intp)
    for column in range(cumulative.shape[-1] - 1):
        chosen += uniforms >= cumulative[..., column]
    return chosen


def draw(
    mechanism: Mechanism,
    name: str,
    inputs: Sequence[str],
    variables: Mapping[str, Sequence[Value]],
    samples: Mapping[str, ArrayLike],
    n: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """`n` values of `name` under a `Constant`, `Table` or `Random`: for writing a `System`.

    `inputs` are the variables that `name` can truly depend on, and `samples` holds the values
    drawn so far.

    >>> variables = {"D": ["left", "right"], "X": [0, 1]}
    >>> swap = Table(["D"], [[0, 1], [1, 0]])
    >>> draw(swap, "X", ["D"], variables, {"D": ["left", "right"]}, 2, np.random.default_rng(0))
    array([1, 0])
    """
    values = as_array(variables[name])
    # Drawn whether needed or not, so that later variables get the same noise in both arms.
    uniforms = rng.random(n)
    match mechanism:
        case Constant(value):
            return np.full(n, value, dtype=values.dtype)
        case Table():
            parents, rows = mechanism.parents, mechanism.rows
        case Random(seed):
            parents = tuple(inputs)
            rows = random_rows(
                seed, int(np.prod([len(variables[p]) for p in parents])), len(values)
            )
        case _:
            raise InputError(f"only the system knows what {mechanism!r} does to {name!r}")
    indices = [as_indices(parent, variables[parent], samples[parent]) for parent in parents]
    row = configuration(indices, [len(variables[parent]) for parent in parents])
    drawn: Array = values[_choose(rows[row], uniforms)]
    return drawn
