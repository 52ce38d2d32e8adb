"""The files that a page carries inside it, for a reader to save."""

import csv
import re
from base64 import b64encode
from dataclasses import dataclass
from io import StringIO
from numbers import Real
from pathlib import PurePath

from agentlab.report import latex, words
from agentlab.report.drawing.pictures import Picture
from agentlab.report.page.parts import Bar, Citation, Link, Plot, Table
from agentlab.report.tables import as_text

_KINDS = {
    ".csv": ("CSV", "text/csv;charset=utf-8"),
    ".tex": ("LaTeX", "application/x-tex"),
    ".bib": ("BibTeX", "application/x-bibtex"),
    ".svg": ("SVG", "image/svg+xml"),
    ".png": ("PNG", "image/png"),
    ".pdf": ("PDF", "application/pdf"),
}


@dataclass(frozen=True)
class Download:
    name: str
    data: bytes

    @property
    def label(self) -> str:
        return self._kind[0]

    @property
    def uri(self) -> str:
        return f"data:{self._kind[1]};base64,{b64encode(self.data).decode()}"

    @property
    def _kind(self) -> tuple[str, str]:
        return _KINDS.get(PurePath(self.name).suffix, (self.name, "application/octet-stream"))


def of_picture(caption: str, picture: Picture) -> list[Download]:
    return _named(caption, svg=picture.svg().encode(), pdf=picture.pdf())


def of_plot(plot: Plot) -> list[Download]:
    return _named(plot.caption, png=plot.png, pdf=plot.pdf)


def of_table(table: Table) -> list[Download]:
    """The CSV has the numbers in full; the LaTeX has them as the page does."""
    exact = (
        [as_text(cell.text if isinstance(cell, Link | Bar) else cell) for cell in row]
        for row in (table.columns, *table.rows)
    )
    csv.writer(text := StringIO()).writerows(exact)
    numeric = [
        all(isinstance(cell, Real | None) for cell in cells)
        for _, *cells in zip(table.columns, *table.rows, strict=False)
    ]
    rows = [[shown(cell) for cell in row] for row in table.rows]
    tex = latex.table(table.caption, table.columns, rows, numeric)
    own = _named(table.caption, csv=text.getvalue().encode(), tex=tex.encode())
    return own + (of_plot(table.figure) if table.figure else [])


def of_citation(citation: Citation) -> list[Download]:
    paragraph = latex.escaped(words.with_arrows(citation.methods, "→").replace("`", ""))
    files = {"methods.tex": f"{paragraph}\n", **citation.files}
    return [Download(name, text.encode()) for name, text in files.items()]


def shown(cell: object) -> str:
    if isinstance(cell, Link | Bar):
        return cell.text
    if isinstance(cell, float):
        return f"{cell:z.4g}" if abs(cell) < 1 else f"{round(cell, 4):g}"
    return "" if cell is None else str(cell)


def _named(caption: str, **files: bytes | None) -> list[Download]:
    stem = re.sub(r"\W+", "_", caption.lower().replace("'", "")).strip("_")[:60] or "agentlab"
    return [Download(f"{stem}.{suffix}", data) for suffix, data in files.items() if data]
