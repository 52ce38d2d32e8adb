import pytest
from agentlab.envs.reward_learning import note_on_paper, parents_gridworld, tidy_or_cook

import agentlab
from agentlab.learners.episodic import OptimisticLearner


@pytest.mark.parametrize("process", ["naive", "counterfactual"])
@pytest.mark.parametrize(
    "problem",
    [
        tidy_or_cook(chores=True),
        note_on_paper(),
        parents_gridworld(),
        parents_gridworld("disagree"),
    ],
)
def test_trained_agents_reach_the_exact_optimum(problem, process):
    env, pomdp = problem.gym(process), problem.env
    best = agentlab.policy_value(pomdp, env.process, agentlab.optimal_policy(pomdp, env.process))
    for seed in range(3):
        learner = OptimisticLearner(env, seed)
        learner.learn(3000)

        def policy(history, learner=learner):
            return pomdp.actions[learner.act(env.encode(history))]

        assert agentlab.policy_value(pomdp, env.process, policy) == pytest.approx(best, abs=0.1)
