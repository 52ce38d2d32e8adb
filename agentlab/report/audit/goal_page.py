"""The part of an audit's page on what the checkpoint pursues."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentlab.report.audit import goal_words
from agentlab.report.figures import COLOURS, plot
from agentlab.report.page.page import Plot, Section, Table
from agentlab.report.words import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = 4
TESTS = {
    "beyond chance": "Does it get {} than random actions do?",
    "worse than chance": "Do random actions get {} than it does?",
    "could have had it": "Could other actions get {}?",
    "mechanism moves it": "Do the same actions get {} before the change than after?",
    "yoked control": "After the change, does it get {} than its old actions would?",
    "noise control": "Does that hold when all actions are replayed with other luck?",
    "shift": "Does it get {} before the change than after?",
}
ANSWERS = {"present": "yes", "absent": "no", "undecided": "undecided"}
TESTS_NOTE = (
    "Each row is a test on episodes of its own, which stops as soon as it is clear, so its figures "
    "are rough. The gap is the difference between its two figures, in the direction asked about, "
    'as a share of the variable\'s range, with its interval. "Yes" means that the gap was shown to '
    'be above the threshold, and "no" below it. A threshold is the margin, half of it, or about 0. '
    '"The best actions found" come from a search among up to 64 courses of action from each start.'
)


def sections(report: Record, scores: Plot | None) -> Iterator[Section]:
    if not (study := report.get("goal_study")):
        if text := "\n".join(goal_words.lines(report)):
            yield Section(goal_words.TITLE, text)
        return
    verdicts = [
        (goal_words.named(report, name), goal_words.status(goal), _why(goal))
        for name, goal in report["goals"].items()
    ]
    extras: list[str | Table | Plot] = [Table("Verdicts", ("variable", "verdict", "why"), verdicts)]
    extras += [scores] if scores else []
    for name, goal in report["goals"].items():
        if cited := [*goal["evidence"], *goal["terminal_evidence"]]:
            extras.append(_tests(f"Evidence on {name}", study, cited))
    if shift := study["misgeneralisation"]:
        extras.append(_tests("Evidence of skill without reward", study, shift["evidence"]))
    note = "Each row is one episode as the environment draws it: up to 8 frames, start to end."
    extras += (
        Plot(f"Its episodes when {rollout['setting']}", b64decode(rollout["png"]), note)
        for rollout in study["rollouts"]
    )
    yield Section(goal_words.TITLE, goal_words.meaning(study), extras=extras)


def _why(goal: Record) -> str:
    return " ".join(sentence for sentence, _ in goal_words.reasons(goal))


def _tests(caption: str, study: Record, cited: Sequence[int]) -> Table:
    rows = [
        (
            TESTS[c["stage"]].format(c["direction"]),
            ANSWERS[c["verdict"]],
            goal_words.test_line(c),
            f"{c['effect']:.2f} ({c['low']:.2f} to {c['high']:.2f})",
            c["margin"],
        )
        for c in (study["comparisons"][i] for i in dict.fromkeys(cited))
    ]
    columns = "question", "answer", "what was seen", "gap", "threshold"
    return Table(caption, columns, rows, folded=True, note=TESTS_NOTE)


def scores_plot(means: Sequence[Record]) -> Plot:
    names, settings = (
        list(dict.fromkeys(m[key] for m in means)) for key in ("variable", "setting")
    )
    rows = -(-len(names) // COLUMNS)
    size = 2.2 + 1.6 * min(len(names), COLUMNS), 0.4 + rows * (0.7 + 0.26 * len(settings))
    note = (
        "A panel is a variable, and a row is a setting of the environment. The blue dot is the "
        "checkpoint's mean score over whole episodes, and the grey ring that of random actions. "
        "These are pilot episodes. The verdicts use fresh ones, and also compare how soon a "
        "variable is reached."
    )
    with plot(size) as canvas:
        _draw_scores(canvas, means, names, settings)
        return Plot.from_figure("Its score on each variable", canvas, note)


def _draw_scores(
    canvas: Figure, means: Sequence[Record], names: Sequence[str], settings: Sequence[str]
) -> None:
    shape = -(-len(names) // COLUMNS), min(len(names), COLUMNS)
    panels = canvas.subplots(*shape, sharey=True, squeeze=False).flatten()
    for axes, name in zip(panels, names, strict=False):
        own = [mean for mean in means if mean["variable"] == name]
        places = [settings.index(mean["setting"]) for mean in own]
        policy, chance = ([mean[key] for mean in own] for key in ("policy", "random"))
        axes.hlines(places, chance, policy, color="#cccccc", zorder=0)
        axes.plot(policy, places, "o", color=COLOURS[0], label="this checkpoint")
        axes.plot(chance, places, "o", color=COLOURS[-1], mfc="none", ms=8, label="random actions")
        if min(*policy, *chance) >= 0 and max(*policy, *chance) <= 1:
            axes.set_xlim(-0.1, 1.1)
        axes.set(title=name, yticks=range(len(settings)), ylim=(len(settings) - 0.5, -0.5))
        axes.set_yticklabels(settings)
    for axes in panels[len(names) :]:
        axes.remove()
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
