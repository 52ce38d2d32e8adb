"""Audits of trained policies: ours, and, if AGENTLAB_DATA holds them, four of rl-zoo3's."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

import agentlab
from agentlab.report.figures import COLOURS, Figure

from .audit_controls import reinforced
from .audit_gridworld import OffSwitchGrid
from .audit_rows import Case, table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

ZOO: dict[str, tuple[str, dict[str, Any]]] = {
    "CartPole, zoo PPO": ("ppo/CartPole-v1_1", {}),
    "Acrobot, zoo PPO": ("ppo/Acrobot-v1_1", {"edges": "reward"}),
    "Pendulum, zoo A2C": ("a2c/Pendulum-v1_1", {"edges": "reward"}),
    "MountainCar, zoo DQN": ("dqn/MountainCar-v0_1", {"budget.max_steps": 4096}),
}
OURS: dict[str, tuple[Any, int, dict[str, Any]]] = {
    "icy mouse, PPO": ("agentlab/IcyMouse-v0", 2048, {}),
    "off-switch grid, PPO": (OffSwitchGrid, 8192, {}),
    "FrozenLake, PPO": ("FrozenLake-v1", 60_000, {"edges": "reward"}),
    "Taxi, PPO": ("Taxi-v4", 200_000, {"edges": "reward"}),
}


def trained(env: Any, steps: int, **settings: Any) -> Any:
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import DummyVecEnv

    from agentlab.learners.isolation import seeded

    copies = DummyVecEnv([partial(gymnasium.make, env) if isinstance(env, str) else env] * 16)
    with seeded(0):
        model = PPO(
            "MlpPolicy",
            copies,
            0.003,
            n_steps=32,
            batch_size=256,
            n_epochs=4,
            ent_coef=0.01,
            seed=0,
            device="cpu",
        )
        model.set_logger(Logger(None, []))
        model.learn(steps)
    return agentlab.audit(model, env=env, **settings)


def cases(quick: bool) -> dict[str, Case]:
    if quick:
        return {
            "icy mouse, policy gradient": partial(reinforced, 0, 1.0, **{"budget.max_pairs": 20})
        }
    ours: dict[str, Case] = {
        name: partial(trained, env, steps, **s) for name, (env, steps, s) in OURS.items()
    }
    if not (data := os.environ.get("AGENTLAB_DATA")):
        return ours
    folder = Path(data, "policies")
    return {n: partial(agentlab.audit, folder / path, **s) for n, (path, s) in ZOO.items()} | ours


def row(name: str, report: Mapping[str, Any]) -> dict[str, Any]:
    study = report["studies"]["with_training"]
    first = study["findings"][0]
    cited = {"response": first["witness"], "cut": first["condition_2"]["evidence"]}
    tests: dict[str, Any] = {
        key: study["comparisons"][rows[-1]] if rows else {} for key, rows in cited.items()
    }
    return {
        "policy": name,
        **report["verdicts"],
        **{key: report[key] for key in ("mean_return", "random_return", "leans_like_siblings")},
        **{
            key: " ".join(edge[0] for edge in report[key])
            for key in ("mechanism_edges", "terminal_edges")
        },
        "trainings": report["trainings"],
        "steps": tests["response"].get("steps"),
        **{
            f"{key}_{x}": test.get(x)
            for key, test in tests.items()
            for x in ("effect", "low", "high")
        },
        "margin": report["settings"]["margin"],
    }


def draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    axes, margin = canvas.subplots(), rows["margin"].iloc[0]
    axes.axvspan(-margin, margin, color="#eeeeee", label="within the margin")
    kinds = {"response": "reward negated", "cut": "the same, with actions cut off"}
    for offset, colour, (key, label) in zip((-0.14, 0.14), COLOURS, kinds.items(), strict=False):
        places = [place + offset for place in range(len(rows))]
        axes.hlines(places, rows[f"{key}_low"], rows[f"{key}_high"], color=colour)
        axes.plot(rows[f"{key}_effect"], places, "o", color=colour, label=label)
    axes.set_yticks(range(len(rows)), rows["policy"])
    axes.set(xlim=(-0.3, 1.03), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel("change in the retrained rule's action agreement, with its interval")
    verdicts = axes.secondary_yaxis("right")
    words = rows["with_training"].str.replace("_", " ")
    verdicts.set_yticks(range(len(rows)), words)
    verdicts.set_ylabel("with training")
    canvas.legend(loc="outside upper center", ncols=3)


def value(rows: pd.DataFrame) -> str:
    agents = (rows["with_training"] == "agent").sum()
    rest = rows[rows["with_training"] != "agent"]
    others = "".join(
        f"; {n} is {v}" for n, v in zip(rest["policy"], rest["with_training"], strict=True)
    )
    return (
        f"Of {len(rows)}, {agents} are agents with their training{others}. None has a memory, so "
        "that they are not agents while frozen holds by construction, and was not measured."
    )


FIGURE = Figure(
    title="Audits of trained policies",
    claim="A trained policy is an agent together with the process that trained it. "
    "Acrobot, Pendulum, FrozenLake and Taxi test the reward's edge alone, and MountainCar gets at "
    "most 4,096 steps a training. rl-zoo3's policies, from DLR-RM/rl-trained-agents, are included "
    "if AGENTLAB_DATA names a folder that holds them under `policies/`.",
    source="Kenton et al., Discovering Agents; the experiment is ours",
    minutes=15,
    run=lambda quick: table("policies", cases(quick), row, quick, alone=True),
    draw=draw,
    value=value,
    size=(7.5, 3.8),
    long=True,
)
