import numpy as np
import pytest
import torch
from worlds import world_of

from agentlab import make_system
from agentlab.learners.ppo import PPO, Batch
from agentlab.learners.sb3 import SB3
from agentlab.model.task import Task

WORLD = world_of("O>D>U O>U", [("D", "U")], {"O": range(5), "D": range(3), "U": [0, 1, 4]})
TASK = Task(WORLD, "D")


def linear_layers(model):
    policy = model.policy
    nets = (policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net)
    return [*nets[0][::2], policy.action_net, *nets[1][::2], policy.value_net]


@pytest.mark.parametrize(("hidden", "ent_coef"), [([16], 0.0), ([8, 6], 0.05), ([], 0.0)])
def test_from_equal_weights_and_batches_the_update_equals_stable_baselines(hidden, ent_coef):
    ours = PPO(1, 64, 4, hidden, 0.03, 0.2, ent_coef, 0.5, 0.5)
    theirs = SB3("PPO", 1, 64, hidden, 0.03, {"n_epochs": 4, "ent_coef": ent_coef})
    models = [theirs.build(TASK, seed) for seed in range(3)]
    networks = ours.networks(len(models), 5, 3)
    layers = [*networks.weights.policy, *networks.weights.value]
    for i, model in enumerate(models):
        for layer, linear in zip(layers, linear_layers(model), strict=True):
            layer.weight[i], layer.bias[i] = linear.weight.detach().T, linear.bias.detach()
    start, clipped = networks.weights.flat.clone(), 0

    for _ in range(3):  # so that Adam's state is compared too
        buffers = [model.learn(64, reset_num_timesteps=False).rollout_buffer for model in models]
        clipped += sum(model.logger.name_to_value["train/clip_fraction"] for model in models)
        context, action, reward = (
            torch.tensor(np.stack([getattr(buffer, part).ravel() for buffer in buffers]))
            for part in ("observations", "actions", "rewards")
        )
        ours.update(
            networks, Batch(context.long(), action.long(), reward, torch.full((3, 64), 1 / 64))
        )

    assert clipped > 0
    assert (networks.weights.flat - start).abs().max() > 0.1
    for i, model in enumerate(models):
        for layer, linear in zip(layers, linear_layers(model), strict=True):
            torch.testing.assert_close(layer.weight[i], linear.weight.T, atol=2e-4, rtol=0)
            torch.testing.assert_close(layer.bias[i, 0], linear.bias, atol=2e-4, rtol=0)


def test_whole_trainings_end_where_stable_baselines_do():
    ours = PPO(4, 64, 2, [16], 0.01, 0.2, 0, 0.5, 0.5).train([(TASK, range(500))])[0]
    theirs = SB3("PPO", 4, 64, [16], 0.01, {"n_epochs": 2}).train([(TASK, range(40))])[0]
    assert np.abs(ours.mean(0) - 1 / 3).max() > 0.1
    assert np.abs(ours.mean(0) - theirs.mean(0)).max() < 0.07


def test_a_learner_does_not_depend_on_the_others_in_its_batch():
    learner = make_system("mouse").learner
    other = Task(
        world_of("O>D>U O>U", [("D", "U")], {"O": range(5), "D": range(3), "U": [0, 1, 4]}, seed=1),
        "D",
    )
    alone = learner.train([(TASK, [7])])[0][0]
    crowded = learner.train([(other, range(30)), (TASK, [1, 7, 2])])[1]
    np.testing.assert_allclose(alone, crowded[1], atol=1e-3)
    assert np.abs(alone - crowded[0]).max() > 1e-3
