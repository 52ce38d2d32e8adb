"""The result of `world-model`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agentlab.errors import InputError
from agentlab.model.graphs import Agent, Diagram, Edge
from agentlab.model.world import Variable, World
from agentlab.protocol import Floats
from agentlab.report.drawing import Arrow, LegendEntry
from agentlab.report.entries import condition, entries_plot, label, reading
from agentlab.report.page import Page, Plot, Section, Table
from agentlab.report.pictures import MAY_EXIST, Picture, game_picture
from agentlab.report.result import PAGE, Result
from agentlab.report.tables import write_csv
from agentlab.report.words import Record, counted, listing
from agentlab.runs.folder import replacing
from agentlab.settings import unknown

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN = 60
"""Entries that are printed and plotted. The table and the report have them all."""


class WorldModel(Result):
    """The model that an agent's choices imply. Print it for the graph and the tables in words."""

    FILES = ("verdict.txt", "entries.csv", "entries.png", PAGE, "model.svg", "model.png")

    @property
    def verdict(self) -> str:
        """`model`; `partial_model`, if an entry or an edge is left open; or `no_model`."""
        return str(self.report["verdict"])

    @property
    def object_edges(self) -> list[Edge]:
        """Between chance variables. Those into the utility were given."""
        return [(source, target) for source, target in self.report["object_edges"]]

    @property
    def undecided(self) -> list[Edge]:
        """Edges that were not shown, but might change a probability by more than the margin."""
        return [(source, target) for source, target in self.report["undecided"]]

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
        if vague := [name for name in self.variables if np.isnan(self.table(name)).any()]:
            raise InputError(f"the choices do not identify the whole table of {listing(vague)}")
        if not self.variables:
            raise InputError(f"there is no model: {self.report['failure']}")
        return World({name: Variable(**fields) for name, fields in self.variables.items()})

    @cached_property
    def entries(self) -> pd.DataFrame:
        """A row for each probability, with its interval."""
        import pandas as pd

        rows = [{**entry, "given": condition(entry)} for entry in self.report["entries"]]
        columns = ["variable", "value", "given", "estimate", "low", "high"]
        return pd.DataFrame(rows, columns=columns).astype({"estimate": float})

    def pictures(self) -> dict[str, Picture]:
        decision, utility = self.report["decision"], self.report["utility"]
        given = [(parent, utility["name"]) for parent in (*utility["parents"], decision)]
        edges = [*self.object_edges, *given]
        names = [*self.variables, *(name for edge in (*self.undecided, *edges) for name in edge)]
        agents = {"agent": Agent([decision], [utility["name"]])}
        diagram = Diagram.from_edges(names, edges, agents)
        picture, index = game_picture(diagram), list(diagram.parents).index
        doubts = tuple(Arrow(index(a), index(b), MAY_EXIST) for a, b in self.undecided)
        legend = picture.legend + (LegendEntry("may exist", MAY_EXIST),) * bool(doubts)
        return {"model": replace(picture, edges=picture.edges + doubts, legend=legend)}

    @cached_property
    def _plot(self) -> bytes:
        return entries_plot(self._shown(), self._cut_short(", "))

    def page(self) -> Page:
        columns = list(self.entries.columns)
        rows = [
            [condition(e) if c == "given" else e[c] for c in columns]
            for e in self.report["entries"]
        ]
        extras: list[str | Table | Plot] = [*self._graph_lines()]
        if rows:
            extras += [Plot("Tables", self._plot), Table("Every entry", columns, rows, folded=True)]
        section = Section(pictures=self.captioned_pictures(), extras=extras)
        return Page("agentlab world-model", self._headline(), [*self._small_print()], [section])

    def save_more(self, folder: Path) -> None:
        write_csv(self.entries, folder / "entries.csv")
        with replacing(folder / "entries.png") as partial:
            partial.write_bytes(self._plot)

    def __repr__(self) -> str:
        labels = [label(entry) for entry in self._shown()]
        width = max(map(len, labels), default=0)
        table = [f"  {a:{width}}  {reading(e)}" for a, e in zip(labels, self._shown(), strict=True)]
        table += filter(None, [self._cut_short("  ")])
        blocks = ([self._headline()], [*self._graph_lines()], table, [*self._small_print()])
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    def _shown(self) -> Sequence[Record]:
        return list(self.report["entries"][:MOST_SHOWN])

    def _cut_short(self, lead: str) -> str:
        more = len(self.report["entries"]) - MOST_SHOWN
        return f"{lead}and {more:,} more in entries.csv" if more > 0 else ""

    def _headline(self) -> str:
        if self.verdict == "no_model":
            return f"No world model: {self.report['failure']}."
        entries, gaps = self.report["entries"], []
        if vague := sum(entry["estimate"] is None for entry in entries):
            gaps.append(f"{vague:,} of its {len(entries):,} entries unidentified")
        if self.undecided:
            gaps.append(f"{counted(len(self.undecided), 'edge')} undecided")
        return (
            f"The choices of {self.report['decision']} imply a model of "
            f"{listing(list(self.variables))}{', with ' * bool(gaps)}{listing(gaps)}."
        )

    def _graph_lines(self) -> Iterator[str]:
        if not self.variables:
            return
        absent = []
        for effect in self.report["effects"]:
            source, target = effect["edge"]
            ends = dict.fromkeys(f"{effect[end]:.3g}" for end in ("low", "high"))
            size = f"changes a probability by {' to '.join(ends)}"
            if effect["low"] > 0:
                yield f"{source} -> {target}: {size}."
            elif (source, target) in self.undecided:
                yield f"{source} -> {target} is undecided: it {size}."
            else:
                absent.append(effect["high"])
        if absent:
            other = "other " * bool(self.object_edges or self.undecided)
            most = 1.05 * max(absent)  # so that rounding never understates it
            yield f"No {other}edge into them changes a probability by more than {most:.2g}."
        if unreached := self.report["unreached"]:
            yield f"Not recovered, as no path to the utility was found: {listing(unreached)}."

    def _small_print(self) -> Iterator[str]:
        settings = self.report["settings"]
        agent = settings["oracle"] or settings["learner"]["name"]
        unit = "Trainings" if "trainings" in self.report else "Queries"
        yield f"Agent: {agent}. {unit}: {self.queries:,}. Seed: {settings['seed']}."
        yield from self.report["assumptions"]
        yield "This is the model implied by behaviour, not a claim about the agent's insides."
