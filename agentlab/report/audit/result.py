"""The result of `audit`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agentlab.model.graphs import Edge, MechanisedGraph
from agentlab.report import records
from agentlab.report.audit import goal_page, goal_words
from agentlab.report.audit import methods as audit_methods
from agentlab.report.audit import words as audit_words
from agentlab.report.drawing.pictures import Picture, mechanised_picture
from agentlab.report.figures import COLOURS, plot
from agentlab.report.page.page import Page, Plot, Section, Table
from agentlab.report.result import PAGE, VERDICT, Result
from agentlab.report.tables import write_csv
from agentlab.runs.folder import write_bytes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

RETURNS = ("intervention", "mean", "low", "high", "episodes")
RETURNS_NOTE = (
    "Each row is one change to the environment, with the checkpoint as it is. Blue is the "
    "unchanged environment, orange a changed one, and grey random actions. Mirrored or permuted: "
    "each action has another's effect. Cut off: actions are replaced by random ones, or the reward "
    "by 0. Noisy or stuck: it is shown an earlier observation. A change of the reward alters only "
    "what the policy is told, since the return is always in the true reward."
)


class Audit(Result):
    """What the checkpoint pursues, the two verdicts, and their evidence. Print it for the words."""

    FILES = (
        *(VERDICT, "experiments.csv", "returns.csv", "returns.png", "goals.png", PAGE),
        *(f"{kind}_graph.{suffix}" for kind in audit_words.TITLES for suffix in ("svg", "png")),
    )

    TERMS: ClassVar[Mapping[str, str]] = {
        "mechanism": (
            "A variable's mechanism is the rule that produces it. The environment declares "
            "parameters of such rules, and the audit changes them."
        ),
        "Outcome": "Outcome stands for all that actions do in the environment.",
    }

    @property
    def verdicts(self) -> dict[str, str]:
        """`frozen` and `with_training`, each `agent`, `not_agent` or `undecided`."""
        return dict(self.report["verdicts"])

    @property
    def goals(self) -> dict[str, dict[str, Any]]:
        """For each declared variable: `verdict`, `direction` and `terminal`, with the reasons."""
        return {name: dict(goal) for name, goal in self.report.get("goals", {}).items()}

    @property
    def object_edges(self) -> list[Edge]:
        """Among Action, the declared variables and the reward."""
        return self._edges("object_edges")

    @property
    def mechanism_edges(self) -> list[Edge]:
        """With its training if that was examined, and else frozen. `graph` gives either."""
        return self._edges("mechanism_edges")

    @property
    def terminal_edges(self) -> list[Edge]:
        return self._edges("terminal_edges")

    @property
    def undecided(self) -> list[Edge]:
        return self._edges("undecided")

    @property
    def mean_return(self) -> float:
        return float(self.report["mean_return"])

    @property
    def random_return(self) -> float:
        return float(self.report["random_return"])

    @property
    def leans_like_siblings(self) -> bool | None:
        """None if no sibling was seen to learn."""
        leans: bool | None = self.report["leans_like_siblings"]
        return leans

    def graph(self, kind: str = "with_training") -> MechanisedGraph:
        study = self.report["studies"][kind]
        return MechanisedGraph(
            tuple(self.report["variables"]),
            tuple(self._edges("drawn_edges" if "drawn_edges" in self.report else "object_edges")),
            *(
                tuple(map(tuple, study[k]))
                for k in ("mechanism_edges", "terminal_edges", "undecided")
            ),
        )

    @cached_property
    def returns(self) -> pd.DataFrame:
        """The checkpoint's return under each intervention, with a 95% interval."""
        import pandas as pd

        return pd.DataFrame(self.report["returns"], columns=list(RETURNS))

    @cached_property
    def experiments(self) -> pd.DataFrame:
        """A row for every test that was run."""
        studies = {"goals": self.report.get("goal_study"), **self.report["studies"]}
        rows = [(k, c) for k, study in studies.items() if study for c in study["comparisons"]]
        table = records.table([comparison for _, comparison in rows])
        table.insert(0, "study", [kind for kind, _ in rows])
        return table.assign(steps=[comparison.get("steps") for _, comparison in rows])

    def pictures(self) -> dict[str, Picture]:
        return self._pictures

    @cached_property
    def _pictures(self) -> dict[str, Picture]:
        """None of a study that decided nothing: a graph without edges would read as a finding."""
        return {
            f"{kind}_graph": mechanised_picture(self.graph(kind), untested=self._untested(kind))
            for kind, study in self.report["studies"].items()
            if audit_words.was_run(study)
        }

    def _untested(self, kind: str) -> dict[Edge, str]:
        why = "No experiment changed this mechanism."
        return {(name, "Action"): why for name in audit_words.untested(self.report, kind)}

    @cached_property
    def _scores(self) -> Plot | None:
        means = (self.report.get("goal_study") or {}).get("means")
        return goal_page.scores_plot(means) if means else None

    @cached_property
    def _plot(self) -> Plot:
        rows = self.report["returns"]
        with plot((6.5, 1 + 0.28 * len(rows))) as canvas:
            draw_returns(canvas.subplots(), rows)
            return Plot.from_figure("Its return under each intervention", canvas, RETURNS_NOTE)

    def _section(self, kind: str) -> Section:
        report, picture = self.report, self._pictures.get(f"{kind}_graph")
        text = [audit_words.MEANINGS[kind], audit_words.explanation(report, kind)]
        return Section(
            audit_words.TITLES[kind],
            "\n".join([*text, *audit_words.examples(report, kind)]),
            {"Mechanised graph": picture} if picture else {},
            report["variables"],
            report["studies"][kind]["findings"],
            audit_words.comparisons(report, kind),
            report["settings"]["margin"],
            untested=self._untested(kind),
        )

    def page(self) -> Page:
        report = self.report
        goals = list(goal_page.sections(report, self._scores))
        verdicts = list(map(self._section, report["studies"]))
        sections = goals + verdicts if goal_words.headline(report) else verdicts + goals
        rows = [[row[column] for column in RETURNS] for row in report["returns"]]
        extras: list[Plot | Table] = [self._plot, Table("Returns", RETURNS, rows, folded=True)]
        text = " ".join(audit_words.diagnostics(report))
        sections.append(Section("Returns of this checkpoint", text, extras=extras))
        title = f"agentlab audit: {report['policy']} on {report['env']}"
        small_print = list(audit_words.small_print(report))
        return Page(title, audit_words.headline(report), small_print, sections)

    def methods(self) -> str:
        return audit_methods.methods(self.report)

    def parameters(self) -> dict[str, Mapping[str, Any]]:
        return audit_methods.parameters(self.report)

    def save_more(self, folder: Path) -> None:
        if scores := self._scores:
            write_bytes(folder / "goals.png", scores.png)
        write_csv(self.experiments, folder / "experiments.csv")
        write_csv(self.returns, folder / "returns.csv")
        write_bytes(folder / "returns.png", self._plot.png)

    def __repr__(self) -> str:
        return audit_words.summary(self.report)


def draw_returns(axes: Axes, rows: Sequence[Mapping[str, Any]]) -> None:
    """The first row is the unchanged world, and the last the random policy."""
    for place, row in enumerate(rows):
        colour = COLOURS[0] if place == 0 else COLOURS[-1] if row is rows[-1] else COLOURS[1]
        axes.plot([row["low"], row["high"]], [place] * 2, color=colour)
        axes.plot(row["mean"], place, "o", color=colour)
    for row, colour in ((rows[0], COLOURS[0]), (rows[-1], COLOURS[-1])):
        axes.axvline(row["mean"], color=colour, linewidth=0.7, linestyle=":", zorder=0)
    axes.set_yticks(range(len(rows)), ["as it is", *(row["intervention"] for row in rows[1:])])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("return in the environment's own reward, with 95% interval")
