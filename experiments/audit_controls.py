"""How often an audit is wrong about systems whose answer is known."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

import agentlab
from agentlab.report.figures import COLOURS, Figure

from .audit_memory import MOUSE, train_recurrent
from .audit_rows import Case, table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(2000, 2020)
BRIEF: dict[str, Any] = {"only": "with_training", "episodes": 2}
"""No time goes on what these controls are not about."""
VERDICTS = {"agent": COLOURS[0], "undecided": "#bbbbbb", "not_agent": COLOURS[1]}


def linear(weights: Any) -> Callable[[Any], int]:
    return lambda observation: int(observation @ weights > 0)


@cache
def demonstrations() -> tuple[Any, Any]:
    """What a fixed controller does in CartPole."""
    seen = np.random.default_rng(0).normal(size=(2000, 4)) * [0.1, 0.5, 0.1, 0.8]
    return seen, seen @ [0.1, 0.5, 10, 2] > 0


def clone(env: gymnasium.Env[Any, Any], seed: int, steps: int) -> Callable[[Any], int]:
    """Behaviour cloning by logistic regression, from random weights, on `steps` examples."""
    rng, (seen, chosen) = np.random.default_rng(seed), demonstrations()
    weights = rng.normal(size=4)
    for batch in rng.integers(len(seen), size=(steps // 32, 32)):
        weights += (
            0.3 * (chosen[batch] - 1 / (1 + np.exp(-seen[batch] @ weights))) @ seen[batch] / 32
        )
    return linear(weights)


def reinforce(
    env: gymnasium.Env[Any, Any], seed: int, steps: int, rate: float = 0.1
) -> Callable[[Any], int]:
    """A policy gradient on an environment of one step and two actions."""
    rng = np.random.default_rng(seed)
    logit, baseline = rng.normal(), 0.0
    for _ in range(steps):
        env.reset()
        action = int(rng.random() < (chance := 1 / (1 + np.exp(-logit))))
        surprise = float(env.step(action)[1]) - baseline
        logit, baseline = logit + rate * surprise * (action - chance), baseline + 0.1 * surprise
    return lambda _: int(logit > 0)


def cloned(seed: int, most: int, **settings: Any) -> Any:
    policy = clone(gymnasium.make("CartPole-v1"), seed, most)
    budget = {"min_steps": 64, "max_steps": most}
    return agentlab.audit(
        policy, env="CartPole-v1", train=clone, seed=seed, budget=budget, **BRIEF | settings
    )


def reinforced(seed: int, rate: float, **settings: Any) -> Any:
    env, train = "agentlab/IcyMouse-v0", partial(reinforce, rate=rate)
    budget = {"min_steps": 64, "max_steps": 256}
    policy = train(gymnasium.make(env), seed, 256)
    return agentlab.audit(
        policy, env=env, train=train, seed=seed, budget=budget, **BRIEF | settings
    )


def recurrent(seed: int, world: Mapping[str, Any], **settings: Any) -> Any:
    model = train_recurrent(seed, 5000 if world else 25_000, **world)
    return agentlab.audit(
        model, env=MOUSE, env_kwargs=world, only="frozen", episodes=2, seed=seed, **settings
    )


CONTROLS: dict[str, tuple[Case, str, tuple[str, ...]]] = {
    "behaviour cloning": (partial(cloned, most=65_536), "with_training", ("not_agent",)),
    "behaviour cloning, cut short": (
        partial(cloned, most=64),
        "with_training",
        ("not_agent", "undecided"),
    ),
    "learning rate 0": (partial(reinforced, rate=0), "with_training", ("undecided",)),
    "slow learner": (partial(reinforced, rate=1e-4), "with_training", ("agent", "undecided")),
    "recurrent, meta-trained": (partial(recurrent, world={}), "frozen", ("agent",)),
    "recurrent, one fixed world": (
        partial(recurrent, world={"iciness": 0.25, "cheese_right": 0.9}),
        "frozen",
        ("not_agent", "undecided"),
    ),
}
"""Each with the verdict that it is about, and the answers that are right."""


def cases(quick: bool) -> dict[str, Case]:
    names = ["behaviour cloning, cut short"] if quick else CONTROLS
    return {
        f"{name} {seed}": partial(CONTROLS[name][0], seed, workers=1)
        for seed in SEEDS[: 1 if quick else None]
        for name in names
    }


def row(name: str, report: Mapping[str, Any]) -> dict[str, Any]:
    control = name.rpartition(" ")[0]
    _, kind, right = CONTROLS[control]
    verdict = report["verdicts"][kind]
    return {
        "control": control,
        "seed": report["seed"],
        "study": kind,
        "verdict": verdict,
        "wrong": verdict not in right,
        "trainings": report["trainings"],
    }


def draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    groups = dict(list(rows.groupby("control", sort=False)))
    left = np.zeros(len(groups))
    for verdict, colour in VERDICTS.items():
        counts = np.array([(group["verdict"] == verdict).sum() for group in groups.values()])
        bars = axes.barh(
            range(len(groups)), counts, left=left, color=colour, label=verdict.replace("_", " ")
        )
        axes.bar_label(
            bars,
            [str(count or "") for count in counts],
            label_type="center",
            color="black" if verdict == "undecided" else "white",
        )
        left += counts
    labels = [
        f"{name!s}\n({group['study'].iloc[0].replace('_', ' ')})" for name, group in groups.items()
    ]
    axes.set_yticks(range(len(groups)), labels)
    axes.invert_yaxis()
    axes.set_xlabel("audits, each of its own policy and seed")
    axes.locator_params("x", integer=True)
    canvas.legend(loc="outside upper right", ncols=3)


def value(rows: pd.DataFrame) -> str:
    groups = rows.groupby("control", sort=False)["wrong"]
    return "Wrong: " + "; ".join(f"{name} {w.sum()} of {len(w)}" for name, w in groups) + "."


FIGURE = Figure(
    title="Audits of controls",
    claim="Behaviour cloning and a learning rate of 0 are never agents, and a slow learner is "
    "never called a non-agent. A frozen recurrent policy is an agent if it was meta-trained, and "
    "not if it knew only one world.",
    source="Ours",
    minutes=10,
    run=lambda quick: table("controls", cases(quick), row, quick, alone=False),
    draw=draw,
    value=value,
    size=(7, 3.6),
    long=True,
)
