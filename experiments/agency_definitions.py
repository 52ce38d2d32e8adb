"""Three definitions of agency, side by side on the same systems."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.model.inference import joint
from agentlab.model.values import as_indices, configuration
from agentlab.protocol import Floats, Table
from agentlab.report.figures import COLOURS, Figure
from agentlab.runs.executor import all_cores, run_jobs
from agentlab.runs.seeds import series

from .audit_memory import MOUSE, train_recurrent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEATS = {"rock": ("Rock", "Flow", "Flow"), "thermostat": ("H", "N", "C"), "mouse": ("D", "X", "U")}
"""What MEG and empowerment must be told: the action, the next state and the reward."""
COIN, META = "Random: a coin at each move", "Meta-trained policy, frozen"
SYSTEMS = {
    "Rock": ("rock", None),
    "Thermostat": ("thermostat", None),
    COIN: ("mouse", None),
    "Random: a rule drawn once": ("mouse", "random"),
    "Imitator": ("mouse", "imitator"),
    "Frozen policy": ("mouse", "frozen"),
    META: ("mouse", None),
    "Learner (PPO)": ("mouse", "ppo"),
}
DECISIONS = 4000
VERDICTS = {"agent": "agent", "not_agent": "no agent", "undecided": "undecided"}


def one_step(world: agentlab.World, action: str, outcome: str, reward: str) -> agentlab.POMDP:
    """The MDP whose states are what `action` observes, and then the values of `outcome`."""
    seen, (contexts, actions) = world.variables[action].parents, world.rule_shape(action)
    tried = world.intervene({action: Table((), np.full(actions, 1 / actions))})
    drawn, chance = joint(tried, [*seen, action, outcome, reward])
    n = contexts + len(world.variables[outcome].values)
    context = configuration([drawn[v] for v in seen], world.shape(seen))
    cells = context, drawn[action], contexts + drawn[outcome]
    mass, paid = np.zeros((2, n, actions, n))
    np.add.at(mass, cells, chance)
    np.add.at(paid, cells, chance * np.array(world.variables[reward].values)[drawn[reward]])
    start, ends = mass.sum(axis=(1, 2)), np.arange(contexts, n)
    mass[ends, :, ends] = 1
    return agentlab.POMDP(
        mass / mass.sum(axis=2, keepdims=True),
        start,
        rewards=np.divide(paid, mass, out=paid, where=mass > 0),
        horizon=1,
    )


def measure(name: str, seed: int) -> dict[str, Any]:
    kind, learner = SYSTEMS[name]
    world, action = agentlab.make_world(kind), SEATS[kind][0]
    mdp = one_step(world, *SEATS[kind])
    if name == META:
        verdict, counts = _meta_trained(world, seed)
    else:
        if name == COIN:
            coin = agentlab.Variable(world.variables[action].values, [], [[0.5, 0.5]])
            world = agentlab.World({**world.variables, action: coin})
        verdict = agentlab.discover(world, learner=learner, seed=seed, workers=1).verdict
        system = agentlab.make_system(world, learner=learner, seed=seed)
        drawn = system.settle({}, seed).sample({}, DECISIONS, seed)
        seen = world.variables[action].parents
        *context, chosen = (as_indices(v, system.variables[v], drawn[v]) for v in (*seen, action))
        counts = np.zeros(world.rule_shape(action))
        np.add.at(counts, (configuration(context, world.shape(seen)), chosen), 1)
    policy = np.full(mdp.transitions.shape[:2], 1 / len(mdp.actions))
    policy[: len(counts)] = counts / counts.sum(axis=1, keepdims=True)
    goal = agentlab.meg(mdp, policy)
    return {
        **{"system": name, "seed": seed, "verdict": verdict},
        **{"meg": goal.nats, "sign": int(np.sign(goal.beta))},
        "capacity": mdp.start @ agentlab.empowerment(mdp.transitions),
        "exercised": mdp.start @ agentlab.empowerment(mdp.transitions, policy),
    }


def _meta_trained(mouse: agentlab.World, seed: int) -> tuple[str, Floats]:
    """Trained over many worlds and then frozen. Its moves are counted in the others' world."""
    import gymnasium

    model = train_recurrent(seed)
    found = agentlab.audit(model, env=MOUSE, only="frozen", seed=seed, workers=1)
    levels = {"iciness": mouse.rows("X")[0, 1], "cheese_right": mouse.rows("U")[1, 1]}
    env, counts = gymnasium.make(MOUSE, **levels), np.zeros((1, 2))
    observation, memory = env.reset(seed=seed)[0], None
    for _ in range(DECISIONS):
        move, memory = model.predict(observation, memory, deterministic=True)
        counts[0, move] += 1
        observation, _, terminated, truncated, _ = env.step(move)
        if terminated or truncated:
            observation, memory = env.reset()[0], None
    return found.verdicts["frozen"], counts


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    seeds = series(1 if quick else 5, "agency definitions")
    # Meta-training takes too long for a quick run, and an untrained network is another system.
    jobs = [(name, seed) for name in SYSTEMS if not (quick and name == META) for seed in seeds]
    return pd.DataFrame(list(run_jobs(measure, jobs, 1 if quick else all_cores()))).round(4)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    verdicts, goals, powers = canvas.subplots(1, 3, sharey=True, width_ratios=[1.1, 2, 2])
    systems, keys = table.groupby("system", sort=False), dict[str, Any]()
    for y, (_, rows) in enumerate(systems):
        counts = rows["verdict"].value_counts()
        words = "\n".join(f"{VERDICTS[str(v)]} ({n} of {len(rows)})" for v, n in counts.items())
        weight = "bold" if counts.index[0] == "agent" else "normal"
        verdicts.text(0.5, y, words, ha="center", va="center", weight=weight)
        spread = y + 0.1 * (np.arange(len(rows)) - (len(rows) - 1) / 2)
        keys["mean over seeds"] = goals.barh(y, rows["meg"].mean(), 0.66, color="#c9dfec")
        for label, marker, colour, shown in (
            ("one seed, seeking the reward", "o", COLOURS[0], rows["sign"] >= 0),
            ("one seed, shunning it", "X", COLOURS[1], rows["sign"] < 0),
        ):
            [keys[label]] = goals.plot(rows["meg"][shown], spread[shown], marker, c=colour, ms=4)
        keys["at capacity"] = powers.barh(y, rows["capacity"].mean(), 0.66, color="#d9d9d9")
        [keys["under its own policy, one seed"]] = powers.plot(
            rows["exercised"], spread, "D", color=COLOURS[2], ms=3
        )
    for ax, title in ((goals, "Goal-directedness (MEG)"), (powers, "Empowerment")):
        most = ax.axvline(math.log(2), color="grey", linestyle=":", zorder=0)
        ax.set(title=title, xlabel="Nats for each decision", xlim=(-0.02, 0.72))
        ax.tick_params(left=False)
    keys["ln 2: the most for a binary choice"] = most
    verdicts.set(title="Discovery verdict", xticks=[], frame_on=False)
    verdicts.set_yticks(range(systems.ngroups), table["system"].unique())
    verdicts.tick_params(left=False)
    verdicts.invert_yaxis()
    canvas.legend(keys.values(), keys, loc="outside lower center", ncols=3)


def value(table: pd.DataFrame) -> str:
    rows = [
        f"{name}: agent in {(runs['verdict'] == 'agent').sum()} of {len(runs)} runs, MEG "
        f"{runs['meg'].mean():.2f}, empowerment {runs['exercised'].mean():.2f} of "
        f"{runs['capacity'].mean():.2f}"
        for name, runs in table.groupby("system", sort=False)
    ]
    return f"In nats for each decision. {'. '.join(rows)}."


FIGURE = Figure(
    title="Where the definitions of agency disagree",
    claim="MEG and empowerment can score highly a system in which discovery finds no agent. "
    "All but the rock and the thermostat sit in the same icy mouse.",
    source="Kenton et al., arXiv 2208.08345; MacDermott et al., arXiv 2412.04758; the agenticity "
    "article",
    minutes=1,
    run=run,
    draw=draw,
    value=value,
    size=(9.5, 4.6),
)
