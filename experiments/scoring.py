"""Score discoveries against known graphs, on every core."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import agentlab
from agentlab.model.graphs import MechanisedGraph
from agentlab.runs.executor import all_cores, run_jobs
from agentlab.stats.rates import rate_interval

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Row = dict[str, Any]


def score(truth: MechanisedGraph, found: agentlab.Discovery) -> Row:
    """Edges are counted at all three levels: object, mechanism and terminal."""
    kinds = ("object_edges", "mechanism_edges", "terminal_edges")
    true = {(kind, edge) for kind in kinds for edge in getattr(truth, kind)}
    seen = {(kind, edge) for kind in kinds for edge in getattr(found, kind)}
    same_agents = set(found.agents) == set(agentlab.game_graph(truth).agents.values())
    return {
        "variables": len(truth.variables),
        "exact": true == seen and same_agents and not found.undecided,
        "true_edges": len(true),
        "found_edges": len(true & seen),
        "false_edges": len(seen - true),
        "called_absent": sum(edge not in found.undecided for _, edge in true - seen),
        "undecided": len(found.undecided),
        "pairs": len(found.report["findings"]),
        "agents": len(found.agents),
        "trainings": found.trainings,
    }


def scored_discovery(
    world: Any, truth: MechanisedGraph, *overrides: str, **settings: Any
) -> tuple[Row, agentlab.Discovery]:
    started = time.process_time()
    found = agentlab.discover(world, *overrides, workers=1, **settings)
    return score(truth, found) | {"cpu_seconds": round(time.process_time() - started, 2)}, found


def tabulate(
    function: Callable[..., Row | list[Row]], jobs: Iterable[tuple[Any, ...]], alone: bool
) -> pd.DataFrame:
    """The rows of `function(*job)`. They are made `alone`, in this process, if they are timed, or
    would be over before workers had started."""
    import pandas as pd

    results = run_jobs(function, jobs, 1 if alone else all_cores())
    return pd.DataFrame(
        [r for rows in results for r in (rows if isinstance(rows, list) else [rows])]
    )


def share(flags: Iterable[Any]) -> str:
    """`198 of 200 (96.4% to 99.9%)`, with an exact 95% interval."""
    values = [bool(flag) for flag in flags]
    low, high = rate_interval(sum(values), len(values))
    return f"{sum(values)} of {len(values)} ({low:.1%} to {high:.1%})"


def rate_bars(ax: Axes, groups: Mapping[str, Sequence[Any] | pd.Series[Any]], **style: Any) -> None:
    """A row for each group: the share of its flags that are set, with an exact 95% interval."""
    counts = [(sum(map(bool, flags)), len(flags)) for flags in groups.values()]
    for row, (count, total) in enumerate(counts):
        low, high = rate_interval(count, total)
        rate = count / total
        point = {"color": "C0", "fmt": "o", "capsize": 2, "clip_on": False, **style}
        ax.errorbar(100 * rate, row, xerr=[[100 * (rate - low)], [100 * (high - rate)]], **point)
        place = {"xycoords": ax.get_yaxis_transform(), "va": "center", "fontsize": 8}
        ax.annotate(f"{count}/{total}", (1.03, row), **place)  # type: ignore[arg-type]
    ax.set_yticks(range(len(groups)), list(groups))
    ax.set_ylim(len(groups) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.25)
