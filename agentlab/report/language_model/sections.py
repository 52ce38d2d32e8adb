"""The parts of a page that show a language model's prompts and replies."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from agentlab.report.about import described
from agentlab.report.language_model import words
from agentlab.report.page.page import Page, Section, Table
from agentlab.report.words import Record

TERMS = {
    "arm": (
        "A test compares two arms, A and B: two versions of the world, put to the model in pairs "
        "of prompts that are otherwise the same."
    ),
    "object edge": "An object edge says that one variable of the world affects another.",
    "positive control": "The positive control is the comprehension check.",
    "seed": "A seed is one draw of wording, labels and order.",
}
RESULTS = {"present": "Yes", "absent": "No", "undecided": "Unclear"}
RANKS = {
    "typical": "A typical pair",
    "least": "The lowest pair",
    "most": "The highest pair",
}


def with_prompts(page: Page, report: Record) -> Page:
    """A page of `discover`, with how the model was asked before its graphs, and its words after."""
    graphs, *rest = page.sections
    sections = [
        Section("How the model was tested", _introduction(report), extras=list(_checks(report))),
        replace(graphs, title="The graphs and their tests"),
        *rest,
        *(_edge(report, finding) for finding in words.findings(report) if words.cited(finding)),
        replies_section(report),
    ]
    return replace(page, sections=sections, terms={**page.terms, **TERMS})


def _introduction(report: Record) -> str:
    model = report["language_model"]
    return (
        f"The model is given a goal and a small world, {words.MODES[model['mode']]}, and picks one "
        "option. To see what it cares about, we change how one variable is produced, such as which "
        "option leads to it, and ask again. If the chance of an option moves by more than "
        f"{report['settings']['margin']:g}, the model responds to that variable. We then make "
        "everything else independent of the variable. A goal in itself still draws the response, "
        "and a mere means does not. Each pair of prompts has a fresh wording, fresh names for the "
        "options and a fresh order, so that no habit of words or position can pass for a goal. "
        "The tests give the options the world's own names, and the prompts show colours instead."
    )


def _checks(report: Record) -> Iterator[str | Table]:
    for test in words.checks(report):
        yield words.check_line(test)
        for example in test["examples"][:1]:
            yield replace(_pair(example, True), caption="An example of these questions")


def _edge(report: Record, finding: Record) -> Section:
    source, target = finding["edge"]
    extras: list[str | Table] = []
    for number, question in words.cited(finding).items():
        test = report["comparisons"][number]
        if not test["pairs"]:
            extras.append(f"{question} Unclear (test {number}): no pair of replies could be read.")
            continue
        extras.append(
            f"{question} {RESULTS[test['verdict']]} (test {number}): the chance of an option "
            f"differs by {test['effect']:.2f} between the arms, over {test['pairs']} pairs of "
            f"prompts. {words.spread(test)}"
        )
        extras += [_pair(example, example["rank"] != "typical") for example in test["examples"]]
        extras.append(_by_wording(test, number))
    title = f"The prompts about {described(report, [source])}: ~{source} → ~{target}"
    return Section(title, extras=extras)


def _pair(example: Record, folded: bool) -> Table:
    a, b = example["a"], example["b"]
    lines = zip_longest(a["prompt"].splitlines(), b["prompt"].splitlines(), fillvalue="")
    rows = [("differs" if x != y else "", x, y) for x, y in lines if x or y]
    rows.append(("reply", words.answer(a), words.answer(b)))
    caption = f"{RANKS[example['rank']]}: difference {example['difference']:z.2f}"
    return Table(caption, ("", "prompt in arm A", "prompt in arm B"), rows, folded)


def _by_wording(test: Record, number: int) -> Table:
    columns = ("wording", "pairs", "mean", "lowest", "highest")
    return Table(
        f"The difference in test {number}, by wording",
        columns,
        [[row[column] for column in columns] for row in test["by_wording"]],
        folded=True,
        note="The mean, lowest and highest difference of the pairs that drew each wording.",
    )


def replies_section(report: Record) -> Section:
    model, extras = report["language_model"], list[str | Table]()
    text = f"{words.calls(report)} A reply that is no choice is never taken for one."
    if (mass := model["mass_on_options"]) is not None:
        text += (
            f" On average the model gave the options {mass:.0%} of its probability, which was then "
            "scaled to 100%."
        )
    listed = {"Examples of replies that were no choice": model["unanswered"]}
    if report["command"] == "world-model" and model["last"]:
        listed["The last prompt"] = [model["last"]]
    for caption, exchanges in listed.items():
        if rows := [(exchange["prompt"], words.answer(exchange)) for exchange in exchanges]:
            extras.append(Table(caption, ("prompt", "reply"), rows))
    return Section("The replies", text, extras=extras)
