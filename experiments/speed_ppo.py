"""CPU time per PPO training: the batched learner beside its peers, at equal settings.

rejax joins if AGENTLAB_REJAX_PYTHON names the Python of an environment that has it.
"""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab import Agent, Variable, World
from agentlab.learners.protocol import Learner
from agentlab.learners.sb3 import SB3
from agentlab.model.task import Task
from agentlab.protocol import Floats
from agentlab.report.figures import Figure, log_axis

from .scoring import Row, tabulate
from .stopwatch import rejax_python, time_rejax

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

OURS, BASELINES, REJAX = "agentlab ppo", "SB3 on a native VecEnv", "rejax under vmap, warm"
BATCH, REPEATS = 512, 3


def _world(name: str) -> World:
    if name == "mouse":
        return agentlab.make_world(name)
    rng = np.random.default_rng(0)
    win = np.where(np.eye(4)[rng.integers(4, size=8)], 0.9, 0.2).ravel()
    variables = {
        "O": Variable(range(8), [], np.full((1, 8), 1 / 8)),
        "D": Variable(range(4), ["O"]),
        "U": Variable([0, 1], ["O", "D"], np.stack([1 - win, win], axis=1)),
    }
    return World(variables, {"agent": Agent(["D"], ["U"])})


def _time(learner: Learner, world: World, runs: int, repeats: int) -> tuple[float, Floats]:
    learner.train([(Task(world, "D"), [0])])  # imports and caches are not counted, for any trainer
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        (rules,) = learner.train([(Task(world, "D"), range(runs))])
        seconds.append(time.process_time() - started)
    return min(seconds), rules


def _case(name: str, hidden: list[int], quick: bool) -> list[Row]:
    from agentlab.learners.ppo import PPO

    world = _world(name)
    ppo = agentlab.make_system(
        world, f"learner.hidden={hidden}", "learner.learning_rate=0.01"
    ).learner
    assert isinstance(ppo, PPO)
    sb3 = SB3(
        "PPO", ppo.iterations, ppo.episodes, hidden, ppo.learning_rate, {"n_epochs": ppo.epochs}
    )
    task, repeats = Task(world, "D"), 1 if quick else REPEATS
    context, action, reward, probability = task.outcomes
    worth = np.zeros(task.shape)  # contexts are equally likely
    np.add.at(worth, (context, action), reward * probability)

    def trainers() -> Iterator[tuple[str, tuple[float, Floats]]]:
        yield OURS, _time(ppo, world, BATCH, repeats)
        yield BASELINES, _time(sb3, world, 2 if quick else 32, repeats)
        if not quick and (python := rejax_python()):
            job = {"win": (worth * len(worth)).tolist(), "runs": BATCH, "repeats": repeats}
            job |= dict.fromkeys(("copies", "batch_size"), ppo.episodes)
            job |= {"steps": ppo.iterations * ppo.episodes, "n_steps": 1, "n_epochs": ppo.epochs}
            yield REJAX, time_rejax(python, asdict(ppo) | job)

    return [
        {
            "case": f"{name}, hidden {'x'.join(map(str, hidden))}",
            "trainer": trainer,
            "runs": len(rules),
            "ms": round(1000 * seconds / len(rules), 4),
            "final_return": round(float((rules * worth).sum() / len(rules)), 4),
        }
        for trainer, (seconds, rules) in trainers()
    ]


def run(quick: bool) -> pd.DataFrame:
    cases = [
        (w, hidden, quick)
        for w in ("mouse", "8 contexts, 4 actions")
        for hidden in ([16], [64, 64])
    ]
    return tabulate(_case, cases[:1] if quick else cases, alone=True)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    speed, quality = canvas.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    cases = list(table["case"].unique())
    for shift, (trainer, rows) in enumerate(table.groupby("trainer", sort=False)):
        place = np.array([cases.index(case) for case in rows["case"]]) + 0.27 * (shift - 1)
        speed.bar_label(speed.barh(place, rows["ms"], 0.25, label=trainer), fmt="%.3g", padding=2)
        quality.bar_label(quality.barh(place, rows["final_return"], 0.25), fmt="%.2f", padding=2)
    log_axis(speed.xaxis)
    speed.set_yticks(range(len(cases)), cases)
    speed.set(xlabel="CPU milliseconds a training", xlim=(0.01, 3 * table["ms"].max()))
    speed.invert_yaxis()
    quality.set(xlabel="final return", xlim=(0, 1.05))
    canvas.legend(loc="outside upper center", ncols=3)


def value(table: pd.DataFrame) -> str:
    parts = []
    for case, rows in table.groupby("case", sort=False):
        ms = dict(zip(rows["trainer"], rows["ms"], strict=True))
        ratios = [f"{ms[BASELINES] / ms[OURS]:,.0f} times SB3"]
        ratios += [f"{ms[REJAX] / ms[OURS]:.1f} times rejax"] if REJAX in ms else []
        parts.append(f"{case!s}: {' and '.join(ratios)}")
    gap = table.groupby("case")["final_return"].agg(np.ptp).max()
    return f"Speed per training. {'; '.join(parts)}. Final returns differ by at most {gap:.3f}."


FIGURE = Figure(
    title="Speed of one PPO training",
    claim="The batched learner is at least 500 times as fast as SB3 on the mouse at hidden size "
    "16, and at least twice as fast as rejax everywhere, with equal returns.",
    source="Ours.",
    minutes=2,
    run=run,
    draw=draw,
    value=value,
    size=(8, 3.4),
    long=True,
)
