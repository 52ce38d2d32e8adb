"""Carry out a job of experiments on a system, and check all that comes back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import numpy as np

from agentlab.discovery.experiment import Experiment, describe_setting
from agentlab.errors import BrokenSystemError, InputError
from agentlab.model.values import as_array, as_indices
from agentlab.protocol import Extendable, Indices, Population, Setting, Settled, System, Value
from agentlab.runs.seeds import derive


def perform(system: System, job: Sequence[Sequence[Experiment]]) -> list[list[Indices]]:
    """Each group of the job shares an arm and seeds, so it settles once. All share an effort."""
    heads = [group[0] for group in job]
    if heads[0].effort > 1:
        with _blamed_on(heads[0]):
            system = cast(Extendable, system).longer(heads[0].effort)
    if settle_many := getattr(system, "settle_many", None):
        with _blamed_on(heads[0], batched_with=len(heads) - 1):
            populations = settle_many([(head.arm.mechanisms, head.seeds) for head in heads])
    else:
        populations = (_settle_each(system, head) for head in heads)
    return [
        [_observe(system, population, experiment) for experiment in group]
        for group, population in zip(job, populations, strict=True)
    ]


def _observe(system: System, population: Population, experiment: Experiment) -> Indices:
    read, contexts, episodes = experiment.read, experiment.contexts, experiment.episodes
    with _blamed_on(experiment):
        drawn = np.asarray(population.sample(read, contexts.do, episodes, experiment.noise))
        expected = (len(read), len(experiment.seeds), len(contexts), episodes)
        if drawn.shape != expected or drawn.dtype.kind not in "iu":
            raise InputError(
                f"expected indices of shape {expected}, got {drawn.dtype}{drawn.shape}"
            )
        for name, indices in zip(read, drawn, strict=True):
            if indices.min() < 0 or indices.max() >= len(system.variables[name]):
                raise InputError(f"{name!r} took an index outside its values")
    return drawn.astype(np.uint8, copy=False)


def _settle_each(system: System, experiment: Experiment) -> Population:
    mechanisms: Setting = experiment.arm.mechanisms
    with _blamed_on(experiment):
        members = [system.settle(dict(mechanisms), seed) for seed in experiment.seeds]
    return _Looped(system.variables, members)


@dataclass(frozen=True)
class _Looped:
    """A population made of systems that settle and sample one at a time."""

    variables: Mapping[str, Sequence[Value]]
    members: Sequence[Settled]

    def sample(self, read: Sequence[str], do: Mapping[str, Indices], n: int, seed: int) -> Indices:
        contexts = len(next(iter(do.values()), [0]))
        drawn = np.empty((len(read), len(self.members), contexts, n), dtype=np.uint8)
        for context in range(contexts):
            clamps = {name: self.variables[name][column[context]] for name, column in do.items()}
            for position, member in enumerate(self.members):
                samples = member.sample(dict(clamps), n, derive(seed, position))
                for name, value in clamps.items():
                    if name in samples and (as_array(samples[name]) != value).any():
                        self._indices(name, samples, n)  # a stray value is the better message
                        raise InputError(f"{name!r} ignored being clamped to {value!r}")
                drawn[:, position, context] = [self._indices(name, samples, n) for name in read]
        return drawn

    def _indices(self, name: str, samples: Mapping[str, object], n: int) -> Indices:
        if name not in samples:
            raise InputError(f"`sample` returned nothing for {name!r}")
        indices = as_indices(name, self.variables[name], cast(np.ndarray, samples[name]))
        if indices.shape != (n,):
            raise InputError(f"`sample` returned shape {indices.shape} for {name!r}, not ({n},)")
        return indices


@contextmanager
def _blamed_on(experiment: Experiment, batched_with: int = 0) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else f"it raised {error!r}"
        others = f", or in one of {batched_with} batched with it" if batched_with else ""
        raise broken(experiment, cause, others) from error


def broken(experiment: Experiment, cause: str, others: str = "") -> BrokenSystemError:
    setting = describe_setting(experiment.arm.mechanisms)
    return BrokenSystemError(
        f'the system failed in the experiment "{experiment.purpose}" '
        f"({setting}; first seed {experiment.seeds[0]}){others}: {cause}"
    )
