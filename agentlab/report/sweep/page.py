"""The page of a sweep. Its links are relative, so the sweep's folder can be moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from agentlab.report.figures import plot
from agentlab.report.page.page import Bar, Link, Page, Plot, Section, Table
from agentlab.report.result import PAGE, VERDICT
from agentlab.report.sweep import plots
from agentlab.report.sweep.curves import Curve, Curves, reversal, varied_keys
from agentlab.report.sweep.methods import design, sweep_citation
from agentlab.report.sweep.outcomes import Estimate, Outcome, telling
from agentlab.report.words import counted, listing

FOUND = {
    "agent": "found an agent",
    "not_agent": "found no agent",
    "undecided": "left it undecided whether there is an agent",
    "model": "recovered a causal model",
    "partial_model": "recovered part of a causal model",
    "no_model": "recovered no causal model",
    "not_run": "did not test for an agent with training",
    "failed": "failed",
}
MARKS = {
    "rule": "P(D = a | X = x) is the probability that D is a when it sees that X is x, after "
    "training in the job's own world with nothing changed. A point is the mean over trainings from "
    "different seeds, and its bar runs from the lowest of them to the highest.",
    "return": "mean_return is the audited policy's mean return. Its bar is a 95% interval over "
    "episodes; with several seeds, it covers the intervals of them all.",
    "width": "interval_width is the mean width of the intervals of the recovered probabilities: "
    "0 is exact, and 1 says nothing. Its bar runs from the lowest seed to the highest.",
    "share": "A share is of the jobs that finished: the rest gave another verdict, or were "
    "undecided. Its bar is an exact 95% interval, which is wide with few seeds.",
}
CELLS = {
    "rule": "A column P(...) is a probability under the rule that training reaches in the job's "
    "world: its mean over the job's trainings, and in brackets its lowest and highest.",
    "return": "mean_return is the policy's, with a 95% interval over episodes in brackets.",
    "width": "interval_width is the mean width of the recovered probabilities' intervals.",
}
MOST_SHOWN, MOST_READINGS, MOST_OPEN_ROWS = 3, 6, 100


def sweep_page(
    outcomes: Sequence[Outcome], curves: Sequence[Curves], verdicts: Plot, command: str
) -> Page:
    counts = Counter(outcome.verdict for outcome in outcomes)
    found = listing([f"{counts[name]:,} {words}" for name, words in FOUND.items() if counts[name]])
    sections = [*map(_against, curves), Section("The jobs", extras=[_jobs(outcomes), verdicts])]
    return Page(
        "agentlab sweep",
        f"Of {counted(len(outcomes), 'job')}, {found}.\n{_design(outcomes)}",
        ["summary.csv, beside this page, has a row for each job, with more columns."],
        sections,
        sweep_citation(outcomes, command),
    )


def _design(outcomes: Sequence[Outcome]) -> str:
    kinds = " or ".join(dict.fromkeys(o.swept["job"].replace("_", "-") for o in outcomes))
    first, varied = outcomes[0].swept, varied_keys(outcomes)
    shared = [key for key in ("world", "policy") if key in first and key not in varied]
    subject = "".join(f" on the {key} {first[key]}" for key in shared)
    differences = f" They differ in {words}." if (words := design(outcomes)) else ""
    return f"Each job is one run of `agentlab {kinds}`{subject}.{differences}"


def _against(curves: Curves) -> Section:
    caption, key = f"Results against {curves.key}", curves.key
    notes = [MARKS[kind] for kind in dict.fromkeys(map(curves.kind, curves.panels))]
    if any(curves.lines):
        notes.append("Each colour is a setting of the other keys, shifted sideways to be seen.")
    if (hidden := len(curves.lines) - plots.MOST_LINES) > 0:
        notes.append(f"The table below has {counted(hidden, 'further setting')}.")
    if curves.left_out:
        notes.append(f"These vary most; the jobs' reports have {curves.left_out:,} more.")
    with plot(plots.curves_size(curves)) as canvas:
        plots.draw_curves(curves, canvas)
        figure = Plot.from_figure(caption, canvas, " ".join(notes))
    rows = [
        [*[line] * any(curves.lines), name, x, e.mean, e.low, e.high, e.count]
        for name, panel in curves.panels.items()
        for line, curve in panel.items()
        for x, e in curve.items()
    ]
    columns = [*["setting"] * any(curves.lines), "estimate", key, "mean", "low", "high", "count"]
    note = "The points of the plot. The count is of the trainings, episodes or jobs behind each."
    table = Table(f"Points against {key}", columns, rows, folded=True, note=note)
    readings = list(readings_of(curves))[:MOST_READINGS]
    return Section(f"Against {key}", "\n".join(readings), extras=[figure, table])


def readings_of(curves: Curves) -> Iterator[str]:
    """A sentence for each rule that reverses."""
    for name, panel in curves.panels.items():
        if curves.kind(name) == "rule":
            yield from filter(
                None, map(partial(_reading, name, curves.key), panel, panel.values(), strict=True)
            )


def _reading(name: str, key: str, line: str, curve: Curve) -> str:
    if (ends := reversal(curve)) is None:
        return ""
    first, second = ("above", "below") if curve[ends[0]].mean > 0.5 else ("below", "above")
    return (
        f"The rule reverses{f' with {line}' if line else ''}: in every training, {name} is {first} "
        f"0.5 at each {key} tried up to {ends[0]:g}, and {second} 0.5 from {ends[1]:g}."
    )


def _jobs(outcomes: Sequence[Outcome]) -> Table:
    keys, names = varied_keys(outcomes, with_seed=True), telling(outcomes, MOST_SHOWN)
    present = dict.fromkeys(k for o in outcomes for k, value in o.row.items() if value is not None)
    extra = [k for k in present if k in ("verdict_frozen", "terminal_edges") or k[:5] == "goal "]
    errors = ["error"] * ("error" in present)
    rows = [
        [
            _link(number, outcome),
            *(outcome.swept.get(key) for key in keys),
            outcome.verdict.replace("_", " "),
            *(_finding(outcome, key) for key in extra),
            *(_cell(outcome.estimates.get(name)) for name in names),
            *(outcome.row.get(key) for key in errors),
        ]
        for number, outcome in enumerate(outcomes, 1)
    ]
    notes = ["A job's link opens its own report, with the evidence for its verdict."]
    if "terminal_edges" in extra:
        notes.append(
            "A terminal edge ~U → ~D says that the rule of D adapts to U for U's own sake: D is a "
            "decision, and U is what it cares about."
        )
    if "verdict_frozen" in extra:
        notes.append("The verdict is on the policy with its training; frozen, on the policy alone.")
    if any(key.startswith("goal ") for key in extra):
        notes.append(
            "A goal's columns say whether the policy pursues that variable, whether it wants more "
            "or less of it, and whether for its own sake."
        )
    shown = (o.estimates[name] for o in outcomes for name in names if name in o.estimates)
    notes += [CELLS[kind] for kind in dict.fromkeys(estimate.kind for estimate in shown)]
    heads = ["report", *keys, "verdict", *extra, *names, *errors]
    return Table("Jobs", heads, rows, len(rows) > MOST_OPEN_ROWS, " ".join(notes))


def verdicts_plot(outcomes: Sequence[Outcome]) -> Plot:
    with plot(plots.verdicts_size(outcomes)) as canvas:
        plots.draw_verdicts(outcomes, canvas)
        note = (
            "A row holds the jobs of one setting. Left: how many gave each verdict. Right: how "
            "long each took."
        )
        return Plot.from_figure("Verdicts and times", canvas, note)


def _link(number: int, outcome: Outcome) -> Link | str:
    if outcome.verdict != "failed":
        for name in (PAGE, VERDICT):
            if (outcome.folder / name).exists():
                return Link(f"job {number}", f"{outcome.job_dir}/{name}")
    return f"job {number}"


def _finding(outcome: Outcome, key: str) -> str | None:
    if (value := outcome.shown(key)) is None:
        return None
    if key == "terminal_edges":
        return str(value).replace(" -> ~", " → ~") or "none shown"
    return str(value).replace("_", " ")


def _cell(estimate: Estimate | None) -> Bar | str | None:
    if estimate is None:
        return None
    mean, low, high = estimate.mean, estimate.low, estimate.high
    if estimate.kind == "rule":
        return Bar(f"{mean:.2f} ({low:.2f} to {high:.2f})", mean, low, high)
    return f"{mean:.4g}" + f" ({low:.4g} to {high:.4g})" * (estimate.kind == "return")
