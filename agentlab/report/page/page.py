"""A result as one HTML page that needs nothing else, or as a cell's output in a notebook.

The markup holds all the evidence and has no ids, so it reads without its script, and any number
of results can share a notebook.
"""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from urllib.parse import quote

from agentlab.report import words
from agentlab.report.drawing.pictures import Picture
from agentlab.report.page.evidence import EdgeList
from agentlab.report.page.markup import Content, Html, join, tag
from agentlab.report.page.parts import Bar, Citation, Link, Plot, Section, Table

__all__ = ["Bar", "Citation", "Link", "Page", "Plot", "Section", "Table"]


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    """The verdict. Lines after the first add to it."""
    small_print: Sequence[str]
    sections: Sequence[Section]
    citation: Citation | None = None
    terms: Mapping[str, str] = field(default_factory=dict)
    """Words to define where the page first uses them, beside or in place of the glossary's."""

    def html(self) -> str:
        """A whole document. The browser is told to fetch nothing, and to run no other script."""
        digest = b64encode(hashlib.sha256(_asset("js").encode()).digest()).decode()
        policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src "
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=f"{policy}'sha256-{digest}'"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", self.title),
        )
        body = tag("body", tag("main", self._body(inline=True)), style="margin: 0")
        return f"<!doctype html>\n{tag('html', head, body, lang='en')}"

    def fragment(self) -> str:
        """For a notebook. Graphs start as images, which an untrusted notebook still shows."""
        return str(self._body(inline=False))

    def _body(self, inline: bool) -> Html:
        first, *rest = self.headline.split("\n")
        report = tag(
            "div.agentlab.tex2jax_ignore.mathjax_ignore",  # A name may hold dollar signs.
            tag("p.aside", self.title),
            tag("h1", first),
            (tag("p.lead", line.strip()) for line in rest),
            (_section(section, inline) for section in self.sections),
            tag("div.small", (tag("p", line) for line in self.small_print)),
        )
        return join([tag("style", _asset("css")), report, tag("script", _asset("js"))])


def _asset(suffix: str) -> Html:
    return Html(files("agentlab.report.page").joinpath(f"page.{suffix}").read_text("utf-8"))


def _section(section: Section, inline: bool) -> Html:
    graphs = [_graph(caption, picture, inline) for caption, picture in section.pictures.items()]
    edges = list(_edges(section))
    layout = "div.beside" if graphs and edges else "div"
    return tag(
        "section",
        tag("h2", section.title) if section.title else "",
        tag("p.text", section.text) if section.text else "",
        tag(layout, tag("div.graphs", graphs), tag("div.list", edges)),
        map(_extra, section.extras),
    )


def _graph(caption: str, picture: Picture, inline: bool) -> Html:
    svg = picture.svg().replace('<g id="', '<g data-edge="')
    drawn = Html(svg) if inline else _image("svg+xml", svg.encode(), caption)
    return tag("figure.graph", tag("figcaption", caption), tag("div.view", drawn))


def _image(kind: str, data: bytes, caption: str) -> Html:
    return tag("img", src=f"data:image/{kind};base64,{b64encode(data).decode()}", alt=caption)


def _edges(section: Section) -> Iterator[Content]:
    if section.findings or section.remarks:
        yield tag("p.aside", "Choose an edge, here or in a graph, to see its evidence.")
    listed = EdgeList(
        section.variables,
        section.findings,
        words.in_units(section.comparisons, section.unit),
        section.margin,
    )
    yield from listed.targets()
    for heading, remarks in section.remarks.items():
        edges = (
            tag("details.edge", tag("summary", label), tag("p", text), data_edge=key)
            for key, (label, text) in remarks.items()
        )
        yield tag("details.target", tag("summary", tag("b", heading)), tag("div.edges", edges))


def _extra(extra: str | Table | Plot) -> Html:
    if isinstance(extra, str):
        return tag("p.text", extra)
    if isinstance(extra, Plot):
        image = _image("png", extra.png, extra.caption)
        return tag("figure", tag("figcaption", extra.caption), image)
    head = tag("tr", (tag("th", name) for name in extra.columns))
    rows = (tag("tr", (tag("td", _cell(value)) for value in row)) for row in extra.rows)
    return tag(
        "details.table",
        tag("summary", tag("b", extra.caption)),
        tag("div.view", tag("table", tag("thead", head), tag("tbody", rows))),
        open=None if extra.folded else "",
    )


def _cell(value: object) -> str:
    if isinstance(value, Link):
        return tag("a", value.text, href=quote(value.href))
    if isinstance(value, float):
        return f"{round(value, 4):g}"
    return "" if value is None else str(value)
