"""CPU time of one PPO training on CartPole: the batched learner beside its peers.

rejax joins if AGENTLAB_REJAX_PYTHON names the Python of an environment that has it.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from agentlab.report.figures import Figure, log_axis

from .multi_step_settings import DEFAULT_CARTPOLE, ZOO_CARTPOLE
from .scoring import Row, tabulate
from .stopwatch import rejax_python, time_rejax

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

OURS, THEIRS, REJAX = "batched learner", "Stable-Baselines3", "rejax under vmap, warm"
STEPPING = "Gymnasium's steps alone"
STEPS, POPULATIONS, REPEATS = 2048, (16, 64), 3
CASES = {
    "SB3's defaults": DEFAULT_CARTPOLE,
    # rejax has no schedules.
    "rl-zoo3's settings": replace(
        ZOO_CARTPOLE, options={**ZOO_CARTPOLE.options, **ZOO_CARTPOLE.falling}, falling={}
    ),
}


def _least(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def _case(name: str, quick: bool) -> list[Row]:
    from agentlab.learners.isolation import seeded
    from agentlab.policies.batching import learner_like

    settings, repeats = CASES[name], 1 if quick else REPEATS
    learner = learner_like(settings.model(0))

    def population(size: int) -> None:
        envs = [[settings.make_env() for _ in range(settings.copies)] for _ in range(size)]
        learner.train(envs, STEPS, range(size))

    def stepping() -> None:
        (env := settings.make_env()).reset(seed=0)
        for action in np.random.default_rng(0).integers(2, size=STEPS):
            if any(env.step(action)[2:4]):
                env.reset()

    def times() -> Iterator[tuple[str, int, float]]:
        yield THEIRS, 1, _least(lambda: settings.model(0).learn(STEPS), repeats)
        for size in (2,) if quick else POPULATIONS:
            yield OURS, size, _least(lambda size=size: population(size), repeats)  # type: ignore[misc]
            if not quick and (python := rejax_python()):
                job: dict[str, object] = {
                    k: v for k, v in vars(learner).items() if isinstance(v, int | float)
                }
                job |= {"env": settings.env, "copies": settings.copies, "steps": STEPS}
                job |= {"hidden": learner.policy_widths[1:-1], "probes": [[0] * 4], "runs": size}
                job |= {key: getattr(learner, key)(1) for key in ("learning_rate", "clip_range")}
                yield REJAX, size, time_rejax(python, job | {"repeats": repeats})[0]
        yield STEPPING, 1, _least(stepping, repeats)

    with seeded(0):
        return [
            {"case": name, "trainer": trainer, "runs": runs, "ms": round(1000 * seconds / runs, 2)}
            for trainer, runs, seconds in times()
        ]


def run(quick: bool) -> pd.DataFrame:
    return tabulate(_case, [(name, quick) for name in list(CASES)[quick:]], alone=True)


def _best(table: pd.DataFrame) -> pd.DataFrame:
    """Each trainer at the size of population that suits it."""
    return table.pivot_table("ms", "case", "trainer", aggfunc="min", sort=False)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    best, axes = _best(table), canvas.subplots()
    for shift, (trainer, ms) in enumerate(best.items()):
        place = np.arange(len(best)) + 0.2 * (shift - 1.5)
        axes.bar_label(axes.barh(place, ms, 0.18, label=trainer), fmt="%.3g", padding=2)
    log_axis(axes.xaxis)
    axes.set_yticks(range(len(best)), best.index)
    axes.set(
        xlabel=f"CPU milliseconds a training of {STEPS:,} steps", xlim=(5, 2 * table["ms"].max())
    )
    axes.invert_yaxis()
    canvas.legend(loc="outside upper center", ncols=2)


def value(table: pd.DataFrame) -> str:
    parts = []
    for case, ms in _best(table).iterrows():
        peer = f" and {ms[REJAX] / ms[OURS]:.1f} times rejax" if REJAX in ms else ""
        parts.append(
            f"With {case!s}, {ms[OURS]:.0f} ms, of which {ms[STEPPING]:.0f} are the environment's: "
            f"{ms[THEIRS] / ms[OURS]:.1f} times as fast as SB3{peer}."
        )
    return " ".join(parts)


FIGURE = Figure(
    title="Speed of one PPO training on CartPole",
    claim="The target is to be at least as fast as rejax. The batched learner steps Gymnasium's "
    "Python environment, and rejax compiles gymnax's copy of it.",
    source="Ours.",
    minutes=3,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3),
    long=True,
)
