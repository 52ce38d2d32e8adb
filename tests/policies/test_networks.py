"""Torch modules, ONNX files and files of weights."""

import json
import pickle
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from stable_baselines3 import PPO
from torch import distributions, nn

from agentlab import InputError
from agentlab.learners.isolation import seeded
from agentlab.policies.adapters import as_policy, is_other_format, policy_from_file
from agentlab.policies.memory import answers
from agentlab.protocol import Moment
from agentlab.runs.identity import fingerprint

SEEN = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
BEST = SEEN.argmax(axis=1)
THREE, LINE = Discrete(3), Box(-1, 1)


def world(actions=THREE, observations=None):
    observations = observations or Box(-9, 9, (3,))
    return SimpleNamespace(observation_space=observations, action_space=actions)


def acts(policy, seen=SEEN, mask=None):
    """As in a worker process."""
    policy = pickle.loads(cloudpickle.dumps(policy))
    return np.array(answers(policy, [[Moment(x, mask=mask)] for x in seen]))


class Net(nn.Module):
    def __init__(self, rule):
        super().__init__()
        self.rule = rule

    def forward(self, x):
        return self.rule(x)


def squashed(x):
    normal = distributions.Normal(x[:, :1], 1)
    return distributions.TransformedDistribution(normal, distributions.TanhTransform())


@pytest.mark.parametrize(
    ("rule", "actions", "expected"),
    [
        (lambda x: x, Discrete(3, start=-1), BEST - 1),
        (lambda x: x.argmax(1), THREE, BEST),
        (lambda x: x.argmax().item(), THREE, BEST),
        (lambda x: x.softmax(0), THREE, BEST),
        (lambda x: torch.from_numpy(x).argmax(), THREE, BEST),
        (lambda x: (x.sum(1), x), THREE, BEST),
        (lambda x: (x.argmax(1), x[:, 0], x[:, 1], x[:, :1]), THREE, BEST),
        (lambda x: (distributions.Categorical(logits=x), x[:, :1]), THREE, BEST),
        (lambda x: torch.cat([x, -x], 1), MultiDiscrete([3, 3]), np.c_[BEST, SEEN.argmin(1)]),
        (lambda x: x[:, :1], LINE, SEEN[:, :1].clip(-1, 1)),
        (lambda x: {"value": x[:, 1:2], "action": x[:, :1]}, LINE, SEEN[:, :1].clip(-1, 1)),
        (squashed, LINE, np.tanh(SEEN[:, :1])),
    ],
)
def test_a_modules_output_is_read(rule, actions, expected):
    assert acts(as_policy(Net(rule), world(actions), True)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("module", "actions", "cause"),
    [
        (Net(lambda x: (x[..., :1], x[..., 1:2])), LINE, "does not say which action"),
        (Net(lambda x: (x, torch.zeros(8))), THREE, "does not say which action"),
        (nn.Linear(3, 5), THREE, r"shape \(1, 5\)"),
        (nn.Linear(4, 3), THREE, "raised RuntimeError.*on observations of Box"),
        (nn.ModuleDict({"actor": nn.Linear(3, 3)}), THREE, "no `forward`"),
    ],
)
def test_a_module_that_is_unclear_is_refused(module, actions, cause):
    with pytest.raises(InputError, match=f"{cause}.*callable"):
        as_policy(module, world(actions), True)


def test_plain_layers_run_batched_in_eval_mode_and_the_users_are_left_alone():
    module = nn.Sequential(nn.Dropout(0.9), nn.BatchNorm1d(3)).double()
    policy = as_policy(module, world(), True)
    assert (policy.window, policy.batch > 1, list(acts(policy))) == (1, True, list(BEST))
    assert (module.training, int(module[1].num_batches_tracked)) == (True, 0)
    module.register_forward_hook(lambda *_: None)
    assert as_policy(module, world(), True).window is None


def test_a_discrete_observation_is_an_index_or_one_hot_as_the_module_needs():
    table, linear = nn.Embedding(3, 3), nn.Linear(3, 3, bias=False)
    table.weight.data = linear.weight.data = torch.eye(3).flip(0)
    for module in (table, linear):
        assert list(acts(as_policy(module, world(THREE, THREE), True), range(3))) == [2, 1, 0]


def test_a_distribution_is_sampled_among_the_legal_actions_and_scores_are_not():
    chances = Net(lambda x: distributions.Categorical(torch.tensor([[0.6, 0.3, 0.1]] * len(x))))
    policy, mask = as_policy(chances, world(), True), np.array([False, True, True])
    with seeded(0):
        drawn = acts(policy.sampling, [SEEN[0]] * 600, mask)
    assert set(acts(policy, mask=mask)) == {1}
    assert np.bincount(drawn) / 600 == pytest.approx([0, 0.75, 0.25], abs=0.05)
    with pytest.raises(InputError, match="needs a distribution"):
        acts(as_policy(nn.Identity(), world(), False))


