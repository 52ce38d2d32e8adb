"""Evidence as plain data, for `report.json` and the table of experiments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from agentlab.discovery.experiment import describe, describe_setting
from agentlab.discovery.findings import Condition, Finding
from agentlab.discovery.tester import Evidence
from agentlab.protocol import Value
from agentlab.stats.betting import Verdict

if TYPE_CHECKING:
    import pandas as pd

Values: TypeAlias = Mapping[str, Sequence[Value]]
Record: TypeAlias = dict[str, Any]

COLUMNS = [
    *("stage", "source", "target", "verdict", "effect", "low", "high", "level", "pairs"),
    *("effort", "shared_seeds", "measure", "mean_a", "mean_b", "arm_a", "arm_b", "setting"),
]


SEEDS_KEPT = 100


def table(rows: Sequence[Record]) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.astype({"pairs": "Int64", "effort": "Int64", "shared_seeds": "boolean"})


def evidence_records(
    findings: Sequence[Finding], evidence: Sequence[Evidence], values: Values
) -> dict[str, list[Record]]:
    """A report's `findings` and `comparisons`. A finding cites comparisons by position."""
    rows = {id(e.comparison): i for i, e in enumerate(evidence)}
    return {
        "findings": [_finding(f, rows, _unclear(f, evidence)) for f in findings],
        "comparisons": [_comparison(e, values) for e in evidence],
    }


def _comparison(evidence: Evidence, values: Values) -> Record:
    comparison = evidence.comparison
    sources = comparison.sources
    left, right = (arm.mechanisms for arm in comparison.arms)
    record: Record = {
        "stage": comparison.stage,
        "source": ", ".join(sources),
        "target": comparison.target,
        "verdict": str(evidence.verdict),
        "level": evidence.level,
        "pairs": evidence.pairs,
        "effort": comparison.effort,
        "shared_seeds": comparison.shared_seeds,
        "arm_a": "; ".join(f"{name}: {describe(left.get(name))}" for name in sources),
        "arm_b": "; ".join(f"{name}: {describe(right.get(name))}" for name in sources),
        "setting": describe_setting({v: m for v, m in left.items() if v not in sources}, len(left)),
    }
    if evidence.pairs:
        means = evidence.chances[:, :, evidence.cell].mean(axis=1)
        numbers = (evidence.effect, *evidence.interval, *means)
        names = ("effect", "low", "high", "mean_a", "mean_b")
        record |= {name: round(float(x), 4) for name, x in zip(names, numbers, strict=True)}
        record["measure"] = _measure(evidence, values)
        by_seed = evidence.chances[:, :SEEDS_KEPT, evidence.cell].astype(float).round(3)
        record["by_seed_a"], record["by_seed_b"] = by_seed.tolist()
    return record


def _measure(evidence: Evidence, values: Values) -> str:
    """The probability that differed most between the arms, such as `P(D = right | O = 1)`."""
    comparison = evidence.comparison
    context, contrast = divmod(evidence.cell, len(comparison.contrasts))
    chosen = [str(values[comparison.target][i]) for i in sorted(comparison.contrasts[contrast])]
    event = f"= {chosen[0]}" if len(chosen) == 1 else f"in {{{', '.join(chosen)}}}"
    if len(chosen) > 3:
        event = f"is one of {len(chosen)} values, such as {chosen[-1]}"
    given = [f"{v} = {values[v][column[context]]}" for v, column in comparison.contexts.do.items()]
    condition = f" | {', '.join(given)}" if given else ""
    return f"P({comparison.target} {event}{condition})"


def _unclear(finding: Finding, evidence: Sequence[Evidence]) -> list[Evidence]:
    """The tests of an undecided edge that settled nothing about it."""
    if finding.verdict is not Verdict.UNDECIDED:
        return []
    cited = {e.comparison for e in (*finding.quiet, finding.learning_speed) if e}
    own = (e for e in evidence if e.comparison.target == finding.target)
    return [e for e in own if finding.source in e.comparison.sources and e.comparison not in cited]


def _finding(finding: Finding, rows: Mapping[int, int], unclear: Sequence[Evidence]) -> Record:
    def cite(*evidence: Evidence | None) -> list[int]:
        return [rows[id(e.comparison)] for e in evidence if e]

    def condition(c: Condition) -> Record:
        return {"outcome": str(c.outcome), "reason": c.reason, "evidence": cite(*c.evidence)}

    undecided = finding.verdict is Verdict.UNDECIDED
    return {
        "edge": [finding.source, finding.target],
        "verdict": str(finding.verdict),
        "terminal": finding.terminal,
        "witness": cite(finding.witness),
        "quiet": cite(*finding.quiet),
        "unclear": cite(*unclear),
        "doubt": (finding.doubt or "no setting could be tried") if undecided else "",
        "learning_speed": cite(finding.learning_speed),
        "condition_1": condition(finding.survives),
        "condition_2": condition(finding.vanishes),
    }
