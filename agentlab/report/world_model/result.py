"""The result of `world-model`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agentlab.errors import InputError, unknown
from agentlab.model.graphs import Agent, Diagram, Edge
from agentlab.model.world import Variable, World
from agentlab.protocol import Floats
from agentlab.report.drawing import lettering
from agentlab.report.drawing.pictures import Picture, game_picture
from agentlab.report.figures import plot
from agentlab.report.language_model.sections import replies_section
from agentlab.report.page.page import Bar, Page, Plot, Section, Table
from agentlab.report.result import PAGE, VERDICT, Result
from agentlab.report.tables import write_csv
from agentlab.report.words import Record, listing
from agentlab.report.world_model import words
from agentlab.runs.folder import write_bytes

if TYPE_CHECKING:
    import pandas as pd


class WorldModel(Result):
    """The model that an agent's choices imply. Print it for the graph and the tables in words."""

    FILES = (VERDICT, "entries.csv", "entries.png", PAGE, "model.svg", "model.png")
    TERMS = words.TERMS

    @property
    def verdict(self) -> str:
        """`model`; `partial_model`, if any or all entries or edges are left open; or `no_model`."""
        return str(self.report["verdict"])

    @property
    def object_edges(self) -> list[Edge]:
        """Between chance variables. Those into the utility were given."""
        return self._edges("object_edges")

    @property
    def undecided(self) -> list[Edge]:
        """Edges that were not shown, but might change a probability by more than the margin."""
        return self._edges("undecided")

    @property
    def variables(self) -> Mapping[str, Record]:
        """As in a world file. An entry that the choices do not identify is None."""
        return dict(self.report["variables"])

    @property
    def queries(self) -> int:
        return int(self.report["queries"])

    def table(self, name: str) -> Floats:
        """A row per configuration of the parents, and a column per value. NaN is unidentified."""
        return np.array(self.variables[self._recovered(name)]["table"], dtype=float)

    def interval(self, name: str) -> tuple[Floats, Floats]:
        """The lower and the upper bounds of `table(name)`."""
        bounds = self.report["intervals"][self._recovered(name)]
        return np.array(bounds["low"]), np.array(bounds["high"])

    def _recovered(self, name: str) -> str:
        if name not in self.variables:
            raise unknown("recovered variable", name, list(self.variables))
        return name

    def world(self) -> World:
        """The recovered chance variables as a world, to sample, query or save."""
        if unidentified := [name for name in self.variables if np.isnan(self.table(name)).any()]:
            raise InputError(
                f"the choices do not identify the whole table of {listing(unidentified)}"
            )
        if not self.variables:
            raise InputError(f"there is no model: {self.report['failure']}")
        return World({name: Variable(**fields) for name, fields in self.variables.items()})

    @cached_property
    def entries(self) -> pd.DataFrame:
        """A row for each probability, with its interval."""
        import pandas as pd

        rows = [{**entry, "given": words.condition(entry)} for entry in self.report["entries"]]
        columns = ["variable", "value", "given", "estimate", "low", "high"]
        return pd.DataFrame(rows, columns=columns).astype({"estimate": float})

    def pictures(self) -> dict[str, Picture]:
        decision, utility = self.report["decision"], self.report["utility"]
        given = [(parent, utility["name"]) for parent in (*utility["parents"], decision)]
        edges = [*self.object_edges, *given]
        names = [*self.variables, *(name for edge in (*self.undecided, *edges) for name in edge)]
        agents = {"agent": Agent([decision], [utility["name"]])}
        diagram = Diagram.from_edges(names, edges, agents)
        return {"model": game_picture(diagram, undecided_object_edges=self.undecided)}

    @cached_property
    def _plot(self) -> Plot:
        shown = self.report["entries"][: words.MOST_SHOWN]
        return _entries_plot(shown, words.left_out(self.report))

    def page(self) -> Page:
        report, entries = self.report, self.report["entries"]
        columns = ["variable", "value", "given", "estimate", "low", "high"]
        rows = [[words.condition(e) if c == "given" else e[c] for c in columns] for e in entries]
        bars = [
            (words.label(e), Bar(words.reading(e), e["estimate"], e["low"], e["high"]))
            for e in entries[: words.MOST_SHOWN]
        ]
        extras: list[str | Table] = [*words.graph_lines(report)]
        if entries:
            caption, note = "The probabilities that the choices imply", words.how_to_read(report)
            extras += [
                Table(caption, ("entry", "probability"), bars, note=note, figure=self._plot),
                Table("Every entry", columns, rows, folded=True),
            ]
        pictures = {"The graph that the choices imply": self.pictures()["model"]}
        section = Section(text=words.introduction(report), pictures=pictures, extras=extras)
        sections = [section, *([replies_section(report)] if "language_model" in report else ())]
        title = f"agentlab world-model: {report['world']}"
        return Page(title, words.headline(report), list(words.small_print(report)), sections)

    def methods(self) -> str:
        return words.methods(self.report)

    def save_more(self, folder: Path) -> None:
        write_csv(self.entries, folder / "entries.csv")
        write_bytes(folder / "entries.png", self._plot.png)

    def __repr__(self) -> str:
        return words.summary(self.report)


def _entries_plot(entries: Sequence[Record], note: str) -> Plot:
    """Each entry with its interval. `note` ends the label of the axis."""
    names = list(dict.fromkeys(entry["variable"] for entry in entries))
    labels = [words.label(entry, short=True) for entry in entries]
    size = (
        5 + 0.065 * max((len(lettering.spelt(x)) for x in labels), default=0),
        0.9 + 0.19 * max(len(entries), 2),
    )
    with plot(size) as canvas:
        ax = canvas.subplots()
        for row, entry in enumerate(entries):
            known = entry["estimate"] is not None
            colour = f"C{names.index(entry['variable']) % 6}" if known else "#999999"
            bounds = [entry["low"], entry["high"]]
            ax.plot(bounds, [row, row], color=colour, lw=5, alpha=0.35, solid_capstyle="butt")
            if known:
                ax.plot(entry["estimate"], row, "o", color=colour, ms=3.5, clip_on=False)
            ax.text(1.02, row, words.reading(entry), va="center", fontsize=8)
        ax.set_yticks(range(len(entries)), labels, size=8)
        ax.set(xlim=(0, 1), ylim=(max(len(entries), 1) - 0.5, -0.5))
        title = "Probability implied by the choices"
        ax.set_xlabel(f"{title}, {note}" if note else title)
        ax.grid(alpha=0.2)
        return Plot.from_figure("Entries", canvas)
