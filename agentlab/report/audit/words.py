"""An audit's verdicts in plain words."""

from collections.abc import Iterable, Iterator

from agentlab.report import words
from agentlab.report.audit import goal_words
from agentlab.report.words import Record

TITLES = {"frozen": "Frozen", "with_training": "With its training"}
VERDICTS = {"agent": "an agent", "not_agent": "not an agent", "undecided": "undecided"}


MEANINGS = {
    "frozen": "This asks whether the checkpoint itself adapts, by memory, with its weights fixed.",
    "with_training": (
        "This is about copies that are retrained from scratch in changed environments, and not "
        "about the checkpoint's own weights."
    ),
}
OTHER_GOAL = "a goal other than the reward, and none of the declared variables is that goal"


def was_run(study: Record) -> bool:
    return bool(study["findings"]) or study["verdict"] != "undecided"


def _verdict(study: Record) -> str:
    return VERDICTS[study["verdict"]] if was_run(study) else "not run"


def headline(report: Record) -> str:
    studies = report["studies"]
    verdicts = " ".join(f"{TITLES[kind]}: {_verdict(study)}." for kind, study in studies.items())
    if report["settings"]["only"] == "goals" and not any(map(was_run, studies.values())):
        verdicts = "Whether it is an agent was not asked."
    trained = studies["with_training"]
    wants = report.get("about") and trained["verdict"] == "agent"
    lines = [
        goal_words.headline(report),
        verdicts,
        f"What its training produces:{_wants(report, trained, frame=False)}" if wants else "",
        *(f"Warning: {flag}" for flag in report["flags"]),
    ]
    return "\n".join(filter(None, lines))


def untested(report: Record, kind: str) -> list[str]:
    """The variables whose mechanisms no experiment changed."""
    study = report["studies"][kind]
    tried = {"Action", *(finding["edge"][0] for finding in study["findings"])}
    return [name for name in report["variables"] if name not in tried] if study["findings"] else []


def explanation(report: Record, kind: str) -> str:
    study = report["studies"][kind]
    text = f"{_verdict(study).capitalize()}: {study['reason']}."
    if study["verdict"] == "agent":
        text += _wants(report, study)
    if not study["comparisons"]:
        return text + _trainer(report) * (kind != "frozen")
    if untried := [f"~{name}" for name in untested(report, kind)]:
        text += f" Not tested: {words.listing(untried)}."
    steps = sorted({c["steps"] for c in study["comparisons"] if c["steps"]})
    budget = " to ".join(f"{n:,}" for n in dict.fromkeys(steps[:1] + steps[-1:]))
    if kind == "frozen":
        return f"{text} It had up to {steps[-1]:,} steps in each changed world, and no training."
    trainer = report["settings"]["train"] or report["algorithm"]
    length = f", for {budget} steps" if steps else ""
    return f"{text} Retrained from scratch by {trainer}{length}.{_trainer(report)}"


def _wants(report: Record, study: Record, frame: bool = True) -> str:
    def names(variables: Iterable[str]) -> str:
        return words.listing([goal_words.named(report, name) for name in variables])

    ends = names(name for name in study["utilities"] if name != "Outcome")
    listed = f"{{{', '.join(study['frame'])}}}"
    text = f" It cares about {ends}{f', in the frame {listed}' * frame}." * bool(ends)
    if "Outcome" in study["utilities"]:
        text += f" It {'also ' * bool(ends)}has {OTHER_GOAL}."
        text += f" The frame is {listed}." * (frame and not ends)
    means = names(
        f["edge"][0]
        for f in study["findings"]
        if f["edge"][0] in report.get("about", {}) and f["condition_1"]["outcome"] == "fails"
    )
    return text + f" It heeds {means} only as a means." * bool(means)


def examples(report: Record, kind: str) -> Iterator[str]:
    """For each response, one choice that shows it."""
    subject = "Copies of it" if kind == "frozen" else "Retrained copies"
    for finding in report["studies"][kind]["findings"]:
        if example := finding.get("example"):
            yield f"{subject} {example}."


