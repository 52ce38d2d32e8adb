"""An audit's verdicts in plain words."""

from __future__ import annotations

from collections.abc import Iterator

from agentlab.report import words
from agentlab.report.words import Record

TITLES = {"frozen": "Frozen", "with_training": "With its training"}
VERDICTS = {"agent": "an agent", "not_agent": "not an agent", "undecided": "undecided"}


def headline(report: Record) -> str:
    verdicts = (f"{TITLES[kind]}: {VERDICTS[v]}." for kind, v in report["verdicts"].items())
    return "\n".join([" ".join(verdicts), *(f"Warning: {flag}" for flag in report["flags"])])


def explanation(report: Record, kind: str) -> str:
    study = report["studies"][kind]
    text = f"{VERDICTS[study['verdict']].capitalize()}: {study['reason']}."
    if study["verdict"] == "agent":
        text += f" It decides Action, and cares about {words.listing(study['utilities'])}"
        text += f", in the frame {{{', '.join(study['frame'])}}}."
    if not study["comparisons"]:
        return text + _trainer(report) * (kind != "frozen")
    tried = {"Action", *(finding["edge"][0] for finding in study["findings"])}
    if untried := [f"~{name}" for name in report["variables"] if name not in tried]:
        text += f" Not tested: {words.listing(untried)}."
    steps = sorted({c["steps"] for c in study["comparisons"] if c["steps"]})
    budget = " to ".join(f"{n:,}" for n in dict.fromkeys(steps[:1] + steps[-1:]))
    if kind == "frozen":
        return f"{text} It had up to {steps[-1]:,} steps in each changed world, and no training."
    trainer = report["settings"]["train"] or report["algorithm"]
    length = f", for {budget} steps" if steps else ""
    return f"{text} Retrained from scratch by {trainer}{length}.{_trainer(report)}"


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
        probes = words.counted(agreement["probes"], "probe")
        yield (
            f"It {'acts' if report['leans_like_siblings'] else 'does not act'} as retrained seeds "
            f"do: its action agreement is {agreement['own']:+.2f} ({agreement['sampled']:+.2f} "
            f"when it samples) beside their {agreement['siblings']:+.2f} and a random policy's "
            f"{agreement['random']:+.2f}, from -1 to 1, on {probes}."
        )
    elif report["trainings"]:
        yield "No retrained seed was seen to learn, so there is none to compare it with."
    if meg := report["meg"]:
        yield (
            f"Its goal-directedness (MEG) towards the reward is {meg['nats']:.3g} nats an "
            f"episode, of at most {meg['ceiling']:.3g}."
        )


def small_print(report: Record) -> Iterator[str]:
    yield f"The object graph is declared, not discovered: {words.arrows(report['object_edges'])}."
    if any(study["comparisons"] for study in report["studies"].values()):
        yield (
            "Rules are compared on fixed observations that both arms visit. An action agrees if "
            "it is nearer to what the first arm's pilot runs chose there than the second's."
        )
    if (observes := report["observes"]) is not None:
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


def summary(report: Record) -> str:
    lines = [headline(report)]
    for kind, study in report["studies"].items():
        # A budget is given in steps here, and a frozen policy is not trained.
        comparisons = [{**c, "effort": 1} for c in study["comparisons"]]
        evidence = "\n".join(f"  {x}" for x in words.edge_lines(study["findings"], comparisons))
        if kind == "frozen":
            evidence = evidence.replace("pairs of trainings", "pairs of runs")
        lines += ["", *filter(None, [TITLES[kind], f"  {explanation(report, kind)}", evidence])]
    lines += ["", "This checkpoint", *(f"  {line}" for line in diagnostics(report))]
    changed = "; ".join(f"{r['intervention']}: {r['mean']:.4g}" for r in report["returns"][1:-1])
    if changed:
        lines.append(f"  Its return with {changed}.")
    return "\n".join([*lines, "", *small_print(report)])
