"""A sweep's estimates against each numeric swept key. Jobs that differ only in their seed are
pooled, and jobs that differ in anything else never are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentlab.report.sweep.outcomes import Estimate, Kind, Outcome, most_varied, telling
from agentlab.stats.rates import rate_interval

MOST_PANELS = 6
NAMES = ("job", "world", "policy", "learner", "experiment")
"""Keys whose values say what they are."""
POSITIVE = {"discover": "agent", "audit": "agent", "world_model": "model"}

type Curve = Mapping[float, Estimate]
"""By the key's value, in rising order."""


@dataclass(frozen=True)
class Curves:
    key: str
    panels: Mapping[str, Mapping[str, Curve]]
    """By what is estimated, and then by the other settings, in words."""
    left_out: int
    """How many further estimates there are."""

    @property
    def lines(self) -> list[str]:
        return list(dict.fromkeys(line for panel in self.panels.values() for line in panel))

    def kind(self, name: str) -> Kind:
        return next(e.kind for curve in self.panels[name].values() for e in curve.values())


def varied_keys(outcomes: Sequence[Outcome], with_seed: bool = False) -> list[str]:
    """Those in which jobs differ, but for `env` where it repeats `world`."""
    keys = dict.fromkeys(
        key for o in outcomes for key in o.swept if key != "env" or "world" not in o.swept
    )
    varied = (key for key in keys if len({str(o.swept.get(key)) for o in outcomes}) > 1)
    return [key for key in varied if with_seed or key != "seed"]


def grouped(outcomes: Sequence[Outcome], keys: Sequence[str]) -> dict[str, list[Outcome]]:
    """By their values of `keys`, in words."""
    groups = defaultdict(list)
    for outcome in outcomes:
        values = ((key, outcome.swept[key]) for key in keys if key in outcome.swept)
        groups[", ".join(str(v) if k in NAMES else f"{k}={v}" for k, v in values)].append(outcome)
    return groups


def all_curves(outcomes: Sequence[Outcome]) -> list[Curves]:
    varied, found = varied_keys(outcomes), []
    for key in varied:
        jobs = [o for o in outcomes if o.verdict != "failed" and _is_number(o.swept.get(key))]
        if len({job.swept[key] for job in jobs}) > 1:
            found.append(_curves(key, jobs, [other for other in varied if other != key]))
    return [curves for curves in found if curves.panels]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _curves(key: str, jobs: Sequence[Outcome], others: Sequence[str]) -> Curves:
    names = telling(jobs, len(jobs) * max(len(job.estimates) for job in jobs))
    # Where every job has the same verdict, a plot of it says nothing that the others do not.
    with_share = not names or len({job.verdict for job in jobs}) > 1
    lines = {
        line: _pooled(key, some, {*names}, with_share)
        for line, some in grouped(jobs, others).items()
    }
    points = [point for line in lines.values() for point in line.values()]
    shares = list(dict.fromkeys(n for p in points for n, e in p.items() if e.kind == "share"))
    rest = ({n: e for n, e in p.items() if e.kind != "share"} for p in points)
    shown = most_varied(rest, MOST_PANELS - len(shares))
    panels = {
        name: {
            line: curve
            for line, values in lines.items()
            if (curve := {x: point[name] for x, point in values.items() if name in point})
        }
        for name in (*shown, *shares)
    }
    return Curves(key, panels, len(names) - len(shown))


def _pooled(
    key: str, jobs: Sequence[Outcome], names: set[str], with_share: bool
) -> dict[float, dict[str, Estimate]]:
    samples: dict[float, dict[str, list[Estimate]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        point = samples[job.swept[key]]
        for name in filter(names.__contains__, job.estimates):
            point[name].append(job.estimates[name])
        if with_share and job.verdict != "not_run":
            found = float(job.verdict == (positive := POSITIVE[job.swept["job"]]))
            name = f"share with the verdict {positive}"
            point[name].append(Estimate("share", found, found, found))
    return {x: {name: pool(some) for name, some in samples[x].items()} for x in sorted(samples)}


def pool(estimates: Sequence[Estimate]) -> Estimate:
    kind, count = estimates[0].kind, sum(estimate.count for estimate in estimates)
    mean = sum(estimate.mean * estimate.count for estimate in estimates) / count
    if kind == "share":
        return Estimate(kind, mean, *rate_interval(round(mean * count), count), count)
    low, high = min(e.low for e in estimates), max(e.high for e in estimates)
    return Estimate(kind, mean, low, high, count)


def reversal(curve: Curve) -> tuple[float, float] | None:
    """Two values of the key: up to the first, every training's probability is on one side of one
    half, and from the second, on the other. In between, they are on neither."""
    sides = {x: int(e.low > 0.5) - int(e.high < 0.5) for x, e in curve.items()}
    signs = list(sides.values())
    if signs[0] * signs[-1] != -1 or signs != sorted(signs, reverse=signs[0] > 0):
        return None
    last = max(x for x, side in sides.items() if side == signs[0])
    return last, min(x for x, side in sides.items() if side == signs[-1])