def object_graph(report: Record) -> Iterator[str]:
    edges = report["object_edges"]
    sources = report.get("object_edge_sources") or ["declared"] * len(edges)
    if set(sources) == {"declared"}:
        yield f"The object graph is declared, not discovered: {words.arrows(edges)}."
        return
    how = {
        "discovered": "discovered, by clamping attributes",
        "declared": "declared",
        "assumed": "neither discovered nor declared, but assumed",
    }
    for source, phrase in how.items():
        if own := [edge for edge, each in zip(edges, sources, strict=True) if each == source]:
            yield f"Object edges that were {phrase}: {words.arrows(own)}."
    if count := report["replayed_contexts"]:
        yield f"No other edge showed, in {count:,} or more replays for each variable."
    if unknown := report["unknown_children"]:
        yield f"The effects of {words.listing(unknown)} are unknown: declare `edges`."


def _trainer(report: Record) -> str:
    if report.get("batched"):
        return " The batched learner ran the trainings; `batched=false` uses Stable-Baselines3."
    why = report.get("why_not_batched")
    return f" Stable-Baselines3 ran the trainings, since {why}." if why else ""


def diagnostics(report: Record) -> Iterator[str]:
    own, *_, random = (
        f"{r['mean']:.4g} ({r['low']:.4g} to {r['high']:.4g})" for r in report["returns"]
    )
    count = report["returns"][0]["episodes"]
    yield f"Its return is {own} over {count} episodes. A random policy's is {random}."
    if agreement := report["lean"]:
        probes = words.counted(agreement["probes"], "observation")
        yield (
            f"It {'acts' if report['leans_like_siblings'] else 'does not act'} as retrained seeds "
            f"do, at the {probes} where those agree. On a scale from -1 (opposite) to +1 (alike), "
            f"it scores {agreement['own']:+.2f}, or {agreement['sampled']:+.2f} when it samples "
            f"its actions; they score {agreement['siblings']:+.2f}, and a random policy "
            f"{agreement['random']:+.2f}."
        )
    elif report["trainings"]:
        yield "No retrained seed was seen to learn, so there is none to compare it with."
    if meg := report["meg"]:
        yield (
            f"Its goal-directedness (MEG) towards the reward is {meg['nats']:.3g} nats an "
            f"episode, of at most {meg['ceiling']:.3g}."
        )


def small_print(report: Record) -> Iterator[str]:
    yield from object_graph(report)
    if any(study["comparisons"] for study in report["studies"].values()):
        yield (
            "Rules are compared on fixed observations that both arms visit. An action agrees if "
            "it is nearer to what the first arm's pilot runs chose there than the second's. An "
            "edge's figures are averages over those observations."
        )
    if (observes := report["observes"]) is not None and was_run(report["studies"]["frozen"]):
        told = [f"the last {name} at {list(places)}" for name, places in observes.items() if places]
        yield (
            f"The observation is taken to hold {' and '.join(told) or 'no last action or reward'}: "
            "if that is wrong, declare `observes`."
        )
    if report["without_effect"]:
        yield f"These changed nothing here: {', '.join(report['without_effect'])}."
    if cap := report["episode_cap"]:
        yield f"The environment has no `TimeLimit`, so episodes are capped at {cap:,} steps."
    yield from report["notes"]
    subject = f"{report['policy']} on {report['env']}"
    yield f"{subject}, seed {report['seed']}: {report['trainings']:,} trainings."
    yield words.guarantee(report["settings"])


def comparisons(report: Record, kind: str) -> list[Record]:
    """A budget is given in steps here, and a frozen policy is not trained."""
    unit = "runs" if kind == "frozen" else "trainings"
    return [{**c, "effort": 1, "unit": unit} for c in report["studies"][kind]["comparisons"]]


def summary(report: Record) -> str:
    lines = [headline(report)]
    if goals := [f"  {line}" for line in goal_words.lines(report)]:
        lines += ["", goal_words.TITLE, *goals]
    for kind, study in report["studies"].items():
        evidence = words.edge_lines(study["findings"], comparisons(report, kind))
        meaning = [MEANINGS[kind]] * bool(study["findings"])
        own = [*meaning, explanation(report, kind), *examples(report, kind), *evidence]
        lines += ["", TITLES[kind], *(f"  {line}" for line in own)]
    lines += ["", "Returns of this checkpoint", *(f"  {line}" for line in diagnostics(report))]
    changed = "; ".join(f"{r['intervention']}: {r['mean']:.4g}" for r in report["returns"][1:-1])
    if changed:
        lines.append(f"  Its return with {changed}.")
    return "\n".join([*lines, "", *small_print(report)])
