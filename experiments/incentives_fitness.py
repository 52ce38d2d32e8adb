"""The fitness tracker's incentives."""

from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import Figure

from .incentives_tables import ARTICLE, INTERVENTION, OBSERVATION, draw_marked, marked_rows, names

if TYPE_CHECKING:
    import pandas as pd

SEE, CHANGE = "Observation incentives", "Intervention incentives"


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    world = agentlab.make_world("fitness_tracker")
    rows = marked_rows(SEE, world, OBSERVATION) + marked_rows(CHANGE, world, INTERVENTION)
    return pd.DataFrame(rows)


def value(table: pd.DataFrame) -> str:
    control, information = (names(table, CHANGE, kind) for kind in INTERVENTION)
    return (
        f"Observe {names(table, SEE, *OBSERVATION)}. Intervene for control on {control}, and for "
        f"information on {information}."
    )


FIGURE = Figure(
    title="The fitness tracker's incentives",
    claim="Activity P, the step count SC and the gym clothes G are worth observing, and the "
    "walking distance EWD is not. P and fitness F are worth changing for control, SC and the "
    "firmware TF for information, and neither G nor the formula EF at all. (The article adds TF "
    "only after its picture of observations.)",
    source=ARTICLE,
    minutes=0.05,
    run=run,
    draw=draw_marked,
    value=value,
)
