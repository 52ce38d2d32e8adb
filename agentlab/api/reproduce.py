"""`agentlab.reproduce`."""

import importlib
import os
import pkgutil
import time
from collections.abc import Mapping
from pathlib import Path

from agentlab.errors import InputError, unknown
from agentlab.report.figures import Figure, plot
from agentlab.report.tables import read_csv, write_csv
from agentlab.runs.folder import write_text

RESULTS, ROUGH = Path("results"), Path("runs/quick")
INDEX = "README.md"
HEADINGS = {False: "# Results of agentlab", True: "# Rough results of agentlab, not to be cited"}


def catalogue() -> dict[str, Figure]:
    """Every figure, by the name of its module in `experiments/`."""
    package = importlib.import_module("agentlab.experiments")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    modules = {name: importlib.import_module(f"{package.__name__}.{name}") for name in names}
    return {name: module.FIGURE for name, module in modules.items() if hasattr(module, "FIGURE")}


def reproduce(
    *names: str,
    quick: bool = False,
    all: bool = False,
    from_tables: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Path:
    """Make the figures `names` as CSV, PNG and PDF, with an index. Returns their folder.

    Without names it makes all but the long studies, which `all` adds. `quick` makes every figure
    roughly. `from_tables` runs nothing, and redraws the tables that the folder holds.
    """
    figures = catalogue()
    folder = Path(out).expanduser() if out is not None else ROUGH if quick else RESULTS
    for name in names:
        if name not in figures:
            raise unknown("figure", name, list(figures))
    if from_tables:
        chosen = _with_tables(folder, names or tuple(figures), every=bool(names))
    else:
        chosen = list(names) or [name for name, f in figures.items() if quick or all or not f.long]
    quick = _claim_folder(folder, chosen, quick, from_tables)
    if progress and not (quick or from_tables):
        minutes = sum(figures[name].minutes for name in chosen)
        print(f"{len(chosen)} figures: about {max(minutes, 1):.0f} min on two cores.", flush=True)
    _write_index(folder, figures, quick)
    for name in chosen:
        started, figure, saved = time.perf_counter(), figures[name], folder / f"{name}.csv"
        if not from_tables:
            write_csv(figure.run(quick), saved)
        table = read_csv(saved)
        with plot(figure.size, saved.with_suffix(".png"), saved.with_suffix(".pdf")) as canvas:
            figure.draw(table, canvas)
        _write_index(folder, figures, quick)
        if progress:
            print(
                f"{name} ({time.perf_counter() - started:.0f} s): {figure.value(table)}", flush=True
            )
    if progress:
        print(f"Figures, tables and index: {folder}")
    return folder


def _with_tables(folder: Path, names: tuple[str, ...], every: bool) -> list[str]:
    found = [name for name in names if (folder / f"{name}.csv").exists()]
    if not found or (every and len(found) < len(names)):
        missing = next(name for name in names if name not in found) if every else "any figure"
        raise InputError(f"{folder} holds no table for {missing}: run without --from-tables first")
    return found


def _claim_folder(folder: Path, names: list[str], quick: bool, from_tables: bool) -> bool:
    """Refuse to mix rough and full results, or to overwrite what is not ours. Returns whether the
    folder is rough."""
    index = folder / INDEX
    heading = index.read_text("utf-8", "replace").partition("\n")[0] if index.exists() else None
    if from_tables:
        quick = heading == HEADINGS[True]
    elif heading is None:
        kinds = ("csv", "png", "pdf")
        if taken := [p for v in names for kind in kinds if (p := folder / f"{v}.{kind}").exists()]:
            raise InputError(
                f"{taken[0]} is not ours to overwrite: choose another folder with --out"
            )
    if quick and folder.resolve() == RESULTS.resolve():
        raise InputError(
            f"rough figures never go into {RESULTS}/: choose another folder with --out"
        )
    if heading not in (None, HEADINGS[quick]):
        held = "rough figures" if heading == HEADINGS[True] else f"another {INDEX}"
        raise InputError(f"{folder} holds {held}: choose another folder with --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return quick


def _write_index(folder: Path, figures: Mapping[str, Figure], quick: bool) -> None:
    flag = " --quick" if quick else ""
    lines = [
        HEADINGS[quick],
        "",
        "`agentlab reproduce` writes this page from the tables beside it.",
    ]
    for name, figure in figures.items():
        if (folder / f"{name}.csv").exists():
            lines += [
                *("", f"## {figure.title}", "", f"![{figure.title}]({name}.png)", ""),
                f"- Claim: {figure.claim}",
                f"- Source: {figure.source}",
                f"- Our value: {figure.value(read_csv(folder / f'{name}.csv'))}",
                f"- Command: `agentlab reproduce {name}{flag}` "
                f"([table]({name}.csv), [PDF]({name}.pdf))",
            ]
    write_text(folder / INDEX, "\n".join(lines))
