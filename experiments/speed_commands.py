"""Each feature through the command line and through Python, on usual and on large inputs."""

import contextlib
import shutil
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.random_games import random_game
from agentlab.report.figures import Figure, log_axis
from agentlab.settings.building import build

from .goal_policies import COIN, KEYS, coin_ppo
from .stopwatch import time_command
from .world_model_tasks import random_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEED = 50_000
LONG = 8
Case = tuple[str, list[str], Callable[[], object] | None]


def _saved(name: str, world: agentlab.World) -> str:
    agentlab.write_world(world, f"{name}.yaml")
    return f"{name}.yaml"


def _trained(env: str, steps: int) -> str:
    """PPO with the settings that rl-zoo3 tunes for CartPole, without its schedules."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import Logger

    from agentlab.learners.isolation import seeded

    tuned: dict[str, Any] = {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "device": "cpu"}
    with seeded(SEED):
        copies = make_vec_env(env, 8)
        model = PPO("MlpPolicy", copies, 0.001, gamma=0.98, gae_lambda=0.8, seed=SEED, **tuned)
        model.set_logger(Logger(None, []))
        model.learn(steps).save(f"{steps}.zip")
    return f"{steps}.zip"


def _check_counterfactual(horizon: int) -> object:
    grid = build(
        {"_target_": "agentlab.envs.reward_learning.parents_gridworld", "horizon": horizon}
    )
    fixed = agentlab.counterfactual(grid.env, grid.naive, grid.default)
    return agentlab.unbiased(grid.env, fixed), agentlab.uninfluenceable(grid.env, fixed)


def _cases() -> Iterator[Case]:
    """Writes its inputs to the working folder."""

    def case(label: str, command: str, *arguments: str) -> Case:
        function = getattr(agentlab, command.replace("-", "_"))
        return f"{command}: {label}", [command, *arguments], partial(function, *arguments)

    yield "help", ["--help"], None
    yield case("fitness_tracker", "incentives", "fitness_tracker")
    for size in (10, 100):
        world = random_game(SEED, variables=size, agents=1).world
        yield case(f"{size} variables", "incentives", _saved(f"one{size}", world))
    yield case("mouse", "discover", "mouse")
    yield case("actor_critic", "discover", "actor_critic")
    yield case("mouse, sb3_ppo", "discover", "mouse", "learner=sb3_ppo")
    for size in (10, 30, 100):
        world = random_game(SEED, variables=size, agents=3, reach=6).world
        yield case(f"{size} variables, 3 agents", "discover", _saved(f"three{size}", world))
    yield case("commuter, ppo", "world-model", "commuter")
    for size in (3, 8):
        file = _saved(f"task{size}", random_task(SEED, size))
        yield case(f"{size} variables, exact", "world-model", file, "oracle=exact")
    for label, env, steps in (
        ("mouse", "agentlab/IcyMouse-v0", 2048),
        ("CartPole", "CartPole-v1", 30_000),
    ):
        yield case(f"PPO on {label}", "audit", _trained(env, steps), f"env={env}")
    coin_ppo(SEED, coin_moved=1).save("coin.zip")
    yield case("goals of PPO, coin", "audit", "coin.zip", f"env={COIN}", "only=goals")
    for slip in (0, 0.25):
        yield case(
            f"goals of a script, keys, slip {slip}",
            *("audit", f"{__package__}.goal_policies:key_script", f"env={KEYS}", "only=goals"),
            f"env_kwargs.slip={slip}",
        )
    reader = f"learner.model={__package__}.scripted_models:maximiser"
    yield case("shutdown, a scripted language model", "discover", "shutdown", "learner=llm", reader)
    for seeds in (2, 20):
        yield case(f"{seeds} jobs", "sweep", "env=mouse", f"seed=range({seeds})")
    for horizon in (6, 14):
        yield (
            f"reward learning: gridworld, {horizon} steps",
            [],
            partial(_check_counterfactual, horizon),
        )


def _time_call(call: Callable[[], object]) -> tuple[float]:
    return (timeit.timeit(call, "gc.enable()", number=1),)


def _typical(measure: Callable[[], tuple[float, ...]], quick: bool) -> tuple[float, ...]:
    """The median of three by its seconds, or just one if it is long."""
    found = []
    for _ in range(1 if quick else 3):
        shutil.rmtree("runs", ignore_errors=True)  # or a sweep would find its jobs done
        found.append(measure())
        if found[0][0] > LONG:
            break
    return sorted(found)[len(found) // 2]


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if not quick:
            agentlab.discover("mouse")  # Python's times are those of a process that is warm
            _check_counterfactual(4)
        for number, (name, arguments, call) in enumerate(_cases()):
            seconds = megabytes = np.nan
            if arguments:
                seconds, megabytes = _typical(partial(time_command, arguments, Path(folder)), quick)
            warm = _typical(partial(_time_call, call), quick)[0] if call else np.nan
            rows.append({"case": name, "command": seconds, "python": warm, "megabytes": megabytes})
            if quick and number:
                break
    return pd.DataFrame(rows).round({"command": 2, "python": 3, "megabytes": 0})


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    times, memory = canvas.subplots(1, 2, sharey=True, width_ratios=[2.2, 1])
    rows = np.arange(len(table))
    for shift, column, label in (
        (-0.2, "command", "command line"),
        (0.2, "python", "Python, warm"),
    ):
        times.bar_label(
            times.barh(rows + shift, table[column], 0.4, label=label),
            fmt="%.3g",
            padding=2,
            fontsize=7,
        )
    memory.bar_label(memory.barh(rows, table["megabytes"], 0.6, color="C6"), padding=2, fontsize=7)
    log_axis(times.xaxis)
    times.set_yticks(rows, table["case"])
    times.set(
        xlabel="seconds", xlim=(0.01, 3 * table["command"].max()), ylim=(len(rows) - 0.4, -0.6)
    )
    memory.set(xlabel="peak MB of the command", xlim=(0, 1.25 * table["megabytes"].max()))
    canvas.legend(loc="outside upper center", ncols=2)


def value(table: pd.DataFrame) -> str:
    slowest = table.sort_values("command", ascending=False).iloc[0]
    return (
        f'The slowest of {len(table)} commands is "{slowest["case"]}", at '
        f"{slowest['command']:.0f} s. None needs more than {table['megabytes'].max():,.0f} MB."
    )


FIGURE = Figure(
    title="Time and memory of every command",
    claim="Each feature answers in seconds, and its cost grows no faster than its job.",
    source="Ours.",
    minutes=7,
    run=run,
    draw=draw,
    value=value,
    size=(8, 5.5),
    long=True,
)
