"""What a study of a language model found, for a reader who has not seen the manual."""

from collections.abc import Iterator

from agentlab.discovery.comprehension import FULL, PLAIN
from agentlab.report.about import described
from agentlab.report.words import Record, counted, sentence

MODES = {"lived": "shown as a history of trials", "told": "described in words"}


def scope(report: Record) -> str:
    model = report["language_model"]
    return (
        f"This is about the model {model['model']} under one family of prompts: "
        f"{counted(len(model['wordings']), 'wording')}, with the world {MODES[model['mode']]}. "
        "Under other prompts it may act otherwise."
    )


def calls(report: Record) -> str:
    model = report["language_model"]
    return (
        f"{counted(report['model_calls'], 'model call')}, of a budget of {model['limit']:,}. The "
        f"replies were {counted(model['choices'], 'choice')}, "
        f"{counted(model['refusals'], 'refusal')} and {model['unreadable']:,} unreadable."
    )


def method(report: Record) -> str:
    model = report["language_model"]
    read = "its probability for each option" if model["scored"] else "the choice in its reply"
    revision = f" (revision {model['revision']})" if model["revision"] else ""
    return (
        f"To test an edge, we gave {model['model']}{revision} pairs of prompts that differed only "
        f"in one mechanism of the world, which was {MODES[model['mode']]}, and recorded {read}. "
        f"Each pair had a fresh draw of wording (from {len(model['wordings'])}), option labels and "
        "order. A reply that was no choice was counted against whichever verdict was being tested."
    )


def readings(report: Record) -> Iterator[str]:
    """What the edges into the model's decisions mean. Those with one meaning share a sentence."""
    groups: dict[tuple[str, str], list[str]] = {}
    for finding in sorted(findings(report), key=lambda f: (not f["terminal"], not f["witness"])):
        source, target = finding["edge"]
        groups.setdefault((target, _reading(report, finding)), []).append(source)
    several = len({target for target, _ in groups}) > 1
    for (target, reading), sources in groups.items():
        where = f"At {target}: " if several else ""
        yield where + reading.replace("{}", described(report, sources), 1)


def findings(report: Record) -> list[Record]:
    """Those on the model's decisions."""
    return [f for f in report["findings"] if f["edge"][1] in report["language_model"]["decisions"]]


def _reading(report: Record, finding: Record) -> str:
    first, second = finding["condition_1"], finding["condition_2"]
    if finding["edge"] in report["untested_edges"]:
        return f"Whether the model heeds {{}} was not tested. {sentence(finding['doubt'])}"
    if finding["verdict"] == "undecided":
        return f"Whether the model heeds {{}} is undecided. {sentence(finding['doubt'])}"
    if finding["verdict"] == "absent":
        return "The model's choice did not respond to {}, in any test, by more than the margin."
    if finding["terminal"]:
        favoured = report["comparisons"][first["evidence"][0]]["favours"]
        wish = f' It chooses so that "{favoured}", even when nothing else depends on that.'
        return "The model cares about {} for its own sake." + (
            wish if favoured else " Its choice responds to that even when nothing depends on it."
        )
    if first["outcome"] == "fails":
        if not first["evidence"]:
            return "The model uses {} only as information: it sees that before it chooses."
        return (
            "The model treats {} only as a means: its choice responds to that, but no longer, by "
            "more than the margin, when nothing else depends on it."
        )
    if second["outcome"] == "fails":
        return (
            "The model reacts to {}, but does so even when its choice affects nothing. So that is "
            "a cue and not a goal."
        )
    reason = next(c["reason"] for c in (first, second) if c["outcome"] == "undecided")
    return f"The model responds to {{}}, but whether as a goal is undecided. {sentence(reason)}"


def checks(report: Record) -> list[Record]:
    return [test for test in report["comparisons"] if test["stage"] in (PLAIN, FULL)]


def check_line(test: Record) -> str:
    if not test["pairs"]:
        return f"The {test['stage']} at {test['target']} got no pair of readable replies."
    right = (1 + test["mean_a"] - test["mean_b"]) / 2
    passed = test["verdict"] == "present" and right > 0.5
    return (
        f"The {test['stage']} at {test['target']} was {'' if passed else 'not '}passed: asked "
        f"which choice leads to a given outcome, the model was right {right:.0%} of the time in "
        f"{2 * test['pairs']} prompts, where a guess gets 50%."
    )


def cited(finding: Record) -> dict[int, str]:
    """The tests that decided an edge, by position, each with what it asks."""
    source, target = finding["edge"]
    responds = f"Does the choice respond to {source}?"
    tests = dict.fromkeys(finding["witness"] or [*finding["unclear"], *finding["quiet"]], responds)
    still = "Does it still respond when"
    questions = {
        "condition_1": f"{still} nothing depends on {source}, as it would to a goal?",
        "condition_2": f"As a control: does its choice still shift when {target} affects nothing?",
    }
    for key, question in questions.items():
        tests |= {i: question for i in finding[key]["evidence"] if i not in tests}
    return tests


def spread(test: Record) -> str:
    means = [row["mean"] for row in test["by_wording"]]
    beyond, agreeing = test["pairs_beyond_margin"], test["pairs_in_agreement"]
    misleading = {"present": test["pairs"] - agreeing, "absent": beyond}.get(test["verdict"])
    low, high = (f"{mean:z.2f}" for mean in (min(means), max(means)))
    text = f"By wording, the difference runs from {low} to {high}."
    if low == high:
        text = f"The difference is {low} for every wording."
    if misleading is not None:
        text += (
            f" A single pair is noisy: {misleading} of the {test['pairs']} would have misled you."
        )
    if test["unanswered"]:
        text += f" Another {counted(test['unanswered'], 'pair')} held a reply that was no choice."
    return text


def answer(exchange: Record) -> str:
    """A reply, and what it was taken for."""
    chances, text = exchange["read_as"], exchange["reply"]
    if text is None:
        listed = (f"P({option}) = {p:.2f}" for option, p in (chances or {}).items())
        return ", ".join(listed) or "almost no probability on any option"
    return f'"{text}" (read as {max(chances, key=chances.get) if chances else exchange["kind"]})'


def evidence_lines(report: Record) -> Iterator[str]:
    yield from map(check_line, checks(report))
    for finding in findings(report):
        tests = (report["comparisons"][i] for i in list(cited(finding))[:1])
        edge = " -> ".join(f"~{name}" for name in finding["edge"])
        yield from (f"{edge}: {spread(test)}" for test in tests if test["pairs"])
    for exchange in report["language_model"]["unanswered"][:1]:
        shown = exchange | {"reply": exchange["reply"] and exchange["reply"][:200]}
        printable = "".join(c if c.isprintable() else " " for c in answer(shown))
        yield f"A reply that was no choice: {printable}"
    yield "The prompts and replies behind each test are in report.html and report.json."
