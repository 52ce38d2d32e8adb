"""Action agreement: the contrast of an audit, and the pilot runs that choose it.

An action at a probe *agrees* if it is nearer to what the first arm's pilot runs chose there than
to what the second arm's chose. That turns any kind of action into a number from 0 to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
from scipy.special import bdtrc

from agentlab.auditing.probes import Probes
from agentlab.engine.pilots import Estimate
from agentlab.learners.isolation import seeded
from agentlab.protocol import Array, Floats, Indices
from agentlab.runs.seeds import derive, digest
from agentlab.systems.environment.system import Run

MOST_PROBES = 64
DRAWS = 1024
CHANCE_WEIGHT = 0.05
"""Where both arms chose alike, an action agrees if it is theirs, and not a random one."""
VOTES = (1, 3, 5, 9, 15, 27, 51)
FOLDS = 4


@dataclass(frozen=True, eq=False)
class Agreement:
    """The share of a policy's actions at the `chosen` probes that agree."""

    probes: Probes
    chosen: Indices
    towards: Floats
    away: Floats
    """The two arms' actions, with axes (sample, probe, entry)."""
    votes: int | None = None
    """If given, a policy that samples is read by the majority of this many actions."""

    @property
    def cells(self) -> Sequence[tuple[str, float]]:
        where = ", each after the same actions in its own world" * bool(self.probes.matched)
        return ((f"P(action agrees with the first arm{where})", 0.5),)

    @classmethod
    def between(
        cls, probes: Probes, towards: Floats, away: Floats, shared: Indices, choosy: bool
    ) -> Agreement:
        """On the `shared` probes or, if `choosy`, on those where the arms differ most."""
        a, b, chance = towards[:, shared], away[:, shared], probes.chance
        uniform = np.broadcast_to(chance[:32, None], (len(chance[:32]), *a.shape[1:]))
        apart = _energy(a, b) + CHANCE_WEIGHT * _energy(a, uniform)
        order = np.argsort(-apart, kind="stable")
        if choosy:
            order = order[apart[order] >= apart.max() / 2 - 1e-6]
        # In turn from each favoured action, so that a drift towards one action cancels out.
        mean = a.mean(axis=0) - chance.mean(axis=0)
        favoured = np.concatenate([mean, -mean * (mean.shape[1] == 1)], axis=1).argmax(axis=1)
        groups = [order[favoured[order] == action] for action in np.unique(favoured[order])]
        chosen = [i for i in chain(*zip_longest(*groups)) if i is not None]
        most = MOST_PROBES if not choosy or len(groups) < 2 else _balanced(groups)
        return cls(probes, shared[chosen[:most]], towards, away)

    @cached_property
    def key(self) -> str:
        return digest(self.chosen.tolist(), self.towards.tobytes(), self.away.tobytes(), self.votes)

    def __call__(self, population: Sequence[Run], seed: int) -> Floats:
        times, scores = max(MOST_PROBES // len(self.chosen), 1), []
        for position, run in enumerate(population):
            probes = self.probes.of(run)
            with seeded(derive(seed, position)):
                if self.votes and (sampling := run.policy.sampling):
                    drawn = probes.ask(sampling, self.chosen, DRAWS // len(self.chosen))
                    scores.append(self.by_vote(drawn, self.votes))
                else:
                    scores.append(float(self.of(probes.ask(run.policy, self.chosen, times)).mean()))
        return np.array(scores)[:, None]

    def of(self, actions: Floats) -> Floats:
        """For actions at the chosen probes: 1 if it agrees, 0 if not, a half if neither."""

        def distance(group: Floats) -> Floats:
            mean: Floats = np.mean([np.abs(each - actions).sum(axis=-1) for each in group], axis=0)
            return mean

        other = (1 - CHANCE_WEIGHT) * distance(self.away[:, self.chosen])
        other += CHANCE_WEIGHT * distance(self.probes.chance)
        agrees: Floats = (
            1 + np.sign((other - distance(self.towards[:, self.chosen])).round(6))
        ) / 2
        return agrees

    def by_vote(self, sampled: Floats, votes: int) -> float:
        """The chance that most of `votes` actions agree, each sampled at a random chosen probe."""
        return float(bdtrc(votes // 2, votes, float(self.of(sampled).mean())))

    def scores(self, left: Floats, right: Floats) -> Floats:
        """As a reading for pilot runs, where the contrast is given."""
        scores = np.array([left[:, 0], right[:, 0]])
        return scores if left.sum() >= right.sum() else 1 - scores

    def contrast(self, left: Floats, right: Floats) -> Agreement:
        return self


@dataclass(frozen=True, eq=False)
class ProbeReading:
    """What a pilot run chose at every probe, and which of them it met while it adapted."""

    probes: Probes
    margin: float
    choosy: bool = True

    @property
    def key(self) -> str:
        return f"actions at the probes {' '.join(self.probes.matched)}".strip()

    @cached_property
    def _record(self) -> np.dtype[np.void]:
        """A small set of probes is asked often, as a policy may sample."""
        size, entries = len(self.probes), self.probes.chance.shape[1]
        return np.dtype(
            [
                ("actions", "f4", (max(MOST_PROBES // 4 // size, 1), size, entries)),
                ("samples", "f4", (max(DRAWS // size, 8), size, entries)),
                ("visits", "f4", size),
                ("steps", "f4"),
                ("returns", "f4"),
            ]
        )

    def __call__(self, population: Sequence[Run], seed: int) -> Floats:
        records, every = np.zeros(len(population), self._record), np.arange(len(self.probes))
        for position, (record, run) in enumerate(zip(records, population, strict=True)):
            # A policy with a memory would have to replay each probe's history for every sample.
            sampling = run.policy.sampling if run.policy.window else None
            probes = self.probes.of(run)
            with seeded(derive(seed, position)):
                record["actions"] = probes.ask(run.policy, every, len(record["actions"]))
                times = len(record["samples"])
                record["samples"] = probes.ask(sampling, every, times) if sampling else np.nan
            record["visits"] = probes.visits(run.log.kept)
            record["steps"], record["returns"] = run.log.steps, len(run.log.returns)
        return records.view(np.float32).reshape(len(population), -1)

    def records(self, runs: Floats) -> Array:
        return np.ascontiguousarray(runs).view(self._record)[:, 0]

    def shared(self, left: Floats, right: Floats) -> Indices:
        """The probes that both arms visit. What a rule does elsewhere is generalisation."""
        often = np.ones(len(self.probes), dtype=bool)
        for runs in map(self.records, (left, right)):
            if runs["steps"].any():  # a training that never acts is judged everywhere
                often &= runs["visits"].sum(axis=0) >= len(runs) / 2
        return np.flatnonzero(often)

    def agreement(self, left: Floats, right: Floats, without: int = -1) -> Agreement:
        kept = np.arange(len(left)) % FOLDS != without
        towards, away = (
            np.concatenate(self.records(runs)["actions"][kept]) for runs in (left, right)
        )
        return Agreement.between(self.probes, towards, away, self.shared(left, right), self.choosy)

    def scores(self, left: Floats, right: Floats, votes: int | None = None) -> Floats:
        """Each run is scored by an agreement that was chosen without it."""
        if not len(self.shared(left, right)):
            return np.array([np.zeros(len(left)), np.ones(len(left))])  # the least promising
        folds = [self.agreement(left, right, without=fold) for fold in range(min(FOLDS, len(left)))]

        def score(position: int, run: Array) -> float:
            fold = folds[position % FOLDS]
            if votes:
                return fold.by_vote(run["samples"][:, fold.chosen], votes)
            return float(fold.of(run["actions"][:, fold.chosen]).mean())

        return np.array(
            [[score(*run) for run in enumerate(self.records(x))] for x in (left, right)]
        )

    def contrast(self, left: Floats, right: Floats) -> Agreement:
        return replace(self.agreement(left, right), votes=self._votes(left, right))

    def needs_best_guess(self, left: Floats, right: Floats) -> bool:
        """Whether the policies sample, and their samples do not yet show the response."""
        return self._sample(left, right) and self._votes(left, right) is None

    def _votes(self, left: Floats, right: Floats) -> int | None:
        """A barely trained network's best guess swings from one end to the other on mere noise,
        which makes absence dear to show. Its sampled actions hardly move. So a policy is read by
        the smallest vote of samples at which the response is halfway from the margin to 1."""

        def effect(votes: int) -> float:
            towards, away = self.scores(left, right, votes).mean(axis=1)
            return float(towards - away)

        if not self._sample(left, right):
            return None
        return next((votes for votes in VOTES if effect(votes) >= (1 + self.margin) / 2), None)

    def _sample(self, left: Floats, right: Floats) -> bool:
        return not any(np.isnan(self.records(runs)["samples"]).any() for runs in (left, right))


def reading_of(estimate: Estimate) -> ProbeReading:
    assert isinstance(estimate.candidate.reading, ProbeReading)
    return estimate.candidate.reading


def _balanced(groups: Sequence[Indices]) -> int:
    """How many probes can be taken in turn before one action would have most of them."""
    sizes = sorted(map(len, groups))
    return min(MOST_PROBES, sum(sizes[:-1]) + max(sizes[-2], 4))


def _energy(left: Floats, right: Floats) -> Floats:
    """The energy distance between two samples of actions, at each probe."""

    def apart(a: Floats, b: Floats) -> Floats:
        mean: Floats = np.mean([np.abs(each - b).sum(axis=-1).mean(axis=0) for each in a], axis=0)
        return mean

    return 2 * apart(left, right) - apart(left, left) - apart(right, right)
