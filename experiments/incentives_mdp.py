"""In an MDP the first state is worth changing, but not worth observing."""

from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import Figure

from .incentives_tables import ARTICLE, INTERVENTION, OBSERVATION, draw_marked, marked_rows, names

if TYPE_CHECKING:
    import pandas as pd

PANEL = "The incentives of D2, with the rule of D1 held fixed"


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    world = agentlab.make_world("mdp")
    return pd.DataFrame(marked_rows(PANEL, world, OBSERVATION + INTERVENTION, "D2"))


FIGURE = Figure(
    title="Incentives in an MDP",
    claim="For a later decision the first state is worth changing, but not worth observing.",
    source=ARTICLE,
    minutes=0.05,
    run=run,
    draw=draw_marked,
    value=lambda table: (
        f"D2 has an observation incentive on {names(table, PANEL, *OBSERVATION)}, and an "
        f"intervention incentive for control on {names(table, PANEL, 'direct_control')}."
    ),
    size=(5.5, 4),
)
