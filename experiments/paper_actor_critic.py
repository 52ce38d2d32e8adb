"""The actor-critic's two graphs."""

from agentlab.report.figures import Figure

from .graph_tables import PAPER, agreement, draw_pair, one_world

FIGURE = Figure(
    title="The actor-critic",
    claim="An actor-critic is two agents. The actor A cares about the critic's advice Y, and the "
    "critic Q about its own accuracy W. Neither has the reward R as its utility.",
    source=PAPER,
    minutes=0.3,
    run=lambda quick: one_world("actor_critic", quick),
    draw=draw_pair,
    value=agreement,
)
