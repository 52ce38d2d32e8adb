import numpy as np
import pytest
from agentlab.envs.commuter import commuter
from agentlab.experiments.world_model_tasks import random_task

from agentlab import Table, marginal
from agentlab.learners.tabular import BestResponse
from agentlab.model.shifts import Local, Shift, shifted
from agentlab.world_models.oracles import Exact, Noisy, Retrained, Sluggish


def utility(world, shift, policy):
    world = shifted(world, shift)
    return marginal(world.intervene({"D": Table(world.variables["D"].parents, policy)}), "U")[1]


def test_a_policy_has_a_row_for_each_context_that_is_not_hidden():
    seeing, blind = Exact(commuter()).ask([(Shift(), [0]), (Shift(hidden=("Season",)), [0, 1])])
    assert seeing.tolist() == [[[1, 0, 0], [0, 0, 1]]]
    assert blind.tolist() == [[[1, 0, 0]]] * 2


@pytest.mark.parametrize("seed", range(8))
def test_oracles_keep_their_regret_bounds(seed):
    world = random_task(seed, 3)
    shift = Shift(((0.6, Local({"C0": {0: 1}})), (0.4, Local({"C1": 0, "C2": 1}))))
    (best,) = Retrained(world, BestResponse()).ask([(shift, [0])])
    most = utility(world, shift, best[0])
    for oracle in (Exact(world), Noisy(world, 0.1), Sluggish(world, 0.1)):
        (policies,) = oracle.ask([(shift, range(4))])
        losses = np.array([most - utility(world, shift, policy) for policy in policies])
        assert (abs(losses - oracle.regret / 2) <= oracle.regret / 2 + 1e-9).all()
