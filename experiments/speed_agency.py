"""How long each measure of agency takes on Taxi."""

import timeit
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.report.figures import COLOURS, Figure, log_axis

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TARGET = 1.0
"""In seconds."""


def measures(taxi: agentlab.POMDP) -> dict[str, Callable[[], object]]:
    rng, table, reward = np.random.default_rng(0), taxi.transitions, np.array(taxi.rewards)
    policy = rng.dirichlet(np.ones(table.shape[1]), len(table))
    other, ideal = rng.normal(size=table.shape), agentlab.ideal_reward(table)
    levels = [agentlab.Level(at_capacity=True), agentlab.Level(policy=policy), agentlab.Level()]
    env = agentlab.POMDPEnv(taxi)
    episodes = [_episode(env, policy, rng) for _ in range(20)]
    return {
        "curiosity": lambda: agentlab.curiosity(table, policy=policy),
        "empowerment of a policy": lambda: agentlab.empowerment(table, policy),
        "empowerment at capacity": lambda: agentlab.empowerment(table),
        "empowerment at capacity, 3 steps": lambda: agentlab.empowerment(table, steps=3),
        "loss with 3 levels": lambda: agentlab.agency_loss(table, levels),
        "STARC distance": lambda: agentlab.starc_distance(reward, other, table, 0.99),
        "agenticity": lambda: agentlab.agenticity(reward, table, 0.99),
        "agentic share, exact": lambda: agentlab.agentic_share(ideal, 1, 10),
        "agentic share, sampled": lambda: agentlab.sampled_agentic_share(ideal, 1, 10),
        "MEG of a policy": lambda: agentlab.meg(taxi, policy),
        f"MEG of {len(episodes)} trajectories": lambda: agentlab.meg(taxi, trajectories=episodes),
    }


def _episode(env: agentlab.POMDPEnv, policy: Any, rng: np.random.Generator) -> Any:
    steps, state, over = [], env.reset(seed=int(rng.integers(2**31)))[0], False
    while not over:
        steps.append((state, action := int(rng.choice(policy.shape[1], p=policy[state]))))
        state, _, terminated, truncated, _ = env.step(action)
        over = terminated or truncated
    return steps


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for name, rainy in {"Taxi": False, **({} if quick else {"rainy Taxi": True})}.items():
        for measure, call in measures(agentlab.from_toy_text("Taxi-v4", is_rainy=rainy)).items():
            seconds = timeit.repeat(call, number=1, repeat=1 if quick else 5)
            times = {"median": np.median(seconds), "slowest": max(seconds)}
            rows.append({"env": name, "measure": measure, **times})
    return pd.DataFrame(rows).round(5)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    ax = canvas.subplots()
    for i, (name, rows) in enumerate(table.groupby("env", sort=False)):
        y = np.arange(len(rows)) + 0.25 * i - 0.125
        ax.hlines(y, rows["median"], rows["slowest"], color=COLOURS[i])
        ax.plot(rows["median"], y, "o", color=COLOURS[i], label=name)
    ax.axvline(TARGET, color="black", linestyle=":", label="target")
    ax.set_yticks(range(len(rows)), rows["measure"])
    ax.invert_yaxis()
    ax.set_xlabel("Seconds: the median call, and a line to the slowest")
    log_axis(ax.xaxis)
    canvas.legend(loc="outside lower center", ncols=3)


def value(table: pd.DataFrame) -> str:
    worst = table.sort_values("slowest").iloc[-1]
    return (
        f"{(table['slowest'] < TARGET).sum()} of {len(table)} cases took under {TARGET:g} s. "
        f"The slowest call took {worst['slowest']:.2f} s: {worst['measure']}, on {worst['env']}."
    )


FIGURE = Figure(
    title="Speed of the measures of agency",
    claim="Each measure takes under a second on Taxi's 500 states.",
    source="This project's target",
    minutes=0.2,
    run=run,
    draw=draw,
    value=value,
)
