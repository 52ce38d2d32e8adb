"""A result as one HTML page that needs nothing else, or as a cell's output in a notebook.

The markup is in `templates/`. It holds all the evidence and has no ids, so it reads without its
script, and any number of results can share a notebook.
"""

import hashlib
import re
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import unescape
from importlib.resources import files
from typing import TYPE_CHECKING
from urllib.parse import quote

from markupsafe import Markup, escape

from agentlab.report import glossary, words
from agentlab.report.page import downloads
from agentlab.report.page.evidence import EdgeList
from agentlab.report.page.graphs import graphs
from agentlab.report.page.parts import Bar, Citation, Link, Plot, Section, Table

if TYPE_CHECKING:
    from jinja2 import Environment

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
        return self._render("document.html", inline=True, script_digest=digest)

    def fragment(self) -> str:
        """For a notebook. Graphs start as images, which an untrusted notebook still shows."""
        return self._render("report.html", inline=False)

    def _render(self, template: str, **context: object) -> str:
        terms = glossary.Glossary({**glossary.TERMS, **glossary.PAGE_TERMS, **self.terms})

        def first_used_in(html: str, among: Collection[str] = ()) -> list[str]:
            return terms.first_used_in(unescape(re.sub(r"<[^>]*>", " ", html)), among)

        markup = _environment().get_template(template)
        return markup.render(page=self, first_used_in=first_used_in, **context)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("agentlab.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=_asset, downloads=downloads, edge_list=EdgeList, graphs=graphs, words=words
    )
    environment.filters.update(prose=_prose, url=quote)
    for kind in (Bar, Link, Plot):
        environment.tests[kind.__name__] = kind.__instancecheck__
    return environment


@cache
def _asset(suffix: str) -> Markup:
    return Markup(files("agentlab.report.page").joinpath(f"page.{suffix}").read_text("utf-8"))


def _prose(text: str) -> Markup:
    """Words that are shared with the terminal, with a page's arrows and its type for code."""
    safe = str(escape(words.with_arrows(text, "→")))
    return Markup(re.sub(r"`([\w.=:\[\], -]+)`", r"<code>\1</code>", safe))
