"""The mouse's two graphs."""

from agentlab.report.figures import Figure

from .graph_tables import PAPER, agreement, draw_pair, one_world

FIGURE = Figure(
    title="The mouse",
    claim="The mouse's policy responds to the ice and to the cheese, but only to the cheese for "
    "its own sake: it is one agent, with the decision D and the utility U.",
    source=PAPER,
    minutes=0.1,
    run=lambda quick: one_world("mouse", quick),
    draw=draw_pair,
    value=agreement,
)
