"""The progress bar."""

import sys
from pathlib import Path
from typing import Self

from tqdm import tqdm


class Progress:
    """A bar on a terminal. In a log file, where a bar is clutter, a line every half minute."""

    def __init__(self, shown: bool, folder: Path | None) -> None:
        if shown and folder:
            print(f"Run folder: {folder}", file=sys.stderr)
        terminal = sys.stderr.isatty()
        self._bar = tqdm(
            total=1.0,
            disable=not shown,
            leave=False,
            miniters=0,
            mininterval=0.1 if terminal else 30,
            delay=0 if terminal else 30,
            bar_format="{percentage:3.0f}% |{bar:20}| {elapsed}{postfix}  {desc}"
            + ("" if terminal else "\n"),
        )

    def stage(self, words: str, share: float) -> None:
        if not self._bar.disable:
            self._bar.set_description_str(words, refresh=False)
            self._bar.update(min(share, 0.999) - self._bar.n)

    def count(self, trainings: int) -> None:
        if not self._bar.disable:
            self._bar.set_postfix_str(f"{trainings:,} trainings", refresh=False)
            self._bar.update(0)

    def tell(self, words: str) -> None:
        if not self._bar.disable:
            # `tqdm.write` draws the bar again, which in a log file is one more line.
            (tqdm.write if sys.stderr.isatty() else print)(words, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
