"""What each job of a sweep found, and the table of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import pandas as pd

from agentlab.report.words import Record

COUNTS = ("n_agents", "n_undecided", "trainings")
COLUMNS = ("status", "error", "verdict", *COUNTS, "seconds", "run_dir", "job_dir", "terminal_edges")
MOST_ESTIMATES = 200
"""In the table. One rule can have thousands of probabilities."""
AUDIT_TESTS = {"verdict": "with_training", "verdict_frozen": "frozen"}

Kind = Literal["rule", "return", "width", "share"]


@dataclass(frozen=True)
class Estimate:
    kind: Kind
    mean: float
    low: float
    high: float
    count: int = 1
    """How many trainings, episodes or jobs it is the mean of."""
    implied: bool = False
    """The first value of a variable that has two: the other's probability says as much."""


@dataclass(frozen=True)
class Outcome:
    swept: Mapping[str, Any]
    """The job's kind, its world or policy, and its value of each swept key."""
    folder: Path
    row: Mapping[str, Any]
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    settings: Record = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, swept: Record, folder: Path, row: Record, report: Record | None) -> Outcome:
        """`row` says how the job ended, and `report` is None if it failed."""
        row = {key: row[key] for key in ("status", "error", "seconds") if key in row}
        if report is None:
            return cls(swept, folder, row)
        found, estimates = {**row, **_findings(report)}, dict(_estimates(report))
        return cls(swept, folder, found, estimates, report["settings"], report["versions"])

    @property
    def verdict(self) -> str:
        return str(self.shown("verdict")) if self.row["status"] == "ok" else "failed"

    def shown(self, column: str) -> Any:
        """A cell as readers are told it: an audit's test that was not run is not undecided."""
        test, only = AUDIT_TESTS.get(column), self.settings.get("only")
        skipped = self.swept["job"] == "audit" and test and only not in (None, test)
        return "not_run" if skipped else self.row.get(column)

    @property
    def job_dir(self) -> str:
        """Relative to the sweep's folder."""
        return "/".join(self.folder.parts[-2:])


def _findings(report: Record) -> dict[str, Any]:
    copied = ("verdict", "trainings", "queries", "model_calls")
    row = {key: report[key] for key in copied if key in report}
    if verdicts := report.get("verdicts"):
        row |= {"verdict": verdicts["with_training"], "verdict_frozen": verdicts["frozen"]}
        row["n_agents"] = int(row["verdict"] == "agent")
    for name, goal in (report.get("goals") or {}).items():
        row[f"goal {name}"] = goal["verdict"]
        row |= {f"goal {name} {key}": goal[key] for key in ("direction", "terminal")}
    if "agents" in report:
        row["n_agents"] = len(report["agents"])
    if "undecided" in report:
        row["n_undecided"] = len(report["undecided"])
    if "terminal_edges" in report:
        row["terminal_edges"] = "; ".join(f"~{a} -> ~{b}" for a, b in report["terminal_edges"])
    return row


def _estimates(report: Record) -> Iterator[tuple[str, Estimate]]:
    for name, rule in report.get("rules", {}).items():
        values = report["variables"][name]
        for row, context in enumerate(rule["contexts"]):
            given = ", ".join(f"{p} = {v}" for p, v in zip(rule["parents"], context, strict=True))
            for column, value in enumerate(values):
                mean, low, high = (rule[key][row][column] for key in ("mean", "lowest", "highest"))
                estimate = Estimate(
                    "rule", mean, low, high, rule["seeds"], len(values) == 2 and column == 0
                )
                yield f"P({name} = {value}{' | ' if given else ''}{given})", estimate
    for own in report.get("returns", [])[:1]:
        estimate = Estimate("return", own["mean"], own["low"], own["high"], own["episodes"])
        yield "mean_return", estimate
    if entries := report.get("entries"):
        width = round(fmean(entry["high"] - entry["low"] for entry in entries), 4)
        yield "interval_width", Estimate("width", width, width, width)


def most_varied(estimates: Iterable[Mapping[str, Estimate]], most: int) -> list[str]:
    """The names of the `most` whose means differ most, in the order in which they come. Of two
    that differ alike, the larger says more: it is what a rule does, not what it never does."""
    means = defaultdict(list)
    for some in estimates:
        for name, estimate in some.items():
            means[name].append(estimate.mean)
    rank = {name: (round(max(m) - min(m), 2), max(m)) for name, m in means.items()}
    kept = set(sorted(rank, key=rank.__getitem__, reverse=True)[:most])
    return [name for name in means if name in kept]


def summary_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    names = most_varied((outcome.estimates for outcome in outcomes), MOST_ESTIMATES)
    rows = []
    for outcome in outcomes:
        rows.append({**outcome.row, "run_dir": str(outcome.folder), "job_dir": outcome.job_dir})
        for name in filter(outcome.estimates.__contains__, names):
            rows[-1][name] = (estimate := outcome.estimates[name]).mean
            if estimate.kind != "width":
                rows[-1] |= {f"{name} low": estimate.low, f"{name} high": estimate.high}
    columns = list(dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)]))
    found = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(COUNTS, "Int64"))
    swept = pd.DataFrame([outcome.swept for outcome in outcomes], dtype=object).convert_dtypes()
    return pd.concat([swept, found], axis=1)


def telling(outcomes: Sequence[Outcome], most: int) -> list[str]:
    """The few estimates that a reader is shown first."""
    shown = ({n: e for n, e in o.estimates.items() if not e.implied} for o in outcomes)
    return most_varied(shown, most)
