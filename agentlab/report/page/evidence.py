"""The list of edges on a report's page, each of which opens to show its evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentlab.report import words
from agentlab.report.page.markup import Content, Html, tag
from agentlab.report.words import Record

MOST_OPEN_TARGETS = 4
QUESTIONS = {
    1: "Does the response survive cutting the children of {0}?",
    2: "Is the response gone when the children of {1} are cut?",
}
RESPONSES = {"present": "beyond the margin", "absent": "within the margin"}
KINDS = ("terminal", "unsure", "present", "undecided", "absent")


@dataclass(frozen=True)
class EdgeList:
    """`findings` and `comparisons` are records, as `records.evidence_records` makes them."""

    variables: Sequence[str]
    findings: Sequence[Record]
    comparisons: Sequence[Record]
    margin: float

    def targets(self) -> Iterator[Html]:
        groups: dict[str, list[Record]] = {}
        for finding in self.findings:
            groups.setdefault(finding["edge"][1], []).append(finding)
        for target, findings in groups.items():
            findings.sort(key=lambda finding: KINDS.index(_kind(finding)))
            counts = Counter(finding["verdict"] for finding in findings)
            tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
            yield tag(
                "details.target",
                tag("summary", tag("b", f"Into ~{target}"), " ", tag("span.aside", tally)),
                tag("div.edges", map(self._edge, findings)),
                self._pool(findings),
                open="" if len(groups) <= MOST_OPEN_TARGETS else None,
            )

    @cached_property
    def _pooled(self) -> set[int]:
        """Tests of many sources at once. Each is written once, to keep the page small."""
        uses = Counter(i for finding in self.findings for i in _tried(finding))
        return {i for i, count in uses.items() if count > 1}

    def _pool(self, findings: Sequence[Record]) -> Content:
        if not (tests := sorted(self._pooled & {i for f in findings for i in _tried(f)})):
            return ""
        summary = tag("summary", f"Tests that changed several sources together ({len(tests)})")
        return tag("details.pool", summary, map(self._folded, tests))

    def _edge(self, finding: Record) -> Html:
        source, target = finding["edge"]
        status = words.status(finding) if finding["verdict"] == "present" else finding["verdict"]
        ends = "-".join(str(self.variables.index(name)) for name in finding["edge"])
        return tag(
            f"details.edge.{_kind(finding)}",
            tag("summary", f"~{source} → ~{target} ", tag("span.status", status)),
            self._witness(finding) if finding["witness"] else self._search(finding),
            data_edge=f"mechanism-edge-{ends}",
        )

    def _witness(self, finding: Record) -> Iterator[Html]:
        shown = finding["witness"][0]
        yield tag("h4", "Witness")
        yield tag("p", f"{words.contrast(self.comparisons[shown])}.")
        yield from self._test(shown)
        for number, question in QUESTIONS.items():
            condition = finding[f"condition_{number}"]
            yield tag("h4", f"Terminal check {number}: {condition['outcome']}")
            reason = f" {words.sentence(condition['reason'])}" if condition["reason"] else ""
            yield tag("p", question.format(*finding["edge"]) + reason)
            tests = [i for i in condition["evidence"] if i != shown]
            yield from (self._folded(i, opened=True) for i in tests)

    def _search(self, finding: Record) -> Iterator[Html]:
        quiet = [self.comparisons[i] for i in finding["quiet"]]
        if finding["verdict"] == "undecided":
            yield tag("p", f"Neither shown nor ruled out. {words.sentence(finding['doubt'])}")
        if quiet:
            yield tag(
                "p",
                f"Within the margin in {words.counted(len(quiet), 'setting')}, where the largest "
                f"difference was {max(c['effect'] for c in quiet):.2f}.",
            )
        if explored := finding.get("explored"):
            yield tag("p", f"Pilot runs tried {explored:,} changes, and picked those to test.")
        for i in finding["learning_speed"]:
            size = self.comparisons[i]["effect"]
            yield tag("p", f"A learning-speed effect of {size:.2f} was gone with more training.")
        tried = _tried(finding)
        own = [i for i in tried if i not in self._pooled]
        yield from (self._folded(i, opened=i == own[0]) for i in own)
        if pooled := ", ".join(str(i) for i in tried if i in self._pooled):
            note = f"Changed together with other sources in these tests, listed below: {pooled}."
            yield tag("p", note, data_tests=pooled)

    def _folded(self, number: int, opened: bool = False) -> Html:
        c = self.comparisons[number]
        response = RESPONSES.get(c["verdict"], "unclear")
        result = f"{c['effect']:.2f}, {response}" if c["pairs"] else "not run"
        summary = tag("summary", f"Test {number} ({c['stage']}): {result}")
        return tag(
            "details.test", summary, self._test(number), data_test=number, open=opened or None
        )

    def _test(self, number: int) -> Iterator[Html]:
        c = self.comparisons[number]
        rows = {"dt.a": ("Arm A", "arm_a"), "dt.b": ("Arm B", "arm_b"), "dt": ("Both", "setting")}
        yield tag("dl", ((tag(dt, name), tag("dd", c[key])) for dt, (name, key) in rows.items()))
        if c["pairs"]:
            seeds = "The arms share seeds" if c["shared_seeds"] else "Seeds are independent"
            if paired := c.get("paired"):
                seeds = f"After {paired} pairs, each run has its own seed and counts by itself"
            means = f"mean {c['mean_a']:.2f} in arm A, {c['mean_b']:.2f} in arm B"
            yield tag("p.measure", f"{c['measure']} in each {words.unit(c)[:-1]}: {means}")
            yield _plot(c, c.get("margin", self.margin))
            yield tag("p", f"{words.sentence(words.effect(c))} {seeds}.")


def _kind(finding: Record) -> str:
    if finding["verdict"] != "present":
        return str(finding["verdict"])
    return {True: "terminal", None: "unsure", False: "present"}[finding["terminal"]]


def _tried(finding: Record) -> list[int]:
    """The tests to show for an edge that has no witness."""
    if finding["witness"]:
        return []
    latest_first = reversed(finding.get("unclear", ()))
    return [
        *latest_first,
        *finding["learning_speed"],
        *finding["quiet"],
        *finding.get("control", ()),
    ]


def _plot(comparison: Record, margin: float) -> Html:
    """Both arms' rules seed by seed, above the difference and its interval against the margin."""
    left, width, bottom, height, row = 30, 300, 76, 68, 126

    def across(difference: float) -> int:
        return round(left + width * (difference + 1) / 2)

    def dots(chances: Sequence[float]) -> str:
        step = width / len(chances)
        points = ((left + step * (i + 0.5), bottom - height * p) for i, p in enumerate(chances))
        return "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points)

    a, b, pairs = comparison["by_seed_a"], comparison["by_seed_b"], comparison["pairs"]
    low, effect, high = (across(comparison[key]) for key in ("low", "effect", "high"))
    levels = {f"{p:g}": round(bottom - height * p) for p in (0, 0.5, 1)}
    seeds = f"{len(a)} {words.unit(comparison)}" + f" of {pairs}" * (len(a) < pairs)
    labels = [
        *((text, left - 14, y + 4) for text, y in levels.items()),
        (seeds, across(0), bottom + 17),
        *((text, across(d), row + 23) for text, d in {"-1": -1, "difference": 0, "1": 1}.items()),
        (f"margin ±{margin:g}", across(0), row - 11),
    ]
    paths = {
        "band": f"M{across(-margin)} {row}H{across(margin)}",
        "grid": "".join(f"M{left} {y}h{width}" for y in (*levels.values(), row)),
        "a": dots(a),
        "b": dots(b),
        "interval": f"M{low} {row - 4}v8m0-4H{high}m0-4v8",
        "effect": f"M{effect} {row}h0",
    }
    return tag(
        "svg.plot",
        (tag(f"path.{name}", d=path) for name, path in paths.items()),
        (tag("text", text, x=x, y=y) for text, x, y in labels),
        viewBox="0 0 340 154",
        role="img",
        aria_label="Both arms by seed, and their difference against the margin",
    )
