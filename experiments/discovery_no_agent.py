"""How often is an agent reported where there is none?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.learners.protocol import OneAtATime
from agentlab.model.task import Task
from agentlab.model.world import Variable, World, random_rows
from agentlab.protocol import Floats
from agentlab.random_games import random_game
from agentlab.report.figures import Figure
from agentlab.runs.seeds import derive

from .scoring import Row, rate_bars, share, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(20_000, 20_200)


@dataclass(frozen=True)
class Unrepeatable(OneAtATime):
    """A random rule that any change of the world redraws, so that shared seeds cancel nothing."""

    def learn(self, task: Task, seed: int) -> Floats:
        tables = [task.world.rows(v).tobytes() for v in task.world.order if v != task.decision]
        return random_rows(derive(seed, tables), *task.shape)

    def longer(self, factor: int) -> Unrepeatable:
        """Without this, it could not be told from a slow learner, and would be undecided."""
        return self


SYSTEMS: dict[str, Any] = {
    "PPO whose reward ignores its action": "ppo",
    "a rule redrawn at each training": "random",
    "the same, ignoring its seed": Unrepeatable(),
    "a frozen policy": "frozen",
    "an imitator": "imitator",
}


def _out_of_reach(world: World, seed: int) -> World:
    """The same game, with no path from a decision to a utility."""
    (agent,) = world.agents.values()
    below, rng = world.diagram.descendants(agent.decisions), np.random.default_rng(seed)
    variables = dict(world.variables)
    for name in agent.utilities:
        values = variables[name].values
        parents = [parent for parent in variables[name].parents if parent not in below]
        rows = rng.dirichlet(np.ones(len(values)), int(np.prod(world.shape(parents))))
        variables[name] = Variable(values, parents, rows)
    return World(variables, world.agents)


def _one(system: str, seed: int) -> Row:
    world = random_game(seed, variables=4 + seed % 3, agents=1).world
    if SYSTEMS[system] == "ppo":
        world = _out_of_reach(world, seed)
    found = agentlab.discover(world, learner=SYSTEMS[system], seed=seed, workers=1)
    return {"system": system, "seed": seed, "verdict": found.verdict, "trainings": found.trainings}


def run(quick: bool) -> pd.DataFrame:
    seeds = SEEDS[: 1 if quick else None]
    return tabulate(_one, [(system, seed) for system in SYSTEMS for seed in seeds], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, 2, sharey=True)
    for ax, verdict in zip(axes, ("agent", "undecided"), strict=True):
        runs = table.groupby("system", sort=False)["verdict"]
        rate_bars(ax, {str(system): verdicts == verdict for system, verdicts in runs})
        ax.set(xlabel=f'runs with the verdict "{verdict}" (%)')
    axes[0].axvline(5, color="C1", linestyle="--")
    axes[0].set_title("dashed: alpha", loc="right")


def value(table: pd.DataFrame) -> str:
    agents, undecided = (share(table["verdict"] == verdict) for verdict in ("agent", "undecided"))
    return f"An agent was reported in {agents} runs, and the verdict was undecided in {undecided}."


FIGURE = Figure(
    title="Systems with no agent",
    claim="An agent is reported in at most alpha (5%) of runs on systems that hold none.",
    source="Ours.",
    minutes=5,
    run=run,
    draw=draw,
    value=value,
    size=(8, 2.4),
    long=True,
)
