"""What the results of all jobs share. A result is a view of its `report.json`, so a saved run
loads back as the same object."""

import json
import os
import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from agentlab.model.graphs import Edge
from agentlab.report import glossary, words
from agentlab.report.citation import citation, parameter_groups
from agentlab.report.drawing.pictures import Picture
from agentlab.report.page.page import Page, Section
from agentlab.runs.folder import FORMAT, REPORT, replacing, write_text

PAGE = "report.html"
VERDICT = "verdict.txt"
LIBRARIES = [
    *("agent-discovery-lab", "gymnasium", "hydra-core", "numpy", "pandas", "scipy"),
    *("stable-baselines3", "torch"),
]


@cache
def versions(*more: str) -> dict[str, str]:
    names = [*LIBRARIES, *more]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def new_report(command: str, settings: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    """A report as it will read back from JSON, with the keys that every report has."""
    report = {
        "format": FORMAT,
        "command": command,
        "settings": settings,
        "seed": settings.get("seed"),
        "versions": versions(),
        **fields,
    }
    return dict(
        json.loads(json.dumps(report, default=lambda array: array.tolist(), allow_nan=False))
    )


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    report: Mapping[str, Any]
    folder: Path | None = None

    FILES: ClassVar[tuple[str, ...]]
    """What `save` writes beside `report.json`."""
    TERMS: ClassVar[Mapping[str, str]] = {}
    """Sentences that define this job's own words, or replace those of the glossary."""

    @abstractmethod
    def __repr__(self) -> str:
        """The verdict in plain words, with its evidence."""

    def __str__(self) -> str:
        """The same, followed by the meaning of its terms."""
        text = words.with_arrows(repr(self))
        return glossary.with_definitions(text, {**glossary.TERMS, **self.TERMS})

    @abstractmethod
    def pictures(self) -> dict[str, Picture]:
        """The graphs, by the stem of their file names."""

    def page(self) -> Page:
        """The verdict with its graphs and evidence."""
        headline, _, rest = repr(self).partition("\n")
        section = Section(pictures=self.captioned_pictures(), extras=[rest.strip("\n")])
        return Page(f"agentlab {self.report['command']}", headline, (), [section])

    def methods(self) -> str:
        """How this result was obtained, as a few sentences for a paper. The page puts the
        versions, the seed and the parameters of the world and the learner around them."""
        return ""

    def parameters(self) -> dict[str, words.Record]:
        """The settings that the page lists, by caption. Those under `citation.WORLD` and
        `citation.LEARNER` also go into the methods paragraph."""
        return parameter_groups(self.report)

    def citable_page(self) -> Page:
        """What a notebook shows, and what `save` writes if `FILES` has `report.html`."""
        page, cited = self.page(), citation(self.report, self.methods(), self.parameters())
        return replace(page, citation=cited, terms={**self.TERMS, **page.terms})

    def captioned_pictures(self) -> dict[str, Picture]:
        return {stem.replace("_", " ").capitalize(): p for stem, p in self.pictures().items()}

    def _edges(self, key: str) -> list[Edge]:
        return [(source, target) for source, target in self.report[key]]

    def _repr_html_(self) -> str:
        return self.citable_page().fragment()

    def save_more(self, folder: Path) -> None:  # noqa: B027 (optional)
        """Write the files that are particular to this kind of result."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the words, the pictures, the tables and, last, `report.json`."""
        path = Path(folder).expanduser()
        path.mkdir(parents=True, exist_ok=True)
        write_text(path / VERDICT, str(self))
        for name, picture in self.pictures().items():
            with replacing(path / f"{name}.svg") as svg, replacing(path / f"{name}.png") as png:
                picture.save(svg, png)
        if PAGE in self.FILES:
            write_text(path / PAGE, self.citable_page().html())
        self.save_more(path)
        write_text(path / REPORT, json.dumps(self.report, indent=1, ensure_ascii=False))
