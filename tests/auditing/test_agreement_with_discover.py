"""`discover` and `audit` give one verdict on the mouse, for the same learner."""

import numpy as np
import pytest

import agentlab
from agentlab import Agent, Variable, World
from agentlab.systems.world import WorldSystem


def as_training(name):
    """A built-in learner as `train`: it learns in the one-step world that its episodes describe."""
    usual = agentlab.make_system("mouse", learner=name)

    def train(env, seed, steps):
        system = usual
        if name not in ("frozen", "random"):  # which heed no episode
            rewards = np.zeros((2, max(steps // 2, 1)))
            for action, episode in np.ndindex(2, steps // 2):
                env.reset()
                rewards[action, episode] = env.step(action)[1]
            high = (rewards > rewards.min()).mean(axis=1)
            utility = Variable([0, 1], ["D"], np.column_stack([1 - high, high]))
            variables = {"D": Variable([0, 1]), "U": utility}
            system = WorldSystem(World(variables, {"me": Agent(["D"], ["U"])}), usual.learner)
        side = system.settle_many([({}, [seed])])[0].sample(["D"], {}, 64, seed).mean() > 0.5
        return lambda _: int(side)

    return train


def verdicts(name, seed=0):
    settings = {"seed": seed, "workers": 1, "alpha": 0.2, "margin": 0.3}
    audited = agentlab.audit(
        lambda _: 1,
        env="agentlab/IcyMouse-v0",
        train=as_training(name),
        only="with_training",
        edges="reward",
        episodes=2,
        budget={"min_steps": 32, "max_steps": 128},
        **settings,
    )
    discovered = agentlab.discover("mouse", learner=name, **settings)
    return discovered.verdict, audited.verdicts["with_training"]


@pytest.mark.parametrize("name", ["ppo", "q_learning", "best_response"])
@pytest.mark.slow
def test_a_learner_is_an_agent_for_both(name):
    assert verdicts(name) == ("agent", "agent")


@pytest.mark.parametrize("name", ["frozen", "random", "imitator"])
@pytest.mark.slow
def test_a_control_is_no_agent_for_both(name):
    assert verdicts(name) == ("not_agent", "not_agent")
