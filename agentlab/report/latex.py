"""Text and tables for a LaTeX document."""

import re
from collections.abc import Sequence

MOST_FLOATING_ROWS = 40
"""A longer table is a `longtable`, which can break across pages."""
_WIDEST = 84
"""About how many characters fit across a page. In a wider table, the long columns wrap."""

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # which `\\` or `!` would take up
    | {
        "\\": r"\textbackslash{}",
        "~": r"${\sim}$",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "→": r"$\rightarrow$",
        "←": r"$\leftarrow$",
        "−": "$-$",  # noqa: RUF001
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
)


def escaped(text: str) -> str:
    """One line that prints as `text` does, and holds none of its commands."""
    line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_ESCAPES)
    return re.sub(r"-(?=-)", "-{}", line)


def table(
    caption: str, columns: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool]
) -> str:
    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (columns, *rows))
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=False)]
    kinds = "".join(_column_kinds(widths, numeric))
    title = rf"\caption{{{escaped(caption)}}}"
    if len(rows) > MOST_FLOATING_ROWS:
        top = [r"% \usepackage{booktabs,longtable}", rf"\begin{{longtable}}{{{kinds}}}"]
        top += [rf"{title} \\", r"\toprule", head, r"\midrule", r"\endhead"]
        end = [r"\end{longtable}"]
    else:
        top = [r"% \usepackage{booktabs}", r"\begin{table}", r"\centering\footnotesize", title]
        top += [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule", head, r"\midrule"]
        end = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*top, *body, r"\bottomrule", *end, ""])


def _column_kinds(widths: Sequence[int], numeric: Sequence[bool]) -> list[str]:
    long = [width > 20 and sum(widths) + 3 * len(widths) > _WIDEST for width in widths]
    room = _WIDEST - sum(3 if wraps else 3 + w for w, wraps in zip(widths, long, strict=True))
    share = max(0.12, 0.95 * room / _WIDEST / max(1, sum(long)))
    return [
        rf"p{{{share:.2f}\linewidth}}" if wraps else "r" if is_number else "l"
        for wraps, is_number in zip(long, numeric, strict=False)
    ]
