"""What goes into each of the paper's three algorithms, and what comes out, on the mouse."""

from typing import TYPE_CHECKING

from agentlab.discovery.games import game_graph, mechanised_graph
from agentlab.report.figures import Figure

from . import graph_tables as graphs

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

WORLD, REBUILT = "mouse", "algorithm 3"


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    found = graphs.discovered(WORLD, quick)
    rows = graphs.discovery_rows(WORLD, found, graphs.true_graph(WORLD))
    rows += graphs.graph_rows(mechanised_graph(found.game), WORLD, REBUILT)
    kept = ("measure", "setting", "arm_a", "arm_b", "mean_a", "mean_b")
    for finding in found.report["findings"]:
        checks = [finding[f"condition_{number}"]["evidence"][:1] for number in (1, 2)]
        for i in dict.fromkeys([*finding["witness"], *checks[0], *checks[1]]):
            test = found.report["comparisons"][i]
            rows.append({"panel": WORLD, "origin": "experiment"} | {k: test[k] for k in kept})
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    found, rebuilt = graphs.graph_of(table, WORLD), graphs.graph_of(table, WORLD, REBUILT)
    panels = [
        ("Interventional distributions", None),
        ("Mechanised causal graph", graphs.mechanised(found)),
        ("Mechanised causal graph", graphs.mechanised(found)),
        ("Game graph", graphs.game(found)),
        ("Game graph", graphs.game(found)),
        ("Mechanised causal graph", graphs.mechanised(rebuilt)),
    ]
    axes = graphs.draw_panels(canvas, panels, columns=2)
    for number, ax in enumerate(axes[1::2], 1):
        box = ax.get_position()
        middle = (box.y0 + box.y1) / 2
        arrow = {"arrowstyle": "-|>", "color": "black"}
        ax.annotate("", (0.55, middle), (0.45, middle), "figure fraction", arrowprops=arrow)
        canvas.text(0.5, middle + 0.015, f"Algorithm {number}", ha="center", weight="bold")
    _draw_experiments(table[table["origin"] == "experiment"], axes[0])


def _draw_experiments(tests: pd.DataFrame, ax: Axes) -> None:
    cell = ax.get_position()
    ax.set_position((0.245, cell.y0 + 0.05, 0.16, cell.height - 0.06))
    for row, (_, test) in enumerate(tests.iterrows()):
        ax.plot([test["mean_a"], test["mean_b"]], [row, row], color="0.7", zorder=1)
        ax.scatter(test["mean_a"], row, s=45, color="C0", clip_on=False)
        ax.scatter(test["mean_b"], row, s=12, color="C4", marker="s", clip_on=False)
    labels = tests["arm_a"] + " ● or " + tests["arm_b"].str.split(": ").str[-1] + " ▪\n"
    ax.set_yticks(range(len(tests)), labels + "with " + tests["setting"], fontsize=7)
    ax.set(xlim=(-0.1, 1.1), ylim=(len(tests) - 0.5, -0.5), xticks=(0, 0.5, 1))
    ax.tick_params(axis="x", labelsize=7)
    ax.set_xlabel(f"{tests['measure'].iloc[0]} after training", fontsize=7, labelpad=1)


def value(table: pd.DataFrame) -> str:
    found, rebuilt = graphs.graph_of(table, WORLD), graphs.graph_of(table, WORLD, REBUILT)
    inverse = graphs.same(found, rebuilt) and game_graph(rebuilt) == game_graph(found)
    outcome = "invert" if inverse else "do not invert"
    return f"{graphs.agreement(table)} Algorithms 2 and 3 {outcome} each other on it."


FIGURE = Figure(
    title="The three algorithms",
    claim="Algorithm 1 turns interventions into a mechanised causal graph, Algorithm 2 turns that "
    "into a game graph, and Algorithm 3 turns the game graph back.",
    source=graphs.PAPER,
    minutes=0.1,
    run=run,
    draw=draw,
    value=value,
    size=(8, 7),
)