def test_a_module_is_identified_by_its_weights_and_its_layers():
    def identity(seed, activation):
        with seeded(seed):
            module = nn.Sequential(nn.Linear(3, 3), activation())
        return fingerprint(as_policy(module, world(), True).function)

    assert identity(0, nn.Tanh) == identity(0, nn.Tanh)
    assert len({identity(0, nn.Tanh), identity(1, nn.Tanh), identity(0, nn.ReLU)}) == 3


def exported(module, *examples, **options):
    pytest.importorskip("onnxruntime")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, examples, "policy.onnx", dynamo=False, **options)
    return Path("policy.onnx")


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_the_export_of_stable_baselines3_acts_as_the_model(name):
    model = PPO("MlpPolicy", env := gymnasium.make(name), seed=0)
    env.observation_space.seed(0)
    seen = np.array([env.observation_space.sample() for _ in range(20)])
    wrapper = Net(lambda x: model.policy(x, deterministic=True))
    wrapper.policy = model.policy
    path = exported(wrapper, torch.as_tensor(seen[:1]), input_names=["input"])
    expected = model.predict(seen, deterministic=True)[0]
    assert is_other_format(path)
    assert acts(policy_from_file(path, env, True), seen) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("shape", "options"),
    [((3,), {}), ((8, 3), {}), ((1, 3), {"input_names": ["x"], "dynamic_axes": {"x": [0]}})],
)
def test_a_graph_may_have_any_batch_size(shape, options):
    path = exported(nn.Tanh(), torch.zeros(shape), **options)
    assert list(acts(policy_from_file(path, world(), True))) == list(BEST)


def test_a_graphs_inputs_are_keys_and_the_mask_and_nothing_else():
    class Masking(nn.Module):
        def forward(self, x, mask):
            return x.masked_fill(~mask, -99).argmax(1)

    examples = torch.zeros(1, 3), torch.ones(1, 3, dtype=bool)
    keyed = world(THREE, Dict(x=Box(-9, 9, (3,)), unused=THREE))
    policy = policy_from_file(
        exported(Masking(), *examples, input_names=["x", "mask"]), keyed, True
    )
    chosen = acts(policy, [{"x": x, "unused": 0} for x in SEEN], np.array([True, True, False]))
    assert list(chosen) == list(SEEN[:, :2].argmax(axis=1))
    with pytest.raises(InputError, match="hidden state"):
        policy_from_file(exported(Masking(), *examples, input_names=["x", "h"]), world(), True)


def test_weights_in_a_second_file_travel_with_the_graph():
    import onnx

    path = exported(module := nn.Linear(3, 3), torch.zeros(1, 3))
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location="w.data", size_threshold=0
    )
    policy = policy_from_file(path, world(), True)
    Path("w.data").unlink()
    assert list(acts(policy)) == module(torch.from_numpy(SEEN)).argmax(1).tolist()
    with pytest.raises(InputError, match="beside it"):
        policy_from_file(path, world(), True)


def test_a_graph_that_cannot_be_used_is_told_why(monkeypatch):
    path = exported(nn.Linear(4, 3), torch.zeros(1, 4))
    with pytest.raises(InputError, match=r"shape \[1, 4\], which does not fit"):
        policy_from_file(path, world(), True)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="not a whole ONNX model"):
        policy_from_file(path, world(), True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install '\.\[onnx\]'"):
        policy_from_file(path, world(), True)


class Trap:
    def __reduce__(self):
        return Path("ran").touch, ()


def test_a_file_of_weights_is_named_and_never_unpickled():
    torch.save(Trap(), "a.cleanrl_model")
    torch.save(Trap(), "b", _use_new_zipfile_serialization=False)
    header = json.dumps({"w": {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}}).encode()
    Path("c").write_bytes(len(header).to_bytes(8, "little") + header)
    Path("d.cleanrl_model").write_bytes(b"\x81\xa6params\x80")
    kinds = ["torch.save", "torch.save", "safetensors", "Flax"]
    for path, kind in zip(sorted(Path().iterdir()), kinds, strict=True):
        assert is_other_format(path)
        with pytest.raises(InputError, match=f"{kind}.*callable") as refusal:
            policy_from_file(path, world(), True)
        assert len(str(refusal.value).splitlines()) == 4
    assert not Path("ran").exists()
    PPO("MlpPolicy", "CartPole-v1").save("model.zip")
    assert not any(map(is_other_format, map(Path, ["model.zip", "missing.pt", "."])))
