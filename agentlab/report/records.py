"""Evidence as plain data, for `report.json` and the table of experiments."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agentlab.engine.experiments import describe, describe_setting
from agentlab.engine.findings import Condition, Finding
from agentlab.engine.tester import Evidence
from agentlab.stats.betting import Verdict

if TYPE_CHECKING:
    import pandas as pd

type Record = dict[str, Any]

COLUMNS = [
    *("stage", "source", "target", "verdict", "effect", "low", "high", "level", "pairs"),
    *("effort", "shared_seeds", "measure", "mean_a", "mean_b", "arm_a", "arm_b", "setting"),
    "margin",
]


SEEDS_KEPT = 100


def table(rows: Sequence[Record]) -> pd.DataFrame:
    import pandas as pd

    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.astype({"pairs": "Int64", "effort": "Int64", "shared_seeds": "boolean"})


def evidence_records(
    findings: Sequence[Finding], evidence: Sequence[Evidence]
) -> dict[str, list[Record]]:
    """A report's `findings` and `comparisons`. A finding cites comparisons by position."""
    rows = {test: position for position, test in enumerate(evidence)}
    return {
        "findings": [_finding(finding, rows) for finding in findings],
        "comparisons": [_comparison(test) for test in evidence],
    }


def edge_records(findings: Sequence[Finding]) -> dict[str, list[list[str]]]:
    return {
        "mechanism_edges": [[f.source, f.target] for f in findings if f.witness],
        "terminal_edges": [[f.source, f.target] for f in findings if f.terminal],
        "undecided": [[f.source, f.target] for f in findings if f.terminal is None],
    }


def _comparison(evidence: Evidence) -> Record:
    comparison, scores = evidence.comparison, evidence.scores[:, :, evidence.cell].astype(float)
    sources, shared = comparison.sources, comparison.arms[0].mechanisms
    arm_a, arm_b = (
        "; ".join(f"{name}: {describe(arm.mechanisms.get(name))}" for name in sources)
        or f"training times {arm.multiplier}"
        for arm in comparison.arms
    )
    numbers = (evidence.effect, *evidence.interval, *scores.mean(axis=1))
    names = ("effect", "low", "high", "mean_a", "mean_b")
    by_seed_a, by_seed_b = scores[:, :SEEDS_KEPT].round(3).tolist()
    return {
        "stage": comparison.stage,
        "source": ", ".join(sources),
        "target": comparison.target,
        "verdict": str(evidence.verdict),
        "level": evidence.level,
        "margin": round(evidence.margin, 4),
        "pairs": evidence.pairs,
        "effort": comparison.multiplier,
        "shared_seeds": comparison.shared_seeds and evidence.paired is None,
        "paired": evidence.paired,
        "arm_a": arm_a,
        "arm_b": arm_b,
        "setting": describe_setting(
            {v: shared[v] for v in shared if v not in sources}, len(shared)
        ),
        **{name: round(float(x), 4) for name, x in zip(names, numbers, strict=True)},
        "measure": comparison.contrast.cells[evidence.cell][0],
        "by_seed_a": by_seed_a,
        "by_seed_b": by_seed_b,
    }


def _finding(finding: Finding, rows: Mapping[Evidence, int]) -> Record:
    def cite(*evidence: Evidence | None) -> list[int]:
        return [rows[test] for test in evidence if test]

    def condition(c: Condition) -> Record:
        return {"outcome": str(c.outcome), "reason": c.reason, "evidence": cite(*c.evidence)}

    undecided = finding.verdict is Verdict.UNDECIDED
    return {
        "edge": [finding.source, finding.target],
        "verdict": str(finding.verdict),
        "terminal": finding.terminal,
        "witness": cite(finding.witness),
        "quiet": cite(*finding.absent),
        "explored": finding.explored,
        "unclear": cite(*finding.unclear) if undecided else [],
        "doubt": finding.why_undecided if undecided else "",
        "learning_speed": cite(finding.learning_speed),
        "control": cite(*finding.control),
        "condition_1": condition(finding.survives),
        "condition_2": condition(finding.vanishes),
    }
