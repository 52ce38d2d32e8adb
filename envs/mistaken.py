"""A plausible and wrong model of the actor-critic, from Kenton et al."""

from agentlab import World

from .actor_critic import actor_critic
from .tables import coin


def mistaken_actor_critic(slip: float, reward_right: float, levels: int) -> World:
    """The actor-critic as someone might draw it, with the critic as its only agent.

    ## Variables
    As in `actor_critic`, but `A` and `Y` are chance variables.

    ## Mechanisms
    As in `actor_critic`. The action is a fair coin.

    ## True graph
    A>S, S>R, A>Y, Q>Y, Y>W, R>W. ~A>~Q, ~S>~Q, ~R>~Q, ~Y>~Q, and ~W>~Q, which is terminal. One
    agent (Q; W), which has no instrumental control incentive on S or R.
    """
    world = actor_critic(slip, reward_right, levels)
    variables = {**world.variables, "A": world.variables["A"].following([], coin(0.5))}
    return World(variables, {"critic": world.agents["critic"]}, world.parameters)
