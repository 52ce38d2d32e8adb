"""The environment of an rl-zoo3 run. Only the packages and wrappers listed here are imported:
any other would let a file choose what runs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.gym.maker import Maker
from agentlab.policies.sb3.preprocessing import ONLY_WATCH
from agentlab.policies.sb3.zoo import Zoo

REGISTERED_BY = {
    r"ALE/|.*NoFrameskip-v": "ale_py",
    r"MiniGrid-|BabyAI-": "minigrid",
    r".*BulletEnv-v": "pybullet_envs_gymnasium",
}
MUJOCO_PY = re.compile(
    r"(Ant|HalfCheetah|Hopper|Humanoid|HumanoidStandup|InvertedDoublePendulum|InvertedPendulum"
    r"|Reacher|Swimmer|Walker2d)-v[23]"
)
VELOCITIES = {
    "CartPole": [1, 3],
    "MountainCar": [1],
    "MountainCarContinuous": [1],
    "Pendulum": [2],
    "LunarLander": [2, 3, 5],
    "LunarLanderContinuous": [2, 3, 5],
}
"""The entries that are zero in rl-zoo3's `CartPoleNoVel-v1` and its like."""
ZOO = ("rl_zoo3", "rl_zoo", "utils")
WRAPPERS = {
    "gymnasium.wrappers": (
        ("gymnasium", "gym"),
        (
            *("FlattenObservation", "FilterObservation", "ResizeObservation"),
            *("GrayscaleObservation", "TimeLimit", "ClipAction", "RescaleAction"),
        ),
    ),
    "stable_baselines3.common.atari_wrappers": (("stable_baselines3",), ("AtariWrapper",)),
    "sb3_contrib.common.wrappers": (("sb3_contrib", *ZOO), ("TimeFeatureWrapper",)),
    "minigrid.wrappers": (
        ("minigrid", "gym_minigrid"),
        (
            *("FlatObsWrapper", "ImgObsWrapper", "FullyObsWrapper", "OneHotPartialObsWrapper"),
            *("RGBImgObsWrapper", "RGBImgPartialObsWrapper"),
        ),
    ),
    "rl_zoo3.wrappers": (
        ZOO,
        ("FrameSkip", "HistoryWrapper", "MaskVelocityWrapper", "YAMLCompatResizeObservation"),
    ),
}
"""By the module that has them now: the packages that a file may name them under, and the names."""
FACTORY = "give --env module:factory, with a function that returns the environment wrapped"


def zoo_maker(name: str, arguments: Mapping[str, Any], zoo: Zoo, notes: list[str]) -> Maker:
    """The environment with this id, as the run wrapped it."""
    wrappers = [_wrapper(*entry, zoo) for entry in _listed(zoo, "env_wrapper")]
    for wrapper, _ in _listed(zoo, "vec_env_wrapper"):
        package, kind = wrapper.partition(".")[0], wrapper.rpartition(".")[2]
        if package != "stable_baselines3" or kind not in [w.__name__ for w in ONLY_WATCH]:
            raise InputError(
                f"{zoo.folder} has the vec_env_wrapper {wrapper}, and no code that a file names "
                f"is run: write it as a Gymnasium wrapper, and {FACTORY}"
            )
    if is_atari(zoo):
        notes.append(
            "Returns are those that AtariWrapper gives, not game scores: by default it clips "
            "rewards, and ends an episode with each life."
        )
    maker = _registered(name, {**zoo.env_kwargs, **arguments})
    return replace(maker, wrappers=(*maker.wrappers, *wrappers))


def _registered(name: str, arguments: Mapping[str, Any]) -> Maker:
    """The ids that rl-zoo3 uses, of which Gymnasium alone makes only some."""
    if old := MUJOCO_PY.fullmatch(name):
        successor = f"{old[1]}-v4"  # the same task on today's MuJoCo, which version 5 changed
        forces = {"use_contact_forces": True} if old[1] == "Ant" else {}
        note = f"{name} needs mujoco-py, so {successor} is used. Its dynamics may differ."
        return replace(Maker.of_id(successor, {**forces, **arguments}), notes=(note,))
    if name in gymnasium.registry:
        return Maker.of_id(name, arguments)
    if entries := VELOCITIES.get(name.partition("NoVel-v")[0]):
        maker = Maker.of_id(name.replace("NoVel", ""), arguments)
        return replace(maker, name=name, wrappers=(partial(_without_velocities, entries=entries),))
    for pattern, package in REGISTERED_BY.items():
        if re.match(pattern, name):
            _imported(package, f"the environment {name}")
    return Maker.of_id(name, arguments)


def own_wrapping(zoo: Zoo) -> list[str]:
    """The note for an environment that the user makes, to which nothing is added."""
    names = [name for key in ("env_wrapper", "vec_env_wrapper") for name, _ in _listed(zoo, key)]
    return [f"The environment given is taken to include {', '.join(names)}."] if names else []


def is_atari(zoo: Zoo) -> bool:
    return any(name.endswith(".AtariWrapper") for name, _ in _listed(zoo, "env_wrapper"))


def _listed(zoo: Zoo, key: str) -> list[tuple[str, dict[str, Any]]]:
    listed, found = zoo.config.get(key) or [], []
    for entry in listed if isinstance(listed, list) else [listed]:
        for name, options in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            if not isinstance(options, dict | None):
                raise InputError(f"{zoo.folder}: the arguments of {name} must be a mapping")
            found.append((str(name), options or {}))
    return found


def _wrapper(name: str, options: dict[str, Any], zoo: Zoo) -> Callable[[Env], Env]:
    package, kind = name.partition(".")[0], name.rpartition(".")[2]
    kind = kind.replace("GrayScale", "Grayscale")  # as `gym` spelt it
    if kind == "ResizeObservation" and "shape" in options:  # `gym` took a side, and YAML has lists
        options = {"shape": tuple(np.resize(options["shape"], 2).tolist())}
    for module, (packages, kinds) in WRAPPERS.items():
        if package in packages and kind in kinds:
            return partial(getattr(_imported(module, name), kind), **options)
    raise InputError(
        f"{zoo.folder} wraps its environment in {name}, and no code that a file names is run: "
        f"{FACTORY}"
    )


def _imported(module: str, user: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise InputError(f"{user} needs a package ({error}): pip install {package}") from None


def _without_velocities(env: Env, entries: list[int]) -> Env:
    kept = np.ones_like(env.observation_space.sample())
    kept[entries] = 0
    masked: gymnasium.Env[Any, Any] = gymnasium.wrappers.TransformObservation(
        env, partial(np.multiply, kept), None
    )
    return masked
