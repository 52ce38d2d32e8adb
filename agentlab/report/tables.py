"""Tables as CSV."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.runs.folder import replacing

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = table[column].map(as_text)
    with replacing(path) as partial:
        safe.to_csv(partial, index=False)


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def read_csv(path: Path) -> pd.DataFrame:
    """A table as `write_csv` was given it. Only an empty cell is missing: `None` may be a name."""
    import pandas as pd

    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_as_written)
    return table


def _as_written(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and as_text(cell[1:]) == cell else cell
