"""HTML in which text is escaped unless it is marked as markup."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Html(str):
    """Markup that is known to be safe. Joining or formatting it gives plain text again."""


Content: TypeAlias = str | Iterable["Content"]


def join(content: Content) -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else Html(escape(content))
    return Html("".join(map(join, content)))


def tag(kind: str, *content: Content, **attributes: object) -> Html:
    """An element. `kind` is its name and classes, as in `p.note`; an attribute that is None is left
    out, and `aria_label` is written `aria-label`."""
    name, *classes = kind.split(".")
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None
    )
    end = "" if name in ("img", "meta") else f"</{name}>"
    return Html(f"<{name}{pairs}>{join(content)}{end}")
