"""Users' names as lines of plain text: cleaned, wrapped, measured and turned into outlines.

Lengths are in units of the font's size. Outlines, unlike matplotlib's text, scale with the
picture and are never read as mathtext.
"""

import itertools
import math
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.path import Path as Outline

LINE_HEIGHT = 1.2
CAP_HEIGHT = 0.73
_LONGEST = 64


def plain(text: str) -> str:
    """One line of bounded length, without the characters that XML forbids."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    # Long names tend to differ at one end or the other.
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 21]}…{text[-20:]}"


def wrap(text: str) -> tuple[str, ...]:
    """Lines that make a compact block, broken between words where that is possible."""
    text = plain(text)
    limit = max(5.5, 1.5 * math.sqrt(width(text)))
    lines = [""]
    for word in re.split(r"(?<=[ _/-])|(?<=[a-z])(?=[A-Z])", text):
        for piece in [word] if width(word) <= 1.5 * limit else list(word):
            attached = not piece or unicodedata.combining(piece[0]) or len(lines[-1]) < 2
            if not attached and width((lines[-1] + piece).rstrip()) > limit:
                lines.append("")
            lines[-1] += piece
    return tuple(line.strip() for line in lines)


def width(line: str) -> float:
    """The same on every machine: a character that the bundled font lacks counts as a square."""
    return sum(map(_advance, line))


def spelt(text: str) -> str:
    """With its code point in place of each character that no installed font has."""
    return "".join(c if c == "\n" or _font_for(c) else f"[{ord(c):04X}]" for c in text)


def families(text: str) -> list[str]:
    """The installed fonts that `text` needs beside the bundled one."""
    from matplotlib.font_manager import get_font

    files = {_font_for(character) for character in text.replace("\n", "")}
    return sorted(get_font(file).family_name for file in files if file and file != _bundled())


@cache
def outline(line: str) -> Outline:
    """The glyphs of a line, from the origin to at most `width(line)` along the baseline."""
    from matplotlib.path import Path as Outline
    from matplotlib.transforms import Affine2D

    parts, x = [], 0.0
    for font, group in itertools.groupby(line, _font_for):
        run = "".join(group)
        for text in [run] if font else list(run):
            part = _glyphs(text, font) if font else _code_point(text)
            squeeze = min(1, width(text) / np.asarray(part.vertices)[:, 0].max(initial=0.01))
            parts.append(part.transformed(Affine2D().scale(squeeze or 1, 1).translate(x, 0)))
            x += width(text)
    return Outline.make_compound_path(*parts)


def _glyphs(text: str, font: str) -> Outline:
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path as Outline
    from matplotlib.textpath import TextToPath

    maker = TextToPath()
    points, codes = maker.get_text_path(FontProperties(fname=font), text, ismath=False)
    return Outline(np.reshape(points, (-1, 2)) / maker.FONT_SCALE, codes)


def _code_point(character: str) -> Outline:
    """Hexadecimal digits in two rows: unlike empty boxes, they keep different names apart."""
    from matplotlib.path import Path as Outline
    from matplotlib.transforms import Affine2D

    digits = f"{ord(character):04X}"
    rows = {0.42: digits[: len(digits) // 2], -0.1: digits[len(digits) // 2 :]}
    return Outline.make_compound_path(
        *(
            _glyphs(row, _bundled()).transformed(Affine2D().scale(0.6).translate(0.1, y))
            for y, row in rows.items()
        )
    )


@cache
def _bundled() -> str:
    from matplotlib import get_data_path

    return str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


@cache
def _advance(character: str) -> float:
    from matplotlib.font_manager import get_font

    font = get_font(_bundled())
    if not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


@cache
def _font_for(character: str) -> str | None:
    """The bundled font if it has the character, or else any upright one that is installed."""
    from matplotlib.font_manager import fontManager, get_font

    installed = sorted(
        (entry.weight != 400, entry.fname)
        for entry in fontManager.ttflist
        if entry.style == "normal" and "lastresort" not in entry.name.lower().replace(" ", "")
    )
    for file in [_bundled(), *(file for _, file in installed)]:
        try:
            font = get_font(file)
        except OSError, RuntimeError:  # matplotlib's list of fonts can be stale.
            continue
        if font.scalable and font.get_char_index(ord(character)):
            return file
    return None
