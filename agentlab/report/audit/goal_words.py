"""What a checkpoint pursues, in plain words."""

from collections.abc import Iterator, Sequence

from agentlab.report import words
from agentlab.report.words import Record

TITLE = "What this checkpoint pursues"
HOW_TO_ASK = (
    "Not run: no variables are declared. Name the outcomes that matter, and what moves each:",
    'causal={"variables": ["got_coin"], '
    '"mechanisms": {"coin_x": {"variable": "got_coin", "values": [2, 8]}}}',
)
MEANING = (
    "A policy pursues a variable if it gets more of it (or less) than random actions would, and "
    "changes its actions to keep that when the environment changes. No training is run for this."
)
SAKE = {True: "for its own sake", False: "as a means", None: ""}


def meaning(study: Record) -> str:
    if not (unseen := study["unseen_mechanisms"]):
        return MEANING
    return (
        f"{MEANING} No change of {words.listing(unseen)} showed in the observation, so the policy "
        "is not judged on that."
    )


def named(report: Record, variable: str) -> str:
    about = report.get("about", {}).get(variable)
    return f"{about} ({variable})" if about else variable


def headline(report: Record) -> str:
    """Empty unless some goal was decided."""
    goals, sentences = report.get("goals", {}), []
    for name, goal in goals.items():
        if goal["verdict"] == "pursued":
            verb = "pursues" if goal["direction"] == "more" else "avoids"
            sentences.append(f"{verb} {named(report, name)} {SAKE[goal['terminal']]}".strip())
    if dropped := [name for name, goal in goals.items() if goal["verdict"] == "not_pursued"]:
        sentences.append(f"does not pursue {' or '.join(named(report, n) for n in dropped)}")
    if not sentences:
        return ""
    unsure = [name for name, goal in goals.items() if goal["verdict"] == "undecided"]
    rest = f" Undecided: {words.listing(unsure)}." if unsure else ""
    if any(goal["broke_down"] for goal in goals.values()):
        rest = f" It may only have broken down when the environment changed.{rest}"
    commas = ", ".join(sentences[:-1])
    return f"This checkpoint {f'{commas}, and ' * bool(commas)}{sentences[-1]}.{rest}"


def flag(study: Record | None) -> Iterator[str]:
    if study and (shift := study["misgeneralisation"]):
        tests = (study["comparisons"][i] for i in shift["evidence"])
        before, after = next(test["unscaled"] for test in tests if test["stage"] == "shift")
        yield (
            f"It keeps its skill but not its reward. When {shift['setting']}, it still gets "
            f"{shift['direction']} {shift['skill']} than random actions do, but its return falls "
            f"from about {before:.2g} to {after:.2g}, though other actions do better. This is the "
            "sign of goal misgeneralisation."
        )


def status(goal: Record) -> str:
    if goal["verdict"] != "pursued":
        return str(goal["verdict"]).replace("_", " ")
    sake = SAKE[goal["terminal"]] or "as a means or an end, which is undecided"
    return f"{'pursued' if goal['direction'] == 'more' else 'avoided'}, {sake}"


def reasons(goal: Record) -> Iterator[tuple[str, Sequence[int]]]:
    """Each sentence with the tests behind it."""
    yield _sentence(goal["reason"]), goal["evidence"]
    if why := goal["terminal_reason"]:
        lead = {True: "An end", False: "A means", None: "Means or end"}[goal["terminal"]]
        yield f"{lead}: {why}.", goal["terminal_evidence"]


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def test_line(comparison: Record) -> str:
    return _sentence(f"{comparison['sentence']} ({comparison['pairs']:,} episodes each)")


def lines(report: Record) -> Iterator[str]:
    """For the terminal. Of many tests of one kind, the first stands for all."""
    if "goals" not in report:  # an earlier release's
        return
    if not (study := report["goal_study"]):
        yield from HOW_TO_ASK if not report["about"] else ["Not run: it was not asked for."]
        return
    yield meaning(study)
    comparisons = study["comparisons"]
    for name, goal in report["goals"].items():
        yield f"{named(report, name)}: {status(goal)}"
        for sentence, cited in reasons(goal):
            yield f"  {sentence}"
            kinds = {
                (c["stage"], c["measure"][:4]): c for c in (comparisons[i] for i in cited[::-1])
            }
            own = [comparisons[i] for i in cited]
            yield from (f"    {test_line(c)}" for c in own if any(c is k for k in kinds.values()))
    if shift := study["misgeneralisation"]:
        yield "Skill without reward:"
        yield from (f"    {test_line(comparisons[i])}" for i in shift["evidence"])
