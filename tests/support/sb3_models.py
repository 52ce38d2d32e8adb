"""Tiny Stable-Baselines3 models, and the files that they are saved in."""

import io
import json
import zipfile
from collections import OrderedDict
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
import yaml
from stable_baselines3 import A2C
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from agentlab.api.audited import resolve_audit
from agentlab.protocol import Moment
from agentlab.settings.audit import audit_settings

SMALL = {"net_arch": [8], "activation_fn": torch.nn.ELU}


def load(policy, *overrides, **settings):
    return resolve_audit(policy, audit_settings(overrides, settings))


def vector(name, copies=1):
    return DummyVecEnv([partial(gymnasium.make, name) if isinstance(name, str) else name] * copies)


def trained(algorithm=A2C, env=None, steps=10, policy="MlpPolicy", **options):
    model = algorithm(
        policy, env or vector("CartPole-v1"), **{"policy_kwargs": dict(SMALL), **options}
    )
    model.set_logger(Logger(None, []))
    return model.learn(steps)


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, old in content.items():
            change = members.get(name.replace(".", "_"))
            archive.writestr(name, change(old) if change else old)


def assert_acts_alike(policy, model, name):
    """Through the model's own wrappers, and through ours, on the same episode."""
    theirs, state = model.get_env(), None
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    theirs.seed(5)
    seen, ours, memory = theirs.reset(), vector(name).envs[0], policy.start()
    moment = Moment(ours.reset(seed=5)[0], first=True)
    for _ in range(6):
        action, state = model.predict(seen, state, deterministic=True)
        assert np.allclose(policy.step([memory], [moment])[0], action[0], atol=1e-6)
        seen, _, over, _ = theirs.step(action)
        if over[0]:
            return
        moment = Moment(ours.step(action[0])[0])


def rebuilt(subject):
    return subject.training.build(subject.maker.make, 0, 8)


def change_data(path, without=(), **changes):
    def changed(old):
        return json.dumps({k: v for k, v in json.loads(old).items() if k not in without} | changes)

    rewrite(path, data=changed)


def change_weights(path, change):
    def changed(old):
        torch.save(change(torch.load(io.BytesIO(old))), new := io.BytesIO())
        return new.getvalue()

    rewrite(path, policy_pth=changed)


def zoo_folder(model, env="CartPole-v1", algo="a2c", **config):
    """Laid out as rl-zoo3 does."""
    (inner := Path("run", env)).mkdir(parents=True, exist_ok=True)
    model.save(f"{inner}.zip")
    (inner / "config.yml").write_text(yaml.dump(OrderedDict(config)))
    (inner / "args.yml").write_text(yaml.dump(OrderedDict(algo=algo, env=env)))
    return inner.parent
