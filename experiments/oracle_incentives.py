"""The instrumental control incentives of the standard and the counterfactual oracle."""

from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import Figure

from .incentives_tables import ARTICLE, INSTRUMENTAL, draw_marked, marked_rows, names

if TYPE_CHECKING:
    import pandas as pd


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    worlds = {"Standard oracle": agentlab.make_world("qa_oracle")} | {
        f"{mode.capitalize()} mode": agentlab.make_world("counterfactual_oracle", mode=mode)
        for mode in ("read", "reward")
    }
    return pd.DataFrame([r for p, w in worlds.items() for r in marked_rows(p, w, INSTRUMENTAL)])


FIGURE = Figure(
    title="The standard oracle, and the two modes of the counterfactual one",
    claim="The standard oracle has an instrumental control incentive on the world W. The "
    "counterfactual oracle has it in neither of its modes.",
    source=ARTICLE,
    minutes=0.05,
    run=run,
    draw=draw_marked,
    value=lambda table: " ".join(
        f"{panel}: {names(table, panel, *INSTRUMENTAL)}." for panel in table["panel"].unique()
    ),
)
