"""The list of edges on a report's page, each of which opens to show its evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentlab.report import words
from agentlab.report.page.evidence_plot import EvidencePlot
from agentlab.report.page.parts import Section, Table
from agentlab.report.words import Record

KINDS = ("terminal", "unsure", "present", "undecided", "absent", "untested")


@dataclass(frozen=True)
class ListedEdge:
    source: str
    target: str
    id: str
    """That of its arrow."""
    kind: str
    status: str
    finding: Record | None = None
    why_untested: str = ""

    @property
    def verdict(self) -> str:
        return self.finding["verdict"] if self.finding else self.status

    @property
    def tried(self) -> list[int]:
        """The tests to show for an edge that has no witness."""
        if not self.finding or self.finding["witness"]:
            return []
        return [
            *reversed(self.finding.get("unclear", ())),
            *self.finding["learning_speed"],
            *self.finding["quiet"],
            *self.finding.get("control", ()),
        ]


@dataclass(frozen=True)
class EdgeList:
    """A section's records, as `records.evidence_records` makes them, sorted for the template."""

    section: Section

    @cached_property
    def tests(self) -> list[Record]:
        return words.in_units(self.section.comparisons, self.section.unit)

    @cached_property
    def edges(self) -> list[ListedEdge]:
        index = {name: i for i, name in enumerate(self.section.variables)}

        def ends(source: str, target: str) -> tuple[str, str, str]:
            return source, target, f"mechanism-edge-{index[source]}-{index[target]}"

        tested = (
            ListedEdge(*ends(*f["edge"]), _kind(f), _status(f), f) for f in self.section.findings
        )
        untested = (
            ListedEdge(*ends(*edge), "untested", "not tested", why_untested=why)
            for edge, why in self.section.untested.items()
        )
        return [*tested, *untested]

    @cached_property
    def by_target(self) -> Mapping[str, list[ListedEdge]]:
        groups: dict[str, list[ListedEdge]] = {edge.target: [] for edge in self.edges}
        for edge in sorted(self.edges, key=lambda edge: KINDS.index(edge.kind)):
            groups[edge.target].append(edge)
        return groups

    @cached_property
    def ids(self) -> set[str]:
        return {edge.id for edge in self.edges}.union(*self.section.remarks.values())

    @cached_property
    def pooled(self) -> set[int]:
        """Tests of many sources at once. Each is written once, to keep the page small."""
        uses = Counter(i for edge in self.edges for i in edge.tried)
        return {i for i, count in uses.items() if count > 1}

    def pool(self, edges: Sequence[ListedEdge]) -> list[int]:
        return sorted(self.pooled & {i for edge in edges for i in edge.tried})

    def tally(self, edges: Sequence[ListedEdge]) -> str:
        counts = Counter(edge.verdict for edge in edges)
        return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())

    def detour(self, edge: ListedEdge) -> str:
        return words.detour(edge.source, edge.target, self._present)

    @cached_property
    def _present(self) -> list[Sequence[str]]:
        return [finding["edge"] for finding in self.section.findings if finding["witness"]]

    def plot(self, test: Record) -> EvidencePlot:
        return EvidencePlot(test, test.get("margin", self.section.margin))

    def table(self, titled: bool) -> Table:
        """`titled` tells it from those of other sections."""
        columns = ("edge", "result", "difference", "low", "high", "margin", "pairs")
        rows = [(f"~{e.source} → ~{e.target}", e.status, *self._numbers(e)) for e in self.edges]
        note = (
            "The numbers are those of the test that showed the edge, or else of the one with the "
            "largest difference. Its interval runs from low to high."
        )
        caption = "Table of mechanism edges" + f" ({self.section.title})" * titled
        return Table(caption, columns, rows, folded=True, note=note)

    def _numbers(self, edge: ListedEdge) -> list[object]:
        finding = edge.finding or {}
        cited = finding.get("witness") or finding.get("unclear") or finding.get("quiet", ())
        if not (run := [self.tests[i] for i in cited if self.tests[i]["pairs"]]):
            return [None] * 5
        test = max(run, key=lambda test: test["effect"])
        return [test["effect"], test["low"], test["high"], self.plot(test).margin, test["pairs"]]


def _kind(finding: Record) -> str:
    if finding["verdict"] != "present":
        return str(finding["verdict"])
    return {True: "terminal", None: "unsure", False: "present"}[finding["terminal"]]


def _status(finding: Record) -> str:
    return words.status(finding) if finding["verdict"] == "present" else str(finding["verdict"])
