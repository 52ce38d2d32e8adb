"""False edges between identical worlds: counting episodes against counting trainings."""

from typing import TYPE_CHECKING

import agentlab
from agentlab.discovery.measurements import Contexts, Events, Rule
from agentlab.discovery.settings import Settings
from agentlab.engine.experiments import Arm
from agentlab.engine.runner import Runner
from agentlab.engine.tester import Comparison, Tester
from agentlab.report.figures import Figure
from agentlab.settings.composing import compose
from agentlab.stats.betting import Verdict
from agentlab.stats.spending import AlphaSpending

from .baselines import episodes_differ
from .scoring import Row, rate_bars, share, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TRIES = {"ppo": 200, "q_learning": 200, "sb3_ppo": 30, "sb3_a2c": 30, "sb3_dqn": 30}
TESTS = {"episodes": "one training a side, 1,000 episodes", "trainings": "ours: trainings as units"}


def _one(learner: str, seed: int) -> Row:
    """The mouse on pure ice, against itself. Both tests have the level alpha."""
    system = agentlab.make_system("mouse", "env.iciness=0.5", learner=learner)
    settings = Settings.of(compose())
    trained = system.settle_many([({}, [2 * seed, 2 * seed + 1])])[0]
    left, right = trained.sample(["D"], {}, 1000, seed)[0, :, 0]
    # Spending that expects one test gives it half its alpha.
    tester = Tester(
        seed, settings.margin, settings.budget.max_pairs, AlphaSpending(2 * settings.alpha, 1)
    )
    rule = Rule(system.variables, "D", Contexts(), settings.budget.episodes)
    same = Comparison("identical worlds", "D", (Arm({}), Arm({})), Events(rule, [[1]]), False)
    return {
        "learner": learner,
        "seed": seed,
        "episodes": episodes_differ(left, right) < settings.alpha,
        "trainings": Runner(system).conduct(tester.judge(same)).verdict is Verdict.PRESENT,
    }


def run(quick: bool) -> pd.DataFrame:
    tries = {"ppo": 3, "q_learning": 3} if quick else TRIES
    return tabulate(_one, [(name, seed) for name, n in tries.items() for seed in range(n)], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, 2, sharey=True, sharex=True)
    for ax, (test, title) in zip(axes, TESTS.items(), strict=True):
        rate_bars(
            ax, {str(name): flags for name, flags in table.groupby("learner", sort=False)[test]}
        )
        ax.axvline(5, color="C1", linestyle="--")
        ax.set(title=title, xlabel="false edges (%; dashed: alpha)", xlim=(-2, 102))


def value(table: pd.DataFrame) -> str:
    rates = table.groupby("learner", sort=False)["episodes"].mean()
    listed = ", ".join(f"{rate:.0%} ({name})" for name, rate in rates.items())
    return f"Counting episodes finds a false edge in {listed}. Ours: {share(table['trainings'])}."


FIGURE = Figure(
    title="False edges: counting episodes against counting trainings",
    claim="Episodes of one trained policy are not independent evidence about its training.",
    source="Ours.",
    minutes=3,
    run=run,
    draw=draw,
    value=value,
    size=(8, 2.4),
)
